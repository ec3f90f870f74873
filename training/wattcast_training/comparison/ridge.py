"""Ridge regression from the last week's 168 readings to the next 24."""

from dataclasses import dataclass

import numpy as np
import torch

from wattcast.forecasting.batch import Batch
from wattcast.forecasting.replayed import Prediction
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.data.windows import Shape, WindowPool
from wattcast_training.fitting.fit import TrainingData
from wattcast_training.networks.base import standardise

WINDOWS = 20_000
PENALTIES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)  # for each window


@dataclass(frozen=True)
class Ridge:
    weights: Floats  # (168 and a constant, 24)

    def __call__(self, batch: Batch, ahead: int) -> Prediction:
        inputs, level, spread = _standardised(batch.load)
        return Prediction(inputs @ self.weights * spread + level)


def fit_ridge(data: TrainingData) -> Ridge:
    """The penalty is chosen on the validation windows, as the networks' best steps are."""
    inputs, targets = _examples(WindowPool(data.training))
    later_inputs, later_targets = _examples(WindowPool(data.validation))
    moments, covariances = inputs.T @ inputs, inputs.T @ targets
    solutions = [
        np.linalg.solve(moments + p * len(inputs) * np.eye(HOURS_PER_WEEK + 1), covariances)
        for p in PENALTIES
    ]
    best = min(solutions, key=lambda weights: np.abs(later_inputs @ weights - later_targets).mean())
    return Ridge(best.astype(np.float64))


def _examples(pool: WindowPool) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    batch = pool.draw(
        rng, pool.pick_series(rng, WINDOWS), Shape(HOURS_PER_WEEK // HOURS_PER_DAY, with_covariates=False)
    )
    inputs, level, spread = _standardised(batch.inputs["load"].numpy())
    # Clipped, since squared errors would let one spike after a quiet week steer the whole fit.
    targets = ((batch.actual[:, 0].numpy() - level) / spread.clip(1e-30)).clip(-20, 20)
    return inputs, np.nan_to_num(targets)


def _standardised(load: Floats) -> tuple[Floats, Floats, Floats]:
    history = standardise(torch.tensor(load[:, -HOURS_PER_WEEK:], dtype=torch.float64))
    inputs = np.pad(history.days.flatten(1).numpy(), ((0, 0), (0, 1)), constant_values=1)
    return inputs, history.level.flatten(1).numpy(), history.spread.flatten(1).numpy()
