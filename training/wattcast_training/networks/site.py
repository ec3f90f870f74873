"""The bundled network: the `daily` core, inside three stages that learn from the site's own history.

Each stage runs only when the request has something for it, so a plain request costs what the core does.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wattcast.runtime.manifest import NetworkSpec
from wattcast.units import HOURS_PER_DAY
from wattcast_training.networks.base import Standardised, fill_unknown, places, total
from wattcast_training.networks.closures import ClosedDays, Past, reopen
from wattcast_training.networks.daily import HEAD_SIZE, HEADS, DailyNetwork
from wattcast_training.networks.drivers import HUGE, DriverCorrection, DriverRegression, Effect
from wattcast_training.networks.evidence import Evidence
from wattcast_training.networks.memory import BLOCK_DAYS, Memory
from wattcast_training.networks.tensors import (
    ALL_TENSORS,
    DAY_OFF,
    LONGEST_DAYS,
    MAX_HISTORY_HOURS,
    MEAN,
    TEMPERATURE,
)

STAGES = ("regression", "correction", "closed_days", "memory")
FINDINGS = len(Effect._fields) + 2


class Undriven(NamedTuple):
    """A history as it would have been with no sun, no change in the user's columns and no closed day."""

    load: Tensor
    covariates: Tensor
    findings: Tensor  # (batch, channels, days and days ahead, 24): the `Effect`, then `closed` and `day_off`


class SiteNetwork(DailyNetwork):
    tensors = ALL_TENSORS
    least_history_hours, history_hours = 2 * HOURS_PER_DAY, LONGEST_DAYS * HOURS_PER_DAY

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.least_width[1] = 5  # so that a charger's mean can leave a band that is shut at zero
        self.evidence = Evidence(HEADS, HEAD_SIZE)
        self.regression = DriverRegression()
        self.correction = DriverCorrection()
        self.closed_days = ClosedDays()
        self.memory = Memory()

    def forward(
        self,
        load: Tensor,
        covariates: Tensor,
        lead_days: Tensor,
        drivers: Tensor | None = None,
        own: Tensor | None = None,
        remember: bool = True,
    ) -> Tensor:
        """The exports join the same steps, each traced apart."""
        as_given, findings = load, None
        if drivers is not None and own is not None and drivers.size(2) + own.size(2):
            load, covariates, findings = self.take_out_drivers(load, covariates, drivers, own)
        forecast = super().forward(*self.last_weeks(load, covariates), lead_days)
        if remember and load.size(1) > MAX_HISTORY_HOURS:
            forecast = self.remember(forecast, load, covariates, lead_days)
        return (
            forecast if findings is None else self.put_back_drivers(forecast, as_given, findings, lead_days)
        )

    def take_out_drivers(self, load: Tensor, covariates: Tensor, drivers: Tensor, own: Tensor) -> Undriven:
        hours = covariates.size(2)
        history = standardise_all(load)
        days = history.days.size(2)
        irradiance, closed = _by_day(_padded(drivers, hours)).split(1, dim=1)
        temperature_c = _by_day(covariates[:, TEMPERATURE : TEMPERATURE + 1])
        closed, day_off = (closed > 0).float(), (_by_day(covariates[:, DAY_OFF : DAY_OFF + 1]) > 0).float()
        was_closed = closed[:, :, :days]

        was_open = history.seen * (1 - was_closed)
        effect = self.regression(
            history.days, was_open, irradiance, _by_day(_in_use(_padded(own, hours))), temperature_c, day_off
        )
        undriven = history.days - (effect.of_sun + effect.of_own)[:, :, :days]
        # A borrowed hour brings its weather with it.
        table = torch.cat([undriven, *fill_unknown(temperature_c[:, :, :days])], dim=1)
        undriven, weighted_c, known = reopen(table, history.seen, was_closed, day_off[:, :, :days]).split(
            1, dim=1
        )
        undriven = torch.where(history.seen > 0, undriven * history.spread + history.level, torch.nan)
        past_c = torch.where(known > 0.5, weighted_c / known.clamp(min=0.5), torch.nan)
        temperature_c = torch.cat([past_c, temperature_c[:, :, days:]], dim=2).flatten(2)
        covariates = torch.cat([temperature_c, covariates[:, TEMPERATURE + 1 :]], dim=1)
        return Undriven(undriven.flatten(1), covariates, torch.cat([*effect, closed, day_off], dim=1))

    def last_weeks(self, load: Tensor, covariates: Tensor) -> tuple[Tensor, Tensor]:
        recent = load[:, -MAX_HISTORY_HOURS:]
        return recent, covariates[:, :, load.size(1) - recent.size(1) :]

    def remember(self, forecast: Tensor, load: Tensor, covariates: Tensor, lead_days: Tensor) -> Tensor:
        covariates = _padded(covariates, load.size(1) + forecast.size(2))
        block_hours = BLOCK_DAYS * HOURS_PER_DAY
        lacking = (block_hours - load.size(1) % block_hours) % block_hours
        load, covariates = (
            nn.functional.pad(each, (lacking, 0), value=torch.nan) for each in (load, covariates)
        )
        history = standardise_all(load)
        forecast, targets = (
            _standardised(forecast, history).unsqueeze(1),
            (lead_days + history.days.size(2))[None],
        )
        recall = self.memory(forecast, history.days, history.seen, covariates, targets)
        return _in_own_unit(recall.forecast[:, 0], history)

    def put_back_drivers(self, forecast: Tensor, load: Tensor, findings: Tensor, lead_days: Tensor) -> Tensor:
        history = standardise_all(load)
        days = history.days.size(2)
        *parts, closed, day_off = findings.split([1] * FINDINGS, dim=1)
        effect = Effect(*parts)
        was_open = history.seen * (1 - closed[:, :, :days])
        if_open = self.correction(_standardised(forecast, history), effect, history.days, was_open, lead_days)
        # The sun shines on closed days too, so they are compared without it.
        sun_ahead, closed_ahead, off_ahead = (
            each[:, :, lead_days + days].permute(0, 2, 3, 1) for each in (effect.of_sun, closed, day_off)
        )
        sunless, zero = history.days - effect.of_sun[:, :, :days], -history.level / history.divisor
        past = Past(sunless, history.seen, closed[:, :, :days], day_off[:, :, :days], zero.clamp(-1e6, 1e6))
        forecast = self.closed_days(if_open - sun_ahead, past, closed_ahead, off_ahead, lead_days)
        return _in_own_unit(forecast + sun_ahead, history)

    def core_parameters(self) -> dict[str, nn.Parameter]:
        return {name: each for name, each in self.named_parameters() if not name.startswith(STAGES)}

    def parameters_of(self, *stages: str) -> dict[str, nn.Parameter]:
        return {name: each for name, each in self.named_parameters() if name.startswith(stages)}


