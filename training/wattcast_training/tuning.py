"""Adapt a trained network to one site or one fleet, and find out on later readings whether that helped."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

import torch

from wattcast.errors import BadInput
from wattcast.forecasting.replay import backtest_site
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.forecasting.seen import landmarks_of
from wattcast.forecasting.site import Site
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK, SECONDS_PER_HOUR
from wattcast_training.data.series import site_series
from wattcast_training.export.in_memory import network_forecaster
from wattcast_training.fitting.fit import TrainingData
from wattcast_training.fitting.lessons import core_lesson
from wattcast_training.fitting.loop import train
from wattcast_training.fitting.recipe import Recipe
from wattcast_training.networks import Network

TUNING = Recipe(steps=800, batch_size=64, learning_rate=3e-3, weight_decay=0)
# The result lies this far from the base towards the fitted weights, which alone learn one year too well.
BLEND = 0.5
MIN_HOURS = 6 * HOURS_PER_WEEK
MOST_TEST_HOURS = 8 * HOURS_PER_WEEK
MOST_TESTED_METERS = 40


@dataclass(frozen=True)
class Tuning:
    network: Network
    training: dict[str, Any]  # for the manifest
    test_days: int
    meters_tested: int
    persistence_mae: float  # each is averaged over the meters tested
    mae_before: float
    mae_after: float

    @property
    def gain(self) -> float:
        return 1 - self.mae_after / self.mae_before if self.mae_before else 0.0


def tune_network(base: Network, sites: Mapping[str, Site], recipe: Recipe, device: torch.device) -> Tuning:
    longest = max(len(site.load) for site in sites.values())
    if longest < MIN_HOURS:
        raise BadInput(
            "data",
            f"Got {longest // HOURS_PER_DAY} days of readings; tuning needs six weeks. A year is best.",
        )
    test_hours = min(longest // 5, MOST_TEST_HOURS)
    # Meters share their weather, so the test begins at one moment for all of them.
    latest = max((site.end.timestamp() for site in sites.values() if site.end), default=0)
    boundaries = {
        name: max(
            len(site.load)
            - test_hours
            + (int(latest - site.end.timestamp()) // SECONDS_PER_HOUR if site.end else 0),
            0,
        )
        for name, site in sites.items()
    }
    seen = {
        name: replace(site, load=site.load[: boundaries[name]])
        for name, site in sites.items()
        if boundaries[name] > HOURS_PER_WEEK
    }
    earlier = [site_series(name, site) for name, site in seen.items()]
    tuned = deepcopy(base)
    train(tuned.to(device), core_lesson(tuned, earlier, recipe), None, recipe, label=f"Tuning on {device}")
    with torch.no_grad():
        for weights, original in zip(tuned.cpu().parameters(), base.parameters(), strict=True):
            weights.lerp_(original, 1 - BLEND)
    data = TrainingData(earlier, [], f"the last {test_hours // HOURS_PER_DAY} days")
    training = {
        "data": data.record(),
        "recipe": asdict(recipe) | {"blend": BLEND},
        "seen": landmarks_of(list(seen.values())),
    }

    forecasters = {
        "before": network_forecaster(base, "before"),
        "after": network_forecaster(tuned, "after"),
    }
    scores = []
    for name in list(sites)[:: -(-len(sites) // MOST_TESTED_METERS)]:
        with suppress(BadInput):  # a meter with no readings in the test period
            scores.append(
                backtest_site(sites[name], forecasters, HOURS_PER_DAY, True, boundaries[name]).scores
            )
    if not scores:
        raise BadInput(
            "data",
            f"The last {test_hours // HOURS_PER_DAY} days have too few readings to test on. Cut them off.",
        )
    maes = (fmean(each[name].mae for each in scores) for name in (PERSISTENCE, "before", "after"))
    return Tuning(tuned, training, test_hours // HOURS_PER_DAY, len(scores), *maes)
