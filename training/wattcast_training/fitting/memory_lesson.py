"""What the memory is trained on: long histories, in each of which many days are forecast at once."""

from collections import Counter
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.runtime.tensors import Integers
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.data.derived import DERIVED_SHARES, Deriver
from wattcast_training.data.series import Series
from wattcast_training.data.variation import vary_some
from wattcast_training.data.windows import as_served
from wattcast_training.fitting.lessons import Lesson
from wattcast_training.fitting.loss import mean_loss, quantile_loss
from wattcast_training.fitting.recipe import Recipe, source_shares
from wattcast_training.networks import SiteNetwork
from wattcast_training.networks.memory import BLOCK_DAYS, Recall
from wattcast_training.networks.site import standardise_all
from wattcast_training.networks.tensors import MAX_DAYS, MAX_HISTORY_HOURS, MEAN, MEDIAN

LEADS = MAX_HORIZON_HOURS // HOURS_PER_DAY
HISTORY_BLOCKS = {2: 0.04, 4: 0.06, 8: 0.1, 12: 0.4, 18: 0.1, 24: 0.3}  # and how often each is drawn
DERIVED_WEEKS = (50, 98)
MOST_DERIVED = 250  # series of each derived source and length
ORIGINS = 7  # in each history, before the one at its end
STEPS_WEIGHT = 0.3
LONG_GAP_SHARE = 0.15


def memory_lesson(network: SiteNetwork, series: list[Series], recipe: Recipe) -> Lesson:
    shares = source_shares(series, recipe.derived_share, DERIVED_SHARES)
    rng, each = np.random.default_rng(recipe.seed), min(MOST_DERIVED, recipe.steps)
    pool = series + [one for weeks in DERIVED_WEEKS for one in Deriver(series, rng, weeks).derive(each)]
    pool = [one for one in pool if np.isfinite(one.load).any()]
    sizes, lengths = Counter(one.source for one in pool), np.array([len(one) for one in pool])
    chances = np.array([shares[one.source] / sizes[one.source] for one in pool])

    def loss(rng: np.random.Generator, step: int) -> Tensor:
        days = BLOCK_DAYS * int(rng.choice(list(HISTORY_BLOCKS), p=list(HISTORY_BLOCKS.values())))
        hours = days * HOURS_PER_DAY + MAX_HORIZON_HOURS
        long_enough = chances * (lengths >= min(hours, lengths.max()))
        picked = rng.choice(len(pool), recipe.batch_size, p=long_enough / long_enough.sum())
        spans = vary_some(rng, [_stretch(rng, pool[at], hours) for at in picked], recipe.varied_share)
        spans = [_back_after_gap(rng, span) if rng.random() < LONG_GAP_SHARE else span for span in spans]
        return _loss(network, rng, spans, _targets(rng, days))

    return Lesson(network.parameters_of("memory"), loss, "year")


def _stretch(rng: np.random.Generator, series: Series, hours: int) -> Series:
    """A stretch that holds a reading before its last week."""
    reading = rng.choice(np.flatnonzero(np.isfinite(series.load)))
    end = min(max(reading + rng.integers(MAX_HORIZON_HOURS + 1, hours), hours), len(series))
    end -= rng.integers(HOURS_PER_DAY)  # any time of day, also at either end of the series
    return series.cut(int(end) - hours, int(end))


