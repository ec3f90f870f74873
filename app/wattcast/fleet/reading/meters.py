"""Read a partition's meters, each in the quickest way that gives what the meter reader would."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import polars as pl

from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, option
from wattcast.fleet.fetched import Fetched
from wattcast.fleet.histories import Histories, OneMeter
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.as_file import read_as_file
from wattcast.fleet.reading.cells import plain_readings
from wattcast.fleet.reading.from_arrays import choose_by_name, read_from_arrays
from wattcast.fleet.reading.layout import Layout
from wattcast.fleet.reading.vectorised import read_vectorised
from wattcast.forecasting.site import Site
from wattcast.meters.refusals import refusing
from wattcast.meters.tables.table import tidy
from wattcast.options import SiteOptions
from wattcast.runtime.tensors import Flags, Integers

NO_GROUP = "(none)"
NO_READINGS = "No hour has all of its readings."
NOT_A_METER = "It is left out, being only a total, a single row, or rows with no time."
READ_ALONE = "Read one at a time, which is slower: {}."
TOTAL = r"(?i)^(grand )?(totals?|totaal|totale|sum|summe|gesamt|yhteensä):?$"


@dataclass(eq=False)
class Meters:
    ids: pl.Series
    groups: pl.Series  # empty text where the fleet is not grouped
    rows: Rows
    histories: list[Histories] = field(default_factory=list)
    reasons: dict[int, str] = field(default_factory=dict)  # why a meter failed, by its place among the ids
    notes: Counter[str] = field(default_factory=Counter)  # with how many meters each is about, for its {}

    def sites(self, options: SiteOptions) -> Iterator[tuple[int, Site]]:
        """Give each meter that was read as a site, after its place among the ids."""
        for histories in self.histories:
            for at, place in enumerate(histories.meters.tolist()):
                yield place, histories.site(at, options)

    def add_weather(self, fetched: Fetched | None) -> None:
        self.histories = [
            replace(each, fetched=fetched and replace(fetched, step=each.load.step))
            for each in self.histories
        ]

    def keep_hours_only(self) -> None:
        """For work that needs no shorter steps, which would only slow it."""
        self.histories = [each.in_hours() for each in self.histories]

    def fail(self, meters: Integers, reason: object) -> None:
        self.reasons |= dict.fromkeys(meters.tolist(), str(reason))

    def not_meters(self) -> list[int]:
        return [place for place, reason in self.reasons.items() if reason == NOT_A_METER]

    @contextmanager
    def one_at_a_time(self, place: int) -> Iterator[None]:
        """Count a meter that is read alone, and keep its refusal as its reason."""
        self.notes[READ_ALONE] += 1
        try:
            with refusing():
                yield
        except BadInput as error:
            self.reasons[place] = str(error)


def read_meters(rows: Rows, layout: Layout) -> Meters:
    rows = rows.by_meter()
    meters = Meters(rows.ids, _groups(rows, layout), rows)
    alone: dict[int, OneMeter] = {}
    left, mistimed = _read_plain(rows, layout, meters, alone)
    for place in np.flatnonzero(left).tolist():
        with meters.one_at_a_time(place):
            hours = read_as_file(rows.meter(place), layout)
            layout.check_comparable(hours.understood.column, hours.unit is not None)
            alone[place] = OneMeter.of(hours)
            note = f"With rows left out for an unreadable or wrong time: {{}}. {option('meter')} tells more."
            meters.notes[note] += int(mistimed[place])
    found, meters.histories = [*meters.histories, *Histories.by_kind(alone)], []
    no_meter = rows.ids.str.contains(TOTAL).to_numpy() | (rows.counts == 1)
    for each in found:
        unfit = (each.load.length == 0) | no_meter[each.meters]
        meters.fail(each.meters[unfit], NO_READINGS)
        if not unfit.all():
            # The user's own covariates go in the order given, and have no length for a meter that lacks them.
            own = [it for it in layout.options.covariates if it in each.covariates and it not in COVARIATES]
            covariates = {name: it for name, it in each.covariates.items() if name not in own}
            covariates |= {name: each.covariates[name].trimmed() for name in own}
            complete = replace(each, covariates=covariates, weather=layout.weather)
            meters.histories.append(complete.take(np.flatnonzero(~unfit)))
    for place in meters.reasons:
        if no_meter[place] or (left[place] and _has_no_time(rows.meter(place), layout)):
            meters.reasons[place] = NOT_A_METER
    return meters


def _read_plain(
    rows: Rows, layout: Layout, meters: Meters, alone: dict[int, OneMeter]
) -> tuple[Flags, Flags]:
    """Read the meters whose cells are plain: at once, or else into `alone`.

    Marks the others, and those of them that have rows with no possible time.
    """
    unread = np.ones(len(rows.ids), bool), np.zeros(len(rows.ids), bool)
    if (plain := layout.plain) is None:
        return unread
    try:
        readings, odd, mistimed = plain_readings(rows, layout, plain)
    except BadInput:
        return unread
    # Meters that fill the same columns, such as one tariff or two, share their choice of the load.
    fills = np.column_stack([readings.have(~np.isnan(readings.columns[it.column])) for it in plain.loads])
    meters.fail(np.flatnonzero(~odd & ~fills.any(axis=1)), NO_READINGS)
    waiting = ~odd & fills.any(axis=1)
    while waiting.any():
        pattern = fills[waiting.argmax()]
        alike = waiting & (fills == pattern).all(axis=1)
        waiting &= ~alike
        filled = list(compress(plain.loads, pattern))
        choice = choose_by_name(filled, layout, plain)
        for steady in read_vectorised(readings, ~alike, choice, layout, plain) if choice else ():
            meters.histories.append(steady)
            alike[steady.meters] = False
        for place in np.flatnonzero(alike).tolist():
            with meters.one_at_a_time(place):
                alone[place] = read_from_arrays(readings, place, filled, choice, layout, plain)
    return odd, mistimed


def _has_no_time(meter: Rows, layout: Layout) -> bool:
    """Whether these rows are a footer or a repeated header."""
    times = meter.cells.select(layout.time_columns or pl.all())
    return not any(it.cast(pl.String).str.contains(r"\d").any() for it in times)


def _groups(rows: Rows, layout: Layout) -> pl.Series:
    """A meter belongs to the last group that its rows name."""
    if layout.group_column is None:
        return pl.repeat("", len(rows.ids), eager=True)
    if layout.group_column == layout.meter_column:
        return rows.ids
    cells = rows.cells[layout.group_column]
    named = np.r_[-1, (cells.cast(pl.String) != "").arg_true().cast(pl.Int64)]
    last = named[np.searchsorted(named, rows.starts + rows.counts) - 1]
    groups = tidy(cells.gather(last.clip(0)).to_frame()).to_series()
    return groups.scatter(np.flatnonzero(last < rows.starts), None).fill_null(NO_GROUP)
