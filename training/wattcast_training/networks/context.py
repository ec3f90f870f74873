"""What the calendar and the temperature add to the `daily` network.

Tensors here are (batch, channels, days, 24): both runtimes are slow on a short last axis.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from wattcast.units import HOURS_PER_DAY
from wattcast_training.networks.base import fill_unknown
from wattcast_training.networks.tensors import COVARIATES, MAX_DAYS, MAX_LEADS
from wattcast_training.networks.weather import BOOST, DISTANCES, WeatherRegression

HOUR_INPUTS, HOUR_HIDDEN = 19, 24
WEATHER, LIKENESS, SUMMARY = 6, 3, 3  # what each hour is boiled down to
CHANGES, FIT = 5, 2


class Context(NamedTuple):
    weather_effect: Tensor  # (batch, 1, days, 24): the part of each anomaly that the weather explains
    weather_effect_ahead: Tensor  # (batch, leads, 1, 24)
    likeness: Tensor  # (batch, leads, days, 24): how much each past hour is like the coming one, 0 to 1
    misses: Tensor  # (batch, 1, days, 24): what the weather and nearby days leave unexplained, squashed
    for_days: Tensor  # these three are added to the layers of those names
    for_trunk: Tensor
    for_head: Tensor


class ContextNetwork(nn.Module):
    feeling: Tensor
    day_before: Tensor
    less_last_week: Tensor
    weekday_steps: Tensor
    phases: Tensor

    def __init__(self, day_size: int, trunk_size: int, head_size: int) -> None:
        super().__init__()
        # A product with a fixed table is one node of the graph, where slices and means would be several.
        feeling = torch.stack([fading_mean(memory_hours) for memory_hours in (1e-3, 3, 16)])
        self.register_buffer("feeling", feeling, persistent=False)
        day = torch.arange(MAX_DAYS + MAX_LEADS)
        same_day, in_last_week = torch.eye(len(day)), (day >= MAX_DAYS - 7) & (day < MAX_DAYS)
        self.register_buffer("day_before", same_day[(day - 1).clamp(min=0)], persistent=False)
        self.register_buffer("less_last_week", same_day - in_last_week / 7, persistent=False)
        self.register_buffer("weekday_steps", torch.tensor([0.0, 3, 4, 5]).view(4, 1, 1), persistent=False)
        self.register_buffer("phases", torch.tensor([0, math.pi / 2]).view(2, 1, 1), persistent=False)
        self.hour_in = nn.Linear(HOUR_INPUTS, HOUR_HIDDEN, bias=False)
        self.hour_out = nn.Linear(HOUR_HIDDEN, WEATHER + LIKENESS + SUMMARY, bias=False)
        self.regression = WeatherRegression(WEATHER)
        self.day_off_distance = nn.Parameter(torch.tensor(0.6))
        self.to_days = nn.Linear((SUMMARY + 1) * HOURS_PER_DAY, day_size, bias=False)
        self.to_trunk = nn.Linear((SUMMARY + 2 * CHANGES + FIT) * HOURS_PER_DAY, trunk_size)
        self.to_head = nn.Linear(HOUR_HIDDEN + 3 * CHANGES + FIT, head_size)

    def forward(
        self, covariates: Tensor, lead_days: Tensor, anomaly: Tensor, seen: Tensor, shape: Tensor
    ) -> Context:
        batch, days = anomaly.size(0), anomaly.size(2)
        ahead = lead_days + days
        inputs, swing, day_off = self._describe_hours(covariates, days, shape)
        hidden = torch.relu(_each_hour(self.hour_in, inputs.flatten(2)))
        outputs = _each_hour(self.hour_out, hidden).reshape(
            batch, WEATHER + LIKENESS + SUMMARY, -1, HOURS_PER_DAY
        )
        weather, traits, summary = torch.split(outputs, [WEATHER, LIKENESS, SUMMARY], dim=1)

        slopes, unexplained = self.regression(weather[:, :, :days], anomaly, seen, day_off[:, :, :days])
        effect = (slopes @ weather.flatten(2)).reshape(batch, 1, -1, HOURS_PER_DAY)
        effect = self._from_last_week(days, effect.size(2)) @ effect

        traits = torch.cat([traits, BOOST * self.day_off_distance * day_off], dim=1)
        distance = (traits[:, :, ahead].unsqueeze(3) - traits[:, :, :days].unsqueeze(2)).abs().sum(1)

        squashed = torch.tanh(effect)
        changes = torch.cat([swing, day_off, squashed], dim=1)
        coming = changes[:, :, ahead]
        misses = torch.tanh(unexplained * (DISTANCES / 2))
        miss_size = misses.abs().sum(2, keepdim=True) / seen.sum(2, keepdim=True).clamp(min=1)
        latest = torch.cat([changes[:, :, days - 1 : days], misses[:, :, -1:], miss_size], dim=1)
        latest = latest.repeat(1, 1, lead_days.size(0), 1)
        # Computed again for the few hours ahead, which spares training a gradient for all of `hidden`.
        hidden_ahead = torch.relu(self.hour_in(inputs[:, :, ahead].permute(0, 2, 3, 1)))
        compared = torch.cat([coming, latest, changes[:, :, ahead - 7]], dim=1).permute(0, 2, 3, 1)
        return Context(
            effect[:, :, :days],
            effect[:, :, ahead].transpose(1, 2),
            torch.exp(-distance.clamp(max=12)),
            misses,
            self.to_days(torch.cat([*summary.split(1, dim=1), squashed], dim=3)[:, :, :days]),
            self.to_trunk(_by_day(torch.cat([summary[:, :, ahead], coming, latest], dim=1))).unsqueeze(2),
            self.to_head(torch.cat([hidden_ahead, compared], dim=-1)),
        )

    def _describe_hours(self, covariates: Tensor, days: int, shape: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Every input of the hourly layers; and among them, the temperature's swing and the days off."""
        by_day = covariates.reshape(covariates.size(0), len(COVARIATES), -1, HOURS_PER_DAY)
        temperature_c, hour, weekday, flags, nearby = torch.split(by_day, [1, 1, 1, 3, 1], dim=1)
        nearby, _ = fill_unknown(nearby)
        flags = (flags > 0).float()  # quicker than `fill_unknown`

        # An unknown temperature is that hour's mean, so that it explains nothing.
        warmth, known = fill_unknown((temperature_c - 14) / 8)
        usual = warmth[:, :, :days].sum(2, keepdim=True) / known[:, :, :days].sum(2, keepdim=True).clamp(
            min=1
        )
        warmth, all_days = warmth + (1 - known) * usual, warmth.size(2)
        felt = torch.cat([self.day_before[:all_days, :all_days] @ warmth, warmth], dim=-1) @ self.feeling
        swing = 2 * self._from_last_week(days, all_days) @ felt

        clock, _ = fill_unknown(torch.sin(hour[:, :, days - 1 : days] * (math.pi / 12) + self.phases))
        every_day = torch.cat([clock, shape, shape * 0 + 1], dim=1).repeat(1, 1, all_days, 1)
        week = (weekday > self.weekday_steps).float()  # an unknown weekday passes no step
        return torch.cat([felt, swing, flags, nearby, known, week, every_day], dim=1), swing, flags[:, :1]

    def _from_last_week(self, days: int, all_days: int) -> Tensor:
        """(all days, all days): takes the mean of the history's last week off each day."""
        these = slice(MAX_DAYS - days, MAX_DAYS - days + all_days)
        return self.less_last_week[these, these]


def fading_mean(memory_hours: float) -> Tensor:
    """(48, 24): turns a day and the one before it into a fading average up to each hour."""
    age = torch.arange(HOURS_PER_DAY, 2 * HOURS_PER_DAY) - torch.arange(2 * HOURS_PER_DAY)[:, None]
    weights = torch.exp(-age.clamp(min=0) / memory_hours) * (age >= 0)
    return weights / weights.sum(0)


def _each_hour(layer: nn.Linear, channels: Tensor) -> Tensor:
    # Expanded, PyTorch multiplies in place of transposing and copying; ONNX needs no such help.
    weight = layer.weight.expand(channels.size(0), -1, -1) if layer.training else layer.weight
    return weight @ channels


def _by_day(channels: Tensor) -> Tensor:
    return channels.transpose(1, 2).flatten(2)
