"""How much a file may hold. Ten years of one-minute readings are 5.3 million rows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from wattcast.bounds import FIRST_YEAR, LAST_YEAR
from wattcast.errors import BadInput
from wattcast.meters.phrases import day_of
from wattcast.units import MS_PER_DAY

MAX_YEARS = 50
MAX_CELLS = 100_000_000
MAX_COLUMNS = 2_000  # a day of minutes on one row needs 1,440
MAX_CHANNELS = 2_000  # columns of numbers times kinds of row, for one meter
MAX_UNPACKED_BYTES = 500_000_000  # a full sheet of five columns unpacks to about half of this
MAX_ARCHIVED_FILES = 1_000
MAX_EMPTY_CELLS = 10_000_000  # in the rectangle around a sheet's cells
MAX_JSON_DEPTH = 20
LONGEST_CELL = 200  # characters kept of a text that a format can repeat without writing it again

# Compression and padding let a small file stand for a huge table. So each step estimates the memory that
# it is about to take, and reserves it from an allowance that grows with the size of the files as given.
LEAST_ALLOWANCE = 800_000_000
ALLOWANCE_PER_BYTE = 100
BYTES_PER_ROW = 40  # its times and numbers
BYTES_PER_CELL = 36
BYTES_PER_NODE = 150  # of JSON or XML, as Python's objects

_LEFT: ContextVar[int | None] = ContextVar("allowance left", default=None)


@contextmanager
def allowance(file_bytes: int) -> Iterator[None]:
    """Limit the memory that is reserved inside, for files of this size in all."""
    token = _LEFT.set(max(LEAST_ALLOWANCE, ALLOWANCE_PER_BYTE * file_bytes))
    try:
        yield
    finally:
        _LEFT.reset(token)


def reserve(size: int) -> None:
    """Take bytes from the allowance, or refuse the file if too few are left."""
    if (left := _LEFT.get()) is None:
        return
    if size > left:
        raise BadInput(
            "file",
            f"Reading this would take more than {LEAST_ALLOWANCE // 10**6} MB of memory, and more than "
            f"{ALLOWANCE_PER_BYTE} times its size. Export fewer columns or a shorter period, or give the "
            "readings as plain CSV.",
            code="too_large",
        )
    _LEFT.set(left - size)


def reserve_table(rows: int, columns: int) -> None:
    check_size(rows, columns)
    reserve(rows * (BYTES_PER_ROW + columns * BYTES_PER_CELL))


def reserve_document(blocks: Iterable[str], marks: str) -> Iterator[str]:
    """Pass on the text of JSON or XML, reserving for a node at each of the `marks`."""
    for block in blocks:
        reserve(3 * len(block) + BYTES_PER_NODE * sum(map(block.count, marks)))
        yield block


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise BadInput(
            "file",
            f"The table has {rows:,} rows and {columns:,} columns; the limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_CELLS:,} cells. Export fewer columns or a shorter period.",
            code="too_large",
        )


def reserve_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES // 10**6} MB"
        message = f"The file unpacks to more than {limit}. Give the readings as plain CSV."
        raise BadInput("file", message, code="too_large")
    reserve(size)


def check_span(first: int, last: int) -> None:
    years = [1970 + time / (365.2425 * MS_PER_DAY) for time in (first, last)]
    if years[1] - years[0] > MAX_YEARS or years[0] < FIRST_YEAR or years[1] > LAST_YEAR:
        raise BadInput(
            "file",
            f"The times run from {day_of(first)} to {day_of(last)}; they may span {MAX_YEARS} years, between "
            f"{FIRST_YEAR} and {LAST_YEAR}. Remove the rows with a wrong date.",
        )
