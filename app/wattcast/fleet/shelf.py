"""Put tables aside for later in a run, where they may be too many to hold."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from wattcast.fleet.workers.work import Tables, save_tables
from wattcast.writing import write_errors

GROUP_ROWS = 8192  # a filter skips whole row groups, by their statistics


class Shelf(ExitStack):
    """Tables go into `folder` until the shelf is closed. A frame has none, so its tables stay in memory."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__()
        self._folder = folder

    def new_folder(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="wattcast-", dir=self._folder)))

    def put(self, table: pl.DataFrame) -> pl.LazyFrame:
        if self._folder is None:
            return table.lazy()
        with write_errors(path := self.new_folder() / "table.parquet", pl.exceptions.ComputeError):
            table.write_parquet(path, compression="lz4", row_group_size=GROUP_ROWS)
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)

    def put_result(self, tables: Tables) -> Path | Tables:
        """Give a part of `Results`."""
        if self._folder is None:
            return tables
        save_tables(tables, folder := self.new_folder() / "result")
        return folder
