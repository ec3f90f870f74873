"""Find the times at which a meter read nothing, repeated itself or gave no readings.

These rules read the raw readings, since screening sets such hours aside before a model sees them.
"""

from typing import Literal, NamedTuple

import numpy as np

from wattcast.forecasting.checking.record import Record, known_quantile, runs_of
from wattcast.runtime.tensors import Flags, Integers
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK

OutageKind = Literal["dead_meter", "stuck_meter", "no_readings"]

LEAST_HOURS: dict[OutageKind, int] = {"dead_meter": 3, "stuck_meter": 6, "no_readings": 12}
TIMES_THE_USUAL = 2  # chargers idle at zero and coarse meters repeat themselves, but only for so long
TOO_LONG_FOR_ANY_SITE = 5 * HOURS_PER_DAY
DEAD_SHARE = 0.01  # of a busy hour's reading
BUSY_LEVEL = 0.9
FEW_TICKS = 10  # a standby load that the meter counts in so few can read the same all night
ROUNDING = 1e-9  # in the differences of a counter


class Outage(NamedTuple):
    kind: OutageKind
    start: int
    stop: int
    alarm_day: int  # on which it had lasted too long


def find_outages(record: Record, from_hour: int) -> list[Outage]:
    """The outages that end after this hour, however long ago they began."""
    is_missing = np.isnan(record.load)
    read = np.flatnonzero(~is_missing)  # a gap does not end a dead or stuck meter's run
    load, size = record.load[read], np.abs(record.load[read])
    is_dead = (size == 0) | (size <= DEAD_SHARE * known_quantile(size[size > 0], BUSY_LEVEL))
    repeats: Flags = np.isclose(load[1:], load[:-1], rtol=ROUNDING, atol=0) & ~is_dead[1:]
    runs: dict[OutageKind, list[Integers]] = {
        "dead_meter": [read[start:stop] for start, stop in runs_of(is_dead)],
        "stuck_meter": [read[start : stop + 1] for start, stop in runs_of(repeats)],
        "no_readings": [np.arange(start, stop) for start, stop in runs_of(is_missing)],
    }
    found = []
    for kind, own in runs.items():
        for run in own:
            if run[-1] >= from_hour and len(run) >= LEAST_HOURS[kind]:
                least = LEAST_HOURS[kind] * (
                    2 if kind == "stuck_meter" and _is_rounded(record, run[0]) else 1
                )
                hours = max(least, _too_long(record, own, run[0]))
                if len(run) >= hours:
                    found.append(Outage(kind, int(run[0]), int(run[-1]) + 1, record.day_of(run[hours - 1])))
    return found


def _too_long(record: Record, runs: list[Integers], hour: int) -> int:
    """How many hours are too many for a run from this hour, going by those that nearly every week has."""
    if hour < HOURS_PER_WEEK:
        return TOO_LONG_FOR_ANY_SITE
    first = record.hours_before(hour).start
    lengths = sorted(len(run) for run in runs if first <= run[-1] < hour)
    times = max((hour - first + HOURS_PER_DAY) // HOURS_PER_WEEK - 1, 1)
    return TIMES_THE_USUAL * lengths[-times] if len(lengths) >= times else 0


def _is_rounded(record: Record, hour: int) -> bool:
    """Whether a reading is only a few of the smallest steps that the meter has shown."""
    ticks = np.diff(np.unique(record.load[record.hours_before(hour)].round(6)))
    return bool(abs(record.load[hour]) <= FEW_TICKS * known_quantile(ticks, 0))
