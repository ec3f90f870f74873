"""Any quantile from the fixed ones that a model returns."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from wattcast.runtime.tensors import Float32s, Floats, Integers

Levels = tuple[float, ...]


def quantiles_at(output: Float32s, given: Levels, levels: Levels) -> Float32s:
    """Interpolate `levels`: (rows, the `given` levels and the mean, steps) -> (rows, levels, steps)."""
    below, fraction = _positions(given, levels)
    lower = output.take(below, axis=1)
    if fraction is None:
        return lower
    upper = output.take(np.minimum(below + 1, len(given) - 1), axis=1)
    return np.minimum(lower + fraction * (upper - lower), upper)  # rounding must not make them cross


def chance_over(values: Float32s, given: Levels, limit: float) -> Floats:
    """The chance of passing `limit`: (rows, the `given` levels, n) -> (rows, n).

    The odds are interpolated between the quantiles, and keep the outermost pair's slope beyond them.
    """
    log_odds = np.log([level / (1 - level) for level in given])
    below = ((values <= limit).sum(axis=1, keepdims=True) - 1).clip(0, len(given) - 2)
    lower, upper = (np.take_along_axis(values, at, axis=1).astype(np.float64) for at in (below, below + 1))
    with np.errstate(all="ignore"):
        if_equal = np.where(limit < lower, -np.inf, np.inf)
        place = np.where(upper > lower, (limit - lower) / (upper - lower), if_equal)
        return 1 / (1 + np.exp(log_odds[below] + place * np.diff(log_odds)[below]))[:, 0]


def widened(quantiles: Float32s, levels: Levels, median: Float32s, error: Floats) -> Float32s:
    """Widen (rows, levels, n) by an independent, normal error with a standard deviation of (rows, n)."""
    scores, middle = np.array([NormalDist().inv_cdf(level) for level in levels])[:, None], median[:, None]
    wider = middle + np.sign(scores) * np.hypot(quantiles - middle, scores * error[:, None])
    return np.where(quantiles >= 0, wider.clip(0), wider).astype(np.float32)


@lru_cache(maxsize=256)
def _positions(given: Levels, levels: Levels) -> tuple[Integers, Float32s | None]:
    # Straight lines between normal scores follow a distribution's tails better than between levels.
    score = NormalDist().inv_cdf
    place = np.interp(list(map(score, levels)), list(map(score, given)), range(len(given)))
    below = place.astype(np.int64)
    fraction = (place - below).astype(np.float32)[:, None]
    return below, fraction if fraction.any() else None
