"""What the stages around the `daily` core share: an equation solver, and a gate that moves a forecast."""

import torch
from torch import Tensor, nn

from wattcast.units import HOURS_PER_DAY
from wattcast_training.networks.base import places
from wattcast_training.networks.daily import STEPS, ladder
from wattcast_training.networks.tensors import LEVELS, MEAN, MEDIAN

LOW, HIGH = LEVELS.index(0.1), LEVELS.index(0.9)


class Solver(nn.Module):
    """Solves ridge regressions from their moments, (..., features + 1, features + 1) with the target last."""

    def __init__(self, iterations: int) -> None:
        super().__init__()
        self.iterations = iterations

    def forward(self, moments: Tensor, penalty: Tensor) -> Tensor:
        """The slopes, as (..., 1, features). `penalty` is added to the diagonal."""
        feature = places(penalty, penalty.dim() - 1)
        identity = (feature[:, None] == feature).float()
        matrix, target = moments[..., :-1, :-1] + penalty * identity, moments[..., -1:, :-1]
        # With a diagonal of ones, and a little more, every matrix takes about as many iterations.
        unit = (matrix * identity).sum(-2, keepdim=True).rsqrt()
        matrix = matrix * unit * unit.transpose(-1, -2) + 2.0 ** (7 - self.iterations) * identity
        if self.training:
            slopes: Tensor = torch.linalg.solve(matrix, target * unit, left=False)
            return slopes * unit
        # ONNX cannot solve equations. Newton's iteration for the inverse needs only products.
        inverse = identity / matrix.abs().sum(-1, keepdim=True)
        twice = 2 * identity
        for _ in range(self.iterations):
            inverse = inverse @ (twice - matrix @ inverse)
        return (target * unit) @ inverse * unit


class Gate(nn.Module):
    """Adds a share of each suggested move to a forecast, and reshapes its band. At first it does nothing."""

    rungs: Tensor

    def __init__(self, moves: int, evidence: int, size: int, layers: int = 1) -> None:
        super().__init__()
        self.hour_in = nn.Linear(moves + evidence + STEPS, size)
        self.hour_bias = nn.Parameter(torch.zeros(HOURS_PER_DAY, size))
        self.layers = nn.Sequential(*(_AcrossHours(size) for _ in range(layers)))
        self.head_out = nn.Linear(size, moves + STEPS)
        nn.init.zeros_(self.head_out.weight)
        nn.init.zeros_(self.head_out.bias)
        self.register_buffer("rungs", ladder()[:STEPS].sign(), persistent=False)

    def forward(
        self, forecast: Tensor, moves: Tensor, evidence: Tensor, strength: Tensor | float = 1
    ) -> Tensor:
        """All are (..., 24, channels), and `moves` is in the forecast's unit."""
        width, steps = width_of(forecast), forecast[..., 1:MEAN] - forecast[..., : MEAN - 1]
        moves = 8 * torch.tanh(moves / (8 * width))
        hidden = self.hour_in(
            torch.cat([2 * torch.tanh(moves / 2), evidence, torch.tanh(steps / width)], dim=-1)
        )
        outputs = self.head_out(self.layers(torch.relu(hidden + self.hour_bias))) * strength
        shares, stretch = outputs[..., :-STEPS], torch.exp(1.5 * torch.tanh(outputs[..., -STEPS:]))
        # The mean keeps its distance from the median. Shrinking it would lose a charger's energy.
        return (
            forecast + (shares * moves).sum(-1, keepdim=True) * width + (steps * (stretch - 1)) @ self.rungs
        )


class _AcrossHours(nn.Module):
    """A residual layer in which each hour sees itself, the hours around it and the whole day."""

    def __init__(self, size: int) -> None:
        super().__init__()
        hour = torch.arange(HOURS_PER_DAY)
        self.nearness = nn.Parameter(torch.softmax(-(hour - hour[:, None]).abs() / 1.5, dim=1))
        self.same_hour = nn.Linear(size, size)
        self.near_hours = nn.Linear(size, size, bias=False)
        self.whole_day = nn.Linear(size, size, bias=False)

    def forward(self, hidden: Tensor) -> Tensor:
        around = self.near_hours(self.nearness @ hidden) + self.whole_day(hidden.mean(-2, keepdim=True))
        return hidden + torch.relu(self.same_hour(hidden) + around)


def median_of(forecast: Tensor) -> Tensor:
    return forecast[..., MEDIAN : MEDIAN + 1]


def width_of(forecast: Tensor) -> Tensor:
    """About the usual miss of each hour of a standardised forecast (..., 24, levels and mean). Never zero."""
    width = (forecast[..., HIGH : HIGH + 1] - forecast[..., LOW : LOW + 1]) / 3 + 1e-3
    return width + 0.1 * width.mean(-2, keepdim=True)
