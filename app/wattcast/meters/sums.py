"""Read what the column option asks for: a name, or a sum such as "import + solar - export"."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from wattcast.meters.readings.channels import Channel
from wattcast.meters.words import fold

_SIGN = re.compile("[-+−–]")
_SPACED_SIGN = re.compile("(?<= )[-+−–](?= )")
_MINUS = re.compile("[-−–]")
_SET_OFF_MINUS = re.compile(r"^[-−–]|\s[-−–]|[-−–]\s")
MOST_SIGNS_IN_NAME = 8

Find = Callable[[str], list[Channel]]


class Term(NamedTuple):
    sign: int
    name: str
    channels: list[Channel]  # all that the name could mean


def terms_of(wanted: str, channels: Sequence[Channel]) -> list[Term]:
    """Split a sum at its signs, except where a sign is part of a channel's name."""
    exact = _split(wanted, lambda name: [it for it in channels if it.name == name], _SPACED_SIGN)
    if all(term.channels for term in exact):
        return exact
    return [term for part in wanted.split(" + ") for term in _split(part, partial(named, channels))]


def spelled(channels: Sequence[Channel]) -> str:
    """Write a sum as the option takes it."""
    return " ".join(f"{'-' if it.sign < 0 else '+'} {it.name}" for it in channels).removeprefix("+ ")


def _split(text: str, find: Find, signs: re.Pattern[str] = _SIGN) -> list[Term]:
    """Take the longest name that the text begins with, again and again. Stops at the first unknown one."""
    terms: list[Term] = []
    sign, rest = 1, text.strip()
    while rest:
        cuts = [it.start() for it in islice(signs.finditer(rest[:-1]), MOST_SIGNS_IN_NAME + 1)]
        ends = [len(rest), *reversed(cuts)]
        end = next((end for end in ends if end == 0 or find(rest[:end].strip())), None)
        if end is None or (end == 0 and (terms or sign < 0)):
            return [*terms, Term(sign, _SPACED_SIGN.split(rest)[0].strip(), [])]
        if end:
            terms.append(Term(sign, rest[:end].strip(), find(rest[:end].strip())))
        sign, rest = 1 if rest[end : end + 1] == "+" else -1, rest[end + 1 :].strip()
    return terms or [Term(sign, text, [])]


def named(channels: Sequence[Channel], name: str) -> list[Channel]:
    """The channels that a name means: exactly, or else as a part of their label."""
    if _SET_OFF_MINUS.search(name):  # "solar - export" is not the column "Solar export"
        channels = [it for it in channels if _MINUS.search(it.label)]
    tests: tuple[Callable[[Channel], bool], ...] = (
        lambda channel: channel.name == name,
        lambda channel: fold(name) in (fold(channel.name), fold(channel.column)),
        lambda channel: f" {fold(name)} " in f" {fold(channel.label)} ",
        lambda channel: _less_accents(name) == _less_accents(channel.column) != "",
    )
    return next((found for test in tests if (found := list(filter(test, channels)))), [])


def _less_accents(name: str) -> str:
    """Drop the letters that a wrong code page would garble."""
    return name.encode("ascii", "ignore").decode().strip().lower()
