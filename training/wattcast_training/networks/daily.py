"""The `daily` network: one recurrent step for each day, then a choice among days like the coming one.

It works on anomalies: how far each hour lies from last week's mean for that hour, in units of three
usual distances. A steady grid and a restless home then look alike to it. docs/networks.md has the outline.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.runtime.manifest import NetworkSpec
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.networks.base import (
    Network,
    Recurrent,
    RescalingLinear,
    Standardised,
    last_week,
    standardise,
)
from wattcast_training.networks.context import Context, ContextNetwork
from wattcast_training.networks.evidence import Evidence, LikeDays
from wattcast_training.networks.tensors import LEVELS, MAX_DAYS, MAX_LEADS, MEAN, MEDIAN
from wattcast_training.networks.weather import BOOST, DISTANCES

DAY_SIZE, TRUNK_SIZE, HEAD_SIZE = 64, 192, 64
HEADS, KEY_SIZE = 6, 16
HOURLY = 4  # numbers that the trunk hands to each hour
CANDIDATES = 2 * HEADS + 2 * 7 + 2
STEPS = len(LEVELS) - 1
SQUASHED = 2  # the layers read what tanh has squashed at this size


# Tensors are (batch, leads or 1, rows, columns) throughout: even a reshape costs a request time.
class Anomalies(NamedTuple):
    standardised: Standardised
    anomaly: Tensor  # (batch, 1, days, 24): each hour's distance from `profile`, over `scale`
    scale: Tensor
    profile: Tensor  # (batch, 1, 1, 24): last week's mean for each hour
    shape: Tensor  # the same, squashed
    above_zero: Tensor  # how many spreads the level lies above zero


class Plan(NamedTuple):
    liking: Tensor  # (batch, leads, heads, days): how much each head wants each past day
    hourly: Tensor  # (batch, leads, 24, numbers): what the choice is told about each hour
    overall: Tensor  # and about all hours


class DailyNetwork(Network):
    horizon_hours = MAX_HORIZON_HOURS
    latest: Tensor
    blur: Tensor
    since_eve: Tensor
    ladder: Tensor
    least_width: Tensor
    in_last_week: Tensor

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.evidence: Evidence | None = None  # the weights of format 1 have none
        self.register_buffer("in_last_week", (torch.arange(MAX_DAYS, 0, -1) <= 7) / 7, persistent=False)
        self.context = ContextNetwork(DAY_SIZE, TRUNK_SIZE, HEAD_SIZE)
        self.day_in = RescalingLinear([(2 * HOURS_PER_DAY, SQUASHED), (HOURS_PER_DAY, 1)], DAY_SIZE)
        self.recurrent = Recurrent(spec, DAY_SIZE)
        # An index, since ONNX gathers faster than it slices.
        self.register_buffer("latest", torch.tensor([-1]), persistent=False)
        self.keys = nn.Linear(spec.size + DAY_SIZE, KEY_SIZE, bias=False)

        self.trunk_in = RescalingLinear(
            [(spec.size, 1), (HOURS_PER_WEEK + HOURS_PER_DAY, SQUASHED), (2, 1)], TRUNK_SIZE, bias=False
        )
        self.lead_bias = nn.Parameter(torch.zeros(MAX_LEADS, TRUNK_SIZE))
        self.trunk_middle = nn.Linear(TRUNK_SIZE, TRUNK_SIZE)
        self.trunk_out = nn.Linear(TRUNK_SIZE, HEADS * KEY_SIZE + HOURLY * HOURS_PER_DAY + HEAD_SIZE)

        self.age_bias = nn.Parameter(_first_age_bias() / BOOST)
        self.carry = nn.Parameter(_first_carry())
        self.register_buffer("blur", _blur(), persistent=False)
        self.register_buffer("since_eve", _since_eve(), persistent=False)

        about_hour = [(CANDIDATES, SQUASHED), (HOURLY, 1), (1, SQUASHED), (1, 1)]
        self.head_in = RescalingLinear(about_hour, HEAD_SIZE, bias=False)
        self.hour_bias = nn.Parameter(torch.zeros(HOURS_PER_DAY, HEAD_SIZE))
        self.head_middle = nn.Linear(HEAD_SIZE, HEAD_SIZE)
        self.head_out = nn.Linear(HEAD_SIZE, CANDIDATES + STEPS + 2)
        with torch.no_grad():
            self.head_out.weight *= 0.1
            self.head_out.bias[CANDIDATES : CANDIDATES + STEPS] = 0.8
        self.register_buffer("ladder", ladder() / DISTANCES, persistent=False)
        self.register_buffer("least_width", torch.zeros(2), persistent=False)  # for the median and the mean

    def forecast(self, load: Tensor, covariates: Tensor | None, lead_days: Tensor) -> Tensor:
        history = self._anomalies(load)
        history, context = self._take_out_weather(history, covariates, lead_days)
        plan = self._read_days(history, context, lead_days)
        candidates, like_days = self._similar_days(history, plan, context, lead_days)
        if context and self.evidence:
            evidence = self.evidence(history.anomaly, like_days, context.misses, lead_days)
            context = context._replace(for_head=context.for_head + evidence)
        return self._choose(candidates, history, plan, context).reshape(
            -1, MEAN + 1, lead_days.size(0) * HOURS_PER_DAY
        )

    def _anomalies(self, load: Tensor) -> Anomalies:
        standardised = days, seen, level, _, divisor = standardise(load)
        profile = last_week(days).sum(2, keepdim=True) / last_week(seen).sum(2, keepdim=True).clamp(min=1)
        anomaly = (days - profile) * seen
        count = days.size(2)
        day_weights = DISTANCES * (0.75 * self.in_last_week[None, -count:] + 0.25 / count)
        scale = (day_weights @ anomaly.abs()).mean(3, keepdim=True) + 0.01 * DISTANCES
        return Anomalies(
            standardised, anomaly / scale, scale, profile, torch.tanh(profile / DISTANCES), level / divisor
        )

    def _take_out_weather(
        self, history: Anomalies, covariates: Tensor | None, lead_days: Tensor
    ) -> tuple[Anomalies, Context | None]:
        if covariates is None:
            return history, None
        seen = history.standardised.seen
        context = self.context(covariates, lead_days, history.anomaly, seen, SQUASHED * history.shape)
        return history._replace(anomaly=(history.anomaly - context.weather_effect) * seen), context

    def _read_days(self, history: Anomalies, context: Context | None, lead_days: Tensor) -> Plan:
        """Run the recurrent layer over the days, and make a plan for each day ahead from its last state."""
        days, seen = history.standardised.days, history.standardised.seen
        squashed = torch.tanh(history.anomaly)
        steps = self.day_in(torch.cat([torch.tanh(days / DISTANCES), squashed, 1 - seen], dim=3))
        steps = torch.relu(steps + context.for_days if context else steps)
        states = self.recurrent(steps)

        week = last_week(squashed).reshape(-1, 1, 1, HOURS_PER_WEEK)
        size = [history.scale.log() + (1 - math.log(DISTANCES)), torch.tanh(history.above_zero / 6)]
        trunk = self.trunk_in(torch.cat([states[:, :, self.latest], week, history.shape, *size], dim=3))
        trunk = trunk + self.lead_bias.unsqueeze(1)[lead_days]  # (batch, leads, 1, trunk)
        trunk = torch.relu(trunk + context.for_trunk if context else trunk)
        trunk = trunk + torch.relu(self.trunk_middle(trunk))
        queries, hourly, overall = self.trunk_out(trunk).split(
            [HEADS * KEY_SIZE, HOURLY * HOURS_PER_DAY, HEAD_SIZE], dim=3
        )
        keys = self.keys(torch.cat([states, steps], dim=3))
        batch = trunk.size(0)
        liking = queries.reshape(batch, -1, HEADS, KEY_SIZE) @ keys.transpose(2, 3)
        return Plan(liking, hourly.reshape(batch, -1, HOURS_PER_DAY, HOURLY), overall)

    def _similar_days(
        self, history: Anomalies, plan: Plan, context: Context | None, lead_days: Tensor
    ) -> tuple[Tensor, LikeDays]:
        """(batch, leads, 24, candidates): averages of like days, last week's readings, a smoother profile."""
        anomaly, seen = history.anomaly, history.standardised.seen
        first = -anomaly.size(2)
        attention = torch.softmax(plan.liking + (BOOST * self.age_bias)[:, :, first:][lead_days], dim=3)
        carried = anomaly + self.since_eve[first:, first:] @ anomaly @ self.carry[lead_days]
        weight, weighted = (
            (seen * context.likeness, anomaly * context.likeness) if context else (seen, anomaly)
        )
        attended = attention @ weight + 1e-6
        as_they_were, as_if_begun_today = (
            attention @ weighted / attended,
            attention @ (carried * weight) / attended,
        )

        readings = last_week(anomaly)
        blurred = (history.profile @ self.blur).reshape(-1, 1, 2, HOURS_PER_DAY) / history.scale
        recent = torch.cat([readings.topk(7, dim=2, largest=False)[0], readings, blurred], dim=2)
        candidates = torch.cat(
            [as_they_were, as_if_begun_today, recent.expand(-1, lead_days.size(0), -1, -1)], dim=2
        )
        candidates = candidates + context.weather_effect_ahead if context else candidates
        return candidates.transpose(2, 3), LikeDays(attention, weight, attended, as_they_were)

    def _choose(self, candidates: Tensor, history: Anomalies, plan: Plan, context: Context | None) -> Tensor:
        """(batch, levels and mean, leads, 24): a blend of the candidates, corrected, with its band."""
        room_below = torch.tanh((history.profile + history.above_zero) / history.scale * (DISTANCES / 4))
        about_hour = torch.cat([history.shape, room_below], dim=2).transpose(2, 3)
        about_hour = about_hour.expand(-1, candidates.size(1), -1, -1)
        hidden = self.head_in(torch.cat([torch.tanh(candidates), plan.hourly, about_hour], dim=3))
        hidden = hidden + plan.overall + self.hour_bias
        hidden = torch.relu(hidden + context.for_head if context else hidden)
        middle = self.head_middle(hidden)
        if context and self.evidence:
            middle = middle + self.evidence.from_neighbours(hidden)
        hidden = hidden + torch.relu(middle)
        choice, steps, shifts = self.head_out(hidden).split([CANDIDATES, STEPS, 2], dim=3)
        steps = steps.abs()
        # Corrections count in band widths, so that they stay small where the load is easy to foresee.
        width = steps.sum(3, keepdim=True)
        moves = torch.cat([steps, shifts * (width + self.least_width)], dim=3)
        blend = (torch.softmax(choice, dim=3) * candidates).sum(3, keepdim=True) + moves @ self.ladder
        blend = blend.permute(0, 3, 1, 2) * history.scale + history.profile
        forecast: Tensor = blend * history.standardised.spread + history.standardised.level
        return forecast


