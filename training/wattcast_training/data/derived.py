"""New series made from a corpus, for the kinds of load and of weather response that it has few of."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC

import numpy as np

from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.replayed import Numbers
from wattcast.runtime.tensors import Float32s, Floats, Integers
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.data.noise import drift, known_mean, log_uniform, smooth
from wattcast_training.data.series import Series
from wattcast_training.networks.tensors import BRIDGE, COVARIATES, DAY_OFF, HOUR, TEMPERATURE, WEEKDAY

YEAR_DAYS = 365
SCHEDULE_COUNTRIES = (
    "DE",
    "FR",
    "GB",
    "SE",
    "ES",
    "PL",
    "JP",
    "US",
    "MX",
    "IL",
    "EG",
    "IN",
    "CZ",
    "DK",
    "ZA",
)
DERIVED_SHARES = {
    "feeders": 0.15,
    "mixtures": 0.13,
    "solar": 0.07,
    "cars": 0.03,
    "chargers": 0.16,
    "changes": 0.06,
    "weather": 0.22,
    "schedules": 0.18,
}


class Deriver:
    def __init__(self, corpus: list[Series], rng: np.random.Generator, weeks: int) -> None:
        self.rng, self.weeks, self.hours = rng, weeks, weeks * HOURS_PER_WEEK
        self.sources: dict[str, list[Series]] = defaultdict(list)
        for series in corpus:
            if len(series) > self.hours + HOURS_PER_WEEK:
                self.sources[series.source].append(series)
        self.climates = [
            climates
            for group in self.sources.values()
            if (climates := [s for s in group if s.has_temperature])
        ]

    def derive(self, each: int) -> list[Series]:
        """`each` series of every derived source that this corpus has the makings of."""
        if not self.sources:
            return []
        makers: dict[str, Callable[[], Series]] = {
            "feeders": self.feeder,
            "mixtures": self.mixture,
            "solar": self.behind_solar,
            "cars": self.with_car,
            "chargers": self.charger,
            "changes": self.changed,
        }
        if self.climates:
            makers |= {"weather": self.weather_driven, "schedules": self.scheduled}
        return [
            replace(make(), name=str(number), source=source, kind="derived")
            for source, make in makers.items()
            for number in range(each)
        ]

    def feeder(self) -> Series:
        """Neighbours added up over the same hours, so that they share their weather and holidays."""
        lead = self._stretch("household", "household", "building")
        group = self.sources[lead.source]
        total, weight = np.zeros(self.hours), np.zeros(self.hours)
        for member in self.rng.permutation(len(group))[: int(log_uniform(self.rng, 3, 120))]:
            begin = lead.first_wall_hour - group[member].first_wall_hour
            if not 0 <= begin <= len(group[member]) - self.hours:
                continue
            other = group[member].cut(begin, begin + self.hours)
            if known_mean(np.abs(other.temperature_c - lead.temperature_c)) > 2:
                continue
            share = self.rng.uniform(0.3, 1) * np.isfinite(other.load)
            total += share * np.nan_to_num(_unit(other.load))
            weight += share
        return _with_load(lead, np.where(weight > 0.7 * weight.max(), total / (weight + 1e-9), np.nan))

    def mixture(self) -> Series:
        """Two unrelated series added at the same hours of the week, with the peaks sharpened or flattened."""
        lead = self._stretch()
        other = self._stretch()
        shift = (other.first_wall_hour - lead.first_wall_hour) % HOURS_PER_WEEK + self.rng.integers(-2, 3)
        load = _unit(lead.load) + self.rng.uniform(0.1, 1) * np.roll(_unit(other.load), shift)
        return _with_load(lead, np.sign(load) * np.abs(load) ** log_uniform(self.rng, 0.6, 1.7))

    def behind_solar(self) -> Series:
        base = self.feeder() if self.rng.random() < 0.6 else self._stretch("household", "building", "grid")
        from_noon = base.covariates[HOUR] + 0.5 - self.rng.uniform(11.5, 14)
        daylight = self.rng.uniform(8, 16) + np.linspace(-1, 1, self.hours) * self.rng.uniform(-1.5, 1.5)
        clear_sky = np.cos(np.pi * np.clip(from_noon / daylight, -0.5, 0.5)).clip(0) ** 1.5
        clouds = (
            self.rng.uniform(-0.5, 3)
            + 1.6 * drift(self.rng, self.hours, 16)
            + self.rng.uniform(0.2, 1) * drift(self.rng, self.hours, 1.5)
        )
        sun = clear_sky * (0.1 + 0.9 * _sigmoid(clouds))
        net = _unit(base.load) - log_uniform(self.rng, 0.3, 6) * sun
        return _with_load(base, net.clip(0) if self.rng.random() < 0.3 else net)

    def with_car(self) -> Series:
        """A home that charges a car, from once a month to most nights; or the charger alone."""
        home = self._stretch("household")
        charging = np.zeros(self.hours + 2 * HOURS_PER_DAY)
        plug_in, jitter = self.rng.uniform(0, HOURS_PER_DAY), log_uniform(self.rng, 0.1, 5)
        for day in np.flatnonzero(
            self.rng.random(self.hours // HOURS_PER_DAY) < log_uniform(self.rng, 0.03, 0.9)
        ):
            begin = day * HOURS_PER_DAY + plug_in + jitter * self.rng.normal()
            hours = np.arange(len(charging))
            charging += (
                np.minimum(hours + 1, begin + self.rng.uniform(1, 6)) - np.maximum(hours, begin)
            ).clip(0)
        house = _unit(home.load) * (self.rng.random() < 0.8)
        return _with_load(home, house + log_uniform(self.rng, 3, 40) * charging[: self.hours].clip(0, 1))

    def charger(self) -> Series:
        """From one socket that is used twice a month to a busy car park."""
        rng, site = self.rng, self._stretch()
        hour, day_off = site.covariates[HOUR], site.covariates[DAY_OFF]
        habit = np.exp(
            log_uniform(self.rng, 0.3, 8) * np.cos((hour - rng.uniform(0, HOURS_PER_DAY)) * np.pi / 12)
        )
        habit *= np.where(day_off, log_uniform(self.rng, 0.05, 2), 1)
        habit *= np.exp(rng.uniform(0, 0.4) * drift(self.rng, self.hours, 200))
        arrivals = rng.poisson(log_uniform(self.rng, 0.08, 8) / HOURS_PER_DAY * _unit(habit))
        begins = np.repeat(np.arange(self.hours), arrivals) + rng.random(arrivals.sum())
        lengths = log_uniform(self.rng, 0.4, 5) * np.exp(0.6 * rng.normal(size=len(begins)))
        power = np.exp(rng.uniform(0, 0.5) * rng.normal(size=len(begins)))
        load = np.zeros(self.hours + HOURS_PER_DAY)
        for later in range(HOURS_PER_DAY):
            at = begins.astype(int) + later
            np.add.at(
                load, at, power * (np.minimum(at + 1, begins + lengths) - np.maximum(at, begins)).clip(0)
            )
        return _with_load(site, load[: self.hours] + 0.003 * (rng.random() < 0.3))

    def changed(self) -> Series:
        """A site that changes for good: it grows or shrinks, gains a load, or gets a new tenant."""
        before, other = self._stretch(), self._stretch()
        newcomer = np.roll(
            _unit(other.load), (other.first_wall_hour - before.first_wall_hour) % HOURS_PER_WEEK
        )
        kept, added = [(log_uniform(self.rng, 0.3, 3), 0), (1, 1), (0, 1)][self.rng.integers(3)]
        after = kept * _unit(before.load) + (log_uniform(self.rng, 0.3, 3) * newcomer if added else 0)
        return _with_load(
            before, np.where(np.arange(self.hours) < self.rng.integers(self.hours), _unit(before.load), after)
        )

    def weather_driven(self) -> Series:
        """A real series, with some of its own surprises damped, that heats and cools to a real climate."""
        base = (
            self.feeder()
            if self.rng.random() < 0.2
            else self._stretch("grid", "grid", "building", "substation")
        )
        load = _unit(base.load)
        if not base.has_temperature:
            weeks = np.nan_to_num(load, nan=1).reshape(self.weeks, HOURS_PER_WEEK)
            usual = np.tile(np.median(weeks, axis=0), self.weeks)
            ordinary = base.covariates[DAY_OFF] + base.covariates[BRIDGE] == (base.covariates[WEEKDAY] > 4)
            load = np.where(ordinary, usual + self.rng.uniform(0.2, 1) * (load - usual), load)
            base = self._with_climate(base)
        return _with_load(base, self._respond_to_weather(load, base))

    def scheduled(self) -> Series:
        """A school, shop or works: opening hours, public holidays, shut weeks, and a real site's noise."""
        rng = self.rng
        first = int(rng.integers(45 * YEAR_DAYS, 55 * YEAR_DAYS)) * HOURS_PER_DAY
        calendar = Calendar(UTC, str(rng.choice(SCHEDULE_COUNTRIES)))
        covariates = calendar.table(COVARIATES, first, self.hours)
        site = self._with_climate(
            Series("", "", "", np.zeros(self.hours, np.float32), covariates, first, calendar)
        )
        days = covariates[:, ::HOURS_PER_DAY]
        weekday, count = days[WEEKDAY].astype(int), days.shape[1]

        busy = 1 + rng.uniform(0, 0.12) * rng.normal(size=7)[weekday]
        busy *= np.where(days[DAY_OFF], np.where(weekday == 5, rng.beta(0.4, 1.5), rng.beta(0.3, 3)), 1)
        busy *= np.where(days[BRIDGE], rng.uniform(0.1, 1), 1)
        busy *= self._breaks(weekday)
        busy = np.where(rng.random(count) < log_uniform(self.rng, 0.002, 0.1), rng.random(count), busy)
        unrest = rng.choice([1, 1, rng.uniform(0.1, 0.6)])  # a shop on timers has little
        busy *= np.exp(unrest * log_uniform(self.rng, 0.02, 0.3) * rng.normal(size=count))

        hour, shape = np.arange(HOURS_PER_DAY), np.zeros((count, HOURS_PER_DAY))
        for block in range(rng.integers(1, 4)):
            opens = rng.uniform(5, 10) if block == 0 else rng.uniform(4, 19)
            length = rng.uniform(7, 14) if block == 0 else rng.uniform(1, 6)
            late = rng.uniform(0, 0.8) * rng.normal(size=7)[weekday]
            late += unrest**2 * rng.uniform(0, 1) * rng.normal(size=count)
            rise = _sigmoid((hour - opens) / log_uniform(self.rng, 0.15, 1))
            fall = _sigmoid((opens + length + late[:, None] - hour) / log_uniform(self.rng, 0.15, 1.5))
            shape += (1 if block == 0 else rng.uniform(-0.3, 0.6)) * rise * fall
        activity = (busy[:, None] * shape.clip(0)).ravel()
        noise = unrest * log_uniform(rng, 0.02, 0.25) * drift(rng, self.hours, log_uniform(rng, 0.3, 4))
        standing = log_uniform(self.rng, 0.04, 1.5) * np.exp(
            0.4 * noise + rng.uniform(0, 0.12) * drift(self.rng, self.hours, 100)
        )
        load = _unit(standing + activity * np.exp(noise))
        return _with_load(site, self._respond_to_weather(load, site) if rng.random() < 0.7 else load)

    def _breaks(self, weekday: Integers) -> Floats:
        """How busy each day is for holiday weeks and shutdowns, most of which come back every year."""
        rng, busy = self.rng, np.ones(len(weekday))
        for _ in range(rng.poisson(3.5)):
            monday = 7 * rng.integers(-4, 48) - weekday[0]
            days, share, moves = (
                7 * rng.choice([1, 1, 2, 4, 6]),
                rng.uniform(0, 0.8),
                rng.choice([0, 0, 1, 20]),
            )
            for year in range(len(weekday) // YEAR_DAYS + 1):
                first = monday + 7 * (52 * year + rng.integers(-moves, moves + 1))
                busy[max(first, 0) : max(first + days, 0)] = share
        return busy

    def _respond_to_weather(self, load: Numbers, site: Series) -> Numbers:
        rng = self.rng
        known = np.isfinite(site.temperature_c)
        if not known.any():
            return load
        outside = np.interp(np.arange(self.hours), np.flatnonzero(known), site.temperature_c[known])
        quick = rng.uniform(0.2, 1)
        felt = quick * smooth(outside, log_uniform(self.rng, 0.3, 5)) + (1 - quick) * smooth(
            outside, rng.uniform(8, 40)
        )
        felt += rng.uniform(0.2, 1.5) * drift(
            self.rng, self.hours, 12
        )  # sun, wind and damp, which no thermometer reports
        heating = np.logaddexp(0, (rng.uniform(10, 18) - felt) / 2) * log_uniform(self.rng, 0.01, 0.25)
        cooling = np.logaddexp(0, (felt - rng.uniform(16, 25)) / 2) * log_uniform(self.rng, 0.02, 0.25)
        demand = heating * (rng.random() < 0.8) + cooling * (rng.random() < 0.7)
        follows_use = rng.random()
        daily = 1 + rng.uniform(0, 0.6) * np.cos(
            (site.covariates[HOUR] - rng.uniform(0, HOURS_PER_DAY)) * np.pi / 12
        )
        responded: Numbers = load + demand * daily * (1 - follows_use + follows_use * np.abs(load))
        return responded

    def _with_climate(self, series: Series) -> Series:
        climates = self.climates[self.rng.integers(len(self.climates))]
        climate = climates[self.rng.integers(len(climates))]
        begin = self.rng.integers(len(climate) - self.hours - HOURS_PER_DAY)
        begin += (series.first_wall_hour - climate.first_wall_hour - begin) % HOURS_PER_DAY
        recorded = climate.temperature_c[begin : begin + self.hours]
        middle = known_mean(recorded)
        covariates = series.covariates.copy()
        covariates[TEMPERATURE] = (
            middle + self.rng.normal(0, 4) + self.rng.uniform(0.8, 1.4) * (recorded - middle)
        )
        return replace(series, covariates=covariates)

    def _stretch(self, *kinds: str) -> Series:
        """Some weeks of a real series, of one of `kinds` where the corpus has it."""
        groups = list(self.sources.values())
        kind = self.rng.choice(kinds) if kinds else None
        groups = [group for group in groups if group[0].kind == kind] or groups
        weights = np.array([len(group) for group in groups]) ** 0.4
        group = groups[self.rng.choice(len(groups), p=weights / weights.sum())]
        series = group[self.rng.integers(len(group))]
        begin = int(self.rng.integers(len(series) - self.hours))
        return series.cut(begin, begin + self.hours)


def _with_load(series: Series, load: Numbers) -> Series:
    as_stored: Float32s = load.astype(np.float32)
    return replace(series, load=as_stored, irradiance=None)


def _unit(load: Numbers) -> Numbers:
    return load / (known_mean(np.abs(load)) or 1)


def _sigmoid(values: Numbers) -> Numbers:
    return 0.5 + 0.5 * np.tanh(values / 2)
