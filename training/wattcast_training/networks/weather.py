"""A site's response to the weather, estimated from its own history inside the graph."""

import torch
from torch import Tensor, nn

from wattcast_training.networks.tensors import MAX_DAYS

SQUARINGS = 8
# Tables that must travel far are stored this much smaller, so that they learn this much faster.
BOOST = 4
DISTANCES = 3  # usual distances in an anomaly of 1, so that tanh can take anomalies as they are


class WeatherRegression(nn.Module):
    """Ridge regression of load on learned weather features, solved afresh for each history."""

    identity: Tensor
    slopes_only: Tensor
    lags: Tensor
    not_itself: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.lag_bias = nn.Parameter(-0.1 * torch.arange(MAX_DAYS))
        self.recency = nn.Parameter(torch.linspace(-0.3, 0, MAX_DAYS)[:, None])
        self.log_settings = nn.Parameter(torch.tensor([-0.3, -0.5, 0.5]))
        lags = (torch.arange(MAX_DAYS)[:, None] - torch.arange(MAX_DAYS)).abs()
        self.register_buffer("lags", lags, persistent=False)
        self.register_buffer("not_itself", -30.0 * (lags == 0), persistent=False)
        self.register_buffer("identity", torch.eye(features + 1), persistent=False)
        self.register_buffer("slopes_only", (torch.arange(features + 1) < features).float(), persistent=False)

    def forward(
        self, features: Tensor, anomaly: Tensor, seen: Tensor, day_off: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Takes (batch, channels, days, 24). Returns slopes (batch, 1, features) and what they leave over."""
        days = anomaly.size(2)
        kind_weight, outlier_weight, penalty = (BOOST * self.log_settings).exp().unbind()

        # Each day is compared with nearby days of its kind, which removes the routine and slow drift.
        signs = day_off - 0.5
        bias = (BOOST * self.lag_bias[self.lags] + self.not_itself)[:days, :days]
        peers = torch.softmax(signs @ signs.transpose(2, 3) * (4 * kind_weight) + bias, dim=-1)
        table = torch.cat([features, anomaly], dim=1) * seen
        table = (table * (peers @ seen) - peers @ table) * seen
        unusual = table[:, -1:]
        recency = (BOOST * self.recency).exp()[-days:]
        weight = recency / (1 + outlier_weight * DISTANCES**2 * unusual * unusual)
        moments = (table * weight).flatten(2) @ table.flatten(2).transpose(1, 2)

        # ONNX cannot solve equations. `step` is one step of gradient descent on [-slopes, 1],
        # and each squaring doubles the number of steps.
        gradient = (moments + penalty * self.identity) * self.slopes_only
        step = self.identity - gradient / (gradient * self.identity).sum((1, 2), keepdim=True)
        for _ in range(SQUARINGS):
            step = step @ step
        solution = step[:, -1:]
        return -solution[:, :, :-1], (solution @ table.flatten(2)).view_as(anomaly)
