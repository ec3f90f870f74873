"""Counters with every kind of fault, read together, give the very hours that each gives alone."""

import numpy as np
import polars as pl
import pytest

from wattcast.fleet.histories import Histories, OneMeter
from wattcast.fleet.opening import open_fleet
from wattcast.fleet.reading.as_file import read_as_file
from wattcast.fleet.reading.meters import READ_ALONE, read_meters
from wattcast.fleet.sources.detection import find_fleet_in
from wattcast.fleet.sources.files import Inputs
from wattcast.options import FleetOptions, ReadOptions


def faulty_counter(random, use):
    """Faults favour the first and last rows, where one meter's could spill into the next."""
    use = use * random.choice([0, 0.05, 1, 1, 1, 30])
    levels = (random.choice([0, 3, 5000]) + use.cumsum()).round(random.choice([1, 3, 3]))
    for fault in random.integers(0, 10, random.integers(0, 4)):
        at = random.choice([1, 2, len(use) - 3, len(use) - 1, *random.integers(1, len(use), 4)])
        some = slice(at, at + random.choice([1, 1, 2, 3, 4, 9]))
        if fault == 0:  # a reset
            levels[at:] -= np.nan_to_num(levels[at - 1])
        elif fault == 1:  # a new meter, or a leap
            levels[at:] += random.choice([-2000, 9000])
        elif fault == 2:
            levels[some] = random.choice([0, 65535, -9999])
        elif fault == 3:
            levels[some] += random.choice([-0.3, 2, 400])
        elif fault in (4, 5):
            levels[at] = levels[at - 1]
        elif fault in (6, 7):
            levels[some] = np.nan
        elif fault == 8:  # it runs backwards for a while
            levels[at:] -= 2 * np.minimum(np.arange(len(use) - at), 3) * use.mean()
        elif random.random() < 0.3:
            levels[at:] *= 1000
    return levels.round(3)


def counters(rows_of, seed, count, minutes, columns):
    random, meters = np.random.default_rng(seed), []
    for number in range(count):
        rows = rows_of(f"{number:04}", random.integers(60, 90), minutes=minutes)[int(random.integers(4)) :]
        use = rows["kwh"].to_numpy()
        levels = {name: faulty_counter(random, np.roll(use, at)) for at, name in enumerate(columns)}
        blank = np.isnan(sum(levels.values()))
        levels = {
            name: pl.Series(np.where(blank, np.nan, it), nan_to_null=True) for name, it in levels.items()
        }
        rows = rows.select("meter", "time", **levels)
        meters.append(rows.filter(random.random(len(rows)) > random.choice([0, 0.03])))
    return pl.concat(meters)


def known_steps(histories, at):
    load = histories.load.take(np.array([at]))
    steps = load.window(load.first_second, (load.length[0] + 1) * load.step.per_hour, load.step)
    return load.step, load.first_second[0], steps[0]


@pytest.mark.parametrize(
    ("minutes", "columns", "column"),
    [
        (60, ["kwh"], None),
        (15, ["kwh"], None),
        (5, ["import_t1_kwh", "import_t2_kwh"], None),
        (30, ["import_kwh", "export_kwh"], "import_kwh - export_kwh"),
    ],
)
def test_faulty_counters_get_the_hours_that_they_get_alone(rows_of, minutes, columns, column):
    options = ReadOptions(column=column, timezone="UTC")
    files = find_fleet_in(
        counters(rows_of, minutes, 30, minutes, columns), Inputs((), options), FleetOptions()
    )
    with open_fleet(files) as fleet:
        rows = fleet.partitions.load(0)
        meters = read_meters(rows, fleet.layout)
    assert meters.notes[READ_ALONE] < len(meters.ids) / 4 and len(meters.reasons) < 3
    for histories in meters.histories:
        for at, place in enumerate(histories.meters):
            alone = Histories.by_kind({0: OneMeter.of(read_as_file(rows.meter(place), fleet.layout))})[0]
            ours, theirs = known_steps(histories, at), known_steps(alone, 0)
            assert ours[:2] == theirs[:2]
            np.testing.assert_allclose(ours[2], theirs[2], rtol=1e-6, atol=1e-6)