def _back_after_gap(rng: np.random.Generator, span: Series) -> Series:
    """A meter that was silent for weeks until some days ago, so that only the memory knows its routine."""
    load, back = span.load.copy(), len(span) - MAX_HORIZON_HOURS - rng.integers(HOURS_PER_DAY, HOURS_PER_WEEK)
    load[back - rng.integers(HOURS_PER_WEEK, back // 2) : back] = np.nan
    return replace(span, load=load) if np.isfinite(load[:back]).any() else span


def _targets(rng: np.random.Generator, days: int) -> Integers:
    """(origins, `LEADS`): some days of some blocks, more often of later ones, and then the days ahead."""
    blocks = np.arange(1, days // BLOCK_DAYS)
    chances = np.sqrt(blocks)
    blocks = rng.choice(blocks, min(ORIGINS, len(blocks)), replace=False, p=chances / chances.sum())
    within = [np.sort([0, *rng.choice(np.arange(1, BLOCK_DAYS), LEADS - 1, replace=False)]) for _ in blocks]
    return np.vstack([BLOCK_DAYS * blocks[:, None] + within, days + np.arange(LEADS)])


def _loss(network: SiteNetwork, rng: np.random.Generator, spans: list[Series], days: Integers) -> Tensor:
    device, whole = next(network.parameters()).device, np.array([span.load for span in spans], np.float64)
    inputs = as_served(rng, whole[:, :-MAX_HORIZON_HOURS], spans, MAX_HORIZON_HOURS, degrade=True)
    load, covariates, ahead, targets = (
        torch.tensor(array, device=device)
        for array in (
            inputs["load"],
            inputs["covariates"],
            whole[:, -MAX_HORIZON_HOURS:].astype(np.float32),
            days,
        )
    )
    history = standardise_all(load)
    level, divisor = history.level.unsqueeze(1), history.divisor.unsqueeze(1)
    core = (_replay(network, load, covariates, targets) - level) / divisor
    actual = (
        torch.cat([load, ahead], dim=1).view(len(load), -1, HOURS_PER_DAY, 1)[:, targets] - level
    ) / divisor
    counts = ((actual - core).abs().amax(4, keepdim=True) < 1e3).float()  # not for NaN
    core, actual = core.nan_to_num(0, 0, 0).clamp(-1e3, 1e3), actual.nan_to_num(0, 0, 0) * counts
    recall = network.memory(core, history.days.nan_to_num(), history.seen, covariates, targets)

    # Each origin's errors count against the core's, as a site's do in a benchmark.
    core_error = ((actual - core[..., MEDIAN : MEDIAN + 1]).abs() * counts).sum((2, 3), keepdim=True)
    hours = counts.sum((2, 3), keepdim=True)
    difficulty = (
        0.5 * core_error / (hours + 1)
        + 0.5 * core_error.sum(1, keepdim=True) / (hours.sum(1, keepdim=True) + 1)
        + 0.01
    )
    miss = ((actual - recall.forecast) * counts / difficulty).transpose(3, 4)
    unaided = ((actual - recall.unaided) * counts / difficulty).abs().clamp(max=20).mean()
    final = (quantile_loss(miss) + 0.03 * mean_loss(miss[..., MEAN, :])).mean()
    return final + STEPS_WEIGHT * (unaided + _steps_loss(recall, targets[:, :1]))


@torch.no_grad()
def _replay(network: SiteNetwork, load: Tensor, covariates: Tensor, targets: Tensor) -> Tensor:
    """The core's forecasts, as (batch, origins, days, 24, levels and mean). NaN after too empty a week."""

    def forecast(days: Tensor, leads: int) -> Tensor:
        histories = load.unfold(1, MAX_HISTORY_HOURS, HOURS_PER_DAY)[:, days - MAX_DAYS].flatten(0, 1)
        spans = covariates.unfold(2, MAX_HISTORY_HOURS + leads * HOURS_PER_DAY, HOURS_PER_DAY).transpose(1, 2)
        answers = network.forecast(
            histories, spans[:, days - MAX_DAYS].flatten(0, 1), torch.arange(leads).to(days)
        )
        answers[histories[:, -HOURS_PER_WEEK:].isfinite().sum(1) < HOURS_PER_DAY] = torch.nan
        return answers.transpose(1, 2).reshape(len(load), -1, LEADS, HOURS_PER_DAY, MEAN + 1)

    return torch.cat([forecast(targets[:-1].flatten(), 1), forecast(targets[-1, :1], LEADS)], dim=1)


def _steps_loss(recall: Recall, origins: Tensor) -> Tensor:
    """Every day of a history teaches the sketch, and the four months after an origin teach its regression."""
    sketch = recall.sketch
    sketched = (recall.misses.abs() + torch.log(sketch.width / sketch.scale) * sketch.usable).sum()
    after = torch.arange(sketch.usable.size(3), device=origins.device) - origins
    later = sketch.usable * ((after >= 0) & (after < 4 * BLOCK_DAYS))
    regressed = ((recall.misses - recall.explained).abs() * later).sum()
    return sketched / (sketch.usable.sum() + 1) + regressed / (later.sum() + 1)
