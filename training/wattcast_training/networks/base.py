"""What the architectures share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wattcast.runtime.manifest import NetworkSpec
from wattcast.runtime.tensors import DAY


class Network(nn.Module):
    """Has two straight paths, each of which can be traced: with covariates, and without."""

    horizon_hours: int

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec

    def forward(self, load: Tensor, covariates: Tensor, lead_days: Tensor) -> Tensor:
        return self.forecast(load, covariates if covariates.size(2) else None, lead_days)

    def forecast(self, load: Tensor, covariates: Tensor | None, lead_days: Tensor) -> Tensor:
        raise NotImplementedError

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())


class Recurrent(nn.Module):
    """(batch, steps, inputs) -> the state after each step."""

    rest: Tensor

    def __init__(self, spec: NetworkSpec, inputs: int) -> None:
        super().__init__()
        cell = {"gru": nn.GRU, "lstm": nn.LSTM, "rnn": nn.RNN}[spec.cell]
        self.layers = cell(inputs, spec.size, spec.layers, batch_first=True, dropout=spec.dropout)
        # A buffer moves with the model; a first state made in `forward` would tie a trace to the CPU.
        self.register_buffer("rest", torch.zeros(spec.layers, 1, spec.size), persistent=False)

    def forward(self, steps: Tensor) -> Tensor:
        rest = self.rest.repeat(1, steps.size(0), 1)
        states: Tensor = self.layers(steps, (rest, rest) if isinstance(self.layers, nn.LSTM) else rest)[0]
        return states


def fill_unknown(values: Tensor) -> tuple[Tensor, Tensor]:
    """`values` with 0 for NaN, and a mask that is 1 where they were known."""
    known = values == values
    return torch.where(known, values, 0.0), known.float()


def total(values: Tensor) -> Tensor:
    return values.sum((2, 3), keepdim=True)


def absolute_total(values: Tensor) -> Tensor:
    return torch.linalg.vector_norm(values, 1, (2, 3), keepdim=True)  # one ONNX node, not two


class Standardised(NamedTuple):
    days: Tensor  # (batch, 1, days, 24), 0 in gaps
    seen: Tensor  # 1 where there was a reading
    seen_last_week: Tensor  # (batch, 1, 1, 24): how often each hour had one
    level: Tensor  # (batch, 1, 1, 1): last week's mean
    spread: Tensor  # the mean distance from it
    divisor: Tensor  # the spread, kept above zero


def standardise(load: Tensor) -> Standardised:
    days, seen = fill_unknown(load.reshape(load.size(0), 1, -1, DAY))
    seen_last_week = seen[:, :, -7:].sum(2, keepdim=True)
    level = total(days[:, :, -7:]) / total(seen_last_week)
    centred = (days - level) * seen
    # Absolute deviations, since squares overflow float32 and give one spike too much weight.
    spread = absolute_total(centred) / total(seen)
    divisor = spread.clamp(min=1e-30)
    return Standardised(centred / divisor, seen, seen_last_week, level, spread, divisor)
