"""Turn what a caller gives into one site or a fleet: lists, arrays, series, frames and paths."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from wattcast.covariates import COVARIATES, covariate_named
from wattcast.errors import BadInput, quoted
from wattcast.fleet.opening import read_one
from wattcast.fleet.sources.detection import find_fleet, find_fleet_in, suggesting_meter_column
from wattcast.fleet.sources.files import FleetFiles, Inputs
from wattcast.fleet.sources.frame import FleetFrame
from wattcast.forecasting.site import Site, in_kwh, plain_site
from wattcast.meters import MeterFile, MeterHours, read_meter
from wattcast.options import FleetOptions, Options, PlainOptions, ReadOptions
from wattcast.python_api.frames import Like, as_polars, counts_rows, is_pandas, zone_name
from wattcast.runtime.tensors import Floats
from wattcast.service import site_of

TEXT_OPTIONS = (*ReadOptions.model_fields, "group_by", "meter_column")
ONLY_WITH_TIMES = {*ReadOptions.model_fields, *FleetOptions.model_fields} - {"timezone", "unit", "covariates"}
NIXTLA_ID, NIXTLA_TIME, NIXTLA_LOAD = "unique_id", "ds", "y"

Kind = TypeVar("Kind", bound=Options)


class DataOptions(ReadOptions, PlainOptions, FleetOptions, frozen=True):
    """The options for any kind of data: with times or without, of one site or of many."""


class OneSite(NamedTuple):
    site: Site
    meter: MeterHours | None = None  # None for plain values

    @property
    def notes(self) -> list[str]:
        """How it was read."""
        return [self.meter.understood.sentence(), *self.meter.notes] if self.meter else []


def only(kind: type[Kind], options: Options) -> Kind:
    """Pick one class's options out of a call's, which are valid already."""
    return kind.model_construct(**{name: getattr(options, name) for name in kind.model_fields})


def as_option(name: str, value: Any) -> Any:
    """Turn Python's own zones, dates, durations and ids into what an option takes."""
    if isinstance(value, tzinfo):
        return zone_name(value) or str(value)
    if name in ("closed", "covariates") and isinstance(value, list | tuple):
        return [as_option(name, each) for each in value]
    if name == "delay" and isinstance(value, timedelta):
        return value / timedelta(hours=1)
    if isinstance(value, date):
        return value.isoformat()[:10]
    return str(value) if name in TEXT_OPTIONS and value is not None else value


def read_data(
    data: Any, options: DataOptions, given: Mapping[str, Any], hours: int | None = None
) -> tuple[OneSite | FleetFiles, Like]:
    """Read one site or open a fleet. Also gives the types for its result. `hours` is as for `plain_site`."""
    frame, like = as_polars(data), Like.of(data)
    has_times = frame is not None or isinstance(data, str | PathLike)
    if frame is not None and frame.is_empty():
        raise BadInput("file", "The frame has no rows. Check how it was made or filtered.")
    _check_options(given, has_times)
    covariates = {name: given[name] for name in COVARIATES if given.get(name) is not None}
    weather = []
    for name, values in covariates.items():
        files = as_files(values, f"the {name}")
        weather += [replace(each, holds=COVARIATES[name]) for each in files]
        if bool(files) != has_times:
            raise BadInput(name, f"Give the readings and the {name} both with times, or both without.")
    if not has_times:
        own = _own_values(given.get("covariates") or {})
        return OneSite(_plain_site(data, options, given.get("start"), covariates | own, hours)), like
    options = _in_zone(options, getattr(like.time_type, "tz", None))
    if frame is not None and {NIXTLA_ID, NIXTLA_TIME, NIXTLA_LOAD} <= set(frame.columns):
        options = _for_nixtla(options, frame)
    inputs, many = Inputs((), only(ReadOptions, options), weather=tuple(weather)), only(FleetOptions, options)
    if frame is None:
        with _reading(data):
            Path(data).stat()
            fleet = find_fleet(replace(inputs, paths=(Path(data),)), many)
    else:
        fleet = find_fleet_in(frame, inputs, many)
    if fleet is not None and options.meter is None:
        if isinstance(fleet, FleetFrame):
            like = like.with_ids(fleet.frame[fleet.meter_column], data)
        return fleet, like
    if fleet is not None:
        meter = read_one(fleet)
    else:
        with suggesting_meter_column([Path(data)] if frame is None else frame):
            meter = read_meter(as_files(frame if isinstance(data, pl.LazyFrame) else data), options, weather)
    return OneSite(site_of(meter, options), meter), like


