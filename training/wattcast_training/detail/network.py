"""The second stage's network. Steps, totals and peaks each have one."""

import io
import warnings

import torch
from torch import Tensor, nn

from wattcast_training.export.onnx_graph import OPSET

SUMS = 3
FARTHEST = 30.0  # in spreads


class Mover(nn.Module):
    """(features, cases) -> (outputs, cases): how many spreads each output lies from the first guess.

    Besides the usual last layer, the hidden units choose how much of each feature to add. That is how a
    shape that repeats is passed on whole at one site, and ignored at another.
    """

    def __init__(self, features: int, outputs: int, size: int) -> None:
        super().__init__()
        self.features = features
        self.hidden = nn.Sequential(nn.Linear(features, size), nn.SiLU(), nn.Linear(size, size), nn.SiLU())
        self.direct = nn.Linear(size, outputs)
        self.gates = nn.Linear(size, SUMS * features)
        for last in (self.direct, self.gates):
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)
        # At first one sum moves all outputs, one moves them apart, and one moves the last: the steps' mean.
        mix = [torch.ones(outputs), torch.linspace(-1, 1, outputs), torch.eye(outputs)[-1]]
        self.mix = nn.Parameter(torch.stack(mix) / 4)

    def forward(self, features: Tensor) -> Tensor:
        features = features.T.clamp(-FARTHEST, FARTHEST)
        hidden = self.hidden(2 * features / (1 + features.abs()))
        sums = self.gates(hidden).reshape(-1, SUMS, self.features) * features[:, None]
        return (self.direct(hidden) + sums.sum(2) @ self.mix).T

    @torch.no_grad()
    def shrink(self, share: float) -> None:
        """Keep this share of every move."""
        for parameter in (self.direct.weight, self.direct.bias, self.mix):
            parameter *= share

    def to_onnx(self) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):  # on the older exporter, which the models use too
            torch.onnx.export(
                self,
                (torch.zeros(self.features, 2),),
                buffer,  # type: ignore[arg-type]
                input_names=["features"],
                dynamic_axes={"features": {1: "cases"}},
                opset_version=OPSET,
                dynamo=False,
            )
        return buffer.getvalue()
