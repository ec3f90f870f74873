"""Turn a stretch of a series into that of a site much like it, so that no series is learned by heart."""

from dataclasses import replace

import numpy as np

from wattcast.runtime.tensors import Floats
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.data.noise import known_mean, log_uniform
from wattcast_training.data.series import Series
from wattcast_training.networks.tensors import DAY_OFF, TEMPERATURE

_WAVES = np.exp(2j * np.pi * np.arange(1, 6)[:, None] * np.arange(HOURS_PER_DAY) / HOURS_PER_DAY)
WEEKS_BETWEEN_CHANGES = 9


def vary_some(rng: np.random.Generator, spans: list[Series], share: float) -> list[Series]:
    return [_varied(rng, span) if rng.random() < share else span for span in spans]


def _varied(rng: np.random.Generator, span: Series) -> Series:
    """Another routine, clock, base load or climate, other peaks, or lasting changes. The size stays."""
    size = known_mean(np.abs(span.load)) or 1
    load, covariates = span.load.astype(float) / size, span.covariates.copy()
    if rng.random() < 0.4:
        load = np.sign(load) * np.abs(load) ** log_uniform(rng, 0.65, 1.5)
    if rng.random() < 0.3 and span.irradiance is None:
        load = np.roll(load, rng.integers(-2, 3))
    if rng.random() < 0.6:
        load *= np.exp(rng.uniform(0, 0.25) * _routine(rng, span))
    if rng.random() < 0.3:
        load += rng.choice([log_uniform(rng, 0.1, 5), -rng.random() * np.fmin.reduce(load)])
    if rng.random() < 0.5:
        covariates[TEMPERATURE] = (covariates[TEMPERATURE] - 15) * rng.uniform(0.8, 1.25) + rng.normal(
            15, 2.5
        )
    if rng.random() < 0.2:
        for hour in rng.integers(len(load), size=1 + len(load) // (WEEKS_BETWEEN_CHANGES * HOURS_PER_WEEK)):
            load[:hour] = _before_change(rng, load, span)[:hour]
    load *= size / (known_mean(np.abs(load)) or 1)
    return replace(span, load=load.astype(np.float32), covariates=covariates)


def _routine(rng: np.random.Generator, span: Series) -> Floats:
    """A smooth pattern of about unit size that repeats daily, and differs a little by weekday and day off."""
    strength = np.arange(1, 6) ** -rng.uniform(0.3, 1.5)
    days = (rng.normal(size=(9, 5)) * strength @ (_WAVES * np.exp(2j * np.pi * rng.random((5, 1))))).real
    days += 0.5 * rng.normal(size=(9, 1))
    week = days[7] + rng.uniform(0, 0.6) ** 2 * days[:7]
    hours = span.first_wall_hour + np.arange(len(span))
    off = rng.uniform(0, 0.7) * days[8][hours % HOURS_PER_DAY] * (span.covariates[DAY_OFF] > 0)
    pattern: Floats = week.ravel()[hours % HOURS_PER_WEEK] + off
    return pattern


def _before_change(rng: np.random.Generator, load: Floats, span: Series) -> Floats:
    """The site as it was before it grew or shrank, changed its base load, or took up other hours."""
    match rng.integers(4):
        case 0:
            return load * np.exp(rng.normal(0, 0.35))
        case 1:
            return load + rng.normal(0, 0.25) * known_mean(np.abs(load))
        case 2:
            return load * np.exp(rng.uniform(0.1, 0.5) * _routine(rng, span))
        case _:
            return np.roll(load, rng.integers(-8, 9)) * np.exp(rng.normal(0, 0.4))
