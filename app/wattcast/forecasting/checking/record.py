"""A site's hourly readings, divided into its local days."""

from dataclasses import dataclass
from datetime import UTC, date, timedelta

import numpy as np

from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.site import Site
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import EPOCH, HOURS_PER_DAY

USUAL_DAYS = 28  # what is usual for a site is judged over so many days before


@dataclass(frozen=True, eq=False)
class Record:
    """Hours are counted from the site's first reading, and days from its first midnight."""

    load: Floats  # (hours,) up to the end of the last whole day; NaN where missing
    clock: Integers  # (hours,) from 0 to 23
    midnights: Integers  # (days + 1,) the hour at which each day begins
    dates: Integers  # (days,) as days since 1970
    is_off: Flags  # (days,) a weekend, a holiday or a closed day
    is_closed: Flags

    @classmethod
    def of(cls, site: Site) -> "Record":
        """Divide an hourly site. One with no local time gets the days of UTC."""
        calendar = site.calendar or Calendar(UTC)
        wall = calendar.wall_steps(site.second_of(-1), len(site.load) + 2)
        midnights = np.flatnonzero(np.diff(np.maximum.accumulate(wall // HOURS_PER_DAY)))
        end, first, count = int(midnights.max(initial=0)), int(wall[0]), int(wall[-1] - wall[0]) + 2
        begins = wall[1:][midnights[:-1]]
        is_closed = calendar.is_closed(first, count)[begins - first]
        is_off = is_closed | (calendar.table(("day_off",), first, count)[0, begins - first] > 0)
        clock = wall[1 : end + 1] % HOURS_PER_DAY
        return cls(site.load[:end], clock, midnights, begins // HOURS_PER_DAY, is_off, is_closed)

    def date_of(self, day: int) -> date:
        return EPOCH + timedelta(int(self.dates[day]))

    def day_of(self, hour: int) -> int:
        return int(self.midnights.searchsorted(hour, "right")) - 1

    def hours_of(self, day: int) -> slice:
        return slice(int(self.midnights[day]), int(self.midnights[day + 1]))

    def hours_before(self, hour: int) -> slice:
        """The hours that show what was usual at this one."""
        return slice(max(hour - USUAL_DAYS * HOURS_PER_DAY, 0), hour)


def runs_of(flags: Flags) -> list[tuple[int, int]]:
    """The first place of each run of true values, and the place after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def known_quantile(values: Floats, level: float) -> float:
    """A quantile of the values that are not NaN, or NaN if there are none."""
    known = np.sort(values[values == values])
    return float(np.interp(level * (len(known) - 1), np.arange(len(known)), known)) if len(known) else np.nan


def known_median(values: Floats) -> float:
    return known_quantile(values, 0.5)
