"""What a history says about how far the `daily` network's candidates can be trusted at this site."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wattcast.units import HOURS_PER_DAY
from wattcast_training.networks.tensors import MAX_DAYS, MAX_LEADS
from wattcast_training.networks.weather import DISTANCES

ECHOES = 5


class LikeDays(NamedTuple):
    """The past days that each head chose, and their averages."""

    attention: Tensor  # (batch, leads, heads, days)
    weight: Tensor  # (batch, leads, days, 24)
    attended: Tensor  # (batch, leads, heads, 24): the weight that each head found
    average: Tensor


class Evidence(nn.Module):
    """At first it adds nothing, so training can begin from a core without it."""

    lags: Tensor
    is_earlier: Tensor

    def __init__(self, heads: int, size: int) -> None:
        super().__init__()
        lags = torch.arange(MAX_DAYS + MAX_LEADS)[:, None] - torch.arange(MAX_DAYS)
        self.register_buffer("lags", lags.clamp(min=0), persistent=False)
        self.register_buffer("is_earlier", (lags >= 0).float(), persistent=False)
        by_lag, by_hour = _first_echoes()
        self.by_lag, self.by_hour = nn.Parameter(by_lag), nn.Parameter(by_hour)
        self.sharing = nn.Parameter(_nearness(3).repeat(ECHOES, 1, 1))
        self.to_head = nn.Linear(3 * heads + 2 * ECHOES, size, bias=False)
        self.nearness = nn.Parameter(_nearness(1.5).T.contiguous())
        self.near_hours = nn.Linear(size, size, bias=False)
        nn.init.zeros_(self.to_head.weight)
        nn.init.zeros_(self.near_hours.weight)

    def forward(self, anomaly: Tensor, like_days: LikeDays, misses: Tensor, lead_days: Tensor) -> Tensor:
        """(batch, leads, 24, size), for the layer that chooses among the candidates."""
        evidence = torch.cat([*_scatter(anomaly, like_days), self._echoes(misses, lead_days)], dim=2)
        for_head: Tensor = self.to_head(evidence.transpose(2, 3))
        return for_head

    def from_neighbours(self, hidden: Tensor) -> Tensor:
        """What the hours around each hour found, since one hour's evidence is thin."""
        around: Tensor = self.near_hours(self.nearness @ hidden)
        return around

    def _echoes(self, misses: Tensor, lead_days: Tensor) -> Tensor:
        """How much of each kind of earlier miss has come back at this site, and what that foretells."""
        days = misses.size(2)
        earlier = (self.by_lag[:, self.lags] * self.is_earlier)[:, :, :days]
        mixed = misses @ self.by_hour  # (batch, echoes, days, 24)
        past, coming = earlier[:, :days] @ mixed, earlier[:, days:][:, lead_days] @ mixed
        slopes = (past * misses).sum(2, keepdim=True) / ((past * past).sum(2, keepdim=True) + 0.3)
        slopes = (slopes @ self.sharing).expand_as(coming)
        return torch.cat([slopes, slopes * coming], dim=1).transpose(1, 2)


def _scatter(anomaly: Tensor, like_days: LikeDays) -> list[Tensor]:
    """On which side of their average most like days lay, how far from it, and how many there were."""
    attention, weight, attended, average = like_days
    apart = torch.tanh(DISTANCES * (anomaly - average.mean(2, keepdim=True))) * weight
    return [attention @ apart / attended, attention @ apart.abs() / attended, attended]


def _nearness(hours: float) -> Tensor:
    """(24, 24): each column is a mean of the hours around its own."""
    hour = torch.arange(HOURS_PER_DAY)
    return torch.softmax(-(hour - hour[:, None]).abs() / hours, dim=0)


def _first_echoes() -> tuple[Tensor, Tensor]:
    """Weights by the lag in days, and from each hour to each.

    They begin as the eve's last hours, yesterday, the last few days' level, the weekday, and the hour before.
    """
    lag, hour = torch.arange(MAX_DAYS + MAX_LEADS), torch.arange(HOURS_PER_DAY)
    same_hour, last_hours = torch.eye(HOURS_PER_DAY), torch.softmax(hour / 1.5, 0)[:, None]
    echoes = [
        (lag == 1, last_hours.expand(-1, HOURS_PER_DAY)),
        (lag == 1, same_hour),
        ((lag > 0) * 0.6**lag, 2 * _nearness(8)),
        ((lag > 0) * (lag % 7 == 0) * 0.95**lag, same_hour),
        (lag == 0, same_hour.roll(1, 1).triu()),
    ]
    return torch.stack([by_lag.float() for by_lag, _ in echoes]), torch.stack([it for _, it in echoes])
