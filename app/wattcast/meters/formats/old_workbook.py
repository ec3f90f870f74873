"""Measure the sheets of an `.xls` file before it is opened, since opening it lays all of them out in memory.

The records are those of Microsoft's [MS-XLS]: each is a type, a length and its data.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from wattcast.errors import BadInput
from wattcast.meters.limits import reserve

END, CONTINUE, SHEET, SHARED_TEXTS, SHARED_CELL, NUMBER_RUN = 0x0A, 0x3C, 0x85, 0xFC, 0xFD, 0xBD
CELLS = {
    SHARED_CELL,
    NUMBER_RUN,
    0x06,
    0xD6,
    0x203,
    0x204,
    0x205,
    0x27E,
}  # each opens with its place
BYTES_PER_RECORD = 60


@dataclass
class Sheet:
    height: int = 0
    width: int = 0
    cells: int = 0
    shared_bytes: int = 0  # a shared text is stored once, and copied into each cell that gives its number


def old_sheets(content: bytes) -> Iterator[Sheet]:

    import olefile  # here, so that other formats do not wait for it

    with olefile.OleFileIO(io.BytesIO(content)) as container:
        if not (name := next(filter(container.exists, ("Workbook", "Book")), None)):
            message = "This is no workbook, or one with a password. Save it as xlsx or CSV, without one."
            raise BadInput("file", message)
        reserve(container.get_size(name))
        stream = container.openstream(name).read()
    opening = list(_records(stream, 0))
    lengths = _shared_lengths(opening)
    for start in (struct.unpack_from("<I", data)[0] for kind, data in opening if kind == SHEET):
        sheet = Sheet()
        for kind, data in _records(stream, start):
            if kind in CELLS:
                row, column = struct.unpack_from("<HH", data)
                count = (len(data) - 6) // 6 if kind == NUMBER_RUN else 1
                sheet.height, sheet.width = max(sheet.height, row + 1), max(sheet.width, column + count)
                sheet.cells += count
            if kind == SHARED_CELL:
                sheet.shared_bytes += lengths[struct.unpack_from("<I", data, 6)[0]]
        yield sheet


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    while at + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, at)
        if kind == END:
            return
        reserve(BYTES_PER_RECORD + length)
        yield kind, stream[at + 4 : (at := at + 4 + length)]


def _shared_lengths(records: list[tuple[int, bytes]]) -> list[int]:
    """The characters in each shared text. One that runs on into the next record states its width again."""
    first = next((at for at, (kind, _) in enumerate(records) if kind == SHARED_TEXTS), None)
    if first is None:
        return []
    rest = (data for _, data in takewhile(lambda it: it[0] == CONTINUE, records[first + 1 :]))
    data, at = records[first][1], 8
    lengths: list[int] = []
    while True:
        while at >= len(data):
            at -= len(data)
            if not (data := next(rest, b"")):
                return lengths
        left, flags = struct.unpack_from("<HB", data, at)
        lengths.append(left)
        at, after = at + 3, 0
        for flag, form, size in ((8, "<H", 4), (4, "<I", 1)):  # formatting and phonetics follow the text
            if flags & flag:
                after, at = after + size * struct.unpack_from(form, data, at)[0], at + struct.calcsize(form)
        while left > (room := (len(data) - at) >> (flags & 1)):
            left, data, at = left - room, next(rest), 1
            flags = data[0]
        at += (left << (flags & 1)) + after
