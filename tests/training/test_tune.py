import json
from datetime import UTC, timedelta

import numpy as np
import pytest

from wattcast.runtime.catalog import Catalog
from wattcast_training import tuning
from wattcast_training.cli import tune


@pytest.fixture(scope="module")
def alternating_csv(tmp_path_factory, home):
    """A works that runs every other day, which no bundled model expects."""
    hour = np.arange(len(home.energy_kwh))
    load = home.energy_kwh + 2 * (hour // 24 % 2) * (hour % 24 > 8)
    rows = [
        f"{(home.start.astimezone(UTC) + timedelta(hours=n)).isoformat()},{value:.3f}"
        for n, value in enumerate(load)
    ]
    path = tmp_path_factory.mktemp("tune") / "works.csv"
    path.write_text("\n".join(["time,kwh", *rows]))
    return path


def test_a_model_that_tuning_improves_is_written_and_served(wattcast_train, alternating_csv, tmp_path):
    result = wattcast_train("tune", alternating_csv, "--steps", 40, "--out", tmp_path / "works")
    assert "Tuning cut the error" in result.stdout
    test = json.loads((tmp_path / "works/manifest.json").read_text())["scores"]["test"]
    assert test["days"] == 14 and test["mae_after"] < 0.9 * test["mae_before"]
    assert Catalog(tmp_path)["works"].manifest.training["tuned_from"]["model"] == "gru"


def test_a_model_that_tuning_spoils_is_not_written(wattcast_train, home_csv, tmp_path, monkeypatch):
    monkeypatch.setattr(tune, "TUNING", tuning.Recipe(steps=3, batch_size=8, learning_rate=0.5))
    result = wattcast_train("tune", home_csv, "--steps", 3, "--out", tmp_path / "home")
    assert "nothing was written" in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_an_lstm_can_start_from_the_grus_other_weights(wattcast_train, home_csv, tmp_path):
    scores = []
    for start in ((), ("--start-from", "gru")):
        options = ("--cell", "lstm", "--steps", 2, *start)
        wattcast_train("fit", home_csv, *options, "--out", tmp_path / "model", checked=False)
        scores.append(Catalog(tmp_path)["model"].manifest.scores["validation"]["full"]["vs_persistence"])
    assert scores[1] < scores[0]


def test_a_fleet_is_tuned_as_one(wattcast_train, alternating_csv, tmp_path):
    rows = alternating_csv.read_text().splitlines()[1:]
    fleet = [
        f"{meter},{row}" for meter, end in (("a", None), ("b", -100), ("gone", -900)) for row in rows[:end]
    ]
    (tmp_path / "fleet.csv").write_text("\n".join(["meter_id,time,kwh", *fleet]))
    result = wattcast_train(
        "tune", tmp_path / "fleet.csv", "--steps", 20, "--out", tmp_path / "fleet", checked=False
    )
    assert "last 14 days of 2 meters" in result.stdout
    assert Catalog(tmp_path)["fleet"].manifest.training["data"]["series_by_source"] == {"site": 3}
