"""Files of one meter -> its hours."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from wattcast.meters.types import MeterFile, MeterHours, ReadOptions, Understood
from wattcast.zones import find_zone


def read_meter(
    files: Sequence[MeterFile], options: ReadOptions, temperature: MeterFile | None = None
) -> MeterHours:
    """Read the plain form."""
    table = pl.read_csv(files[0].content, infer_schema=False)
    from datetime import datetime

    start = datetime.fromisoformat(table[0, 0])
    load = table.to_series(1).cast(pl.Float64).to_numpy()
    load = load[: int(table.to_series(1).is_not_null().arg_true()[-1]) + 1]
    warmth = table.to_series(2).cast(pl.Float64).to_numpy() if table.width > 2 else None
    zone = find_zone(options.timezone) if options.timezone else start.tzinfo
    span = (start, start + timedelta(hours=len(load)))
    understood = Understood("kwh", "kWh", timedelta(hours=1), "start", str(zone), span, len(load))
    return MeterHours(load, start, zone, "kWh", warmth, understood, [])
