"""Read a file of any format into a table. The format is told from the content."""

from collections.abc import Callable, Iterator
from itertools import chain

from wattcast.errors import BadInput
from wattcast.meters.formats.archive import ZIP, open_unpacked, signature_of
from wattcast.meters.formats.delimited import delimited_table
from wattcast.meters.formats.green_button import green_button_table
from wattcast.meters.formats.json_records import json_table
from wattcast.meters.formats.parquet import parquet_table
from wattcast.meters.formats.text import text_blocks
from wattcast.meters.formats.workbook import workbook_table
from wattcast.meters.limits import reserve_document
from wattcast.meters.tables.table import Table
from wattcast.meters.types import MeterFile

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def load_table(
    file: MeterFile,
    from_json: Callable[[str], Table] = json_table,
    from_text: Callable[[Iterator[str]], Table] = delimited_table,
) -> Table:
    with open_unpacked(file) as stream:
        if signature_of(stream) in (ZIP, _OLD_WORKBOOK):
            return workbook_table(stream.read())
        if signature_of(stream) == b"PAR1":
            return parquet_table(stream.read())
        rest = text_blocks(stream)
        first = next(rest)
        blocks = chain([first], rest)
        if not first.strip():
            raise BadInput("file", "The file is empty. Export it again.", code="empty")
        if first.startswith("<"):
            return green_button_table("\n".join(reserve_document(blocks, "<=")))
        if first.startswith(("{", "[")):
            return from_json("\n".join(reserve_document(blocks, "{[,\n")))
        return from_text(blocks)