def _first_age_bias() -> Tensor:
    """(leads, heads, days): heads begin by liking all days, recent days, or the same weekday."""
    age = torch.arange(MAX_DAYS, 0, -1.0)
    same_weekday = (age + torch.arange(MAX_LEADS)[:, None]) % 7 == 0
    likings = [-fade * age + bonus * same_weekday for fade, bonus in ((0.05, 0), (0.6, 0), (0.15, 4))]
    return torch.stack(likings * (HEADS // 3), dim=1)


def _first_carry() -> Tensor:
    """(leads, 24, 24): how a difference between two eves carries into the day; at first, a fading echo."""
    last_hours = torch.softmax(torch.arange(HOURS_PER_DAY) / 2, dim=0)[:, None]
    return (
        last_hours
        * torch.exp(-torch.arange(HOURS_PER_DAY) / 10)
        * 0.5 ** torch.arange(MAX_LEADS)[:, None, None]
    )


def _blur() -> Tensor:
    """(24, 48): what smoothing over three and over seven hours would change in a day."""
    apart = (
        (torch.arange(HOURS_PER_DAY) - torch.arange(HOURS_PER_DAY)[:, None] + 12) % HOURS_PER_DAY - 12
    ).abs()
    return torch.cat(
        [(apart <= reach) / (2 * reach + 1) - torch.eye(HOURS_PER_DAY) for reach in (1, 3)], dim=1
    )


def _since_eve() -> Tensor:
    """(days, days): for each day, the latest day less the one before it."""
    days = torch.eye(MAX_DAYS)
    return days[-1] - days.roll(-1, 1).tril()


def ladder() -> Tensor:
    """(steps + 2, levels + 1): sums steps outward from the median; then shifts all, and the mean alone."""
    step, level = torch.arange(STEPS)[:, None], torch.arange(MEAN + 1)
    rungs = ((step >= MEDIAN) & (step < level)).float() - ((step < MEDIAN) & (step >= level)).float()
    is_mean = (level == MEAN).float()
    return torch.cat([0.3 * rungs * (1 - is_mean), torch.ones(1, MEAN + 1) / STEPS, is_mean[None] / STEPS])
