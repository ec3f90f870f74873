"""A file's bytes as text, a block of whole lines at a time, so that a large file is never held whole."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from charset_normalizer import from_bytes

from wattcast.errors import BadInput
from wattcast.meters.limits import reserve

# Given every code page, a few accents in a file of digits are often taken for another alphabet.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
BLOCK_SIZE = 1 << 22
MOST_LINES_IN_A_CELL = 100
COPIES_OF_A_LINE = 12  # that are made while it is split into cells


def find_encoding(stream: BinaryIO) -> str:
    """Detect the encoding from the first block that is not plain ASCII, and rewind the stream."""
    first = stream.read(BLOCK_SIZE)
    stream.seek(0)
    sample = next((it for it in iter(lambda: stream.read(BLOCK_SIZE), b"") if not it.isascii()), first)
    stream.seek(0)
    if len(sample) == BLOCK_SIZE:  # it may end within a character
        sample = sample.rstrip(bytes(range(128, 256)))
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=1.0)
    match = min(matches, key=lambda it: it.encoding != "utf_8", default=None)  # valid UTF-8 is no accident
    if match is None or first.startswith((b"%PDF", b"\x1f\x8b")):
        message = "This is not text, a workbook or Parquet. Unpack it, or export it as CSV."
        raise BadInput("file", message, code="not_a_table")
    return match.encoding


def text_blocks(stream: BinaryIO, encoding: str | None = None) -> Iterator[str]:
    """Blocks of whole lines, separated by line feeds, with no line end after a block's last line."""
    with io.TextIOWrapper(stream, encoding or find_encoding(stream), errors="replace", newline="") as text:
        block = _whole_lines(text).lstrip("\ufeff \n")
        if block.startswith("```"):  # pasted from a chat or a README
            block = block.partition("\n")[2].rstrip().removesuffix("```")
        while following := _whole_lines(text):
            yield block.removesuffix("\n")
            block = following
        yield block.rstrip()


def _whole_lines(text: io.TextIOWrapper) -> str:
    block = text.read(BLOCK_SIZE) + _line(text)
    if '"' in block and block.count('"') % 2:  # the block ends within a quoted cell
        for line in islice(iter(lambda: _line(text), ""), MOST_LINES_IN_A_CELL):
            block += line
            if line.count('"') % 2:
                break
    if "\r" in block:
        block = block.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return block


def _line(text: io.TextIOWrapper) -> str:
    """Read to the end of the line, which may be the end of the file."""
    pieces = []
    while piece := text.readline(BLOCK_SIZE):
        reserve(COPIES_OF_A_LINE * len(piece))
        pieces.append(piece)
        if piece.endswith(("\n", "\r")):
            break
    return "".join(pieces)
