"""Downloads that come zipped or gzipped."""

import gzip
import io
import zipfile

from wattcast.errors import BadInput
from wattcast.meters.limits import MAX_ARCHIVED_FILES, MAX_UNPACKED_BYTES, check_unpacked
from wattcast.meters.types import MeterFile
from wattcast.meters.words import says

_TEXT_SUFFIXES = (".csv", ".tsv", ".xml", ".json")


def unpack(file: MeterFile) -> list[MeterFile]:
    """The meter files in an archive. Any other file passes unchanged."""
    if file.content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(file.content)).read(MAX_UNPACKED_BYTES + 1)
        check_unpacked(len(content))
        return [MeterFile(file.name, content)]
    if not file.content.startswith(b"PK\x03\x04"):
        return [file]
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        if {"xl/workbook.xml", "mimetype"} & set(archive.namelist()):
            return [file]  # a workbook is an archive too
        members = [it for it in archive.infolist() if it.file_size and not it.filename.startswith("__MACOSX")]
        if len(members) > 1:
            members = [it for it in members if it.filename.lower().endswith(_TEXT_SUFFIXES)]
        members = [it for it in members if not says(it.filename, "not load")] or members
        if not 0 < len(members) <= MAX_ARCHIVED_FILES:
            raise BadInput(
                "file",
                f"The archive holds {len(members):,} CSV, XML or JSON files; it may hold 1 to "
                f"{MAX_ARCHIVED_FILES:,}. Unpack it, and give the meter's files.",
            )
        check_unpacked(sum(it.file_size for it in members))
        # Asking for the stated size keeps a member that lies about it from filling the memory.
        return [MeterFile(it.filename, archive.open(it).read(it.file_size)) for it in members]
