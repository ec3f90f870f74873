"""Random numbers and smoothing for made-up load."""

import numpy as np

from wattcast.forecasting.replayed import Numbers
from wattcast.runtime.tensors import Floats


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def drift(rng: np.random.Generator, length: int, memory: float) -> Floats:
    """Noise of unit spread that wanders, and forgets in about `memory` steps."""
    lead_in = int(3 * memory)
    noise = smooth(rng.normal(size=lead_in + length), memory)[lead_in:]
    return noise / float(noise.std())


def smooth(values: Numbers, memory: float) -> Floats:
    """A fading average up to each value."""
    weights = np.exp(-np.arange(int(5 * memory) + 1) / memory)
    padded = np.concatenate([np.full(len(weights) - 1, values[0]), values])
    return np.convolve(padded, weights / weights.sum(), mode="valid")


def known_mean(values: Numbers) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else 0.0
