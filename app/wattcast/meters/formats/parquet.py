"""Parquet."""

import io
from contextlib import suppress

import polars as pl

from wattcast.errors import BadInput
from wattcast.meters.limits import check_size
from wattcast.meters.tables.table import Table, tidy, unique_names
from wattcast.zones import find_zone


def parquet_table(content: bytes) -> Table:
    scan = pl.scan_parquet(io.BytesIO(content))
    check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    cells = scan.select(~(pl.selectors.nested() | pl.selectors.binary() | pl.selectors.duration())).collect()
    cells.columns = unique_names(cells.columns)
    zone = None
    for dtype in cells.dtypes:
        if isinstance(dtype, pl.Datetime) and dtype.time_zone not in (None, "UTC"):
            with suppress(BadInput):
                zone = find_zone(str(dtype.time_zone))
    return Table(tidy(cells), site_zone=zone, usual_mark="point")
