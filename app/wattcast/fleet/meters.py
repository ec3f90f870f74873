"""A partition's rows -> its meters' hours, and the reason for each meter that has none."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import tzinfo

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.careful import read_carefully
from wattcast.fleet.histories import Histories, Stretches
from wattcast.fleet.layout import Layout
from wattcast.fleet.plain_meters import read_plain_meters
from wattcast.fleet.rows import Rows
from wattcast.meters import MeterHours
from wattcast.meters.tables.table import tidy
from wattcast.meters.types import SECOND, Ints

NO_GROUP = "(none)"


@dataclass(eq=False)
class Meters:
    ids: pl.Series
    groups: pl.Series  # empty text where the fleet is not grouped
    histories: list[Histories] = field(default_factory=list)
    reasons: dict[int, str] = field(default_factory=dict)  # why a meter failed, by its place among the ids
    read_alone: int = 0
    doubtful: int = 0  # forecast, though with gaps, glitches or a stuck reading

    def fail(self, meters: Ints, reason: object) -> None:
        self.reasons |= dict.fromkeys(meters.tolist(), str(reason))

    def failures(self) -> pl.DataFrame:
        failed = sorted(self.reasons)
        reasons = pl.Series([self.reasons[at] for at in failed], dtype=pl.String)
        return pl.DataFrame({"meter": self.ids.gather(np.array(failed, np.int64)), "reason": reasons})


def read_meters(rows: Rows, layout: Layout) -> Meters:
    rows = rows.by_meter()
    plain = read_plain_meters(rows, layout, layout.plain)
    meters = Meters(rows.ids, _groups(rows, layout), plain.histories, plain.reasons, plain.read_in_turn)

    by_zone: dict[tzinfo | None, dict[int, MeterHours]] = defaultdict(dict)
    for at in np.flatnonzero(plain.left).tolist():
        meters.read_alone += 1
        try:
            hours = read_carefully(rows.meter(at), layout)
            if hours.unit != layout.unit:
                raise BadInput("unit", "Only some of the fleet's meters name their unit. Give --unit.")
            by_zone[hours.zone][at] = hours
        except BadInput as error:
            meters.reasons[at] = str(error)
    meters.histories += [_histories(zone, found) for zone, found in by_zone.items()]

    if (weather := layout.weather) is not None:
        shared = Stretches.of([weather.values], [weather.first // SECOND])
        meters.histories = [
            replace(each, temperature_c=shared.take(np.zeros_like(each.meters))) for each in meters.histories
        ]
    return meters


def _histories(zone: tzinfo | None, found: dict[int, MeterHours]) -> Histories:
    seconds = [int(hours.start.timestamp()) for hours in found.values() if hours.start]
    warmth = [np.empty(0) if it.temperature_c is None else it.temperature_c for it in found.values()]
    return Histories(
        np.array(list(found)),
        zone,
        Stretches.of([hours.load for hours in found.values()], seconds),
        Stretches.of(warmth, seconds) if any(map(len, warmth)) else None,
    )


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
