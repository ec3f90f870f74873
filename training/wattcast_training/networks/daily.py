"""The `daily` network: one recurrent step for each day, then a choice among days like the coming one.

It works on anomalies: how far each hour lies from last week's mean for that hour, in units of the
usual distance. A steady grid and a restless home then look alike to it. docs/networks.md has the outline.
"""

import torch
from torch import Tensor, nn

from wattcast.runtime.manifest import NetworkSpec
from wattcast.runtime.tensors import DAY, LEVELS, MAX_HORIZON_HOURS, MEAN, MEDIAN, WEEK
from wattcast_training.networks.base import Network, Recurrent, standardise
from wattcast_training.networks.context import ContextNetwork
from wattcast_training.networks.weather import BOOST, MAX_DAYS

MAX_LEADS = MAX_HORIZON_HOURS // DAY
DAY_SIZE, TRUNK_SIZE, HEAD_SIZE = 64, 192, 64
HEADS, KEY_SIZE = 6, 16
HOURLY = 4  # numbers that the trunk hands to each hour
CANDIDATES = 2 * HEADS + 2 * 7 + 2
STEPS = len(LEVELS) - 1


class DailyNetwork(Network):
    horizon_hours = MAX_HORIZON_HOURS
    blur: Tensor
    ladder: Tensor

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.context = ContextNetwork(DAY_SIZE, TRUNK_SIZE, HEAD_SIZE)
        self.day_in = nn.Linear(3 * DAY, DAY_SIZE)
        self.recurrent = Recurrent(spec, DAY_SIZE)
        self.keys = nn.Linear(spec.size + DAY_SIZE, KEY_SIZE, bias=False)

        self.trunk_in = nn.Linear(spec.size + WEEK + DAY + 2, TRUNK_SIZE, bias=False)
        self.lead_bias = nn.Parameter(torch.zeros(MAX_LEADS, TRUNK_SIZE))
        self.trunk_middle = nn.Linear(TRUNK_SIZE, TRUNK_SIZE)
        self.trunk_out = nn.Linear(TRUNK_SIZE, HEADS * KEY_SIZE + HOURLY * DAY + HEAD_SIZE)

        self.age_bias = nn.Parameter(_first_age_bias() / BOOST)
        self.carry = nn.Parameter(_first_carry())
        self.register_buffer("blur", _blur(), persistent=False)

        self.head_in = nn.Linear(CANDIDATES + HOURLY + 2, HEAD_SIZE, bias=False)
        self.hour_bias = nn.Parameter(torch.zeros(DAY, HEAD_SIZE))
        self.head_middle = nn.Linear(HEAD_SIZE, HEAD_SIZE)
        self.head_out = nn.Linear(HEAD_SIZE, CANDIDATES + STEPS + 2)
        with torch.no_grad():
            self.head_out.weight *= 0.1
            self.head_out.bias[CANDIDATES : CANDIDATES + STEPS] = 0.8
        self.register_buffer("ladder", _ladder(), persistent=False)

    def forecast(self, load: Tensor, covariates: Tensor | None, lead_days: Tensor) -> Tensor:
        days, seen, level, spread = standardise(load)  # (batch, days, 24)
        batch, leads = load.size(0), lead_days.size(0)
        profile = days[:, -7:].sum(1, keepdim=True) / seen[:, -7:].sum(1, keepdim=True).clamp(min=1)
        anomaly = (days - profile) * seen
        distance = anomaly.abs()
        scale = (
            0.75 * distance[:, -7:].mean((1, 2), keepdim=True)
            + 0.25 * distance.mean((1, 2), keepdim=True)
            + 0.01
        )
        anomaly = anomaly / scale
        shape = _squash(profile)
        above_zero = level / spread.clamp(min=1e-30)

        context = None
        weight = seen.unsqueeze(1)
        if covariates is not None:
            context = self.context(covariates, lead_days, anomaly, seen, shape)
            anomaly = (anomaly - context.weather_effect) * seen
            weight = weight * context.likeness

        squashed = _squash(anomaly)
        steps = self.day_in(torch.cat([_squash(days), squashed, 1 - seen], dim=-1))
        steps = torch.relu(steps + context.for_days if context else steps)
        states = self.recurrent(steps)
        week = squashed[:, -7:].reshape(batch, 1, WEEK)
        summary = torch.cat(
            [states[:, -1:], week, shape, scale.log() + 1, torch.tanh(above_zero / 6)], dim=-1
        )
        trunk = self.trunk_in(summary) + self.lead_bias[lead_days]  # (batch, leads, trunk)
        trunk = torch.relu(trunk + context.for_trunk if context else trunk)
        trunk = trunk + torch.relu(self.trunk_middle(trunk))
        queries, hourly, overall = self.trunk_out(trunk).split(
            [HEADS * KEY_SIZE, HOURLY * DAY, HEAD_SIZE], dim=-1
        )

        keys = self.keys(torch.cat([states, steps], dim=-1))
        averages = self._similar_days(queries, keys, anomaly, weight, lead_days)
        readings = anomaly[:, -7:]
        blurred = (profile @ self.blur).reshape(batch, 2, DAY) / scale
        recent = torch.cat([readings.sort(dim=1)[0], readings, blurred], dim=1)
        candidates = torch.cat([averages, recent.unsqueeze(1).repeat(1, leads, 1, 1)], dim=2)
        if context:
            candidates = candidates + context.weather_effect_ahead
        candidates = candidates.transpose(2, 3)  # (batch, leads, 24, candidates)

        room_below = torch.tanh((profile + above_zero) / scale / 4)
        about_hour = torch.stack([shape, room_below], dim=-1).repeat(1, leads, 1, 1)
        features = torch.cat(
            [_squash(candidates), hourly.reshape(batch, -1, DAY, HOURLY), about_hour], dim=-1
        )
        hidden = self.head_in(features) + overall.unsqueeze(2) + self.hour_bias
        hidden = torch.relu(hidden + context.for_head if context else hidden)
        outputs = self._choose(hidden, candidates)  # (batch, leads, 24, levels and mean)

        outputs = outputs.permute(0, 3, 1, 2) * (scale * spread).unsqueeze(1)
        return (outputs + (profile * spread + level).unsqueeze(1)).flatten(2)

    def _similar_days(
        self, queries: Tensor, keys: Tensor, anomaly: Tensor, weight: Tensor, lead_days: Tensor
    ) -> Tensor:
        """(batch, leads, 2 * heads, 24): averages of past days, as they were and as if they began today."""
        batch, days = anomaly.size(0), anomaly.size(1)
        logits = queries.reshape(batch, -1, HEADS, KEY_SIZE) @ keys.transpose(1, 2).unsqueeze(1)
        attention = torch.softmax(logits + (BOOST * self.age_bias)[lead_days][:, :, -days:], dim=-1)
        eves = nn.functional.pad(anomaly[:, :-1], (0, 0, 1, 0))
        carried = (anomaly[:, -1:] - eves).unsqueeze(1) @ self.carry[lead_days]
        attended = attention @ weight + 1e-6
        plain = attention @ (anomaly.unsqueeze(1) * weight) / attended
        return torch.cat([plain, plain + attention @ (carried * weight) / attended], dim=2)

    def _choose(self, hidden: Tensor, candidates: Tensor) -> Tensor:
        hidden = hidden + torch.relu(self.head_middle(hidden))
        choice, steps, shifts = self.head_out(hidden).split([CANDIDATES, STEPS, 2], dim=-1)
        steps = steps.abs()
        # Corrections count in band widths, so that they stay small where the load is easy to foresee.
        moves = torch.cat([steps, shifts * steps.mean(-1, keepdim=True)], dim=-1)
        chosen: Tensor = (torch.softmax(choice, dim=-1) * candidates).sum(-1, keepdim=True)
        return chosen + moves @ self.ladder


