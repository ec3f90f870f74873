"""Let the meter reader read a few of a fleet's meters, and learn from it how to read the rest."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, quoted
from wattcast.fleet.histories import Histories, OneMeter
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.as_file import read_as_file, source_of, with_time_columns
from wattcast.fleet.reading.layout import Layout, Plain
from wattcast.fleet.reading.meters import READ_ALONE, Meters, read_meters
from wattcast.meters import MeterFile, MeterHours
from wattcast.meters.choice import Rank, rank
from wattcast.meters.hourly.covariates import candidate_channels
from wattcast.meters.readings.channels import Channel
from wattcast.meters.readings.series import in_kilo, read_values
from wattcast.meters.source import Source
from wattcast.meters.sums import terms_of
from wattcast.meters.types import DecimalMark
from wattcast.meters.weather import read_weather
from wattcast.meters.words import fold, is_one_source
from wattcast.runtime.tensors import Floats
from wattcast.units import MS_PER_HOUR, SECONDS_PER_HOUR, Unit

SAMPLES = 5
Sample = tuple[Rows, MeterHours]


def learn_layout(
    usual: Iterable[Rows],
    short: Iterable[Rows],
    layout: Layout,
    weather: Sequence[MeterFile],
    notes: list[str],
) -> Layout:
    """Complete `layout` with what most of the sampled meters agree on.

    The `short` meters, which show less, are sampled only if none of the `usual` can be read.
    """
    samples, layout = _read_samples([usual, short], layout)
    commonest = Counter(_verdict(hours) for _, hours in samples).most_common(1)[0][0]
    samples = [sample for sample in samples if _verdict(sample[1]) == commonest]
    hours = samples[0][1]
    understood, options = hours.understood, layout.options
    notes.append(f"Meters are told apart by {layout.meter_column!r}. Of one of them: {understood.sentence()}")
    notes += [note for note in hours.notes if getattr(note, "option", None)]  # these hold for all meters
    is_sampled = understood.stamps == "instant"
    layout = replace(
        layout,
        options=options if is_sampled else options.model_copy(update={"stamps": understood.stamps}),
        load_column=understood.column,
        zone=hours.zone,
        zone_is_guessed=understood.zone_from == "machine",
        phase=OneMeter.of(hours).load.first % MS_PER_HOUR,
        unit=hours.unit,
        counter=understood.counter,
    )
    quick = replace(layout, plain=_plain([rows for rows, _ in samples], layout))
    # The quicker ways are trusted only if they repeat the meter reader on the samples.
    again = [(read_meters(rows, quick), hours) for rows, hours in samples] if quick.plain else []
    if again and all(_are_alike(*pair) for pair in again):
        read_alone = sum(meters.notes[READ_ALONE] for meters, _ in again)
        # A net counter, too, is told from use on its own.
        net = sum(layout.counter and bool((hours.load < 0).any()) for _, hours in samples)
        layout = replace(quick, meter_by_meter=2 * max(read_alone, net) >= len(again))
    return replace(layout, weather=read_weather(weather, options, layout.zone, layout.phase, notes))


def _read_samples(choices: Iterable[Iterable[Rows]], layout: Layout) -> tuple[list[Sample], Layout]:
    samples: list[Sample] = []
    flat: list[Sample] = []  # these cannot tell a steady load from a counter that stands still
    errors = []
    for candidates in choices:
        for rows in candidates:
            layout = with_time_columns(layout, rows)
            try:
                hours = read_as_file(rows, layout)
                (samples if np.nanmax(hours.load) > np.nanmin(hours.load) else flat).append((rows, hours))
            except BadInput as error:
                errors.append(BadInput(error.field, f"Meter {quoted(rows.ids[0])}: {error}", error.choices))
            agreed = max(Counter(_verdict(hours) for _, hours in samples).values(), default=0)
            if len(samples) == SAMPLES or 2 * agreed > SAMPLES:
                break
        if samples or flat:
            return samples or flat[:SAMPLES], layout
    raise errors[0]


def _verdict(hours: MeterHours) -> object:
    understood = hours.understood
    return understood.column, understood.unit, understood.stamps, understood.counter, understood.zone


def _plain(samples: list[Rows], layout: Layout) -> Plain | None:
    """Work out how to read cells as arrays. None for a log of changes, or for a row for each tariff."""
    source, cells = source_of(samples[0], layout), Rows.joined(samples).cells
    if not source or not layout.time_columns or source.is_log:
        return None
    if any(c.name != c.column or c.name not in cells or fold(c.name) == "change" for c in source.channels):
        return None
    # Other meters may fill the columns that this one leaves empty.
    by_name = {
        it: Channel(it, it, it, np.empty(0, np.int64)) for it in cells.columns if it != layout.group_column
    }
    unused = [it for name, it in by_name.items() if source.table.kinds.get(name) == "empty"]
    channels = sorted([*source.channels, *unused], key=lambda it: cells.get_column_index(it.column))
    named = [it for term in terms_of(layout.options.column or "", channels) for it in term.channels]
    loads = {it: _unit(source, it) for it in channels if it in named or _could_be_load(it, layout)}
    found = {name: candidate_channels(covariate, channels) for name, covariate in COVARIATES.items()}
    covariates = {name: each[0].column for name, each in found.items() if len(each) == 1}
    covariates |= source.table.own
    numbers = [*(it.column for it in loads), *covariates.values()]
    read = {*layout.time_columns, *numbers, *(it.column for it in source.channels)}
    labels = [cells[name] for name in by_name if name in source.table.kinds and name not in read]
    return Plain(
        stamps=cells.select(layout.time_columns)
        .cast({pl.Categorical: pl.String})
        .unique(maintain_order=True),
        stamp_zone=source.zones.stamps,
        loads=loads,
        covariates=covariates,
        own_columns=tuple(source.table.own.values()),
        marks={name: layout.options.decimal or _mark(cells, name, numbers) for name in numbers},
        usual_labels={it.name: Counter(it.cast(pl.String)).most_common(1)[0][0] for it in labels},
        edge=source.edge,
    )


def _could_be_load(channel: Channel, layout: Layout) -> bool:
    is_read = channel.name in (layout.load_column, *layout.load_column.split(" + "))
    return is_read or is_one_source(channel.label) or rank(channel.label) not in (Rank.NOT_LOAD, Rank.UNKNOWN)


def _unit(source: Source, channel: Channel) -> Unit | None:
    values, row_units = read_values(source.table, channel, source.options, [])
    return in_kilo(source.table, channel, values, row_units, source.options.unit, [])[1]


def _mark(cells: pl.DataFrame, name: str, numbers: list[str]) -> DecimalMark | None:
    """A column that the samples leave empty is taken to be written like the other `numbers`."""
    text = pl.concat(cells[it].cast(pl.String) for it in ([name] if cells[name].count() else numbers))
    points, commas = (text.str.contains(mark, literal=True).sum() for mark in ".,")
    return "comma" if commas > points else "point" if points else None


def _are_alike(meters: Meters, hours: MeterHours) -> bool:
    if not meters.histories:
        return False
    ours, theirs = meters.histories[0], Histories.by_kind({0: OneMeter.of(hours)})[0]
    first, count = theirs.load.first_second - SECONDS_PER_HOUR, int(theirs.load.length[0]) + 2

    def values_of(histories: Histories) -> Floats:
        load = histories.load.window(first, count * hours.step.per_hour, hours.step)
        return np.hstack([load, *histories.known_covariates(first, count).values()])

    one, other = values_of(ours), values_of(theirs)
    is_like = ours.load.step == hours.step and one.shape == other.shape
    return is_like and np.allclose(one, other, rtol=1e-6, atol=1e-5, equal_nan=True)
