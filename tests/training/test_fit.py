import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from wattcast_training.data.corpus import read_corpus
from wattcast_training.data.derived import DERIVED_SHARES, Deriver
from wattcast_training.data.series import Series
from wattcast_training.data.sky import Sky
from wattcast_training.data.split import split_in_time
from wattcast_training.data.variation import vary_some
from wattcast_training.data.windows import Shape, WindowPool
from wattcast_training.export.folder import find_folder, open_network
from wattcast_training.fitting import loop

NETWORKS = {
    "classic-rnn": 5912,
    "classic-gru": 14616,
    "classic-lstm": 18968,
    "daily-gru": None,
    "daily-lstm": None,
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, wattcast_train, home_csv):
    models = tmp_path_factory.mktemp("models")
    for name in NETWORKS:
        architecture, cell = name.split("-")
        options = ("--architecture", architecture, "--cell", cell, "--steps", 30, "--out", models / name)
        result = wattcast_train("fit", home_csv, *options, checked=False)  # `export` checks both graphs
        assert result.exit_code == 0, result.output
        assert wattcast_train("export", models / name, "--format", "torchscript").exit_code == 0
    return models


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, home):
    folder = tmp_path_factory.mktemp("corpus")
    load, temperature = np.tile(home.energy_kwh, 2), np.tile(home.temperature_c[:1680], 2)
    times = [home.start.astimezone(UTC) + timedelta(hours=hour) for hour in range(len(load))]
    for source in ("north", "south"):
        frame = pl.DataFrame({"series": "a", "time": times, "load": load, "temperature": temperature})
        frame.write_parquet(folder / f"{source}.parquet")
    rows = [f"{source},a,household,true,NL,Europe/Amsterdam" for source in ("north", "south")]
    (folder / "series.csv").write_text("\n".join(["source,series,kind,measured,country,timezone", *rows]))
    return folder


def test_each_cell_trains_exports_and_serves_on_both_runtimes(trained, start_server, wattcast):
    body = json.loads(wattcast("example", "--format", "json").stdout)
    answers = {}
    for runtime in ("onnx", "torchscript"):
        with start_server("--runtime", runtime, WATTCAST_MODELS=str(trained)) as server:
            info = {model["name"]: model for model in server.get("/model-info").json()["models"]}
            for name, parameters in NETWORKS.items():
                assert info[name]["runtime"] == runtime
                assert parameters in (None, info[name]["parameters"])
                answers[runtime, name] = server.post("/forecast", json=body | {"model": name}).json()
            too_far = server.post("/forecast", json=body | {"model": "classic-gru", "hours": 25})
            assert "reaches 24 hours" in too_far.json()["detail"][0]["msg"]
    for name in NETWORKS:
        answer = answers["onnx", name]
        assert answer["forecast"] == pytest.approx(answers["torchscript", name]["forecast"], abs=1e-4)
        assert sum(answer["mean"]) == pytest.approx(sum(body["readings"][-168:]) / 7, rel=0.5)
        assert sum(answer["quantiles"]["0.1"]) < sum(answer["forecast"]) < sum(answer["quantiles"]["0.9"])


def test_an_interrupted_run_resumes_to_the_same_weights(wattcast_train, home_csv, tmp_path, monkeypatch):
    command = ("fit", home_csv, "--steps", 6, "--layers", 2, "--dropout", 0.2, "--size", 16, "--out")
    wattcast_train(*command, tmp_path / "unbroken")
    real_step = loop._step

    def interrupted(*arguments):
        if arguments[-1] == 4:
            raise KeyboardInterrupt
        return real_step(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_step", interrupted)
        assert wattcast_train(*command, tmp_path / "resumed").exit_code == 1
    assert not (tmp_path / "resumed").exists()
    assert "resumed at step 3" in wattcast_train(*command, tmp_path / "resumed", checked=False).stderr
    unbroken, resumed = (
        (tmp_path / name / "weights.safetensors").read_bytes() for name in ("unbroken", "resumed")
    )
    assert resumed == unbroken
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "unbroken"]


def test_a_corpus_trains_with_a_source_held_out(wattcast_train, corpus, tmp_path):
    wattcast_train(
        "fit", corpus, "--hold-out", "south", "--steps", 4, "--out", tmp_path / "model", checked=False
    )
    training = json.loads((tmp_path / "model/manifest.json").read_text())["training"]
    assert list(training["recipes"]) == ["core", "drivers", "memory"]
    data = training["data"]
    assert data == {"series_by_source": {"north": 1}, "readings": 3361, "validation": "the sources south"}


