"""Find out whether some paths hold one meter or a fleet, and which column names the meters."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from wattcast.errors import BadInput, option
from wattcast.fleet.sources.files import FleetFile, FleetFiles, Inputs, list_files, open_files
from wattcast.fleet.sources.frame import FleetFrame, FrameTable
from wattcast.meters import MeterFile, read_meter
from wattcast.meters.phrases import listed
from wattcast.meters.tables.cells import LONGEST_VALUE, sample, usual_kind
from wattcast.meters.words import fold, says, unit_in
from wattcast.options import FleetOptions, ReadOptions

MOST_ROWS_COMPARED = 6_000_000  # more than one meter's ten years of minutes
FEW_METERS = 8  # so few can be one site's meters, each the successor of the last
LARGE_BYTES = 20_000_000  # from here on, picking a meter's rows out is quicker than reading every row


def find_fleet(inputs: Inputs, options: FleetOptions) -> FleetFiles | None:
    """Open the inputs as a fleet. Returns None for one meter's files, unless a fleet option is given."""
    _check_choice(inputs.options, options)
    required = options != FleetOptions() or any(path.is_dir() for path in inputs.paths)
    if not all(path.is_file() or path.is_dir() for path in inputs.paths):
        if required:
            raise BadInput("file", "A fleet cannot be read from a pipe. Give a file or a folder.")
        return None
    paths = list(dict.fromkeys(file for path in inputs.paths for file in list_files(path)))
    if required:
        files = open_files(paths)
        return FleetFiles(files, _required_column(files, inputs.options, options), inputs, options)
    if inputs.options.meter is not None and sum(path.stat().st_size for path in paths) < LARGE_BYTES:
        return None
    try:
        files = open_files(paths)
    except BadInput:
        return None
    column = _column_if_many(files, inputs.options, lambda: [MeterFile(path.name, path) for path in paths])
    return FleetFiles(files, column, inputs, options) if column else None


def find_fleet_in(frame: pl.DataFrame, inputs: Inputs, options: FleetOptions) -> FleetFrame | None:
    """Take a frame as a fleet, by the rules of `find_fleet`. `inputs` has no paths."""
    _check_choice(inputs.options, options)
    table = FrameTable.of(frame)
    column: str | None
    if options != FleetOptions():
        column = _required_column([table], inputs.options, options)
    else:
        column = _column_if_many([table], inputs.options, lambda: [table.as_file()])
    return FleetFrame((table,), column, inputs, options) if column else None


def _check_choice(reading: ReadOptions, options: FleetOptions) -> None:
    for_many = [name for name in ("total", "group_by", "cluster") if getattr(options, name)]
    if reading.meter is not None and for_many:
        raise BadInput("meter", f"{option('meter')} picks one meter. Leave out {option(for_many[0])}.")


def _required_column(files: Sequence[FleetFile], reading: ReadOptions, options: FleetOptions) -> str:
    return options.meter_column or _find_meter_column(files, reading.covariates, options.group_by)[0]


def _column_if_many(
    files: Sequence[FleetFile], reading: ReadOptions, as_one_site: Callable[[], Sequence[MeterFile]]
) -> str | None:
    """Find the column of ids. Returns None if the tables hold one site."""
    try:
        column, count = _find_meter_column(files, reading.covariates, None)
        if count < 2 or not _times_repeat(files):
            return None
    except BadInput:
        return None
    if count <= FEW_METERS and (reading.meter is not None or _is_one_site(as_one_site(), reading)):
        return None
    return column


def _names_meters(name: str) -> bool:
    # A smart home's entities are mostly parts of one site, so they are meters only on request.
    other = says(name, "entity", "register", "unit", "status", "time", "counter", "consumption")
    is_id = says(name, "meter") and not (other or unit_in(name) or "type" in fold(name))
    return is_id or fold(name) == "series"


def _find_meter_column(
    files: Sequence[FleetFile], covariates: Sequence[str], group_column: str | None
) -> tuple[str, int]:
    """Pick the column that is named like an id and has the most values. Also gives how many were seen."""
    columns = [it for it in [*files[0].columns, *files[0].folder_keys] if it not in covariates]
    names = [name for name in columns if _names_meters(name) and _repeats(files, name)]
    names = [name for name in names if name != group_column] or names
    if not names:
        raise BadInput(
            "meter_column",
            f"Found no column of meter ids among {listed(columns)}. Name it with {option('meter_column')}, "
            "or give one meter's files by their names.",
            columns,
        )
    seen: dict[str, set[object]] = {name: set() for name in names}
    for batch in (batch for file in files for batch in file.batches(names)):
        for name, ids in seen.items():
            ids.update(batch[name].drop_nulls().unique())
        if max(map(len, seen.values())) > FEW_METERS:
            break
    finest = max(names, key=lambda name: len(seen[name]))
    return finest, len(seen[finest])


def _repeats(files: Sequence[FleetFile], name: str) -> bool:
    """Whether a column repeats like ids, rather than numbering the rows or holding readings or times."""
    first: pl.Series | None = None
    for ids in (batch[name].drop_nulls() for file in files for batch in file.batches([name])):
        if not len(ids):
            continue
        if first is None:
            first = ids
            has_decimals = ids.head(1000).cast(pl.String).str.contains(r"^-?\d{1,6}[.,]\d*[1-9]$").any()
            if has_decimals or _holds_times(ids):
                return False
            if 2 * ids.n_unique() <= len(ids):
                return True
        elif ids.cast(pl.String).is_in(first.head(1000).cast(pl.String).implode()).any():
            return True
    return False


def _holds_times(cells: pl.Series) -> bool:
    if cells.dtype.is_nested():
        return False
    texts = cells.head(1000).cast(pl.String, strict=False).str.head(LONGEST_VALUE + 1)
    return usual_kind(sample(texts)) in ("date", "clock")


def _times_repeat(files: Sequence[FleetFile]) -> bool:
    """Whether rows share their times. If not, a column such as "Household" holds readings, not ids."""
    head = next(batch for file in files for batch in file.batches(list(file.columns), 1000))
    names = [it.name for it in head if says(it.name, "time", "hour", "minute") or _holds_times(it)]
    stamps = pl.Series(dtype=pl.UInt64)
    for batch in (batch for file in files if names for batch in file.batches(names)):
        if 20 * stamps.append(batch.hash_rows()).n_unique() < 19 * len(stamps):
            return True
        if len(stamps) > MOST_ROWS_COMPARED:
            break
    return False


def _is_one_site(files: Sequence[MeterFile], options: ReadOptions) -> bool:
    try:
        read_meter(files, options)
    except BadInput as error:
        # Any other question is the same for one site as for several.
        return error.field not in ("meter", "column", "file")
    return True


@contextmanager
def suggesting_meter_column(source: Sequence[Path] | pl.DataFrame) -> Iterator[None]:
    """Where data cannot be read as one site, point out that it may be a fleet with ids of an unknown name."""
    try:
        yield
    except BadInput as error:
        if (error.field == "column" or error.code == "conflict") and _may_be_many(source):
            hint = f"If a column tells many meters apart, name it with {option('meter_column')}."
            raise BadInput(error.field, f"{error} {hint}", error.choices, error.code, **error.facts) from None
        raise


def _may_be_many(source: Sequence[Path] | pl.DataFrame) -> bool:
    if isinstance(source, pl.DataFrame):
        return _times_repeat([FrameTable.of(source)])
    try:
        return all(path.is_file() for path in source) and _times_repeat(open_files(source))
    except BadInput:
        return False
