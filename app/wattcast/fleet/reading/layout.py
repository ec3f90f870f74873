"""What the meter reader understood of a few meters, which then holds for the whole fleet."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import TypeVar

import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.sources.csv_file import CsvForm
from wattcast.meters.choice import Rank, rank
from wattcast.meters.hourly.counter_detection import seldom_fall
from wattcast.meters.hourly.hours import Hours
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.readings.channels import Channel
from wattcast.meters.types import DecimalMark, Edge, ValueKind
from wattcast.options import ReadOptions
from wattcast.runtime.tensors import Floats
from wattcast.units import Unit

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Plain:
    """How to turn the cells of many meters into arrays at once."""

    stamps: pl.DataFrame = field(repr=False)  # the sampled meters' time columns, each row once
    stamp_zone: tzinfo  # of stamps with no offset
    loads: dict[Channel, Unit | None]  # every column that could hold a meter's load
    covariates: dict[str, str]  # each one's column
    own_columns: tuple[str, ...]  # those of them that the user named
    marks: dict[str, DecimalMark | None]  # by column; None where the samples hold whole numbers only
    usual_labels: dict[str, str | None]  # the commonest cell of each column that describes a row
    edge: Edge | None


@dataclass(frozen=True, eq=False)
class Layout:
    options: ReadOptions
    csv: CsvForm | None  # None for Parquet
    meter_column: str
    group_column: str | None
    time_columns: tuple[str, ...] = ()
    load_column: str = ""  # of most meters
    zone: tzinfo | None = None
    zone_is_guessed: bool = False
    phase: int = 0  # milliseconds past UTC's hours at which the sites' hours begin
    unit: str | None = None
    counter: bool = False
    weather: dict[str, Hours] = field(default_factory=dict)  # from the weather files, for all meters
    plain: Plain | None = None  # None where each meter must be read as a file
    meter_by_meter: bool = True  # most meters cannot be vectorised

    def check_comparable(self, column: str, has_unit: bool) -> None:
        """Refuse a meter whose readings cannot stand beside the others'. Alone, a note would warn of it."""
        if column != self.load_column and rank(column) < min(rank(self.load_column), Rank.ENERGY):
            raise BadInput("column", f"It has no readings in {quoted(self.load_column)}.")
        if has_unit != bool(self.unit):
            raise BadInput("unit", f"Only some of the fleet's meters name their unit. Give {option('unit')}.")

    def among_counters(self, read: Callable[[ValueKind | None], tuple[T, bool, Floats]]) -> T:
        """Read a meter as it would be alone, except that in a fleet of counters an idle one is a counter too.

        `read` takes the `values` option. It gives its result, whether that was a counter, and the load.
        """
        if not self.counter or self.options.values:
            return read(self.options.values)[0]
        with suppress(BadInput):  # such as the question whether it is a counter
            result, is_counter, load = read(None)
            if is_counter or not seldom_fall(load, Segments.one(len(load)))[0]:
                return result
        return read("counter")[0]