def test_one_part_is_trained_and_the_others_stay(wattcast_train, corpus, tmp_path):
    options = ("--hold-out", "south", "--start-from", "gru", "--part", "memory", "--steps", 2)
    wattcast_train("fit", corpus, *options, "--out", tmp_path / "m", checked=False)
    before, after = (open_network(folder)[0].state_dict() for folder in (find_folder("gru"), tmp_path / "m"))
    assert {name.split(".")[0] for name in before if not before[name].equal(after[name])} == {"memory"}


def test_with_no_source_held_out_the_last_weeks_validate(wattcast_train, corpus, tmp_path):
    wattcast_train("fit", corpus, "--cell", "rnn", "--steps", 1, "--out", tmp_path / "m", checked=False)
    data = json.loads((tmp_path / "m/manifest.json").read_text())["training"]["data"]
    assert (data["readings"], data["validation"]) == (2 * (3361 - 336), "the last two weeks of each series")


def test_quarter_hours_are_added_up_and_the_same_data_is_read_once(tmp_path):
    times = pl.datetime_range(
        datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 1, 2, tzinfo=UTC), "15m", eager=True
    )
    quarters = pl.DataFrame(
        {"series": "a", "time": times, "load": 0.5, "temperature": 5.0, "irradiance": 80.0}
    )
    quarters.write_parquet(tmp_path / "fine.parquet")
    quarters[:20:4].write_parquet(tmp_path / "coarse.parquet")
    (tmp_path / "series.csv").write_text(
        "source,series,kind,measured,country,timezone,step_minutes,same_as\n"
        "fine,a,building,true,NL,UTC,15,coarse\ncoarse,a,building,true,NL,UTC,,\n"
    )
    (series,) = read_corpus(tmp_path)
    np.testing.assert_array_equal(series.load, [2] * 24 + [np.nan])
    assert set(series.irradiance) == {80}


def test_panels_that_face_west_peak_later_than_those_that_face_east():
    midsummer = int(datetime(2026, 6, 21, tzinfo=UTC).timestamp())
    irradiance = 850 * np.sin((np.arange(24) - 3.5) * np.pi / 16).clip(0) ** 1.3
    sky = Sky(midsummer + 3600 * np.arange(24), np.zeros(24), irradiance, latitude=50, longitude=0)
    assert sky.on_panels(irradiance, tilt=0, azimuth=0)[7:17] == pytest.approx(irradiance[7:17])
    east, west = (sky.on_panels(irradiance, 0.7, azimuth).argmax() for azimuth in (-1.5, 1.5))
    assert east < 11 and west > 12


def test_every_derived_source_gives_usable_series(corpus):
    derived = Deriver(read_corpus(corpus), np.random.default_rng(0), weeks=12).derive(5)
    assert {series.source for series in WindowPool(derived).series} == set(DERIVED_SHARES)
    assert not any(np.isinf(series.load).any() for series in derived)


def test_a_varied_series_differs_but_keeps_its_size_and_gaps(corpus):
    series = read_corpus(corpus)[0]
    series.load[100:200] = np.nan
    varied = vary_some(np.random.default_rng(0), [series] * 50, share=1)
    assert sum(not np.allclose(each.load, series.load, equal_nan=True) for each in varied) > 35
    for each in varied:
        assert np.nanmean(np.abs(each.load)) == pytest.approx(np.nanmean(np.abs(series.load)), rel=1e-3)
        assert np.isnan(each.load[110:190]).all() and np.isfinite(each.load).mean() > 0.8


def test_a_window_that_its_drivers_leave_flat_can_still_be_scored(corpus):
    pool, rng = WindowPool(read_corpus(corpus)), np.random.default_rng(0)
    shape = Shape(28, True, own_columns=0)
    batch = pool.draw(rng, pool.pick_series(rng, 4), shape, drive=lambda site: site.load.fill(0))
    assert (batch.difficulty > 0).all()


def test_validation_hours_all_come_after_training_hours():
    hours = np.arange(2000, dtype=np.float32)
    training, validation = split_in_time(
        [Series("a", "a", "site", hours, np.zeros((7, 2000), np.float32))], 336
    )
    rng, first = np.random.default_rng(0), np.zeros(3000, int)
    assert np.nanmax(WindowPool(training).draw(rng, first, Shape(28, False, (0, 6))).actual) == 2000 - 337
    assert np.nanmin(WindowPool(validation).draw(rng, first, Shape(28, False)).actual) == 2000 - 336


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--cell", "rnn", "--architecture", "daily"), "classic only"),
        (("--dropout", 0.1), "--layers 2"),
        (("--part", "memory"), "on a corpus"),
    ],
)
def test_impossible_networks_are_refused(wattcast_train, home_csv, tmp_path, options, words):
    assert words in wattcast_train("fit", home_csv, *options, "--out", tmp_path / "model").stderr


def test_a_folder_of_other_things_is_never_replaced(wattcast_train, home_csv):
    assert "no model folder" in wattcast_train("fit", home_csv, "--out", home_csv.parent).stderr
