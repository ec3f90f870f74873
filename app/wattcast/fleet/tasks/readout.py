"""Hand back a partition's meters and their readings, for work that has a second input."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wattcast.fleet.histories import Stretches
from wattcast.fleet.reading.meters import Meters
from wattcast.fleet.workers.work import Tables
from wattcast.forecasting.faults import find_faults
from wattcast.forecasting.issued import Pasts
from wattcast.forecasting.resample import energy_at
from wattcast.units import Step, step_of

_SCHEMA = pl.Schema(
    {
        "meter": pl.String(),
        "first_second": pl.Int64(),
        "minutes": pl.Int64(),
        "load": pl.List(pl.Float64),
        "faulty": pl.List(pl.Boolean),
    }
)


@dataclass(frozen=True)
class Members:
    """List the meters that can be read, with their groups."""

    def __call__(self, meters: Meters) -> Tables:
        places = np.concatenate([np.empty(0, np.int64), *(it.meters for it in meters.histories)])
        return {"members": pl.DataFrame({"meter": meters.ids, "group": meters.groups})[places]}


@dataclass(frozen=True)
class Readout:
    """Give a row for each meter: its readings for whole hours, and which of them are glitches."""

    def __call__(self, meters: Meters) -> Tables:
        tables = [pl.DataFrame(schema=_SCHEMA)]
        for histories in meters.histories:
            for hours in np.unique(histories.load.length).tolist():
                alike = histories.take(np.flatnonzero(histories.load.length == hours))
                tables.append(_rows(meters.ids.gather(alike.meters), alike.load, hours))
        return {"readings": pl.concat(tables)}


def _rows(ids: pl.Series, load: Stretches, hours: int) -> pl.DataFrame:
    per_hour = load.step.per_hour
    faulty = np.pad(
        find_faults(load.window(load.first_second, hours)), ((0, 0), (0, 1))
    )  # and an unfinished hour
    columns = {
        "meter": ids,
        "first_second": load.first_second,
        "minutes": np.full(len(ids), load.step.minutes),
        "load": load.window(load.first_second, (hours + 1) * per_hour, load.step),
        "faulty": faulty.repeat(per_hour, axis=1),
    }
    return pl.DataFrame(columns).cast(_SCHEMA)


def pasts_in(readings: pl.DataFrame, step: Step) -> Pasts:
    """Bring the rows of a `Readout` to one step."""
    load, faulty = (readings[name].explode().to_numpy() for name in ("load", "faulty"))
    minutes, counts = readings["minutes"].to_numpy(), readings["load"].list.len().to_numpy().astype(np.int64)
    length = counts * minutes // step.minutes
    found = np.full((2, length.sum() + 1), np.nan)
    for own in np.unique(minutes).tolist():
        given, wanted = (np.repeat(minutes == own, it) for it in (counts, length))
        both = np.array([load[given], np.where(faulty[given], np.nan, load[given])])
        found[:, :-1][:, wanted] = energy_at(both, step_of(own), step)
    return Pasts(found[0], found[1], length.cumsum() - length, length, readings["first_second"].to_numpy())
