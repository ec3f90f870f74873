"""Fit the second stage's three networks, and score them on sources that were left out."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wattcast.forecasting.detail.basis import LEVELS
from wattcast.forecasting.detail.day_cases import DAY_LEVELS
from wattcast.forecasting.quantiles import Levels
from wattcast.runtime.detail import DetailNetwork, Part
from wattcast.units import HOURLY
from wattcast_training.detail.lessons import Lesson, Replayed, day_lessons, joined, step_lesson
from wattcast_training.detail.network import Mover


@dataclass(frozen=True)
class Recipe:
    levels: Levels
    size: int
    passes: float  # over the cases
    batch_size: int
    learning_rate: float
    weight_decay: float
    caution: float  # times each level's normal score: on sources that were left out, bands were too narrow
    trust: float = 1  # the share of each move that is kept, since some of it suits only the training sources


RECIPES: dict[Part, Recipe] = {
    "steps": Recipe(LEVELS, 64, 4, 1024, 0.004, 0.4, 1, trust=0.85),
    "totals": Recipe(DAY_LEVELS, 48, 10, 256, 0.003, 0.2, 1.04),
    "peaks": Recipe(DAY_LEVELS, 48, 10, 256, 0.003, 0.2, 1.04),
}


def fit_stage(
    replayed: Sequence[Replayed], held_out: Sequence[str], seed: int, say: Callable[[str], None]
) -> tuple[dict[Part, bytes], dict[str, Any]]:
    """Each part's graph, and its scores on each source in `held_out`. The peaks read the steps' forecasts."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    graphs: dict[Part, bytes] = {}
    scores: dict[str, Any] = defaultdict(dict)

    def fit(part: Part, lessons: Sequence[tuple[str, Lesson]]) -> None:
        lesson = joined([lesson for source, lesson in lessons if source not in held_out])
        say(f"Fitting {part} on {len(lesson.weight):,} cases.")
        graphs[part] = fit_network(lesson, RECIPES[part]).to_onnx()
        for name in sorted({source for source, _ in lessons} & {*held_out}):
            unseen = joined([lesson for source, lesson in lessons if source == name])
            scores[name][part] = score(DetailNetwork(graphs[part]), unseen, RECIPES[part].levels)

    fit("steps", [(it.source, step_lesson(it, random)) for it in replayed if it.step != HOURLY])
    steps = DetailNetwork(graphs["steps"])
    days = [(it.source, day_lessons(it, steps)) for it in replayed]
    fit("totals", [(source, totals) for source, (totals, _) in days])
    fit("peaks", [(source, peaks) for source, (_, peaks) in days])
    return graphs, scores


def fit_network(lesson: Lesson, recipe: Recipe) -> Mover:
    features, wanted, weight = map(torch.from_numpy, lesson)
    network = Mover(features.shape[1], wanted.shape[1], recipe.size)
    updates = max(int(recipe.passes * len(weight) / recipe.batch_size), 100)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=recipe.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, updates, pct_start=0.1)
    normal = NormalDist()
    levels = tuple(normal.cdf(recipe.caution * normal.inv_cdf(level)) for level in recipe.levels)
    for _ in range(updates):
        chosen = torch.randint(len(weight), (recipe.batch_size,))
        misses = wanted.index_select(0, chosen) - network(features.index_select(0, chosen).T).T
        optimiser.zero_grad()
        (_loss(misses, levels) * weight[chosen]).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    network.shrink(recipe.trust)
    return network.eval()


def score(network: DetailNetwork, lesson: Lesson, levels: Levels) -> dict[str, float]:
    """The pinball loss over that of the first guess, and the share of outcomes in the 80% band."""
    before, after = lesson.wanted, lesson.wanted - network(np.ascontiguousarray(lesson.features.T)).T
    losses = [
        _pinball(torch.from_numpy(it), levels).clamp(max=10).numpy() @ lesson.weight for it in (before, after)
    ]
    inside = (after[:, levels.index(0.1)] >= 0) & (after[:, levels.index(0.9)] <= 0)
    return {
        "vs_first_guess": round(float(losses[1] / losses[0]), 3),
        "coverage_80": round(float(inside.mean()), 3),
    }


def _pinball(misses: Tensor, levels: Levels) -> Tensor:
    misses = misses[:, : len(levels)]
    return (misses * (torch.tensor(levels) - (misses < 0).float())).mean(1)


def _loss(misses: Tensor, levels: Levels) -> Tensor:
    """An output after the levels is a mean, whose error is squared up to far beyond ordinary spikes."""
    mean = misses[:, len(levels) :]
    squared = torch.nn.functional.huber_loss(mean, torch.zeros_like(mean), reduction="none", delta=3)
    return _pinball(misses, levels) + 0.2 * squared.sum(1)
