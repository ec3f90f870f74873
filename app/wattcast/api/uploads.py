"""The meter files in a request: the raw body, or the parts of a form."""

import io
from functools import partial

from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File

from wattcast.errors import BadInput
from wattcast.meters import MeterFile

MAX_PARTS = 400  # more than a file for each day of a year
_bad = partial(BadInput, "file")


def uploaded_files(content_type: bytes, body: bytes, other: str) -> tuple[list[MeterFile], list[MeterFile]]:
    """The files of readings, and those in the parts named `other`: the weather, or the forecasts."""
    if not content_type.lower().startswith(b"multipart/form-data"):
        one_line = b"\n" not in body and b"\r" not in body and body.lstrip()[:1] not in (b"{", b"[", b"<")
        if one_line and content_type == b"application/x-www-form-urlencoded" and body.isascii():
            raise _bad("The body is a single line. With curl, send a file as --data-binary @FILE.")
        return [MeterFile("the upload", body)], []
    readings: list[MeterFile] = []
    others: list[MeterFile] = []

    def keep(part_name: bytes | None, file_name: bytes | None, content: bytes) -> None:
        if len(readings) + len(others) == MAX_PARTS:
            raise _bad(f"The form has more than {MAX_PARTS} parts. Join the files into fewer.")
        if content or file_name:  # for a file that was not chosen, a browser sends a part with neither
            name = (file_name or b"the upload").decode(errors="replace")[:100]
            (others if part_name == other.encode() else readings).append(MeterFile(name, content))

    def on_file(file: File) -> None:
        assert isinstance(file.file_object, io.BytesIO)
        keep(file.field_name, file.file_name, file.file_object.getvalue())

    def on_field(field: Field) -> None:
        if field.value and field.field_name not in (b"file", other.encode()):
            raise _bad(f"A form takes only `file` and `{other}`. Put options in the query string.")
        keep(field.field_name, None, field.value or b"")

    try:
        # Readings never touch the disk, however large the part.
        config = {"MAX_MEMORY_FILE_SIZE": len(body)}
        parser = create_form_parser({"Content-Type": content_type}, on_field, on_file, config)
        parser.write(body)
        parser.finalize()
    except BadInput:
        raise
    except (FormParserError, ValueError) as error:
        raise _bad("The form upload is malformed. Send the file as the raw body instead.") from error
    if not readings:
        raise _bad("Send the readings in parts named `file`.")
    return readings, others
