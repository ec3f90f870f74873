"""Read one table: find its times, its meter and its load, and turn that into hours."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, timedelta, tzinfo

import numpy as np

from wattcast.errors import BadInput, Note, option, quoted
from wattcast.meters.choice import Rank, choose_load, in_kind_of, other_tariffs, rank, tariff_sets
from wattcast.meters.hourly.energy import Energy, Meaning, hourly_energy
from wattcast.meters.hourly.hours import Hours, phase_without_zone
from wattcast.meters.phrases import left_out, listed
from wattcast.meters.readings.channels import Channel, find_channels, pick_meter, split_meter_names
from wattcast.meters.readings.series import Series, in_kilo, place_in_time, read_values
from wattcast.meters.readings.stamp_edges import find_edge
from wattcast.meters.sums import spelled
from wattcast.meters.tables.table import Table
from wattcast.meters.times.clock import Zones, find_zones
from wattcast.meters.times.offsets import offset_at
from wattcast.meters.times.timeline import find_timeline
from wattcast.meters.types import Understood
from wattcast.meters.words import find_unit, says
from wattcast.options import ReadOptions
from wattcast.runtime.tensors import Floats
from wattcast.units import MS_PER_HOUR, Unit


@dataclass(frozen=True, eq=False)
class Load:
    hours: Hours
    rank: Rank
    understood: Understood  # all but the span, which is known once the files are joined


class Source:
    def __init__(self, table: Table, options: ReadOptions, zone: tzinfo | None, notes: list[str]) -> None:
        table = split_meter_names(table, options.meter)
        self.table, self.options, self.notes = table, options, notes
        on_times: list[str] = []
        self.timeline = find_timeline(table, options, on_times)
        self.meter = pick_meter(table, self.timeline, options.meter, notes)
        if on_times and self.meter.column:  # other meters' rows are none of this one's concern
            is_own = table.cells[self.meter.column].eq_missing(self.meter.name).to_numpy()
            find_timeline(table, options, on_times := [], is_own)
        notes += on_times
        self.zones = find_zones(table, self.timeline, zone, notes) if self.timeline else Zones(UTC, zone)
        self.channels = find_channels(table, self.timeline, self.meter, options.column)
        self.is_log = self.timeline is not None and says(self.timeline.label, "state log")
        if self.timeline is not None and self.timeline.edge is None and not self.is_log:
            edge = find_edge(table, self.timeline, self.channels, self.zones.site, options, notes)
            self.timeline = replace(self.timeline, edge=edge)
        self.edge = self.timeline.edge if self.timeline else None
        self.phase = self._phase()

    def load(self) -> Load:
        wanted = self.options.column
        if (meter := self.options.meter) is not None and self.meter.name is None:
            if meter in self.table.cells.columns:  # a column for each meter
                wanted = wanted or meter
            elif not any(meter in (cell or "") for row in self.table.title for cell in row):
                raise BadInput(
                    "meter", f"The file names no meter {quoted(meter)}. Leave out {option('meter')}."
                )
        offered = self.channels
        if wanted is None and self.options.unit:
            offered = in_kind_of(find_unit(self.options.unit), offered)
        empty = [Channel(name, name, name, self.meter.rows) for name in self.table.columns_of("empty")]
        chosen = choose_load(offered, wanted, lambda channels: self._energy(channels, [])[0].hours, empty)
        energy, unit = self._energy(chosen, self.notes)
        found = rank(chosen[0].label)
        loads = [it for it in self.channels if rank(it.label) > Rank.NOT_LOAD]
        others = [it.name for it in loads if it not in chosen]
        sums = [spelled(each) for each in tariff_sets(loads) if set(each) != set(chosen)]
        if wanted is None and others:
            self.notes.append(
                Note(f"Not read: {listed(others)}. {option('column')} chooses another.", "column")
            )
        if wanted is None and found == Rank.EXPORT:
            self.notes.append(
                f"By its name, {quoted(chosen[0].label.strip())} may be export rather than use."
            )
        instant = energy.counter or self.is_log
        understood = Understood(
            column=spelled(chosen),
            unit=unit.name if unit else None,
            step=timedelta(milliseconds=energy.step) if energy.step else None,
            stamps=None if self.timeline is None else "instant" if instant else self.edge or "start",
            counter=energy.counter,
            meter=self.meter.name,
            meter_column=self.meter.column,
            other_columns=(*sums, *others),
            other_meters=self.meter.others,
        )
        return Load(energy.hours, found, understood)

    def _energy(self, channels: list[Channel], notes: list[str]) -> tuple[Energy, Unit | None]:
        parts, units = [], []
        for channel in channels:
            values, row_units = read_values(self.table, channel, self.options, notes)
            values, unit = in_kilo(self.table, channel, values, row_units, self.options.unit, notes)
            parts.append(self.place(channel, values, notes))
            units.append(unit)
            if channel.sign < 0 and (values < 0).any() and not (values > 0).any():
                text = f"{quoted(channel.name)} is negative throughout, so subtracting it raises the load."
                notes.append(Note(f"{text} If that is wrong, add it in {option('column')}.", "column"))
            del values, row_units  # a tall table's take much memory
        meaning = Meaning(channels, units[0], self.edge, self.options.values, self.phase, self.is_log)
        name = meaning.name
        if len({unit and unit.is_power for unit in units}) > 1:
            raise BadInput(
                "unit", f"Cannot add {quoted(name)}: their units differ in kind. Give {option('unit')}."
            )
        if not all(len(part.times) for part in parts):
            message = f"No time of {quoted(name)} exists in {self.zones.stamps}. Check {option('timezone')}."
            raise BadInput("timezone", message)
        if len(parts) == 1 and not says(name, "tariff"):
            self._note_empty_ends(parts[0], notes)
        return hourly_energy(parts, meaning, notes, list(self._other_tariffs(channels))), units[0]

    def _other_tariffs(self, chosen: list[Channel]) -> Iterator[Series]:
        for channel in other_tariffs(chosen, self.channels):
            with suppress(BadInput):  # a fault in a channel that nobody asked for is no reason to refuse
                yield self.place(channel, read_values(self.table, channel, self.options, [])[0], [])

    def _note_empty_ends(self, series: Series, notes: list[str]) -> None:
        known = ~np.isnan(series.values)
        # Rows with covariates alone may run on past the readings.
        if not self.table.own and not any(says(channel.label, "covariate") for channel in self.channels):
            empty = known.argmax() + known[::-1].argmax()
            notes += left_out(empty, "row", "with no reading at the start or the end")

    def place(self, channel: Channel, values: Floats, notes: list[str]) -> Series:
        return place_in_time(self.table, self.timeline, channel, values, self.zones.stamps, notes)

    def _phase(self) -> int:
        if self.timeline is None:
            return 0
        wall = self.timeline.wall[self.meter.rows].astype(np.int64)
        if self.zones.site is not None:
            return -offset_at(self.zones.site, wall.max()) % MS_PER_HOUR
        return phase_without_zone(wall)
