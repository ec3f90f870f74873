"""Convert between the caller's frames and ours.

pandas is recognised without being imported, and converted column by column, as Polars' own way needs pyarrow.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.meters.tables.table import tidy, unique_names
from wattcast.zones import find_zone


@dataclass(frozen=True, eq=False)
class Like:
    """The types of the caller's times and ids. A result's frames have them too, so that the two join."""

    time_type: Any = None  # of pandas or Polars
    ids: pl.Series | None = None  # each once
    pandas_ids: Any = None  # the same, as a pandas frame had them

    @classmethod
    def of(cls, data: Any) -> "Like":
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            return cls(next((it for it in data.collect_schema().values() if it == pl.Datetime), None))
        columns = _pandas_columns(data).values() if is_pandas(data) else ()
        return cls(next((it.dtype for it in columns if it.dtype.kind == "M"), None))

    def with_ids(self, ids: pl.Series, data: Any) -> "Like":
        """`ids` is a column of `as_polars(data)`."""
        counts, values = ids.rle().struct.unnest()  # much quicker than comparing every row's
        firsts = (counts.cum_sum() - counts).filter(values.is_first_distinct() & values.is_not_null())
        own = _pandas_columns(data)[ids.name].array.take(firsts.to_numpy()) if is_pandas(data) else None
        return replace(self, ids=ids.gather(firsts), pandas_ids=own)

    def own_ids(self, texts: pl.Series) -> pl.Series:
        """Turn ids back from the text that a fleet makes of them."""
        if self.ids is None:
            return texts
        spelled = tidy(self.ids.to_frame()).to_series()
        if spelled.equals(self.ids, check_dtypes=True):
            return texts
        once = spelled.is_first_distinct()
        return self.ids.filter(once).gather(_places(texts, spelled.filter(once))).alias(texts.name)

    def polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.ids is not None and "meter" in frame.columns:
            frame = frame.with_columns(self.own_ids(frame["meter"]))
        kind, times = self.time_type, pl.selectors.datetime().as_expr()
        if kind is None:
            return frame
        zone = kind.time_zone if isinstance(kind, pl.Datetime) else getattr(kind, "tz", None)
        times = times if zone else times.dt.replace_time_zone(None)
        return frame.with_columns(times.cast(kind) if isinstance(kind, pl.Datetime) else times)

    def pandas(self, frame: pl.DataFrame) -> Any:
        """`frame` comes from `polars`."""
        import pandas

        table = pandas.DataFrame({column.name: column.to_numpy() for column in frame})
        for name, kind in frame.schema.items():
            if zone := getattr(kind, "time_zone", None):
                in_utc = table[name].dt.tz_localize("UTC")
                table[name] = in_utc.dt.tz_convert(getattr(self.time_type, "tz", zone))
        if self.ids is not None and self.pandas_ids is not None and "meter" in table:
            table["meter"] = self.pandas_ids.take(_places(frame["meter"], self.ids).to_numpy())
        return table


def as_polars(data: Any) -> pl.DataFrame | None:
    """Give a frame, or a pandas series with its index, as a Polars frame. Returns None for anything else."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if not is_pandas(data) or (data.ndim == 1 and counts_rows(data)):
        return None
    return pl.DataFrame({name: _as_series(values) for name, values in _pandas_columns(data).items()})


def is_pandas(data: Any) -> bool:
    return type(data).__module__.partition(".")[0] == "pandas" and hasattr(data, "to_csv")


def counts_rows(data: Any) -> bool:
    """Whether a pandas index is only whole numbers, and so holds no times."""
    return data.index.dtype.kind in "iu"


def zone_name(zone: tzinfo | None) -> str | None:
    """The IANA name of a zoneinfo, pytz or dateutil zone. None for a bare offset, and for UTC."""
    with suppress(BadInput):
        name = find_zone(re.sub(r"^tzfile\('(?:.*zoneinfo/)?(.*)'\)$", r"\1", str(zone))).key
        return None if name.endswith("UTC") else name
    return None


def _pandas_columns(data: Any) -> dict[str, Any]:
    """Give the index's levels and then the columns, by name. An index that only counts rows is left out."""
    index = data.index
    levels = [] if counts_rows(data) and index.name is None else range(index.nlevels)
    found = [(index.names[at], "time", index.get_level_values(at)) for at in levels]
    found += [(name, "value", it) for name, it in ([(data.name, data)] if data.ndim == 1 else data.items())]
    names = unique_names([unnamed if name is None else str(name) for name, unnamed, _ in found])
    return {name: values for name, (_, _, values) in zip(names, found, strict=True)}


def _as_series(values: Any) -> pl.Series:
    """Copy a pandas column or index, since the caller may change theirs while a result still needs it."""
    kind, zone = values.dtype.kind, getattr(values.dtype, "tz", None)
    if kind in "iub" and isinstance(values.dtype, np.dtype):
        return pl.Series(values.to_numpy(copy=True))
    if kind == "f":
        numbers = np.float32 if values.dtype.itemsize == 4 else np.float64
        return pl.Series(values.to_numpy(numbers, copy=True, na_value=np.nan), nan_to_null=True)
    if kind == "M" and (zone is None or zone_name(zone) or str(zone).endswith("UTC")):
        times = pl.Series(values.to_numpy("datetime64[us]", copy=True))
        return times.cast(pl.Datetime("us", zone and (zone_name(zone) or "UTC")))
    # The rest, such as text, categories and times at a bare offset, is converted once for each value.
    try:
        codes, distinct = values.factorize()
    except TypeError:  # lists or the like, which are no readings
        return pl.repeat(None, len(values), dtype=pl.String, eager=True)
    each = distinct.tolist()
    is_numbers = all(isinstance(it, int | float) for it in each)
    converted = pl.Series(each, strict=False) if is_numbers else pl.Series(list(map(str, each)))
    return converted.extend_constant(None, 1).gather(codes)  # a missing value has the code -1


def _places(ids: pl.Series, among: pl.Series) -> pl.Series:
    counts, values = ids.rle().struct.unnest()  # a meter's rows lie together
    places = values.replace_strict(among, pl.int_range(len(among), eager=True), return_dtype=pl.UInt32)
    return pl.Series(places.to_numpy().repeat(counts.cast(pl.Int64).to_numpy()))
