"""Days on which a site is shut: they are kept from the rest of the network, and forecast from each other.

Tensors here are (batch, channels, days, 24), with the load standardised.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.networks.base import places
from wattcast_training.networks.correction import Gate, median_of, width_of
from wattcast_training.networks.daily import STEPS, ladder

RECENT_DAYS = 28
CANDIDATES, EVIDENCE, SIZE = 8, 13, 48
QUIET_HOURS = 6


class Past(NamedTuple):
    load: Tensor
    seen: Tensor
    closed: Tensor
    day_off: Tensor
    zero: Tensor  # (batch, 1, 1, 1): the standardised value of no load at all


def reopen(values: Tensor, seen: Tensor, closed: Tensor, day_off: Tensor) -> Tensor:
    """Replace closed hours by the same hour of the nearest open weeks, as if the site had never shut."""
    batch, days = values.size(0), values.size(2)
    is_open = seen * (1 - closed)
    # An hour that is never open in a week takes the open days' mean; on a day off, it stays as it is.
    open_mean = _mean(values, is_open + 1e-6 * seen)
    fallback = open_mean + day_off * (values - open_mean)

    padding = (7 - days % 7) % 7
    table = nn.functional.pad(torch.cat([values * is_open, is_open], dim=1), (0, 0, 0, padding))
    table = table.reshape(batch, table.size(1), -1, HOURS_PER_WEEK)
    week = places(table, 2)
    apart = (week[:, None] - week).abs().float()
    table = ((1 + apart) ** -4 @ table).reshape(batch, table.size(1), -1, HOURS_PER_DAY)[:, :, :days]
    trust = 1e-9 + 1e-3 * day_off
    as_if_open = (table[:, :-1] + trust * fallback) / (table[:, -1:] + trust)
    return values + closed * (as_if_open - values)


class ClosedDays(nn.Module):
    """Forecasts closed hours as a blend of earlier closed days, days off and the site's lowest load."""

    ladder: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.hour_in = nn.Linear(CANDIDATES + EVIDENCE, SIZE)
        self.hour_middle = nn.Linear(SIZE, SIZE)
        self.whole_day = nn.Linear(SIZE, SIZE, bias=False)
        self.head_out = nn.Linear(SIZE, CANDIDATES + STEPS + 3)
        with torch.no_grad():
            self.head_out.weight *= 0.1
            self.head_out.bias[CANDIDATES : CANDIDATES + STEPS] = 0.8
        self.reopening = Gate(moves=3, evidence=4, size=24)
        self.register_buffer("ladder", ladder(), persistent=False)

    def forward(
        self, forecast: Tensor, past: Past, closed_ahead: Tensor, off_ahead: Tensor, lead_days: Tensor
    ) -> Tensor:
        """`forecast` is for an open site, as (batch, leads, 24, levels and mean). The flags are like it."""
        load, seen, closed, _, zero = past
        days = load.size(2)
        median, width = median_of(forecast), width_of(forecast)

        def each_lead(*rows: Tensor) -> Tensor:
            joined = torch.cat([row.expand(-1, -1, -1, HOURS_PER_DAY) for row in rows], dim=2)
            return joined.transpose(2, 3).expand(-1, lead_days.size(0), -1, -1)

        age = days - places(load, 2)[:, None].float()
        recent = seen * torch.exp(-(age / 14).clamp(max=20))
        lowest = torch.where(seen > 0, load, 1e3)[:, :, -RECENT_DAYS:].amin(2, keepdim=True)
        lowest = torch.minimum(lowest, _mean(load, recent))
        quiet = _quiet_days_off(past, recent)
        off = _mean(load, quiet)
        # Until the site has been seen closed at some hour, those days stand in.
        shut, stand_in = seen * closed, 1e-13 * quiet
        in_season = _in_this_season(past, age)
        latest, usual = (_mean(in_season, shut * age**power + stand_in) for power in (-4, -1))
        moved = each_lead(_mean((in_season - load).abs(), shut / age + stand_in))
        level = usual.mean(3, keepdim=True)
        base = off.topk(8, dim=3, largest=False)[0].mean(3, keepdim=True)
        last_night = _mean(load[:, :, -2:], seen[:, :, -2:] + 1e-6).amin(3, keepdim=True)
        candidates = torch.cat(
            [each_lead(latest, usual, off, lowest, level, base, last_night), median], dim=-1
        )

        scatter = _mean((in_season - usual).abs(), shut / age + stand_in)
        scatter = each_lead(0.5 * scatter + 0.5 * scatter.mean(3, keepdim=True))
        centre = candidates[..., :-1].mean(-1, keepdim=True)
        disagreement = (candidates[..., :-1] - centre).abs().mean(-1, keepdim=True)
        unit = scatter + 0.3 * disagreement + 0.1 * width
        counts = [torch.log((shut * age**power).sum(2, keepdim=True) + 1e-4) / 4 for power in (0, -1, -4)]
        lately = each_lead(closed[:, :, -1:], closed[:, :, -7:].mean(2, keepdim=True), closed[:, :, -1:, -1:])
        later = (lead_days > 0).float().view(-1, 1, 1).expand_as(unit)
        gap, standing = (median - centre).abs(), each_lead((base - zero).abs())
        evidence = [
            each_lead(*counts).clamp(max=1),
            lately,
            off_ahead,
            later,
            *(torch.log(size / unit + 0.05) for size in (scatter, width, gap, moved, standing)),
        ]

        hidden = torch.cat([2 * torch.tanh((candidates - centre) / (3 * unit)), *evidence], dim=-1)
        hidden = torch.relu(self.hour_in(hidden))
        hidden = hidden + torch.relu(self.hour_middle(hidden) + self.whole_day(hidden.mean(2, keepdim=True)))
        choice, steps, shifts, doubt = self.head_out(hidden).split([CANDIDATES, STEPS, 2, 1], dim=-1)
        band = (
            torch.cat([steps.abs(), 4 * shifts], dim=-1)
            @ self.ladder
            * (unit + torch.sigmoid(doubt - 2) * gap)
        )
        if_closed = (torch.softmax(choice, dim=-1) * candidates).sum(-1, keepdim=True) + band

        # The weeks that `reopen` made up look more regular than the first days back will be.
        moves = torch.cat(
            [candidates[..., :1] - median, candidates[..., 6:7] - candidates[..., 5:6], width], dim=-1
        )
        if_open = self.reopening(
            forecast, moves, torch.cat([lately, later], dim=-1), lately[..., 1:2].mean(2, keepdim=True).sqrt()
        )
        blended: Tensor = if_open + closed_ahead * (if_closed - if_open)
        return blended


