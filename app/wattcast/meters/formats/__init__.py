"""Bytes -> a table. The format is told from the content."""

from charset_normalizer import from_bytes

from wattcast.errors import BadInput
from wattcast.meters.formats.delimited import delimited_table
from wattcast.meters.tables.table import Table

# Given every code page, a few accents in a file of digits are often taken for another alphabet.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def load_table(content: bytes, notes: list[str]) -> Table:
    # Each format is imported when it is met, to keep start-up short.
    if content.startswith(_WORKBOOKS):
        from wattcast.meters.formats.workbook import workbook_table

        return workbook_table(content, notes)
    if content.startswith(b"PAR1"):
        from wattcast.meters.formats.parquet import parquet_table

        return parquet_table(content)
    text = _decode(content)
    if text.startswith("<"):
        from wattcast.meters.formats.green_button import green_button_table

        return green_button_table(text)
    if text.startswith(("{", "[")):
        from wattcast.meters.formats.json_records import json_table

        return json_table(text)
    return delimited_table(text)


def _decode(content: bytes) -> str:
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0)
    match = min(matches, key=lambda it: it.encoding != "utf_8", default=None)  # valid UTF-8 is no accident
    if match is None or content.startswith((b"%PDF", b"\x1f\x8b")):
        raise BadInput("file", "This is not text, a workbook or Parquet. Unpack it, or export it as CSV.")
    text = str(match).lstrip("\ufeff \r\n")
    if text.startswith("```"):  # pasted from a chat or a README
        text = text.partition("\n")[2].rstrip().removesuffix("```")
    if not text.strip():
        raise BadInput("file", "The file is empty. Export it again.")
    return text
