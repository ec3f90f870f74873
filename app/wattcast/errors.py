"""The errors that a user can cure. Each says what arrived, what was needed and what to do next."""

from collections.abc import Sequence


class WattcastError(Exception):
    """Shown to the user as a sentence, never as a traceback."""


class BadInput(WattcastError, ValueError):
    """`field` names the request field or option to change; `choices` are values that would settle it."""

    def __init__(self, field: str, message: str, choices: Sequence[str] = ()) -> None:
        super().__init__(field, message, choices)  # all three, so that it survives pickling
        self.field = field
        self.message = message
        self.choices = tuple(choices)

    def __str__(self) -> str:
        return self.message


class BadModel(WattcastError):
    """A model folder that cannot be loaded, or an export that cannot be trusted."""


class DeviceUnavailable(WattcastError):
    """The device that was asked for does not work here."""


def quoted(text: object, limit: int = 60) -> str:
    """Quote a user's value in a message: short, and with control characters escaped."""
    shown = str(text)
    return repr(shown if len(shown) <= limit else shown[:limit] + "…")
