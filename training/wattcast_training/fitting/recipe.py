"""The settings of a training run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wattcast.runtime.manifest import NetworkSpec
from wattcast_training.data.series import Series

# The parts of a network that are trained in turn, each with the others frozen.
Part = Literal["core", "drivers", "memory"]


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch_size: int
    learning_rate: float = 1.2e-3
    weight_decay: float = 0.03
    derived_share: float = 0.0
    varied_share: float = 0.0
    seed: int = 0


NEW_CORE = Recipe(100_000, batch_size=192, derived_share=0.33, varied_share=0.45)
TRAINED_CORE = replace(NEW_CORE, steps=4000, learning_rate=3.5e-4)
DRIVERS = Recipe(7500, batch_size=64, derived_share=0.3, varied_share=0.4)
MEMORY = Recipe(10_000, batch_size=4, derived_share=0.4, varied_share=0.5)


def default_recipes(
    spec: NetworkSpec, on_corpus: bool, steps: int | None = None, seed: int = 0, core_is_trained: bool = False
) -> dict[Part, Recipe]:
    """One meter teaches only the core: the other parts learn how sites differ."""
    recipes: dict[Part, Recipe]
    if spec.architecture == "classic":
        recipes = {
            "core": Recipe(5000 if on_corpus else 500, batch_size=64, learning_rate=3e-3, weight_decay=0)
        }
    elif on_corpus:
        recipes = {
            "core": TRAINED_CORE if core_is_trained else NEW_CORE,
            "drivers": DRIVERS,
            "memory": MEMORY,
        }
    else:
        recipes = {"core": Recipe(1000, batch_size=64)}
    return {part: replace(recipe, steps=steps or recipe.steps, seed=seed) for part, recipe in recipes.items()}


def learning_rate(recipe: Recipe, step: int) -> float:
    """A short warm-up, a plateau, then a long straight descent to zero."""
    warm_up = min(50, recipe.steps / 10)
    return recipe.learning_rate * min((step + 1) / warm_up, 1, (recipe.steps - step) / (0.7 * recipe.steps))


def source_shares(
    measured: list[Series], derived_share: float, derived: Mapping[str, float]
) -> dict[str, float]:
    """How often each source is drawn: far more evenly than by its size, and simulations less."""
    sizes: Counter[str] = Counter()
    for series in measured:
        sizes[series.source] += int(np.isfinite(series.load).sum())
    simulated = {series.source for series in measured if series.simulated}
    weights = {source: size**0.4 * (0.5 if source in simulated else 1) for source, size in sizes.items()}
    total = sum(weights.values())
    shares = {source: (1 - derived_share) * weight / total for source, weight in weights.items()}
    return shares | {source: derived_share * share for source, share in derived.items()}
