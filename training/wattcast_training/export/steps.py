"""The steps of a network that are traced apart, with example inputs for each."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.networks import Network
from wattcast_training.networks.site import FINDINGS
from wattcast_training.networks.tensors import COVARIATES, DRIVERS, MEAN, OWN

CORE_DAYS = {"week": 7, "weeks": 8, "full": 8}
STAGE_DAYS = 401  # past every length at which a stage stops reading further back
ROWS = 3  # no axis of an example is 1, or a trace could take it for a constant


class Step(nn.Module):
    """One of the core's three paths below, or a method of `SiteNetwork`.

    The runtime may fix a session's sizes, and shape inference then also visits the paths not taken. So each
    path first gives its inputs a shape that it can work on. Where it is taken, that changes nothing.
    """

    def __init__(self, network: Network, name: str) -> None:
        super().__init__()
        self.network, self.name = network, name
        self.eval()

    def forward(self, *inputs: Tensor) -> Any:
        return self._method()(*inputs)

    def full(self, load: Tensor, covariates: Tensor, lead_days: Tensor) -> Tensor:
        ahead = abs(covariates.size(2) - load.size(1)) % (self.network.horizon_hours + HOURS_PER_DAY)
        hours = load.size(1) + ahead
        return self.network.forecast(
            load, covariates.reshape(load.size(0), len(COVARIATES), hours), lead_days
        )

    def weeks(self, load: Tensor, lead_days: Tensor) -> Tensor:
        return self.network.forecast(load, None, lead_days)

    def week(self, load: Tensor, lead_days: Tensor) -> Tensor:
        return self.network.forecast(load.reshape(load.size(0), HOURS_PER_WEEK), None, lead_days)

    @property
    def example(self) -> dict[str, Tensor]:
        """The step's arguments, by name."""
        past, ahead = CORE_DAYS.get(self.name, STAGE_DAYS) * HOURS_PER_DAY, self.network.horizon_hours
        tensors = {
            "load": torch.rand(ROWS, past),
            "covariates": torch.rand(ROWS, len(COVARIATES), past + ahead),
            "lead_days": torch.arange(ahead // HOURS_PER_DAY),
            "drivers": torch.rand(ROWS, len(DRIVERS), past + ahead),
            "own": torch.rand(ROWS, len(OWN), past + ahead),
            "findings": torch.rand(ROWS, FINDINGS, (past + ahead) // HOURS_PER_DAY, HOURS_PER_DAY),
            "forecast": torch.rand(ROWS, MEAN + 1, ahead),
        }
        return {name: tensors[name] for name in inspect.signature(self._method()).parameters}

    def _method(self) -> Any:
        return getattr(self if self.name in CORE_DAYS else self.network, self.name)
