"""Train every contender on the earlier part of a series, and backtest them all on the rest."""

from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
import torch

from wattcast.errors import BadInput
from wattcast.forecasting.backtest import Backtest
from wattcast.forecasting.forecasters import BASELINES, Forecaster, model_forecaster
from wattcast.forecasting.replay import backtest_site
from wattcast.forecasting.site import Site
from wattcast.runtime.catalog import Catalog
from wattcast.runtime.manifest import Cell, NetworkSpec
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.comparison.ridge import fit_ridge
from wattcast_training.data.series import site_series
from wattcast_training.data.split import MIN_HOURS
from wattcast_training.export.in_memory import network_forecaster
from wattcast_training.fitting.fit import fit, new_network, site_data
from wattcast_training.fitting.loop import Progress
from wattcast_training.fitting.recipe import default_recipes

HELD_OUT_HOURS = 13 * HOURS_PER_WEEK
RIDGE = "ridge regression"
CLASSIC: dict[Cell, str] = {"rnn": "classic RNN", "gru": "classic GRU", "lstm": "classic LSTM"}


@dataclass
class Contender:
    name: str
    forecasters: list[Forecaster]  # one for each seed
    parameters: int = 0
    runs: list[Progress] = field(default_factory=list)
    seconds_an_epoch: float | None = None
    maes: list[float] = field(default_factory=list)

    @property
    def mae(self) -> float:
        return fmean(self.maes)

    @property
    def spread(self) -> float:
        return max(self.maes) - min(self.maes)


@dataclass(frozen=True)
class Comparison:
    site: Site
    contenders: dict[str, Contender]  # simplest first
    backtest: Backtest
    spec: NetworkSpec
    steps: int
    held_out_from: int


def compare_on(site: Site, spec: NetworkSpec, steps: int, seeds: int, device: torch.device) -> Comparison:
    """`spec` gives the classic networks' size; its cell is replaced by each in turn."""
    boundary = len(site.load) - min(HELD_OUT_HOURS, len(site.load) // 3)
    if boundary < MIN_HOURS:
        needed_days = -(-MIN_HOURS * 3 // 2 // HOURS_PER_DAY)
        raise BadInput(
            "data",
            f"Got {len(site.load) // HOURS_PER_DAY} days of readings; a comparison needs {needed_days}.",
        )
    data = site_data([site_series("site", site).cut(0, boundary)])
    windows = max(int(np.isfinite(data.training[0].load).sum()) - HOURS_PER_WEEK, 1)

    ridge = fit_ridge(data)
    contenders = [Contender(name, [forecaster]) for name, forecaster in BASELINES.items()]
    contenders.append(Contender(RIDGE, [Forecaster(ridge)], ridge.weights.size))
    catalog = Catalog()
    for cell, name in CLASSIC.items():
        classic = Contender(name, [])
        for seed in range(seeds):
            network = new_network(spec.model_copy(update={"cell": cell}), seed)
            recipes = default_recipes(network.spec, False, steps, seed)
            classic.runs.append(fit(network, recipes, data, device, label=f"{name}, seed {seed}").progress)
            classic.forecasters.append(network_forecaster(network, name))
        classic.parameters = network.parameter_count
        classic.seconds_an_epoch = (
            fmean(run.seconds for run in classic.runs) / steps * windows / recipes["core"].batch_size
        )
        contenders.append(classic)
        if cell in catalog.names:
            bundled = catalog[cell]
            contenders.append(
                Contender(f"bundled {cell}", [model_forecaster(bundled)], bundled.manifest.parameters)
            )

    entries = {
        f"{each.name} {seed}": (each, f) for each in contenders for seed, f in enumerate(each.forecasters)
    }
    backtest = backtest_site(
        site, {key: forecaster for key, (_, forecaster) in entries.items()}, from_step=boundary
    )
    scores = backtest.scores
    for key, (contender, _) in entries.items():
        contender.maes.append(scores[key].mae)
    return Comparison(site, {each.name: each for each in contenders}, backtest, spec, steps, boundary)
