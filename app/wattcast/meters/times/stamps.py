"""Parse text into dates, times of day and offsets, as written. Zones come later."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.meters.phrases import guessed
from wattcast.meters.tables.cells import BEFORE_CLOCK, DATE, by_distinct
from wattcast.meters.types import DateOrder
from wattcast.meters.vocabulary import MONTHS, ZONE_ABBREVIATIONS
from wattcast.runtime.tensors import Floats
from wattcast.units import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE, MS_PER_SECOND

_FIRST_PARTS = {"dmy": "day", "mdy": "month", "ymd": "year"}
_DATE_PARTS = (
    r"^(?<a>[0-9]+|[a-zà-ÿ]+)(?:st|nd|rd|th| de )?[^0-9a-z]*(?<b>[0-9]+|[a-zà-ÿ]+)[^0-9]*(?<c>[0-9]+)"
)
_CLOCK_PARTS = (
    rf"^(?:[a-zà-ÿ]{{2,}}\.?,? )*{BEFORE_CLOCK}?(?:(?<hour>[0-9]{{1,2}})"
    r"(?:[:.h](?<minute>[0-5][0-9])(?:[:.](?<second>[0-5][0-9](?:\.[0-9]+)?))?)?)?"
    r"(?: ?(?<half>[ap])\.? ?m\.?)?(?: ?(?:uhr|h))?(?: ?\(?(?<zone>[a-z]{1,4})\)?)?"
    r"(?: ?(?<sign>[-+])(?<hours>1[0-4]|0?[0-9])(?::?(?<minutes>[0-5][0-9]))?)?"
    r"(?: [a-z]{3,4}|\[[a-z_/]+\])?,? *$"
)
_MONTH_NUMBERS = {name: number for number, names in enumerate(MONTHS, 1) for name in names.split()}


@dataclass(frozen=True)
class Written:
    """Milliseconds for each row, NaN where the cell does not say."""

    day: Floats  # midnight, as if in UTC
    clock: Floats  # since midnight; -1 where the cell has a date alone
    offset: Floats


def read_stamps(blocks: Iterable[pl.Series], date_order: DateOrder | None, notes: list[str]) -> Written:
    """Read a column that comes in blocks of rows. The order of day and month is settled from all of them."""
    dates, clocks = [], []
    for cells in blocks:
        text = cells.str.to_lowercase()
        dates.append(text.str.extract(DATE, 0).rle().struct.unnest())  # a date lasts for many rows
        clocks.append(by_distinct(text.str.replace(DATE, ""), _read_clocks).cast(pl.Int32))
    runs = pl.concat(dates)
    days = by_distinct(runs["value"], lambda distinct: _read_dates(distinct, date_order, notes))["day"]
    clock, offset = (
        np.concatenate([block[name] for block in clocks], dtype=float) for name in clocks[0].columns
    )
    if np.array_equal(offset[1:], offset[:-1], equal_nan=True):  # the usual case needs no memory
        offset = np.broadcast_to(offset[:1].copy(), len(offset))
    return Written(days.cast(pl.Float64).to_numpy().repeat(runs["len"]), clock, offset)


def _read_clocks(text: pl.Series) -> pl.DataFrame:
    # A weekday or a zone's full name in brackets adds nothing; 2A:00 and 2B:00 are told apart by their order.
    plain = text.str.replace(r"\((?:[^()0-9]+ [^()0-9]+|[^()0-9a-z]+)\)", "").str.replace(r"(\d)[ab]:", "$1:")
    plain = plain.str.replace_all(r":(\d)\b", ":0$1").str.replace_all(r"\s+", " ")
    parts = plain.str.extract_groups(_CLOCK_PARTS).struct.unnest()
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Float64) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    clock = (
        hour * MS_PER_HOUR
        + minute.fill_null(0) * MS_PER_MINUTE
        + (second.fill_null(0) * MS_PER_SECOND).round()
    )
    # Spreadsheets keep days as fractions, so that 01:00 comes back as 00:59:59.997.
    whole = (clock / MS_PER_MINUTE).ceil() * MS_PER_MINUTE
    clock = pl.when(whole - clock < 50).then(whole).otherwise(clock)
    offset = (hours * MS_PER_HOUR + minutes.fill_null(0) * MS_PER_MINUTE) * pl.when(
        pl.col("sign") == "-"
    ).then(-1).otherwise(1)
    named = (
        pl.col("zone").replace_strict(ZONE_ABBREVIATIONS, default=None, return_dtype=pl.Float64) * MS_PER_HOUR
    )
    date_alone = ~text.str.contains("[0-9]")
    return parts.select(
        clock=pl.when(date_alone).then(-1).when(clock <= MS_PER_DAY + MS_PER_HOUR).then(clock),
        offset=offset.fill_null(named),
    )


def _read_dates(text: pl.Series, date_order: DateOrder | None, notes: list[str]) -> pl.DataFrame:
    if not text.count():  # a column of times of day
        return pl.DataFrame({"day": text.cast(pl.Int64)})
    parts = text.str.extract_groups(_DATE_PARTS).struct.unnest()
    readings = {order: _dates_in_order(parts, order) for order in ("dmy", "mdy", "ymd")}
    differ = (readings["dmy"].ne_missing(readings["mdy"]) | readings["dmy"].ne_missing(readings["ymd"])).any()
    order = date_order or (_find_order(text, readings, notes) if differ else "dmy")
    lost = text.filter(
        readings[order].is_null() & (readings["dmy"].is_not_null() | readings["mdy"].is_not_null())
    )
    if len(lost) > (date_order is None) * len(text) // 50:
        raise BadInput(
            "date_order",
            f"The date {quoted(lost.min())} cannot be read in the order {order}. Give the right "
            f"{option('date_order')}, or write all dates the same way.",
            ("dmy", "mdy"),
        )
    return pl.DataFrame({"day": readings[order].cast(pl.Int64) * MS_PER_DAY})


def _dates_in_order(parts: pl.DataFrame, order: str) -> pl.Series:
    """Build the dates, applying the order only to cells with no leading full year and no month's name."""
    a, b, c = (pl.col(name).cast(pl.Int32, strict=False) for name in "abc")
    month_name = pl.when(a.is_null()).then("a").when(b.is_null()).then("b")
    named = pl.coalesce(
        month_name.str.head(letters).replace_strict(_MONTH_NUMBERS, default=None, return_dtype=pl.Int32)
        for letters in (4, 3)
    )
    short_year = (pl.col("c").str.len_chars() < 4) & named.is_null()
    year_first = (pl.col("a").str.contains("^[0-9]{4}")) | (short_year & pl.lit(order == "ymd"))
    month_first = a.is_null() | (b.is_not_null() & pl.lit(order == "mdy"))
    year = pl.when(year_first).then(a).otherwise(c)
    short = pl.when(year_first).then("a").otherwise("c").str.len_chars() < 4
    year = pl.when(short).then(year + 1900 + 100 * (year < 70).cast(pl.Int32)).otherwise(year)
    month = named.fill_null(pl.when(month_first & ~year_first).then(a).otherwise(b))
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    iso = pl.format("{}-{}-{}", year.cast(pl.String).str.zfill(4), month, day)
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _find_order(text: pl.Series, readings: dict[str, pl.Series], notes: list[str]) -> str:
    most = max(dates.count() for dates in readings.values())
    possible = {order: dates for order, dates in readings.items() if dates.count() == most}
    if readings["ymd"].equals(readings["dmy"]):
        possible.pop("ymd", None)
    if len(possible) == 1:
        return next(iter(possible))
    # Twelve days in a row are far likelier than the same day of twelve months.
    spans = {order: np.ptp(dates.drop_nulls().to_physical().to_numpy()) for order, dates in possible.items()}
    compact = [order for order in possible if spans[order] < 2 * most]
    example = text.filter(readings["dmy"].ne_missing(readings["mdy"])).min() or text.min()
    if len(compact) == 1:
        read = f"Read dates such as {quoted(example)} with the {_FIRST_PARTS[compact[0]]} first"
        notes.append(guessed(f"{read}, as the days then follow each other", "date_order"))
        return compact[0]
    possible.pop("ymd", None)
    if len(possible) == 1 or "." in str(example) or readings["dmy"].equals(readings["mdy"]):
        return next(iter(possible))  # nobody writes the month first with points
    raise BadInput(
        "date_order",
        f"The date {quoted(example)} could have the day or the month first. "
        f"Give {option('date_order', 'dmy')} or {option('date_order', 'mdy')}.",
        ("dmy", "mdy"),
    )