def standardise_all(load: Tensor) -> Standardised:
    """By the whole history, since its last week may be closed, idle or missing."""
    days, seen = fill_unknown(load.reshape(load.size(0), 1, -1, HOURS_PER_DAY))
    # Counted from a reading, so that a flat meter's level is exact however many hours are summed.
    highest = torch.where(seen > 0, days, -HUGE).amax((2, 3), keepdim=True)
    level = highest + total((days - highest) * seen) / total(seen)
    centred = (days - level) * seen
    spread = total(centred.abs()) / total(seen)
    divisor = spread.clamp(min=1e-30)
    return Standardised(centred / divisor, seen, level, spread, divisor)


def _standardised(forecast: Tensor, history: Standardised) -> Tensor:
    """(batch, levels and mean, hours) -> (batch, leads, 24, levels and mean)"""
    by_day = forecast.transpose(1, 2).reshape(forecast.size(0), -1, HOURS_PER_DAY, MEAN + 1)
    return (by_day - history.level) / history.divisor


def _in_own_unit(forecast: Tensor, history: Standardised) -> Tensor:
    return (forecast * history.spread + history.level).flatten(1, 2).transpose(1, 2)


def _padded(channels: Tensor, hours: int) -> Tensor:
    """A tensor with no hours becomes one of unknown values."""
    return nn.functional.pad(channels, (0, hours - channels.size(2)), value=torch.nan)


def _in_use(own: Tensor) -> Tensor:
    """The columns up to the last that any row knows, and at least one. The rest would only cost time."""
    numbers = places(own, 1) + 1
    is_known = (own == own).float().transpose(0, 1).flatten(1).sum(1) > 0
    return own[:, : (numbers * is_known).max().clamp(min=1)]


def _by_day(channels: Tensor) -> Tensor:
    return channels.reshape(channels.size(0), channels.size(1), -1, HOURS_PER_DAY)