def _quiet_days_off(past: Past, recent: Tensor) -> Tensor:
    """Each hour's weight. Busier days off count little, since a site may work on Saturdays."""
    weight = recent * (past.day_off + 1e-4)
    above = ((past.load - _mean(past.load, weight)) * weight).sum(3, keepdim=True)
    above = above / weight.sum(3, keepdim=True).clamp(min=1e-30)
    return weight * (torch.sigmoid(-6 * above) + 1e-3)


def _in_this_season(past: Past, age: Tensor) -> Tensor:
    """Move each older day by how the site's standing load has changed since, as with a winter's heating."""
    as_if_open = torch.where(past.seen > 0, reopen(past.load, past.seen, past.closed, past.day_off), 1e3)
    is_whole = (past.seen.sum(3, keepdim=True) >= 2 * QUIET_HOURS).float()
    then = as_if_open.topk(QUIET_HOURS, dim=3, largest=False)[0].mean(3, keepdim=True) * is_whole
    now = _mean(then, is_whole * age**-2)
    # A site that stands lower now has less to switch off.
    ratio = (((now - past.zero).abs() + 0.1) / ((then - past.zero).abs() + 0.1)).clamp(max=1)
    return past.load + is_whole * torch.tanh(age / 14) ** 2 * (now + ratio * (past.load - then) - past.load)


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    """Over the days. Zero where nothing has any weight."""
    return (values * weight).sum(2, keepdim=True) / weight.sum(2, keepdim=True).clamp(min=1e-30)
