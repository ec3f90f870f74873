"""Forecasts of the past by a frozen hourly model, turned into cases whose outcome is known."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from wattcast.forecasting.batch import Batch
from wattcast.forecasting.detail.basis import Basis, in_sizes
from wattcast.forecasting.detail.day_cases import DayWindows, day_cases
from wattcast.forecasting.detail.features import Cases, Network
from wattcast.forecasting.detail.steps import forecast_steps, step_cases
from wattcast.forecasting.predict import forecast_hours
from wattcast.forecasting.replay import faulty_readings, replay
from wattcast.forecasting.resample import energy_at
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Flags, Float32s, Floats
from wattcast.units import ANSWER_STEPS, HOURS_PER_DAY, Step
from wattcast_training.detail.sites import Teacher, chances

ROWS = 8  # moments of one site that share a call
HISTORY_DAYS = (2, 3, 5, 7, 7, 10, 14, 21, *[28] * 14)
HOURS_AHEAD = (24, 24, 24, 48, 48, 48, 72, 168, 168)
STEPS_KEPT = 48  # of each forecast; neighbours teach much the same
UNLIKE_SHARE = 0.08


@dataclass(frozen=True)
class Replayed:
    basis: Basis
    actual: Floats  # (rows, readings from the first forecast hour on)
    step: Step  # at which steps and peaks are learned
    source: str

    def power(self, step: Step) -> Float32s:
        """What followed: (rows, hours, steps in an hour), in sizes."""
        power = energy_at(self.actual, self.basis.batch.step, step) * step.per_hour
        return in_sizes(power, self.basis.size).reshape(len(power), -1, step.per_hour)


class Lesson(NamedTuple):
    features: Float32s  # (cases, features)
    wanted: Float32s  # (cases, outputs): the moves that would have hit the outcome
    weight: Float32s  # (cases,)


def replays(teachers: Sequence[Teacher], model: Model, count: int, random: Generator) -> Iterator[Replayed]:
    """About `count` forecasts, which differ as requests do: in history, horizon, start and what is known."""
    # The stage serves models that read as little as two days, even if this one asks for more.
    model = replace(model, spec=replace(model.spec, least_history=min(HISTORY_DAYS) * HOURS_PER_DAY))
    drawn = random.multinomial(count // ROWS, chances(teachers))
    for teacher, times in zip(teachers, drawn.tolist(), strict=True):
        actual = np.where(faulty_readings(teacher.site), np.nan, teacher.site.load)
        for _ in range(times):
            if replayed := _replay(teacher, actual, model, random):
                yield replayed


def _replay(teacher: Teacher, actual: Floats, model: Model, random: Generator) -> Replayed | None:
    site, per_hour = teacher.site, teacher.site.step.per_hour
    begun = int(random.integers(per_hour)) if random.random() < 0.3 else 0
    length = random.choice(HISTORY_DAYS) * site.step.per_day + begun
    hours = min(random.choice(HOURS_AHEAD), model.spec.horizon)
    origins = np.arange(length, len(actual) - hours * per_hour, per_hour)
    if len(origins) and site.calendar and random.random() < 0.3:  # files mostly end at midnight
        origins = origins[site.calendar.wall_steps(site.second_of(length), len(origins)) % HOURS_PER_DAY == 0]
    origins = origins[np.isfinite(actual[origins] + actual[origins - site.step.per_day])]
    if not len(origins):
        return None
    origins = random.choice(origins, ROWS)
    batch, _ = next(replay(site, actual, origins, length, hours * per_hour))
    batch = _knowing_less(replace(batch, begun=begun), random)
    hourly, screened, _ = forecast_hours(model, batch, hours)
    rows = np.setdiff1d(np.arange(ROWS), list(screened.refused))
    if not len(rows):
        return None
    followed = actual[origins[rows, None] - begun + np.arange(hours * per_hour)]
    if not begun and random.random() < UNLIKE_SHARE:
        factor, added = _unlike_any_past_day(hourly, random)
        hourly, followed = factor * hourly + added, factor * followed + added[rows, 0] / per_hour
    basis = Basis.of(batch, screened, hourly, model.spec.levels).take(rows)
    allowed = [step for step in ANSWER_STEPS if step.minutes >= site.step.minutes]
    step = allowed[0 if random.random() < 0.7 else random.integers(len(allowed))]
    return Replayed(basis, followed, step, teacher.source)


def _unlike_any_past_day(hourly: Float32s, random: Generator) -> tuple[float, Float32s]:
    """A factor, and an energy to add to each row's hours, like a closure or a column that the model foresaw.

    Without such days, the networks would pull every total and peak back to the past ones.
    """
    median = hourly[:, hourly.shape[1] // 2, None]
    match random.choice(["adds", "grows", "shrinks"], p=[0.25, 0.2, 0.55]):
        case "adds":
            return 1.0, median.mean(axis=2, keepdims=True).clip(0) * random.uniform(0.5, 4)
        case "grows":
            return random.uniform(1.5, 4.5), 0 * median[..., :1]
        case _:
            factor = math.exp(random.uniform(-3.5, -0.5))
            return factor, median.min(axis=2, keepdims=True).clip(0) * (1 - factor) * random.random()


def _knowing_less(batch: Batch, random: Generator) -> Batch:
    if random.random() < 0.4:
        batch.covariates = {}
    if random.random() < 0.15:
        batch.calendars = ()
    if random.random() < 0.1:
        gap = random.integers(batch.load.shape[1])
        batch.load[:, gap : gap + random.integers(batch.step.per_week // 3)] = np.nan
    return batch


def step_lesson(replayed: Replayed, random: Generator) -> Lesson:
    """The quantiles learn each step. The mean learns only how a step differs from its hour."""
    cases, power = step_cases(replayed.basis, replayed.step), replayed.power(replayed.step)
    outcome = np.repeat(power[None], len(cases.guess), axis=0)
    outcome[-1] += cases.guess[-1].mean(axis=2, keepdims=True) - power.mean(axis=2, keepdims=True)
    begun = replayed.basis.batch.steps_begun(replayed.step)
    place = np.arange(power[0].size).reshape(power.shape[1:]) - begun
    chance = (place >= 0) / (1 + place.clip(0) / replayed.step.per_day)  # the nearest steps matter most
    kept = random.random(power.shape) < chance * STEPS_KEPT / chance.sum()
    return _lesson(cases, outcome, kept, cases.spread / cases.spread.mean(axis=(1, 2), keepdims=True))


def day_lessons(replayed: Replayed, steps: Network) -> tuple[Lesson, Lesson]:
    """For the totals and for the peaks."""
    basis, step = replayed.basis, replayed.step
    power = replayed.power(step)
    windows = DayWindows.of(basis, step, basis.batch.steps_begun(step), power[0].size)
    cover = windows.cover(step.per_hour)
    power_in_day = windows.steps_of(power)
    total = np.where(cover > 0, power_in_day, 0).sum(axis=2) / step.per_hour
    peak = np.where(cover > 0, power_in_day, -np.inf).max(axis=2)
    totals, peaks = day_cases(basis, windows, step, forecast_steps(basis, step, steps))
    weight = np.sqrt(windows.cover().sum(axis=2) / HOURS_PER_DAY)  # whole days matter most
    return _lesson(totals, total, weight > 0, weight), _lesson(peaks, peak, weight > 0, weight)


def joined(lessons: Sequence[Lesson]) -> Lesson:
    return Lesson._make(np.concatenate(field) for field in zip(*lessons, strict=True))


def _lesson(cases: Cases, outcome: Float32s, kept: Flags, weight: Float32s) -> Lesson:
    wanted = (outcome - cases.guess) / cases.spread
    kept = kept & np.isfinite(wanted).all(axis=0)
    return Lesson(cases.features[:, kept].T, wanted[:, kept].T.astype(np.float32), weight[kept])
