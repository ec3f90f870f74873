"""A frame in memory as a fleet's one table, read as a Parquet file would be."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import polars.selectors as cs

from wattcast.fleet.sources.files import BATCH_ROWS, FleetFile, FleetFiles
from wattcast.meters import MeterFile
from wattcast.meters.tables.table import unique_names


@dataclass(frozen=True, eq=False)
class FrameTable(FleetFile):
    frame: pl.DataFrame

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "FrameTable":
        frame = frame.select(~(cs.nested() | cs.binary() | cs.duration() | cs.object()))
        frame.columns = unique_names(frame.columns)
        return cls(Path("The frame"), None, {name: str(kind) for name, kind in frame.schema.items()}, frame)

    def batches(self, columns: Sequence[str], rows: int = BATCH_ROWS) -> Iterator[pl.DataFrame]:
        return self.frame.select(columns).iter_slices(rows)

    def as_file(self) -> MeterFile:
        content = io.BytesIO()
        self.frame.write_parquet(content)
        return MeterFile("the readings", content.getvalue())


@dataclass(frozen=True)
class FleetFrame(FleetFiles):
    files: tuple[FrameTable]

    @property
    def frame(self) -> pl.DataFrame:
        return self.files[0].frame

    def identity(self) -> object:
        return None  # a frame cannot change during a run, and no later run resumes its work
