"""Read files of forecasts into one table, in which each row knows the forecast that it belongs to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, tzinfo

import numpy as np
import polars as pl

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.errors import SPELLING, BadInput, Note, option, spelling
from wattcast.meters.forecasts.issue_times import with_file_stamp
from wattcast.meters.forecasts.own_formats import load_forecast_table
from wattcast.meters.forecasts.rows import ROLES, Measured, read_table
from wattcast.meters.limits import allowance
from wattcast.meters.phrases import counted, day_of
from wattcast.meters.reader import load_tables
from wattcast.meters.refusals import refusing
from wattcast.meters.tables.table import Table
from wattcast.meters.times.offsets import from_clock, on_clock
from wattcast.meters.types import MeterFile
from wattcast.options import ForecastFileOptions, ReadOptions, ScoreOptions
from wattcast.runtime.tensors import Integers
from wattcast.units import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE
from wattcast.zones import find_zone

PREFIX = "forecast_"  # of the options that are about the forecasts' files
LONGEST_LEAD = 14 * MS_PER_DAY  # an earlier date in a file's name or title is about something else
_TIME, _ISSUED, _RUN = pl.col("time"), pl.col("issued"), ("name", "run")
_IS_VENDORS = pl.col("baseline").is_null()
_IS_LONG = (_TIME.max() - _TIME.min()).over(_RUN) > MAX_HORIZON_HOURS * MS_PER_HOUR


@dataclass(frozen=True, eq=False)
class Forecasts:
    """The rows have an `id`, a `name`, a `time`, a `length`, an `issued`, `is_assumed`, and `ROLES` in kWh.

    Times are in milliseconds. Rows with the same id, name and issue are one forecast.
    """

    rows: pl.LazyFrame  # a fleet's may be too many to hold
    names: list[str]  # of the forecasters, in the files' order
    id_column: str | None
    model_columns: frozenset[str]  # that tell the forecasters apart
    bands: dict[str, float | None]  # the share that each forecaster's band should hold, if it has one
    zone: tzinfo
    notes: list[str]

    def ids(self) -> pl.Series:
        return self.rows.select("id").unique(maintain_order=True).collect(engine="streaming").to_series()


def read_forecasts(files: Sequence[MeterFile], options: ScoreOptions, site: Measured) -> Forecasts:
    """A refusal's field is the option that settles it, or "forecasts"."""
    if not files:
        raise BadInput("forecasts", "Give at least one file of forecasts.")
    fields = ForecastFileOptions.model_fields
    reading = ReadOptions(**{name.removeprefix(PREFIX): getattr(options, name) for name in fields})
    notes: list[str] = []
    parts, runs = [], 0
    with _about_forecasts():
        clock = find_zone(reading.timezone) if reading.timezone else site.zone
        for names, table in _load_all(files, reading, notes):
            with refusing(names):
                parts.append(read_table(table, reading, site._replace(zone=clock), notes))
    if not all(part.lines_up for part in parts):
        raise BadInput(
            "timezone",
            "The forecasts' times have a zone and the readings' have none, so their hours cannot be "
            f"matched. Give the readings' {option('timezone')}.",
        )
    frames = []
    for at, part in enumerate(parts):
        frames.append(part.rows.with_columns(pl.col("run") + runs, layout=at))
        runs += int(part.rows["run"].to_numpy().max())
    notes = [*(part.read for part in parts), *map(_with_prefix, notes)]
    zone = site.zone or parts[0].zone or UTC
    rows = _once_each(_with_issues(pl.concat(frames), options, zone, notes), notes)
    bands = {name: band for part in parts for name, band in part.bands.items()}
    names = rows["name"].unique(maintain_order=True).to_list()
    models = frozenset(name for part in parts for name in part.model_columns)
    return Forecasts(rows.lazy(), names, parts[0].id_column, models, bands, zone, list(dict.fromkeys(notes)))


def _load_all(
    files: Sequence[MeterFile], reading: ReadOptions, notes: list[str]
) -> list[tuple[list[str], Table]]:
    """All forecasts stay in memory, so their allowance does not grow with the files' size."""
    try:
        with allowance(0):
            return load_tables(files, reading, notes, _load)
    except BadInput as error:
        if error.code != "too_large":
            raise
        problem = (
            "The forecasts are too many to hold: the limit is about 1.5 million rows, or more of few columns."
        )
        raise BadInput("file", f"{problem} Score fewer days at a time.", code=error.code) from error


def _load(file: MeterFile) -> Table:
    return with_file_stamp(load_forecast_table(file), file.name)


def _renamed(name: str) -> str:
    return PREFIX + name if PREFIX + name in ForecastFileOptions.model_fields else name


