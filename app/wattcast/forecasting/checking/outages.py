"""Find the times at which a meter read nothing, repeated itself or gave no readings.

These rules read the raw readings, since screening sets such hours aside before a model sees them.
"""

from typing import Literal, NamedTuple

import numpy as np

from wattcast.forecasting.checking.record import Record, known_quantile, runs_of
from wattcast.runtime.tensors import Flags
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK

OutageKind = Literal["dead_meter", "stuck_meter", "no_readings"]

LEAST_HOURS: dict[OutageKind, int] = {"dead_meter": 3, "stuck_meter": 6, "no_readings": 6}
TIMES_THE_USUAL = 2  # chargers idle at zero and coarse meters repeat themselves, but only for so long
DEAD_SHARE = 0.005  # of a busy hour's reading
BUSY_LEVEL = 0.9


class Outage(NamedTuple):
    kind: OutageKind
    start: int
    stop: int
    alarm_day: int  # on which it had lasted too long


def find_outages(record: Record, from_hour: int) -> list[Outage]:
    """The outages that end after this hour, however long ago they began."""
    load = record.load
    is_dead = np.abs(load) <= DEAD_SHARE * _busy_reading(record, from_hour)
    repeats: Flags = (load[1:] == load[:-1]) & ~is_dead[1:]
    runs: dict[OutageKind, list[tuple[int, int]]] = {
        "dead_meter": runs_of(is_dead),
        "stuck_meter": [(start, stop + 1) for start, stop in runs_of(repeats)],
        "no_readings": runs_of(np.isnan(load)),
    }
    found = []
    for kind, spans in runs.items():
        for start, stop in spans:
            if stop > from_hour and stop - start >= LEAST_HOURS[kind] and start >= HOURS_PER_WEEK:
                hours = max(LEAST_HOURS[kind], TIMES_THE_USUAL * _usual_hours(record, spans, start))
                if stop - start >= hours:
                    found.append(Outage(kind, start, stop, record.day_of(start + hours - 1)))
    return found


def _busy_reading(record: Record, from_hour: int) -> float:
    """Judge by the whole past, so that a meter that has been dead for weeks does not set the scale."""
    return known_quantile(np.abs(record.load[: max(from_hour, HOURS_PER_WEEK)]), BUSY_LEVEL)


def _usual_hours(record: Record, spans: list[tuple[int, int]], hour: int) -> int:
    """How long a run the site had in nearly every week before this hour. One earlier outage is no habit."""
    first = record.hours_before(hour).start
    lengths = sorted(stop - start for start, stop in spans if first < stop <= hour)
    times = max((hour - first + HOURS_PER_DAY) // HOURS_PER_WEEK - 1, 1)
    return lengths[-times] if len(lengths) >= times else 0
