"""Errors and notes for the user. Each says what arrived, what was needed and what to do next."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

# From an option's name and a value, to what the caller would type. The value True is a switch.
Spelling = Callable[[str, str | bool | None], str]


class WattcastError(Exception):
    """Shown to the user as a sentence, never as a traceback."""


class BadInput(WattcastError, ValueError):
    """`field` names the request field or option to change; `choices` are values that would settle it.

    A common fault also has a `code`. With that and the `facts`, a client can say it in its own words.
    """

    def __init__(
        self, field: str, message: str, choices: Sequence[str] = (), code: str | None = None, **facts: object
    ) -> None:
        super().__init__(field, message, choices)  # all three, so that it survives pickling
        self.field = field
        self.message = message
        self.choices = tuple(choices)
        self.code = code
        self.facts = facts

    def __str__(self) -> str:
        return self.message


class BadModel(WattcastError):
    """A model folder that cannot be loaded, or an export that cannot be trusted."""


class DeviceUnavailable(WattcastError):
    """The device that was asked for does not work here."""


class Note(str):
    """A sentence on something assumed, which names the option that would change it."""

    option: str | None

    def __new__(cls, text: str, option: str | None = None) -> Self:
        note = super().__new__(cls, text)
        note.option = option
        return note


def as_field(name: str, value: str | bool | None) -> str:
    """Spell an option as HTTP callers type it."""
    return f"`{name}`" if value is None else f"`{name}={'true' if value is True else value}`"


SPELLING: ContextVar[Spelling] = ContextVar("spelling", default=as_field)


def option(name: str, value: str | bool | None = None) -> str:
    """An option as the current caller would type it: --date-order dmy, or `date_order="dmy"`."""
    return SPELLING.get()(name, value)


@contextmanager
def spelling(spell: Spelling) -> Iterator[None]:
    """Word the messages inside for one interface. Other threads and processes must be told again."""
    token = SPELLING.set(spell)
    try:
        yield
    finally:
        SPELLING.reset(token)


def quoted(text: object, limit: int = 60) -> str:
    """Quote a user's value in a message: short, and with control characters escaped."""
    shown = str(text)
    return repr(shown if len(shown) <= limit else shown[:limit] + "…")
