"""Read an Excel workbook into a table of text."""

import io
import re
import zipfile
from dataclasses import replace

import fastexcel
import polars as pl

from wattcast.errors import BadInput
from wattcast.meters.formats.archive import read_member
from wattcast.meters.formats.old_workbook import old_sheets
from wattcast.meters.limits import MAX_EMPTY_CELLS, check_size, reserve, reserve_unpacked
from wattcast.meters.phrases import listed
from wattcast.meters.tables.header import find_table
from wattcast.meters.tables.table import SECTION, Table, free_name, tidy
from wattcast.meters.words import says

BYTES_PER_TAG = 15
BYTES_PER_SHEET_CELL = 80
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_CELL = re.compile(rb"""t\s*=\s*["']s["'][^<]*<(?:\w+:)?v>\s*([0-9]+)""")


def workbook_table(content: bytes) -> Table:
    """Read the sheet that holds the readings, joined with any sheets that have the same columns."""
    if content.startswith(b"PK"):
        _check_archive(content)
    else:
        _check_old_workbook(content)
    workbook = fastexcel.read_excel(content)
    tables: dict[str, Table] = {}
    refusal = BadInput("file", "The workbook has no sheets. Export it again.")
    for name in workbook.sheet_names:
        grid = workbook.load_sheet(name, header_row=None, dtypes="string").to_polars()
        check_size(*grid.shape)
        try:
            tables[name] = find_table(_restore_clocks(tidy(grid)))
        except BadInput as error:
            refusal = error
    if not tables:
        raise refusal

    sizes = {name: sum(table.cells.count().row(0)) for name, table in tables.items()}
    large = [name for name in tables if 2 * sizes[name] >= max(sizes.values())]
    main = tables[min(large, key=lambda name: says(name, "export", "not load", "covariate"))]
    alike = {name: table for name, table in tables.items() if table.cells.columns == main.cells.columns}
    notes = [f"Of the workbook's sheets, read {listed(list(alike))}."] if len(tables) > 1 else []
    notes += [note for table in alike.values() for note in table.notes]
    cells = main.cells
    if len(alike) > 1:  # the names tell import from export, if the sheets cover the same times
        label = free_name(SECTION, cells.columns)
        cells = pl.concat(
            table.cells.with_columns(pl.lit(name).alias(label)) for name, table in alike.items()
        )
    return replace(main, cells=cells, usual_mark="point", notes=tuple(notes))


def _check_archive(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise BadInput("file", "This archive is no xlsx workbook. Unpack it, or save it as xlsx or CSV.")
        reserve_unpacked(sum(member.file_size for member in archive.infolist()))
        lengths: list[int] = []
        for member in sorted(archive.infolist(), key=lambda it: "sharedstrings" not in it.filename.lower()):
            part = read_member(archive, member)
            reserve(BYTES_PER_TAG * part.count(b"<"))
            lengths = lengths or list(map(len, _SHARED_TEXT.split(part)[1:]))
            # A shared text is stored once, and copied into each cell that gives its number.
            reserve(2 * sum(lengths[int(found[1])] for found in _SHARED_CELL.finditer(part)))
            _check_extent(part)


def _check_extent(sheet: bytes) -> None:
    columns = set(re.findall(rb"""\sr\s*=\s*["']([A-Za-z]{1,7})[0-9]""", sheet))
    rows = re.findall(rb"""\sr\s*=\s*["'][A-Za-z]*([0-9]{4,12})""", sheet)
    widths = (sum((letter - 64) * 26**at for at, letter in enumerate(name.upper()[::-1])) for name in columns)
    height, width = max(map(int, rows), default=1), max(widths, default=1)
    _reserve_sheet(height, width, len(sheet))


def _check_old_workbook(content: bytes) -> None:
    for sheet in old_sheets(content):
        reserve(2 * sheet.shared_bytes)
        _reserve_sheet(sheet.height, sheet.width, sheet.cells)


def _reserve_sheet(height: int, width: int, most_filled: int) -> None:
    """Refuse a stray cell in a far corner, since the whole rectangle up to it would be held in memory."""
    if height * width > MAX_EMPTY_CELLS + most_filled:
        spread = f"A sheet spreads a few cells over {height:,} rows and {width:,} columns."
        raise BadInput("file", f"{spread} Delete the stray ones.")
    reserve(BYTES_PER_SHEET_CELL * height * width)


def _restore_clocks(grid: pl.DataFrame) -> pl.DataFrame:
    """Turn moments on Excel's day zero back into times of day, and the start of day one into 24:00."""
    return grid.select(pl.all().replace("1900-01-01 00:00:00", "24:00:00").str.strip_prefix("1899-12-31 "))