def _with_prefix(note: str) -> str:
    return Note(note, _renamed(note.option)) if isinstance(note, Note) and note.option else note


@contextmanager
def _about_forecasts() -> Iterator[None]:
    """Have the meter reader's messages name the options for forecasts."""
    spell = SPELLING.get()
    try:
        with spelling(lambda name, value: spell(_renamed(name), value)):
            yield
    except BadInput as error:
        field = "forecasts" if _renamed(error.field) == error.field else _renamed(error.field)
        raise BadInput(field, error.message, error.choices, error.code) from error


def _with_issues(rows: pl.DataFrame, options: ScoreOptions, zone: tzinfo, notes: list[str]) -> pl.DataFrame:
    """Settle each row's issue: as its file says, as the options say, or else at its forecast's start."""
    rows = _with_stated_issues(rows, notes)
    if not rows["issued"].has_nulls() and options.issued is None:
        return rows.with_columns(is_assumed=False)
    begins = _forecast_starts(rows, zone, is_daily=options.issued is not None)
    if options.issued is None:
        return rows.with_columns(_ISSUED.fill_null(pl.Series(begins)), is_assumed=_ISSUED.is_null())
    clock = (options.issued.hour * 60 + options.issued.minute) * MS_PER_MINUTE
    starts = on_clock(begins, zone)
    latest = pl.Series(from_clock(starts - (starts - clock) % MS_PER_DAY, zone))
    on_its_day = pl.Series(
        from_clock(on_clock(rows["issued"].fill_null(rows["time"]).to_numpy(), zone) + clock, zone)
    )
    issued = pl.when(_ISSUED.is_null()).then(latest).when("is_date").then(on_its_day).otherwise(_ISSUED)
    return rows.with_columns(issued=issued, is_assumed=False)


def _with_stated_issues(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Keep the times that can be an issue's, from a column or else from the file's title or name."""
    is_stale = _IS_VENDORS & (_TIME + MS_PER_DAY <= _ISSUED)
    if 2 * rows.select(is_stale.sum()).item() > rows["issued"].count():
        notes.append("The file's times of issue lie days after most of its hours, so they are not used.")
        rows = rows.with_columns(issued=pl.lit(None, pl.Int64))
    # A bare date that is the first day's own names the day that is forecast.
    lead = _TIME.min().over(_RUN) - pl.col("file_stamp")
    is_earlier = lead.is_between(pl.col("is_date") * (MS_PER_DAY - MS_PER_HOUR), LONGEST_LEAD)
    return rows.with_columns(_ISSUED.fill_null(pl.when(is_earlier & ~_IS_LONG).then("file_stamp")))


def _forecast_starts(rows: pl.DataFrame, zone: tzinfo, is_daily: bool) -> Integers:
    """When each row's forecast begins. A run is one forecast, unless it must be one for each day."""
    is_alone = pl.col("run").n_unique().over("id", "name") == 1
    # Within one of wattcast's forecasts, the baseline repeats each day.
    is_several = (pl.col("baseline").n_unique() > MS_PER_DAY // pl.col("length").first()).over(_RUN)
    first, in_days, is_own = rows.select(
        _TIME.min().over(_RUN),
        in_days=_IS_LONG | is_several | (is_alone & _IS_VENDORS & is_daily),
        is_own=~_IS_VENDORS,
    )
    times, day_begins = (
        on_clock(rows["time"].to_numpy(), zone),
        on_clock(first.to_numpy(), zone) * is_own.to_numpy(),
    )
    return np.where(in_days, from_clock(times - (times - day_begins) % MS_PER_DAY, zone), first)


def _once_each(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Keep one value for each time of each forecast: the one in the later file."""
    key = ["id", "name", "issued", "time"]
    kept = rows.unique(key, keep="last", maintain_order=True)
    if len(kept) < len(rows):
        # A later file of the same layout is a revision. One of another layout is from someone else.
        differ = pl.col("forecast").n_unique() > 1
        clashes = rows.filter(
            differ.over(*key, "run") | (differ & (pl.col("layout").n_unique() > 1)).over(key)
        )
        if len(clashes) > max(len(rows) // 20, 8):
            raise BadInput(
                "forecasts",
                f"The forecasts have several values for the same time, from {day_of(clashes['time'][0])}, "
                "and nothing tells them apart. Add a column with the time of issue, or give a file for each "
                "forecast, from one source. A column of meters must be named meter, or as in the readings.",
            )
        repeats = counted(len(rows) - len(kept), "value")
        notes.append(f"Left out {repeats} that came again for the same time and issue; the last is used.")
    return kept.select("id", "name", "time", "length", "issued", "is_assumed", *ROLES)
