"""Learn from a long history how this site's forecasts go wrong, and correct the core's by that.

A `Sketch` gives every past day a miss. A regression on all of them finds the site's own response to the
weather and to its latest hours. Attention finds what that left over on days like the coming one, and a gate
weighs the advice.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from wattcast.units import HOURS_PER_DAY
from wattcast_training.networks.base import places
from wattcast_training.networks.correction import Gate, Solver, median_of, width_of
from wattcast_training.networks.sketch import FEATURES, SIZE, Sketch, Sketcher, days_before, each_hour
from wattcast_training.networks.tensors import LEVELS
from wattcast_training.networks.weather import BOOST

BLOCK_DAYS = 28  # the regression weighs whole blocks of days
OLDEST_DAYS = 28 * BLOCK_DAYS
YEAR_DAYS, SAME_WEEKDAY_LAST_YEAR = 365.25, 364
QUARTERS, HEADS, KEY_SIZE = 4, 4, 10  # each quarter of a day looks for like days with each head
QUARTER_HOURS = HOURS_PER_DAY // QUARTERS
CHECKED = (0.1, 0.3, 0.5, 0.7, 0.9)  # the core's quantiles that are held against like days' readings
RECENT_LAGS = (1, 2, 7)


class Recall(NamedTuple):
    """The corrected forecast, and what training needs to teach each step."""

    forecast: Tensor  # (batch, origins, days, 24, levels and mean)
    unaided: Tensor  # the median that the memory alone would give
    sketch: Sketch
    misses: Tensor  # (batch, 24, 1, all days), in widths of the sketch
    explained: Tensor  # (batch, 24, origins, all days): each origin's regression


class Memory(nn.Module):
    ages: Tensor
    hours_apart: Tensor
    checked: Tensor
    checked_levels: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.sketcher = Sketcher()
        self.register_buffer("ages", _ages(), persistent=False)

        hour = torch.arange(HOURS_PER_DAY)
        self.register_buffer("hours_apart", (hour - hour[:, None]).abs(), persistent=False)
        self.log_sharing = nn.Parameter(torch.log(torch.exp(-hour / 1.2) + 0.03) / BOOST)
        self.block_liking = nn.Parameter(torch.tensor([0.5, 0, 0, 0.3]) / BOOST)
        self.log_penalty = nn.Parameter(torch.full((FEATURES,), 2.5 / BOOST))
        self.solver = Solver(iterations=12)

        self.quarter_keys = nn.Linear(SIZE, HEADS * KEY_SIZE, bias=False)
        self.day_keys = nn.Linear(QUARTERS * SIZE, HEADS * KEY_SIZE, bias=False)
        likings = [
            [0.5, 0, 0, 0.3, 0.5, 0, 0, 0, 0],
            [1, 0, 1, 0.3, 0.5, 1, 1, 0, 1],
            [0.5, 0, 0, 0.3, 2, 0, 0, 0, 0],
            [2, 1, 1, 0, 0, 0, 0, 0, 0],
        ]
        self.age_liking = nn.Parameter(torch.tensor(likings) / BOOST)
        self.log_no_such_day = nn.Parameter(torch.full((HEADS,), -3.0 / BOOST))
        self.register_buffer("checked", torch.tensor([LEVELS.index(it) for it in CHECKED]), persistent=False)
        self.register_buffer("checked_levels", torch.tensor(CHECKED), persistent=False)
        evidence = SIZE + (3 + len(CHECKED)) * HEADS + 2 * len(RECENT_LAGS) + 9
        self.gate = Gate(moves=3 * HEADS + 5, evidence=evidence, size=96, layers=2)

    def forward(
        self, forecast: Tensor, load: Tensor, seen: Tensor, covariates: Tensor, targets: Tensor
    ) -> Recall:
        """Correct the core's `forecast` of the `targets`, (origins, days), from the days before each.

        `load` is (batch, 1, whole blocks of days, 24). A request has one origin, at the end of it.
        Training puts more before that, each at the start of a block, with day-ahead forecasts in that block.
        """
        days, median, width = load.size(2), median_of(forecast), width_of(forecast)
        # The core's medians stand in for the days ahead, so that later ones have a yesterday.
        ahead = median[:, -1].permute(0, 3, 1, 2)
        was_read = _days_last(seen, 0 * ahead)
        load = _days_last(load, ahead)
        sketch = self.sketcher(load, _days_last(seen, 0 * ahead + 1), covariates, days)
        sketch = sketch._replace(usable=sketch.usable * was_read)
        misses = ((load - sketch.forecast) / sketch.width).clamp(-10, 10) * sketch.usable

        def at(values: Tensor, days_earlier: int = 0) -> Tensor:
            """(batch, 24, channels, all days) -> (batch, origins, days, 24, channels)"""
            day = targets - days_earlier
            picked = values[..., day.clamp(min=0)].permute(0, 3, 4, 1, 2)
            return picked * (day >= 0)[:, :, None, None] if days_earlier else picked

        slopes, share_explained = self._regress(sketch, misses, targets[:, 0], days)
        explained = slopes @ sketch.features
        left_over = 3 * torch.tanh((misses - explained) / 3) * sketch.usable
        weights = self._likeness(sketch, targets)
        like_misses, like_load, like_size, like_lean, mass = _like_days(
            weights, sketch, load, misses, left_over
        )
        doubt = mass + torch.exp(BOOST * self.log_no_such_day)

        too_high = _too_high(
            weights, forecast[..., self.checked], width, load, sketch.usable, self.checked_levels
        )
        too_high = too_high / doubt.unsqueeze(5)

        own_width, own_scale = at(sketch.width), at(sketch.scale)
        own = at(sketch.forecast) - median
        regressed = (at(sketch.features) * slopes.transpose(1, 2).unsqueeze(2)).sum(
            4, keepdim=True
        ) * own_width
        attended = like_misses / doubt * own_width
        unaided = own + regressed + attended.mean(4, keepdim=True)

        squashed, year = 3 * torch.tanh(misses / 3), SAME_WEEKDAY_LAST_YEAR
        had_year = at(sketch.usable, year)
        swing = (
            (at(load, year) - at(sketch.profile, year))
            * own_scale
            / (at(sketch.scale, year) + 0.3 * own_scale)
        )
        last_year = [
            at(squashed, year) * own_width,
            at(squashed, year + 1) * own_width,
            (at(sketch.profile) + swing - median) * had_year,
        ]
        repeats = (squashed * days_before(squashed, year)).mean(1, keepdim=True)
        repeats = nn.functional.avg_pool2d(nn.functional.pad(repeats, (10, 0))[..., :-1], (1, 10), stride=1)

        towards_like = [(like_load - median * mass) / doubt, -3 * too_high[..., CHECKED.index(0.5)] * width]
        moves = torch.cat([own, regressed, attended, *towards_like, *last_year], dim=4)
        lately = torch.cat([squashed, squashed.mean(1, keepdim=True).expand_as(squashed)], dim=2)
        days_known = at(sketch.usable.mean(1, keepdim=True).cumsum(3), 1)
        lead = (targets - days).clamp(min=0).float()[:, :, None, None]
        about_day = [torch.log((days_known + 1) / 100), 4 * torch.tanh(at(repeats)), torch.log1p(lead)]
        evidence = [
            *(at(sketch.hidden), like_size / doubt, torch.log(doubt) / 3, had_year),
            *(2 * like_lean / doubt, 4 * too_high.flatten(4), *(at(lately, lag) / 2 for lag in RECENT_LAGS)),
            *(
                torch.log(own_width / width),
                torch.log(width / own_scale),
                2 * torch.tanh(unaided / (2 * width)),
            ),
            torch.tanh(unaided.abs() / width),
            *(each.expand_as(width) for each in (*about_day, 4 * share_explained)),
        ]
        corrected = self.gate(forecast, moves, torch.cat(evidence, dim=4))
        return Recall(corrected, median + unaided, sketch, misses, explained)

    def _regress(self, sketch: Sketch, misses: Tensor, origins: Tensor, days: int) -> tuple[Tensor, Tensor]:
        """Each hour's slopes (batch, 24, origins, features), and the share of its misses explained."""
        batch = misses.size(0)
        weight = sketch.usable * (1 + misses.detach().abs() / 2).rsqrt()
        table = (torch.cat([sketch.features, misses], dim=2) * weight)[..., :days]
        blocks = (
            table.reshape(batch, HOURS_PER_DAY, FEATURES + 1, -1, BLOCK_DAYS).transpose(2, 3).contiguous()
        )
        age = origins[:, None] - BLOCK_DAYS * places(blocks, 2) - BLOCK_DAYS
        liking = torch.exp(BOOST * self.block_liking @ self.ages[:4])[age.clamp(min=0) + BLOCK_DAYS // 2] * (
            age >= 0
        )
        moments = liking @ (blocks @ blocks.transpose(3, 4)).flatten(3)
        # Neighbouring hours lend each other their evidence.
        moments = torch.exp(BOOST * self.log_sharing)[self.hours_apart] @ moments.flatten(2)
        moments = moments.reshape(batch, HOURS_PER_DAY, -1, FEATURES + 1, FEATURES + 1)
        slopes = self.solver(moments, torch.exp(BOOST * self.log_penalty))[:, :, :, 0]
        share = (slopes * moments[:, :, :, -1, :-1]).sum(3) / (moments[:, :, :, -1, -1] + 1)
        return slopes, share.transpose(1, 2)[:, :, None, :, None]

    def _likeness(self, sketch: Sketch, targets: Tensor) -> Tensor:
        """(batch, quarters, origins, days, heads, all days): the weight of each earlier day."""
        batch, all_days, (origins, each) = sketch.hidden.size(0), sketch.hidden.size(3), targets.shape
        quarters = sketch.hidden.reshape(batch, QUARTERS, QUARTER_HOURS, SIZE, all_days).mean(2)
        keys = each_hour(self.quarter_keys, quarters) + each_hour(
            self.day_keys, quarters.flatten(1, 2).unsqueeze(1)
        )
        keys = keys.reshape(batch, QUARTERS, HEADS, KEY_SIZE, all_days)
        queries = keys[..., targets.flatten()].transpose(3, 4)
        age = targets.reshape(-1, 1) - places(sketch.usable, 3)
        liking = (BOOST * self.age_liking @ self.ages)[:, age.clamp(min=0)]
        distance = (
            queries.square().sum(4, keepdim=True) - 2 * queries @ keys + keys.square().sum(3, keepdim=True)
        )
        weights = torch.exp((liking - distance).clamp(min=-30)) * (age > 0)
        return weights.reshape(batch, QUARTERS, HEADS, origins, each, all_days).permute(0, 1, 3, 4, 2, 5)


