"""Refusals that name the file at fault."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from wattcast.errors import BadInput, quoted


@contextmanager
def refusing(names: Sequence[str] = (), field: str | None = None) -> Iterator[None]:
    """Name the file in a refusal, and make one of whatever a damaged file sets off in a library."""
    prefix = f"{', '.join(quoted(name)[1:-1] for name in names[:3] if name)}: ".removeprefix(": ")
    facts: dict[str, Any] = {"files": list(names)} if any(names) else {}
    try:
        yield
    except BadInput as error:
        choices, facts = () if field else error.choices, facts | error.facts
        raise BadInput(field or error.field, prefix + error.message, choices, error.code, **facts) from error
    except MemoryError as error:
        message = "This machine has too little memory for the file. Export fewer columns or a shorter period."
        raise BadInput(field or "file", prefix + message, code="too_large", **facts) from error
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        message = "The file is damaged, or laid out in a way that cannot be read. Export it again as CSV."
        raise BadInput(field or "file", prefix + message, **facts) from error
