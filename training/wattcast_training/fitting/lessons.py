"""What the core and the drivers' stage are trained on. `memory_lesson.py` has the third part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.units import HOURS_PER_DAY
from wattcast_training.data.derived import DERIVED_SHARES, Deriver
from wattcast_training.data.drivers import Driven
from wattcast_training.data.series import Series
from wattcast_training.data.sky import Sky
from wattcast_training.data.windows import Batch, Shape, WindowPool
from wattcast_training.fitting.loss import batch_loss
from wattcast_training.fitting.recipe import Recipe, source_shares
from wattcast_training.networks import Network, SiteNetwork
from wattcast_training.networks.drivers import FIT_DAYS
from wattcast_training.networks.tensors import MAX_DAYS

DERIVED_WEEKS = 14
MOST_DERIVED = 1500  # series of each derived source
SUNNY_BOOST = 3  # the few sources with a measured irradiance are drawn this much more often for the drivers
OLD_CLOSURES_SHARE = 0.12  # of the drivers' batches, which have a year of history and nothing but closures


@dataclass(frozen=True)
class Lesson:
    parameters: dict[str, nn.Parameter]  # those that it changes
    loss: Callable[[np.random.Generator, int], Tensor]  # on a new batch, for the step with this number
    setting: str  # the validation that judges it


def core_lesson(network: Network, series: list[Series], recipe: Recipe) -> Lesson:
    pool = WindowPool(*_with_derived(series, recipe), varied_share=recipe.varied_share)

    def loss(rng: np.random.Generator, step: int) -> Tensor:
        if network.spec.architecture == "classic":
            return _loss(network, _draw(pool, rng, recipe.batch_size, Shape(7, with_covariates=True)))
        # One model serves every request, so batches alternate between few inputs and many.
        with_covariates = step % 2 == 1
        usual_days = [MAX_DAYS] * 7 + [7] if with_covariates else [7] * 9
        days = rng.choice(usual_days + [int(rng.integers(7, MAX_DAYS + 1))] * (4 if with_covariates else 2))
        shape = Shape(int(days), with_covariates, _lead_days(rng))
        return _loss(network, _draw(pool, rng, recipe.batch_size, shape))

    return Lesson(network.core_parameters(), loss, "full")


def drivers_lesson(
    network: SiteNetwork, series: list[Series], skies: Sequence[Sky], recipe: Recipe
) -> Lesson:
    series, shares = _with_derived(series, recipe)
    sunny = {each.source for each in series if each.irradiance is not None and each.kind != "derived"}
    shares |= {source: SUNNY_BOOST * shares[source] for source in sunny}
    pool = WindowPool(series, shares, skies, recipe.varied_share)

    def loss(rng: np.random.Generator, step: int) -> Tensor:
        if rng.random() < OLD_CLOSURES_SHARE:
            year = Shape(int(rng.integers(120, 365)), True, _lead_days(rng), own_columns=0)
            batch = _draw(pool, rng, recipe.batch_size // 2, year, Driven.add_closures)
            return _loss(network, batch, remember=False)
        days = rng.choice([7, int(rng.integers(7, MAX_DAYS)), MAX_DAYS, FIT_DAYS], p=[0.12, 0.18, 0.55, 0.15])
        shape = Shape(int(days), True, _lead_days(rng), own_columns=int(rng.choice([0, 0, 0, 1, 1, 2, 4, 8])))
        return _loss(network, _draw(pool, rng, recipe.batch_size, shape), remember=False)

    return Lesson(network.parameters_of("regression", "correction", "closed_days"), loss, "drivers")


def _with_derived(series: list[Series], recipe: Recipe) -> tuple[list[Series], dict[str, float]]:
    deriver = Deriver(series, np.random.default_rng(recipe.seed), DERIVED_WEEKS)
    derived = deriver.derive(min(MOST_DERIVED, recipe.steps // 3 + 1)) if recipe.derived_share else []
    return series + derived, source_shares(series, recipe.derived_share, DERIVED_SHARES)


def _lead_days(rng: np.random.Generator) -> tuple[int, ...]:
    return (0, int(rng.integers(1, MAX_HORIZON_HOURS // HOURS_PER_DAY))) if rng.random() < 0.25 else (0,)


def _draw(
    pool: WindowPool,
    rng: np.random.Generator,
    size: int,
    shape: Shape,
    drive: Callable[[Driven], object] | None = None,
) -> Batch:
    return pool.draw(rng, pool.pick_series(rng, size), shape, degrade=True, drive=drive)


def _loss(network: Network, batch: Batch, **options: bool) -> Tensor:
    batch = batch.to(next(network.parameters()).device)
    return batch_loss(network(**batch.inputs, **options), batch, network.spec.architecture)