def _squash(values: Tensor) -> Tensor:
    return 2 * torch.tanh(values / 3)


def _first_age_bias() -> Tensor:
    """(leads, heads, days): heads begin by liking all days, recent days, or the same weekday."""
    age = torch.arange(MAX_DAYS, 0, -1.0)
    same_weekday = (age + torch.arange(MAX_LEADS)[:, None]) % 7 == 0
    likings = [-fade * age + bonus * same_weekday for fade, bonus in ((0.05, 0), (0.6, 0), (0.15, 4))]
    return torch.stack(likings * (HEADS // 3), dim=1)


def _first_carry() -> Tensor:
    """(leads, 24, 24): how a difference between two eves carries into the day; at first, a fading echo."""
    last_hours = torch.softmax(torch.arange(DAY) / 2, dim=0)[:, None]
    return last_hours * torch.exp(-torch.arange(DAY) / 10) * 0.5 ** torch.arange(MAX_LEADS)[:, None, None]


def _blur() -> Tensor:
    """(24, 48): what smoothing over three and over seven hours would change in a day."""
    apart = ((torch.arange(DAY) - torch.arange(DAY)[:, None] + 12) % DAY - 12).abs()
    return torch.cat([(apart <= reach) / (2 * reach + 1) - torch.eye(DAY) for reach in (1, 3)], dim=1)


def _ladder() -> Tensor:
    """(steps + 2, levels + 1): sums steps outward from the median; then shifts all, and the mean alone."""
    step, level = torch.arange(STEPS)[:, None], torch.arange(MEAN + 1)
    rungs = ((step >= MEDIAN) & (step < level)).float() - ((step < MEDIAN) & (step >= level)).float()
    is_mean = (level == MEAN).float()
    return torch.cat([0.3 * rungs * (1 - is_mean), torch.ones(1, MEAN + 1), is_mean[None]])
