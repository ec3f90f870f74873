"""Keep a fleet's rows as a frame, for a caller in Python."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from wattcast.fleet.workers.work import Results


@dataclass(eq=False)
class Kept:
    """Takes the place of an `Output`."""

    rows: pl.DataFrame | None = None  # None until they are written, which those of totals never are
    failed: dict[str, str] = field(default_factory=dict)  # the reason, by meter
    form = "frame"

    def write(self, content: bytes) -> None:
        """A text for people is not kept, since the caller has the report that it came from."""

    def write_rows(self, results: Results, name: str = "rows") -> None:
        self.rows = pl.concat(results.each(name))

    def list_failures(self, failed: pl.DataFrame) -> str | None:
        self.failed = dict(failed.iter_rows())
        return "The result's `failed`" if self.failed else None

    def work_folder(self, inputs: Sequence[Path]) -> AbstractContextManager[None]:
        return nullcontext()
