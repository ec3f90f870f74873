"""The file formats that any report can be written in."""

import io
from datetime import timedelta, tzinfo
from typing import TYPE_CHECKING, Any, Protocol

import orjson

if TYPE_CHECKING:
    import polars as pl

MEDIA_TYPES = {
    "table": "text/plain; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "parquet": "application/vnd.apache.parquet",
}
# Polars knows zones by name only, so a bare offset is written as a zone that has it.
ZONE_OF_OFFSET = {float(hours): f"Etc/GMT{-hours:+}" for hours in range(-12, 15) if hours} | {
    -9.5: "Pacific/Marquesas",
    3.5: "Asia/Tehran",
    4.5: "Asia/Kabul",
    5.5: "Asia/Kolkata",
    5.75: "Asia/Kathmandu",
    6.5: "Asia/Yangon",
    8.75: "Australia/Eucla",
    9.5: "Australia/Darwin",
    # No zone keeps these all year, so times after a clock change have that place's other offset.
    -3.5: "America/St_Johns",
    -2.5: "America/St_Johns",
    10.5: "Australia/Adelaide",
    12.75: "Pacific/Chatham",
    13.75: "Pacific/Chatham",
}
_LIKE_A_FORMULA = r"^[=+\-@\t\r]"


class Report(Protocol):
    def text(self) -> str: ...
    def frame(self) -> "pl.DataFrame": ...
    def document(self) -> dict[str, Any]: ...


def write(report: Report, form: str) -> bytes:
    if form == "table":
        return f"{report.text()}\n".encode()
    if form == "json":
        return orjson.dumps(report.document(), option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
    if form == "csv":
        return csv_bytes(report.frame())
    buffer = io.BytesIO()
    report.frame().write_parquet(buffer)
    return buffer.getvalue()


def time_column(seconds: "pl.Series", zone: tzinfo | None) -> "pl.Series":
    import polars as pl

    offset = zone and zone.utcoffset(None)
    hours = offset / timedelta(hours=1) if offset else 0
    name = getattr(zone, "key", None) or ZONE_OF_OFFSET.get(hours, "UTC")
    return (seconds * 1_000_000).cast(pl.Datetime("us", name))


def csv_bytes(frame: "pl.DataFrame", header: bool = True) -> bytes:
    import polars as pl

    def spelled(column: pl.Series) -> pl.Series:
        if column.dtype == pl.Datetime:  # a fleet's meters share their times, which are slow to write
            distinct = column.unique()
            texts = distinct.dt.strftime("%Y-%m-%dT%H:%M:%S%:z")
            return column.to_physical().replace_strict(distinct.to_physical(), texts, return_dtype=pl.String)
        # A spreadsheet runs text that begins like a formula, unless an apostrophe comes first.
        if column.dtype == pl.String and column.str.contains(_LIKE_A_FORMULA).any():
            return column.str.replace(_LIKE_A_FORMULA, "'$0")
        return column

    buffer = io.BytesIO()
    frame.with_columns(map(spelled, frame)).write_csv(buffer, include_header=header)
    return buffer.getvalue()
