"""Write a table that is too large to hold, from its partitions."""

import re
import shutil
from pathlib import Path
from typing import BinaryIO, Final

from wattcast.errors import BadInput
from wattcast.fleet.work import Results
from wattcast.reports.formats import csv_bytes

COMPRESSION: Final = "snappy"  # forecasts hardly compress, so a quick codec loses little


def write_stream(results: Results, name: str, form: str, stream: BinaryIO) -> None:
    if form == "parquet":
        results.scan(name).sink_parquet(stream, compression=COMPRESSION)
    elif form == "csv":
        for at, table in enumerate(results.each(name)):
            stream.write(csv_bytes(table, header=not at))
    else:
        for at, table in enumerate(filter(len, results.each(name))):
            stream.write(b"," if at else b"[")
            stream.write(table.write_json().encode()[1:-1])
        stream.write(b"]\n")


def write_file(results: Results, name: str, form: str, path: Path, scratch: Path) -> None:
    """`path` is never half written. `scratch` is a folder on the same disk."""
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as stream:
            write_stream(results, name, form, stream)
        return
    with (scratch / "output").open("wb") as stream:
        write_stream(results, name, form, stream)
    shutil.move(scratch / "output", path)


def write_folder(results: Results, name: str, form: str, folder: Path, scratch: Path) -> None:
    parts = scratch / "parts"
    shutil.rmtree(parts, ignore_errors=True)
    parts.mkdir()
    for at, table in enumerate(filter(len, results.each(name))):
        path = parts / f"part-{at:05}.{form}"
        if form == "parquet":
            table.write_parquet(path, compression=COMPRESSION)
        else:
            path.write_bytes(csv_bytes(table))
    check_replaceable(folder)
    folder.mkdir(exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for new in parts.iterdir():
        shutil.move(new, folder)


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not all(
        re.fullmatch(r"part-\d{5}\.(parquet|csv)", it.name) for it in folder.iterdir()
    ):
        raise BadInput("output", f"{folder} holds more than an earlier output. Choose a new or empty folder.")
