"""The two passes over a fleet that its totals need: when its meters report, then their sums."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wattcast.fleet.histories import Histories, Stretches
from wattcast.fleet.reading.meters import Meters
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.totals.arithmetic import (
    BLOCK_HOURS,
    MEASURED,
    REPORTERS,
    SIZE_OF_MEASURED,
    TERMS,
    mean_reading,
    meter_terms,
    meter_variances,
)
from wattcast.fleet.totals.period import GONE_AFTER_HOURS
from wattcast.fleet.workers.work import Tables
from wattcast.forecasting.resample import energy_at
from wattcast.forecasting.seen import seen_until
from wattcast.meters.hourly.segments import consecutive
from wattcast.options import SiteOptions
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import ANSWER_STEPS, HOURLY, SECONDS_PER_HOUR, Step

HOURS_AT_ONCE = 200_000
RECORDS_AT_ONCE = 500
LATE, UNREADABLE, GONE, REPORTED = range(4)  # a meter's standing at an origin

Record = NDArray[Any]  # with the fields of `Tally.record`


class Sums:
    """Records that are added to, and packed into a table a few at a time. A key may then come twice."""

    def __init__(self, groups: pl.Series) -> None:
        self._groups = groups
        self._open: dict[tuple[int, ...], Record] = {}  # by group, origin and block
        self._packed: list[pl.DataFrame] = []

    def add(self, keys: Integers, terms: dict[str, Floats], record: np.dtype[np.void]) -> None:
        """Add each row's terms to the record for its key. Equal keys lie together."""
        edges = np.flatnonzero(np.diff(keys, axis=0, prepend=-1, append=-1).any(axis=1))
        for first, stop in pairwise(edges.tolist()):
            own = self._open.setdefault(tuple(keys[first].tolist()), np.zeros((), record))
            for name, values in terms.items():
                own[name] += values[first:stop].sum(axis=0)
        if len(self._open) > RECORDS_AT_ONCE:
            self._pack()

    def table(self) -> pl.DataFrame:
        self._pack()
        return pl.concat(self._packed)

    def _pack(self) -> None:
        rows = [(self._groups[group], *place, it.tobytes()) for (group, *place), it in self._open.items()]
        schema = {"group": pl.String, "origin": pl.Int64, "block": pl.Int64, "record": pl.Binary}
        self._packed.append(pl.DataFrame(rows, schema, orient="row"))
        self._open.clear()


