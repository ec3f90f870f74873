"""Many meters' hours, and their shorter steps, in one array."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattcast.covariates import COVARIATES
from wattcast.fleet.fetched import Fetched
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.resample import energy_at
from wattcast.forecasting.site import Site, make_site
from wattcast.meters import MeterHours
from wattcast.meters.hourly.hours import Hours
from wattcast.options import SiteOptions
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURLY, MS_PER_HOUR, MS_PER_SECOND, SECONDS_PER_HOUR, Step

NO_HOURS = Hours(0, np.empty(0))


@dataclass(frozen=True, eq=False)
class Stretches:
    """A stretch of consecutive hours for each meter."""

    values: Floats
    at: Integers  # where each stretch begins in `values`
    length: Integers
    first_second: Integers
    step: Step = HOURLY  # the meters' own
    # With a shorter step: the energy of each hour's steps. A spare hour then follows each stretch.
    steps: Floats | None = None
    pending: Integers | None = None  # as in `Site`, but in seconds from the start of `values`

    @classmethod
    def of(cls, stretches: Sequence[Hours]) -> "Stretches":
        """They must have one step."""
        step = stretches[0].step
        length, first = np.array([(len(it.by_hour), it.first) for it in stretches], np.int64).T
        spare = np.full(step.per_hour, np.nan)
        steps = np.concatenate([part for it in stretches for part in (it.values, spare)]) / step.per_hour
        at = (length + 1).cumsum() - (length + 1)
        shifts = (at * MS_PER_HOUR - first).tolist()
        pending = [each + shift for it, shift in zip(stretches, shifts, strict=True) for each in it.pending]
        return cls.of_steps(steps, at, length, first // MS_PER_SECOND, step).with_pending(pending)

    @classmethod
    def of_steps(
        cls, steps: Floats, at: Integers, length: Integers, first_second: Integers, step: Step
    ) -> "Stretches":
        if step == HOURLY:
            return cls(steps, at, length, first_second)
        return cls(energy_at(steps, step, HOURLY), at, length, first_second, step, steps)

    def with_pending(self, pending: Sequence[Integers]) -> "Stretches":
        """`pending` is as in `Hours`, with times that count from the start of `values`."""
        spans = np.concatenate(pending) // MS_PER_SECOND if pending else None
        return replace(self, pending=spans if spans is not None and len(spans) else None)

    def pending_of(self, meter: int) -> Integers | None:
        """One meter's pending stretches, in Unix time."""
        if self.pending is None:
            return None
        spans = self.pending - self.at[meter] * SECONDS_PER_HOUR
        is_own = (spans[:, 1] > 0) & (spans[:, 0] < (self.length[meter] + 1) * SECONDS_PER_HOUR)
        return spans[is_own] + int(self.first_second[meter])

    def unsettled_hours(self, second: Integers) -> Integers:
        """How many of the hours before each meter's whole hour `second` owe something to a later one."""
        if self.pending is None:
            return np.zeros_like(second)
        place = second - self.first_second + self.at * SECONDS_PER_HOUR
        starts, ends = self.pending[np.argsort(self.pending[:, 1])].T
        earliest = np.minimum.accumulate(np.r_[place.max(), starts[::-1]])[::-1]  # of those that end later
        return -((earliest[np.searchsorted(ends, place, "right")] - place).clip(max=0) // SECONDS_PER_HOUR)

    @cached_property
    def end_second(self) -> Integers:
        return self.first_second + self.length * SECONDS_PER_HOUR

    @cached_property
    def begun(self) -> Integers:
        """How many unbroken steps follow each trimmed stretch's last hour."""
        if self.steps is None:
            return np.zeros_like(self.at)
        return np.isnan(self.steps.reshape(-1, self.step.per_hour)[self.at + self.length]).argmax(axis=1)

    def take(self, meters: Integers) -> "Stretches":
        at, length, first_second = self.at[meters], self.length[meters], self.first_second[meters]
        return replace(self, at=at, length=length, first_second=first_second)

    def trimmed(self) -> "Stretches":
        """Drop the missing hours at either end."""
        edges = np.flatnonzero(np.diff(np.isnan(self.values), prepend=True, append=True))
        begins, ends = np.r_[edges[::2], len(self.values)], np.r_[0, edges[1::2]]  # of runs of readings
        stop = self.at + self.length
        at = np.maximum(self.at, begins[np.searchsorted(ends[1:], self.at, side="right")])
        stop = np.minimum(stop, ends[np.searchsorted(begins[:-1], stop)])
        first_second = self.first_second + (at - self.at) * SECONDS_PER_HOUR
        return replace(self, at=at, length=(stop - at).clip(0), first_second=first_second)

    def window(self, first_second: Integers | int, count: int, step: Step = HOURLY) -> Floats:
        """Cut out (meters, `count`) hours or own steps, from a whole hour on. NaN beyond each stretch."""
        skipped = (first_second - self.first_second + SECONDS_PER_HOUR // 2) // SECONDS_PER_HOUR
        values, at, length = self.values, self.at, self.length
        if step != HOURLY and self.steps is not None:
            values, at, skipped = self.steps, at * step.per_hour, skipped * step.per_hour
            length = length * step.per_hour + self.begun
        if ((skipped >= 0) & (skipped + count <= length)).all():
            return sliding_window_view(values, count)[at + skipped]
        place = np.arange(count)
        window = values.take((at + skipped)[:, None] + place, mode="clip")
        window[(place < -skipped[:, None]) | (place >= (length - skipped)[:, None])] = np.nan
        return window


@dataclass(frozen=True, eq=False)
class OneMeter:
    zone: tzinfo | None
    load: Hours
    covariates: dict[str, Hours]

    @classmethod
    def of(cls, hours: MeterHours) -> "OneMeter":
        assert hours.start is not None
        first, step = int(hours.start.timestamp()) * MS_PER_SECOND, hours.step
        covariates = {name: Hours(first, it, step).at(HOURLY) for name, it in hours.covariates.items()}
        pending = () if hours.pending is None else (hours.pending * MS_PER_SECOND,)
        return cls(hours.zone, Hours(first, hours.load * step.per_hour, step, pending), covariates)


@dataclass(frozen=True, eq=False)
class Histories:
    """The hours of meters that share a zone and a step. Each one's load begins and ends with a reading.

    Covariates are held in hours, which is how models read them.
    """

    meters: Integers  # their places among the partition's ids
    zone: tzinfo | None
    load: Stretches
    covariates: dict[str, Stretches]  # from the meters' own rows
    weather: dict[str, Hours] = field(default_factory=dict)  # from the weather files, for all meters
    fetched: Fetched | None = None  # for a location; it counts last

    @classmethod
    def by_kind(cls, meters: Mapping[int, OneMeter]) -> list["Histories"]:
        found = []
        for zone, step in dict.fromkeys((it.zone, it.load.step) for it in meters.values()):
            alike = {place: it for place, it in meters.items() if (it.zone, it.load.step) == (zone, step)}
            covariates = {
                name: Stretches.of([it.covariates.get(name, NO_HOURS) for it in alike.values()])
                for name in dict.fromkeys(name for it in alike.values() for name in it.covariates)
            }
            load = Stretches.of([it.load for it in alike.values()]).trimmed()
            found.append(cls(np.array(list(alike)), zone, load, covariates))
        return found

    def take(self, chosen: Integers) -> "Histories":
        covariates = {name: each.take(chosen) for name, each in self.covariates.items()}
        return replace(self, meters=self.meters[chosen], load=self.load.take(chosen), covariates=covariates)

    def in_hours(self) -> "Histories":
        return replace(self, load=replace(self.load, step=HOURLY, steps=None))

    @property
    def covariate_names(self) -> list[str]:
        return [*self.covariates, *self.weather, *(self.fetched.names if self.fetched else ())]

    def known_covariates(self, first_second: Integers, hours: int) -> dict[str, Floats]:
        """Give each covariate that is known at all as (meters, hours). Weather files count first.

        The user's own keep their places, and so their channels, if any meter has them at any time.
        """
        found = {
            name: it.window(first_second, hours) for name, it in self.covariates.items() if it.length.any()
        }
        for name, weather in self.weather.items():
            shared = Stretches.of([weather]).take(np.zeros_like(self.meters)).window(first_second, hours)
            found[name] = np.where(np.isnan(shared), found.get(name, np.nan), shared)
        if self.fetched:
            self.fetched.fill(found, self.meters, first_second, hours)
        return {name: it for name, it in found.items() if name not in COVARIATES or not np.isnan(it).all()}

    def batch(self, length: int, hours_ahead: int, calendar: Calendar | None) -> Batch:
        """Cut out the last `length` readings of meters that end equally far into an hour."""
        load, step, begun = self.load, self.load.step, int(self.load.begun[0])
        hours = length // step.per_hour
        first_second = load.end_second - hours * SECONDS_PER_HOUR
        covariates = self.known_covariates(first_second, hours + hours_ahead + bool(begun))
        if step != HOURLY:
            covariates = {name: each.repeat(step.per_hour, axis=1) for name, each in covariates.items()}
        origins = (load.end_second + begun * step.seconds).tolist()
        calendars = [calendar] * len(origins) if calendar else ()
        return Batch(load.window(first_second, length, step), origins, calendars, covariates, step, begun)

    def site(self, at: int, options: SiteOptions, unit: str | None = None) -> Site:
        """Give one meter's whole past."""
        one, step = self.take(np.array([at])), self.load.step
        past = one.batch(int(one.load.length[0] * step.per_hour + one.load.begun[0]), 0, None)
        covariates = {name: each[0] for name, each in past.covariates.items()}
        start = datetime.fromtimestamp(one.load.first_second[0], self.zone or UTC)
        site = make_site(past.load[0], start, self.zone, options, covariates, unit, step)
        site.foreseen = self.fetched.foreseen(one.meters.tolist()) if self.fetched else None
        site.pending = self.load.pending_of(at)
        return site