def _like_days(
    weights: Tensor, sketch: Sketch, load: Tensor, misses: Tensor, left_over: Tensor
) -> list[Tensor]:
    """Weighted sums over earlier days, as (batch, origins, days, 24, heads).

    They are of what the regression left over, the load, the misses' size and their side, and the weights.
    """
    batch, _, origins, each, _, all_days = weights.shape
    weights = weights.flatten(3, 4)

    def by_hour(sums: Tensor) -> Tensor:
        sums = sums.reshape(batch, QUARTERS, origins, each, HEADS, QUARTER_HOURS, -1)
        return sums.permute(6, 0, 2, 3, 1, 5, 4).flatten(4, 5)

    left_over = left_over.reshape(batch, QUARTERS, QUARTER_HOURS, origins, all_days).permute(0, 1, 3, 4, 2)
    shared = torch.cat(
        [load * sketch.usable, misses.abs().clamp(max=3), torch.tanh(3 * misses), sketch.usable], dim=2
    )
    sums = by_hour(weights.flatten(2, 3) @ shared.reshape(batch, QUARTERS, -1, all_days).transpose(2, 3))
    return [by_hour(weights @ left_over)[0], *(sums[at] for at in range(4))]


def _too_high(
    weights: Tensor, quantiles: Tensor, width: Tensor, load: Tensor, usable: Tensor, levels: Tensor
) -> Tensor:
    """The weight of like days that lay under each quantile, less the weight that should have.

    (batch, origins, days, 24, levels) -> (batch, origins, days, 24, heads, levels)
    """
    batch, _, origins, each, _, all_days = weights.shape

    def by_quarter(values: Tensor) -> Tensor:
        """-> (batch, quarters, origins and days, hours, levels, 1)"""
        return values.reshape(batch, origins * each, QUARTERS, QUARTER_HOURS, -1, 1).transpose(1, 2)

    load, usable = (it.reshape(batch, QUARTERS, 1, QUARTER_HOURS, 1, all_days) for it in (load, usable))
    below = (
        torch.sigmoid((by_quarter(quantiles) - load) * by_quarter(12 / width)) - levels[:, None]
    ) * usable
    sums = below.flatten(3, 4) @ weights.flatten(2, 3).transpose(3, 4)
    sums = sums.reshape(batch, QUARTERS, origins, each, QUARTER_HOURS, len(CHECKED), HEADS)
    return sums.permute(0, 2, 3, 1, 4, 6, 5).flatten(3, 4)


def _days_last(past: Tensor, ahead: Tensor) -> Tensor:
    return torch.cat([past, ahead], dim=2).permute(0, 3, 1, 2).contiguous()


def _ages() -> Tensor:
    """(curves, age in days): recent; in the same season; the same weekday; near or on the same date."""
    age = torch.arange(float(OLDEST_DAYS))
    from_date = (age - YEAR_DAYS * torch.round(age / YEAR_DAYS)).abs().where(age > YEAR_DAYS / 2, YEAR_DAYS)
    curves = [
        *(
            -torch.log1p(age) / 2,
            torch.exp(-age / 3),
            torch.exp(-age / 20),
            torch.cos(2 * math.pi * age / YEAR_DAYS),
        ),
        *(age % 7 == 0, torch.exp(-from_date / 20), torch.exp(-from_date / 4), from_date < 0.6),
        age % SAME_WEEKDAY_LAST_YEAR == 0,
    ]
    return torch.stack([curve.float() for curve in curves])