@dataclass(frozen=True)
class Survey:
    """Find the groups, steps and covariates, each hour's reporters, and what each model was trained on."""

    models: tuple[ModelName, ...] = ()

    def __call__(self, meters: Meters) -> Tables:
        reported = [np.empty(0, np.int64)]
        for load in (each.load for each in meters.histories):
            hours = consecutive(load.first_second // SECONDS_PER_HOUR, load.length)
            reported.append(hours[~np.isnan(load.values[consecutive(load.at, load.length)])])
        groups = meters.groups[np.delete(np.arange(len(meters.ids)), meters.not_meters())]
        seen = [
            (model.name, site.second_of(0) + hours_seen * SECONDS_PER_HOUR)
            for model in self.models
            if (landmarks := model.load().manifest.training.get("seen"))
            for _, site in meters.sites(SiteOptions())
            if (hours_seen := seen_until(site.at(HOURLY), landmarks))
        ]
        kinds = [(each.load.step.minutes, each.covariate_names) for each in meters.histories]
        return {
            "seen": pl.DataFrame(seen, {"model": pl.String, "second": pl.Int64}, orient="row"),
            "hours": pl.Series("hour", np.concatenate(reported)).value_counts(name="reporters"),
            "groups": groups.unique().to_frame("group"),
            "kinds": pl.DataFrame(kinds, {"minutes": pl.Int64, "names": pl.List(pl.String)}, orient="row"),
        }


@dataclass(frozen=True)
class Tally:
    """Add up each group's meters at each origin, less those that had gone by then.

    Block 0 is an origin's own latest weeks. Older blocks count back from the last origin, and serve all
    origins: a meter's are added at the origin at which it joins, and taken away where it has gone.
    """

    origin_seconds: tuple[int, ...]  # whole hours apart, in order
    recent_hours: int  # of block 0
    blocks: int
    hours_ahead: int
    scored: bool  # the load of the hours ahead is wanted too, besides their covariates
    step: Step
    covariates: tuple[str, ...]

    def record(self, is_older: bool) -> np.dtype[np.void]:
        """What is added up for one block."""
        hours = BLOCK_HOURS if is_older else self.recent_hours + self.hours_ahead
        read = hours if self.scored or is_older else self.recent_hours
        shapes: dict[str, tuple[int, ...]] = {
            "load": (TERMS, read),
            "covariates": (len(self.covariates), 2, hours),  # sums and counts
        }
        if not is_older:
            shapes["members"] = (len(ANSWER_STEPS),)  # by their step
            shapes["variances"] = (3,)
            shapes["covered"] = (self.blocks,)  # the present size of the members that reported in each block
        if not is_older and self.step != HOURLY:
            shapes["swings"] = (read, self.step.per_hour)  # how far each step lies from its hour's mean
        return np.dtype([(name, np.float32, shape) for name, shape in shapes.items()])

    def __call__(self, meters: Meters) -> Tables:
        names = meters.groups.unique().sort()
        group_of = names.search_sorted(meters.groups).to_numpy().astype(np.int64)
        sums = Sums(names)
        standing = np.full(len(meters.ids), UNREADABLE)
        standing[meters.not_meters()] = GONE
        for histories in meters.histories:
            groups, reported = group_of[histories.meters], self._blocks_reported(histories.load)
            is_member = np.zeros((len(groups), len(self.origin_seconds)), bool)
            at, origin = np.indices(is_member.shape).reshape(2, -1)
            for some, keys in _in_turn(groups[at], origin, 0 * origin):
                chosen = histories.take(at[some])
                found, joined = self._add_recent(sums, keys, chosen, reported[at[some]])
                is_member[at[some], origin[some]] = joined
                standing[chosen.meters] = found  # the last origin's stays
            changes = np.diff(is_member.astype(int), prepend=0)
            at, origin = changes.nonzero()
            change, block = reported[at, 1:].nonzero()
            at, origin = at[change], origin[change]
            for some, keys in _in_turn(groups[at], origin, block + 1):
                self._add_older(sums, keys, histories.take(at[some]), changes[at[some], origin[some]])
        who = pl.DataFrame({"meter": meters.ids, "group": meters.groups, "standing": standing})
        return {"sums": sums.table(), "absent": who.filter(standing != REPORTED)}

    def _blocks_reported(self, load: Stretches) -> Flags:
        """(meters, blocks). Block 0 counts for all, since it has its own test."""
        reported = np.ones((len(load.at), self.blocks), bool)
        for block in range(1, self.blocks):
            first, stop = self._block_second(block), self._block_second(block - 1)
            inside = reported[:, block] = (load.first_second < stop) & (load.end_second > first)
            if inside.any():
                window = load.take(np.flatnonzero(inside)).window(first, BLOCK_HOURS)
                reported[inside, block] = ~np.isnan(window).all(axis=1)
        return reported

    def _block_second(self, block: Any) -> Any:
        """When a block begins, or each of an array of them."""
        return self.origin_seconds[-1] - (block + 1) * BLOCK_HOURS * SECONDS_PER_HOUR

    def _add_recent(
        self, sums: Sums, keys: Integers, histories: Histories, reported: Flags
    ) -> tuple[Integers, Flags]:
        """Add each meter's latest weeks at its origin. Gives its standing, and whether it is a member."""
        origin_second = np.array(self.origin_seconds)[keys[:, 1]]
        first_second, record = origin_second - self.recent_hours * SECONDS_PER_HOUR, self.record(False)
        load = histories.load.window(first_second, self.recent_hours + self.hours_ahead * self.scored)
        if self.scored and (unsettled := histories.load.unsettled_hours(origin_second)).any():
            load[:, : self.recent_hours][np.arange(self.recent_hours, 0, -1) <= unsettled[:, None]] = np.nan
        silent = np.isnan(load[:, : self.recent_hours][:, -GONE_AFTER_HOURS - 1 :])
        is_member = np.any(~silent, axis=1)
        standing = np.select(
            [histories.load.first_second >= origin_second, ~is_member, silent[:, -1]],
            [UNREADABLE, GONE, LATE],  # with a clock that is far ahead, none of its readings can be used
            REPORTED,
        )
        if not len(members := np.flatnonzero(is_member)):
            return standing, is_member
        histories, first_second = histories.take(members), first_second[members]
        hourly, own_step = meter_terms(load[members], self.recent_hours), histories.load.step
        past = hourly[:, :, : self.recent_hours]
        terms = {
            "load": hourly,
            "covariates": self._covariates(histories, first_second, self.recent_hours + self.hours_ahead),
            "members": np.tile([step == own_step for step in ANSWER_STEPS], (len(members), 1)),
            "variances": meter_variances(past),
            "covered": mean_reading(past, SIZE_OF_MEASURED)[:, None] * reported[members],
        }
        if HOURLY not in (self.step, own_step):
            steps = histories.load.window(first_second, load.shape[1] * own_step.per_hour, own_step)
            steps = energy_at(steps, own_step, self.step).reshape(len(members), -1, self.step.per_hour)
            swings = steps - hourly[:, MEASURED, :, None] / self.step.per_hour
            terms["swings"] = np.where(hourly[:, REPORTERS, :, None], swings, 0)
        sums.add(keys[members], terms, record)
        return standing, is_member

    def _add_older(self, sums: Sums, keys: Integers, histories: Histories, signs: Integers) -> None:
        first_second = self._block_second(keys[:, 2])
        load = meter_terms(histories.load.window(first_second, BLOCK_HOURS), BLOCK_HOURS)
        terms = {"load": load, "covariates": self._covariates(histories, first_second, BLOCK_HOURS)}
        for values in terms.values():
            values[signs < 0] *= -1
        sums.add(keys, terms, self.record(True))

    def _covariates(self, histories: Histories, first_second: Integers, hours: int) -> Floats:
        terms = np.zeros((len(first_second), len(self.covariates), 2, hours))
        for name, values in histories.known_covariates(first_second, hours).items():
            known, own = values == values, terms[:, self.covariates.index(name)]
            own[:, 0], own[:, 1] = np.where(known, values, 0), known
        return terms


def _in_turn(*columns: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Sort rows by these keys, and give a few of them at a time, with their keys."""
    order, keys, at_once = np.lexsort(columns[::-1]), np.column_stack(columns), HOURS_AT_ONCE // BLOCK_HOURS
    for first in range(0, len(order), at_once):
        yield order[first : first + at_once], keys[order[first : first + at_once]]
