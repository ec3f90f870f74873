"""What goes into the reader and what comes out. Inside it, times and durations are whole milliseconds."""

import io
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO, Literal

from wattcast.covariates import TEMPERATURE, Covariate
from wattcast.errors import quoted
from wattcast.meters.phrases import counted, minute_of, spoken

Edge = Literal["start", "end"]
DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]
ValueKind = Literal["interval", "counter"]
ZoneOrigin = Literal["option", "file", "offsets", "machine"]


@dataclass(frozen=True)
class MeterFile:
    """The format is told from `content`; `name` is for messages only."""

    name: str
    content: bytes | Path = field(repr=False)  # the path of a regular file saves holding it in memory
    holds: Covariate = TEMPERATURE  # for a weather file whose labels do not tell

    def open(self) -> BinaryIO:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)


@dataclass(frozen=True)
class Understood:
    """How the file was read, for the user to check."""

    column: str
    unit: str | None  # the file's own, such as W
    step: timedelta | None  # None for irregular samples
    stamps: Literal["start", "end", "instant"] | None  # None where there are no stamps
    zone: str | None = None
    span: tuple[datetime, datetime] | None = None  # the start of the first hour and the end of the last
    hours: int = 0
    counter: bool = False
    meter: str | None = None
    meter_column: str | None = None
    other_columns: tuple[str, ...] = ()
    other_meters: tuple[str, ...] = ()
    zone_from: ZoneOrigin | None = None  # None where there are no times, or they are all in UTC

    def sentence(self) -> str:
        parts = [
            f"Read {quoted(self.column, 200)}" + (f" of meter {quoted(self.meter)}" if self.meter else "")
        ]
        parts[0] += " as a running counter" if self.counter else ""
        parts[0] += f" in {self.unit}" if self.unit else " with no unit"
        parts.append(f"every {spoken(self.step.total_seconds())}" if self.step else "at irregular times")
        if self.stamps in ("start", "end"):
            parts.append(f"stamped at the {self.stamps}")
        if self.span is None:
            return f"{', '.join(parts)}: {counted(self.hours, 'hour')} with no times."
        first, last = map(minute_of, self.span)
        return f"{', '.join(parts)}: {counted(self.hours, 'hour')} from {first} to {last} ({self.zone})."
