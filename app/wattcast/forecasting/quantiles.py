"""Any quantile from the fixed ones that a model returns."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from wattcast.runtime.tensors import LEVELS, Float32s, Integers

DEFAULT_LEVELS = (0.1, 0.9)


def quantiles_at(output: Float32s, levels: tuple[float, ...]) -> Float32s:
    """(rows, model levels and mean, hours) -> (rows, levels, hours)."""
    below, fraction = _positions(levels)
    lower = output.take(below, axis=1)
    if fraction is None:
        return lower
    upper = output.take(np.minimum(below + 1, len(LEVELS) - 1), axis=1)
    return np.minimum(lower + fraction * (upper - lower), upper)  # rounding must not make them cross


def widened(quantile: Float32s, level: float, median: Float32s, error: Float32s) -> Float32s:
    """With an independent, normal error of that standard deviation added."""
    score = NormalDist().inv_cdf(level)
    wider = median + np.sign(score) * np.hypot(quantile - median, score * error)
    return np.where(quantile >= 0, wider.clip(0), wider).astype(np.float32)


@lru_cache(maxsize=256)
def _positions(levels: tuple[float, ...]) -> tuple[Integers, Float32s | None]:
    # Straight lines between normal scores follow a distribution's tails better than between levels.
    score = NormalDist().inv_cdf
    place = np.interp(
        [score(level) for level in levels], [score(level) for level in LEVELS], range(len(LEVELS))
    )
    below = place.astype(np.int64)
    fraction = (place - below).astype(np.float32)[:, None]
    return below, fraction if fraction.any() else None
