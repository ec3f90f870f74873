"""Counts, times and lists as they read in notes and errors."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from wattcast.errors import Note, option, quoted

LISTED_NAMES = 8
ONE_METER_ADVICE = (
    "Give one meter's readings only. To add up phases, give a file for each, with L1, L2 or L3 in its name."
)


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def left_out(count: int | np.integer, noun: str, why: str) -> tuple[str, ...]:
    """A note on what was not read, or none if the count is zero."""
    return (f"Left out {counted(count, noun)} {why}.",) if count else ()


def guessed(text: str, name: str, value: str | None = None) -> Note:
    """A note on something assumed, which ends with the option that overrules it."""
    return Note(f"{text}; if not, set {option(name, value)}.", name)


def spoken(seconds: float) -> str:
    """A duration as it follows "every": "hour", "15 minutes"."""
    seconds = round(seconds)
    for length, noun in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= length and seconds % length == 0:
            return counted(seconds // length, noun).removeprefix("1 ")
    return counted(seconds, "second").removeprefix("1 ")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - LISTED_NAMES:,} more" if len(names) > LISTED_NAMES else ""
    return ", ".join(map(quoted, names[:LISTED_NAMES])) + more


def day_of(time: int | np.integer) -> str:
    return str(np.datetime64(int(time), "ms").astype("datetime64[D]"))


def minute_of(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