def as_files(data: Any, name: str = "the readings") -> list[MeterFile]:
    """Make files of one path, series or frame, or of a list of them. Plain values give none."""
    is_list = isinstance(data, list | tuple) and len(data) > 0 and _as_file(data[0], name)
    return list(filter(None, (_as_file(each, name) for each in (data if is_list else [data]))))


def _check_options(given: Mapping[str, Any], has_times: bool) -> None:
    for name in ("start", "reading_minutes") if has_times else ONLY_WITH_TIMES:
        if given.get(name) is not None:
            kind = "data with times" if has_times else "plain values"
            raise BadInput(name, f"`{name}` is no option for {kind}.")
    own = given.get("covariates")
    if own is not None and isinstance(own, Mapping) == has_times:
        raise BadInput(
            "covariates",
            "For a frame or a file, `covariates` names its columns: `covariates=['shift']`. For plain values "
            "it gives the values by name: `covariates={'shift': [...]}`.",
        )


def _for_nixtla(options: DataOptions, frame: pl.DataFrame) -> DataOptions:
    """In this layout the names settle which columns are the load and the id, whatever else is there."""
    ids = frame[NIXTLA_ID]
    has_many = not ids.dtype.is_nested() and ids.rle().len() > 1
    defaults = {"column": NIXTLA_LOAD, "meter_column": NIXTLA_ID if has_many else None}
    return options.model_copy(update={name: getattr(options, name) or it for name, it in defaults.items()})


def _own_values(given: Mapping[Any, Any]) -> dict[str, Any]:
    for name in given.keys() & COVARIATES:
        raise BadInput("covariates", f"Give the {name} as `{name}`, and not among the `covariates`.")
    return {str(name): values for name, values in given.items()}


def _in_zone(options: DataOptions, zone: tzinfo | None) -> DataOptions:
    """The data's own zone counts where the options name none."""
    return options.model_copy(update={"timezone": options.timezone or zone_name(zone)})


def _plain_site(
    data: Any, options: DataOptions, start: Any, covariates: Mapping[str, Any], hours: int | None
) -> Site:
    options = _in_zone(options, getattr(start, "tzinfo", None))
    try:
        start = start and datetime.fromisoformat(start.isoformat() if isinstance(start, datetime) else start)
    except (TypeError, ValueError):
        message = f"Got the start {quoted(start)}. Give a datetime, or ISO 8601 text."
        raise BadInput("start", message) from None
    numbers = {name: _numbers(values, covariate_named(name).field) for name, values in covariates.items()}
    return in_kwh(plain_site(_numbers(data, "readings"), start or None, options, numbers, hours))


def _numbers(values: Any, field: str) -> Floats:
    try:
        if np.asarray(values).dtype.kind in "mM":
            raise TypeError("times are not readings")
        if is_pandas(values):
            values = values.to_numpy(np.float64, na_value=np.nan)
        if np.ma.isMA(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError):
        raise BadInput(
            field,
            f"Not all values of `{field}` are numbers. Give numbers, with None or NaN for a gap; "
            "or a series, a frame or one path.",
        ) from None
    if numbers.ndim != 1:
        raise BadInput(field, f"Got {field} of shape {numbers.shape}. Give one value for each reading.")
    if np.isinf(numbers).any():
        raise BadInput(field, f"Got infinity in `{field}`. Use None or NaN where one is missing.")
    return numbers


@contextmanager
def _reading(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput("file", f"Cannot read {quoted(path)}: {error.strerror}. Check the path.") from error


def _as_file(data: Any, name: str) -> MeterFile | None:
    """Make data with times into a file, so that the reader checks it. Returns None for plain values."""
    if isinstance(data, str | PathLike):
        with _reading(data), (path := Path(data)).open("rb") as stream:
            return MeterFile(path.name, path if path.is_file() else stream.read())
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        buffer = io.BytesIO()
        data.lazy().collect().write_parquet(buffer)
        return MeterFile(name, buffer.getvalue())
    if not is_pandas(data) or (data.ndim == 1 and counts_rows(data)):
        return None
    table = data.to_frame("value" if data.name is None else str(data.name)) if data.ndim == 1 else data
    label = None if any(table.index.names) else "time"
    return MeterFile(name, table.to_csv(index=not counts_rows(data), index_label=label).encode())
