"""Draw batches of histories, and what followed them, from a pool of series."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.errors import BadInput
from wattcast.forecasting.batch import Batch as Histories
from wattcast.forecasting.faults import find_glitches
from wattcast.forecasting.window import make_window
from wattcast.runtime.tensors import Floats, Inputs, Integers
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK, SECONDS_PER_HOUR
from wattcast_training.data.drivers import Driven
from wattcast_training.data.hiding import (
    MIN_PRESENT_HOURS,
    NO_COUNTRY,
    chosen,
    hide_covariates,
    hide_readings,
)
from wattcast_training.data.series import Series
from wattcast_training.data.sky import Sky
from wattcast_training.data.variation import vary_some
from wattcast_training.networks.tensors import DAY_OFF, HOUR, MAX_DAYS, MAX_HISTORY_HOURS, SPEC


@dataclass(frozen=True)
class Batch:
    inputs: dict[str, Tensor]  # a network's arguments, by name
    actual: Tensor  # (batch, days ahead, 24)
    expected: Tensor  # what the mean is trained on: the same, except for made-up chargers
    difficulty: Tensor  # (batch,): a naive forecast's error, which makes series of any size comparable
    variance: Tensor  # (batch,): the same for squared errors

    def to(self, device: torch.device) -> "Batch":
        inputs = {name: tensor.to(device) for name, tensor in self.inputs.items()}
        targets = (self.actual, self.expected, self.difficulty, self.variance)
        return Batch(inputs, *(tensor.to(device) for tensor in targets))


@dataclass(frozen=True)
class Shape:
    """What all the windows of a batch share."""

    history_days: int
    with_covariates: bool
    lead_days: tuple[int, ...] = (0,)
    own_columns: int | None = None  # with a number, even 0, drivers are made up for the windows


@dataclass
class WindowPool:
    series: list[Series]
    source_shares: Mapping[str, float] = field(default_factory=dict)
    skies: Sequence[Sky] = ()
    varied_share: float = 0.0

    def __post_init__(self) -> None:
        origins = [_usable_origins(each) for each in self.series]
        self.series = [each for each, its in zip(self.series, origins, strict=True) if len(its)]
        if not self.series:
            raise BadInput(
                "data", "There is nothing to learn from: no week of changing readings has a day after it."
            )
        self._origins = [its for its in origins if len(its)]
        self._variances = np.array(
            [_naive_variance(each.load[None].astype(float))[0] for each in self.series]
        )
        sizes = Counter(each.source for each in self.series)
        shares = np.array([self.source_shares.get(s.source, 1) / sizes[s.source] for s in self.series])
        self._cumulative_share = np.cumsum(shares / shares.sum())

    def pick_series(self, rng: np.random.Generator, size: int) -> Integers:
        return np.searchsorted(self._cumulative_share[:-1], rng.random(size))

    def draw(
        self,
        rng: np.random.Generator,
        picked: Integers,
        shape: Shape,
        degrade: bool = False,
        drive: Callable[[Driven], object] | None = None,
    ) -> Batch:
        """One window from each of the `picked` series.

        `degrade` hides inputs at random, as real requests do. `drive` adds chosen drivers in place of any.
        """
        past = max(shape.history_days, MAX_DAYS) * HOURS_PER_DAY
        origins = [self._origins[at][rng.integers(len(self._origins[at]))] for at in picked]
        spans = [
            self.series[at].cut(origin - past, origin + MAX_HORIZON_HOURS)
            for at, origin in zip(picked, origins, strict=True)
        ]
        spans = vary_some(rng, spans, self.varied_share)
        load = np.array([span.load for span in spans], np.float64)
        difficulty, typical_variance = _difficulty(load), self._variances[picked]
        begin = past - shape.history_days * HOURS_PER_DAY
        ahead = (max(shape.lead_days) + 1) * HOURS_PER_DAY

        inputs = {}
        if shape.own_columns is not None:
            driven = [_undriven(rng, span.cut(begin, len(span)), shape.own_columns) for span in spans]
            for each in driven:
                drive(each) if drive else each.add_any(self.skies, shape.own_columns)
            load[:, begin:] = [each.load for each in driven]
            as_driven = _difficulty(load)  # zero where made-up panels leave a meter no imports
            difficulty = np.sqrt((difficulty + 0.01 * as_driven) * (as_driven + 0.01 * difficulty))
            inputs["drivers"] = np.array([(each.irradiance, each.closed) for each in driven])
            inputs["own"] = np.array([each.own for each in driven])
            inputs = {
                name: it[:, :, : past - begin + ahead].astype(np.float32) for name, it in inputs.items()
            }
        histories = [span.cut(begin, past + ahead) for span in spans] if shape.with_covariates else []
        inputs |= as_served(rng, load[:, begin:past], histories, ahead, degrade)
        inputs["lead_days"] = np.array(shape.lead_days)

        actual = load[:, past:].reshape(len(load), -1, HOURS_PER_DAY)[:, shape.lead_days]
        is_charger = np.array([span.source == "chargers" for span in spans])[:, None, None]
        expected = np.where(is_charger, _steadied(actual, inputs["load"].astype(float)), actual)
        # This must not see the days ahead, since less weight for busy days would bias the mean.
        variance = _naive_variance(load[:, past - MAX_HISTORY_HOURS : past]) + typical_variance / 4
        return Batch(
            {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in inputs.items()},
            *(torch.tensor(array, dtype=torch.float32) for array in (actual, expected, difficulty, variance)),
        )


def _undriven(rng: np.random.Generator, span: Series, own_columns: int) -> Driven:
    """A span with only its measured irradiance. One unknown column stands in for none."""
    table = np.full((2 + max(own_columns, 1), len(span)), np.nan)
    table[0] = np.nan if span.irradiance is None else span.irradiance
    past, first_hour = len(span) - MAX_HORIZON_HOURS, span.first_wall_hour % HOURS_PER_DAY
    day_off = span.covariates[DAY_OFF] > 0
    return Driven(rng, span.load.astype(float), past, first_hour, day_off, table[0], table[1], table[2:])


def as_served(
    rng: np.random.Generator, load: Floats, spans: Sequence[Series], ahead: int, degrade: bool
) -> Inputs:
    """The tensors that the service would make of these histories.

    `spans` cover each history and the hours `ahead`. Without them, no covariate is known.
    """
    known = Histories(np.where(find_glitches(load), np.nan, load))
    undated = np.array([span.calendar is None for span in spans], bool)
    if spans:
        known.origins = [(span.first_wall_hour + load.shape[1]) * SECONDS_PER_HOUR for span in spans]
        known.calendars = [span.calendar or NO_COUNTRY for span in spans]
        known.covariates = {"temperature": np.array([span.temperature_c for span in spans], np.float64)}
    if degrade:
        hide_readings(rng, known.load)
    if degrade and spans:
        hide_covariates(rng, known)
        no_start = chosen(rng, len(spans), 0.06)
        undated[no_start] = True
        known.covariates["temperature"][no_start[::2]] = np.nan
    inputs = make_window(known.load, known, ahead, SPEC).inputs
    inputs["covariates"][np.flatnonzero(undated), HOUR:] = np.nan
    return inputs


def _usable_origins(series: Series) -> Integers:
    load = series.load
    origins = np.arange(
        max(HOURS_PER_WEEK, series.context_hours), len(load) - HOURS_PER_DAY + 1, dtype=np.int32
    )
    present = np.concatenate([[0], np.cumsum(np.isfinite(load))])
    changes = np.concatenate([[0, 0], np.cumsum(np.abs(np.diff(load)) > 0)])
    usable: Integers = origins[
        (present[origins] - present[origins - HOURS_PER_WEEK] >= MIN_PRESENT_HOURS)
        & (present[origins + HOURS_PER_DAY] - present[origins] >= HOURS_PER_DAY // 2)
        & (changes[origins] > changes[(origins - MAX_HISTORY_HOURS).clip(0) + 1])
    ]
    return usable


def _mean_of_known(values: Floats) -> Floats:
    known = values == values
    mean: Floats = np.where(known, values, 0).sum(axis=1) / known.sum(axis=1).clip(1)
    return mean


def _steadied(actual: Floats, history: Floats) -> Floats:
    """Move the days ahead towards the history's usual day, the more so the more of its hours are idle.

    Clipped gradients learn too little from rare sessions, which would leave the mean at half of the energy.
    """
    by_hour = history.reshape(len(history), -1, HOURS_PER_DAY).transpose(0, 2, 1)
    usual = _mean_of_known(by_hour.reshape(-1, by_hour.shape[2])).reshape(-1, 1, HOURS_PER_DAY)
    usual = np.mean([np.roll(usual, hours, axis=2) for hours in range(-2, 3)], axis=0)
    idle = np.mean(~(history > 0.01 * np.fmax.reduce(history, axis=1, keepdims=True)), axis=1)
    steadied: Floats = actual + (idle**2)[:, None, None] * (usual - actual)
    return steadied


def _difficulty(spans: Floats) -> Floats:
    # The coming week counts too, which bounds the loss where a dormant meter wakes up.
    spans = spans[:, -MAX_HISTORY_HOURS - MAX_HORIZON_HOURS :]
    daily, weekly = (
        _mean_of_known(np.abs(spans[:, lag:] - spans[:, :-lag])) for lag in (HOURS_PER_DAY, HOURS_PER_WEEK)
    )
    naive = np.where(weekly > 0, np.minimum(daily, weekly), daily)
    difficulty: Floats = naive + 0.1 * daily + 0.005 * _mean_of_known(np.abs(spans))
    return difficulty


def _naive_variance(load: Floats) -> Floats:
    """The square of yesterday's mean error. Its mean square would leave a charger's mean almost untrained."""
    miss = _mean_of_known(np.abs(load[:, HOURS_PER_DAY:] - load[:, :-HOURS_PER_DAY]))
    variance: Floats = (miss + 0.005 * _mean_of_known(np.abs(load))) ** 2
    return variance
