"""Make up solar panels, columns of the user's own and closed days for a window of real load.

Few public series come with any of them. The network learns from these how to find an effect in a history.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.data.noise import drift, known_mean, log_uniform, smooth
from wattcast_training.data.sky import Sky

SUN_SHARE, OWN_SHARE, CLOSED_SHARE = 0.55, 0.6, 0.22
SEASON_DAYS = 30  # a closed day takes its load from about this many days around it


@dataclass
class Driven:
    """A window's hours, past and ahead. Each `add_` method changes the load and records its cause."""

    rng: np.random.Generator
    load: Floats
    past: int  # hours of history
    first_hour: int  # local time of day
    day_off: Flags
    irradiance: Floats  # NaN where unknown, as are the next two
    closed: Floats
    own: Floats  # (columns, hours)

    def add_any(self, skies: Sequence[Sky], columns: int) -> None:
        for column in self.own[:columns] if self.rng.random() < OWN_SHARE else ():
            self.add_column(column, useful=self.rng.random() < 0.45 / columns**0.75)
        if self.rng.random() < CLOSED_SHARE:
            self.add_closures()
        if skies and np.isnan(self.irradiance).all() and self.rng.random() < SUN_SHARE / (1 + bool(columns)):
            self.add_sun(skies[int(self.rng.integers(len(skies)))])
        if self.rng.random() < 0.2:
            self.irradiance[self.past :] = misforecast(self.rng, self.irradiance)[self.past :]
        self._lose_some(self.irradiance, 0.04)

    def add_sun(self, sky: Sky) -> None:
        rng, hours = self.rng, len(self.load)
        sky = sky.stretch(rng, self.first_hour, hours)
        self.irradiance[:] = sky.irradiance
        if rng.random() < 0.15:  # a site that the sun does not move
            return
        # The site's clouds are not the weather station's, nor is its clock quite the same.
        at_site = misforecast(rng, np.nan_to_num(sky.irradiance), log_uniform(rng, 0.15, 1.8))
        at_site = np.interp(np.arange(hours) + rng.normal(0, 0.3), np.arange(hours), at_site)
        if rng.random() < 0.15:  # it warms or lights a building
            felt = smooth(at_site, log_uniform(rng, 0.3, 6)) / 300
            self.load += rng.choice([-1, 1]) * log_uniform(rng, 0.5, 4) * self._usual_miss() * felt
            return
        roofs = [(rng.uniform(0.1, 0.8), rng.normal(0, 0.7)) for _ in range(rng.integers(1, 4))]
        sun = np.mean([sky.on_panels(at_site, *roof) for roof in roofs], axis=0) / 1000
        sun *= 1 - 0.004 * (np.nan_to_num(sky.temperature_c, nan=10) + 25 * sun - 25)
        sun = np.minimum(sun, rng.uniform(0.55, 1.3)) * np.exp(rng.uniform(0, 0.06) * drift(rng, hours, 40))
        if rng.random() < 0.08:  # the panels are new, or more were added
            sun[: rng.integers(self.past)] *= rng.choice([0, 0.5])
        self.load -= log_uniform(rng, 0.3, 20) * known_mean(np.abs(self.load)) * sun
        if rng.random() < 0.15:  # the meter counts imports only
            self.load = self.load.clip(0)

    def add_column(self, column: Floats, useful: bool) -> None:
        rng = self.rng
        column[:] = values = self._made_up_column()
        self._lose_some(column, 0.2)
        if not useful or not values.std():
            return
        share = (values - values.min()) / np.ptp(values)
        effect = (
            share ** rng.choice([1, 1, 1, 0.5, 2]) if rng.random() < 0.9 else 1.0 * (share > rng.random())
        )
        if rng.random() < 0.3:
            effect = smooth(effect, log_uniform(rng, 0.3, 3))
        effect = (
            effect / (effect.std() + 0.05) * np.exp(log_uniform(rng, 0.02, 0.3) * drift(rng, len(share), 4))
        )
        if (kind := rng.random()) < 0.25:  # in step with the site's other use
            effect *= np.abs(self.load) / (known_mean(np.abs(self.load)) or 1)
        elif kind < 0.45:  # at some time of day
            effect *= 1 + np.tanh(2 * np.cos((self._hours() - rng.uniform(0, HOURS_PER_DAY)) * np.pi / 12))
        self.load += rng.choice([1, 1, -1]) * log_uniform(rng, 0.4, 6) * self._usual_miss() * effect

    def add_closures(self) -> None:
        rng, day = self.rng, self._hours() // HOURS_PER_DAY
        today, closed = day[self.past], np.zeros(len(day), bool)
        for number in range(1 + rng.poisson(min(self.past / HOURS_PER_WEEK / 6, 2))):
            length = rng.choice([1, 1, 2, 3, 5, 7, 9, 14, 16, 23, 42])
            # Most of what there is to learn lies in a closure, and in the days after it.
            first = rng.integers(-length, today) if number else today + 1 - rng.integers(length + 4)
            closed |= (day >= first) & (day < first + length)
        if rng.random() < 0.1:
            closed |= self.day_off
        self.closed[:] = closed

        by_day = np.nan_to_num(self.load, nan=known_mean(self.load)).reshape(-1, HOURS_PER_DAY)
        days_off, seasons = self.day_off.reshape(by_day.shape), max(len(by_day) // SEASON_DAYS, 1)
        share, like_days_off = rng.uniform(0.02, 0.2), rng.random() < 0.6
        parts = zip(np.array_split(by_day, seasons), np.array_split(days_off, seasons), strict=True)
        base, quiet = np.hstack([_quiet(rng, *part, share, like_days_off) for part in parts])
        shut = base + rng.choice([1, 1, rng.random(), 0.1]) * (quiet - base)
        sway = np.minimum(self._usual_miss(), abs(base) + 0.05 * self._usual_miss())
        shut += log_uniform(rng, 0.03, 0.4) * sway * drift(rng, len(day), log_uniform(rng, 0.5, 20))
        shut -= rng.choice([0, rng.uniform(0, 0.25), rng.uniform(0, 0.8)]) * abs(base)
        still_used = rng.choice([0, 0, 0, rng.uniform(0, 0.3), rng.random()])
        self.load = np.where(closed, shut + still_used * (self.load - shut), self.load)

    def _made_up_column(self) -> Floats:
        rng, hours = self.rng, self._hours()
        day = hours // HOURS_PER_DAY
        days, working = day[-1] + 1, np.where(self.day_off, rng.choice([0, 0.5, 1, 1, 1.5]), 1)
        match rng.integers(5):
            case 0:  # bookings
                column = (3 + drift(rng, days, log_uniform(rng, 0.2, 10)))[day] * working
            case 1:  # lines running in each shift
                shift = (hours + rng.integers(8)) // rng.choice([4, 8, 8, 12])
                lines = rng.uniform(0, 2) + rng.uniform(0.4, 2) * drift(
                    rng, shift[-1] + 1, log_uniform(rng, 0.4, 6)
                )
                column = (lines[shift] * working).round().clip(0, rng.integers(1, 6))
            case 2:  # events, or opening hours
                begins = rng.uniform(5, 19) + rng.uniform(0, 3) * rng.normal(size=days)
                since = hours % HOURS_PER_DAY - begins[day]
                held = (rng.random(days) < log_uniform(rng, 0.05, 1))[day] * (working > 0)
                column = 1.0 * held * (since >= 0) * (since < rng.uniform(2, 12))
            case 3:  # a price, the wind, or visitors
                daily = np.cos((hours - rng.uniform(0, HOURS_PER_DAY)) * np.pi / rng.choice([6, 12]))
                wander = drift(rng, len(hours), log_uniform(rng, 0.3, 60))
                column = np.exp(rng.uniform(0.1, 0.6) * (wander + rng.uniform(0, 2) * daily)) * (1 + working)
            case _:  # anything that changes by the hour, even a counter
                column = drift(rng, len(hours), log_uniform(rng, 0.2, 100)) + (rng.random() < 0.1) * hours
        return np.asarray(column, np.float64)

    def _lose_some(self, values: Floats, chance: float) -> None:
        if (luck := self.rng.random()) < chance / 2:
            values[: self.rng.integers(self.past - 2 * HOURS_PER_DAY)] = np.nan
        elif luck < chance:
            values[: self.past][self.rng.random(self.past) < self.rng.uniform(0, 0.6)] = np.nan

    def _hours(self) -> Integers:
        return self.first_hour + np.arange(len(self.load))

    def _usual_miss(self) -> float:
        lags = (HOURS_PER_DAY, HOURS_PER_WEEK)
        return min(known_mean(np.abs(self.load[lag:] - self.load[:-lag])) for lag in lags)


def _quiet(rng: np.random.Generator, by_day: Floats, day_off: Flags, share: float, as_off: bool) -> Floats:
    """(2, hours): these days' base load, and their quietest readings or their quieter days off shuffled."""
    quiet = np.tile(np.quantile(by_day, share, axis=0), len(by_day))
    if as_off and day_off.any():
        off_first = np.argsort(~day_off, axis=0, kind="stable")
        days_off = np.take_along_axis(by_day, off_first[: max(day_off.sum() // HOURS_PER_DAY, 1)], axis=0)
        quieter = np.argsort(days_off.sum(axis=1))[: len(days_off) // 2 + 1]
        quiet = days_off[rng.choice(quieter, len(by_day))].ravel()
    return np.array([np.full(len(quiet), np.quantile(by_day, share)), quiet])


def misforecast(rng: np.random.Generator, irradiance: Floats, size: float = 1) -> Floats:
    """Irradiance with errors that last some hours and are largest under broken cloud. Takes whole days.

    A `size` of 1 is meant to be like a day-ahead weather forecast's.
    """
    by_day = irradiance.reshape(-1, HOURS_PER_DAY)
    clear_sky = np.tile(np.fmax.reduce(by_day[-28:], axis=0), len(by_day)) + 1
    clearness = (irradiance / clear_sky).clip(0, 1)
    error = 0.7 * drift(rng, len(irradiance), 8) + 0.7 * drift(rng, len(irradiance), 1)
    wrong: Floats = irradiance + size * error * clear_sky * clearness * (0.75 - 0.68 * clearness)
    return wrong.clip(0)
