"""Which of a table's series is the load."""

import re
from collections.abc import Callable
from enum import IntEnum
from itertools import compress

import numpy as np

from wattcast.errors import BadInput, quoted
from wattcast.meters.hourly.hours import Hours, side_by_side
from wattcast.meters.phrases import listed
from wattcast.meters.readings.channels import Channel
from wattcast.meters.tables.table import UNNAMED
from wattcast.meters.types import Floats
from wattcast.meters.words import fold, says, unit_in, without

MOST_COMPARED = 6
HoursOf = Callable[[list[Channel]], Hours]


class Rank(IntEnum):
    """How surely a label names the load."""

    NOT_LOAD = 0
    EXPORT = 1
    SIDE = 2
    UNKNOWN = 3
    ENERGY = 4
    NET = 5
    CONSUMPTION = 6
    IMPORT = 7


def rank(label: str) -> Rank:
    if says(label, "not load", "temperature") or (says(label, "duration") and not unit_in(label)):
        return Rank.NOT_LOAD
    if says(label, "export"):
        return Rank.NET if says(label, "import") and not says(label, "side") else Rank.EXPORT
    if says(re.sub(r"(?i)\d+[ _-]?min", "", label), "side"):
        return Rank.SIDE
    for concept, found in (("import", Rank.IMPORT), ("net", Rank.NET), ("consumption", Rank.CONSUMPTION)):
        if says(label, concept):
            return found
    return Rank.ENERGY if unit_in(label) or says(label, "energy", "counter", "tariff") else Rank.UNKNOWN


def _named(channels: list[Channel], name: str) -> list[Channel]:
    tests: tuple[Callable[[Channel], bool], ...] = (
        lambda channel: channel.name == name.strip(),
        lambda channel: fold(name) in (fold(channel.name), fold(channel.column)),
        lambda channel: f" {fold(name)} " in f" {fold(channel.label)} ",
    )
    return next((found for test in tests if (found := list(filter(test, channels)))), [])


def choose_load(channels: list[Channel], wanted: str | None, hours_of: HoursOf) -> list[Channel]:
    """The channels whose sum is the load."""
    if wanted is not None:
        return _asked_for(channels, wanted, hours_of)
    ranks = {channel: rank(channel.label) for channel in channels}
    best = max(ranks.values(), default=Rank.NOT_LOAD)
    if best == Rank.NOT_LOAD:
        names = [channel.name for channel in channels]
        if not names:
            raise BadInput("file", "Found no column of readings. A meter file needs a time and a number.")
        message = f"Found no electricity readings among {listed(names)}. If one is, name it with --column."
        raise BadInput("column", message, names)
    top = [channel for channel in channels if ranks[channel] == best]
    if best > Rank.ENERGY and all(says(channel.label, "tariff") for channel in top):
        # "Peak usage" beside a plain "Off-peak".
        top += [it for it in channels if ranks[it] == Rank.ENERGY and says(it.label, "tariff")]
    return _settle(top, channels, hours_of)


def _asked_for(channels: list[Channel], wanted: str, hours_of: HoursOf) -> list[Channel]:
    whole = any(channel.name == wanted.strip() for channel in channels)
    chosen = []
    for name in [wanted] if whole else wanted.split(" + "):
        found = _named(channels, name)
        if not found:
            names = [channel.name for channel in channels]
            raise BadInput(
                "column", f"No column {quoted(name)}. Give --column as one of {listed(names)}.", names
            )
        chosen += found if len(found) == 1 else choose_load(found, None, hours_of)
    return list(dict.fromkeys(chosen))


def _settle(top: list[Channel], channels: list[Channel], hours_of: HoursOf) -> list[Channel]:
    preferences: tuple[Callable[[Channel], bool], ...] = (
        lambda channel: (unit := unit_in(channel.label)) is not None and not unit.is_power,
        lambda channel: unit_in(channel.label) is not None,
        lambda channel: fold(channel.column) == "change",  # of a smart home's statistics, these
        lambda channel: fold(channel.column) == "sum",  # three say the most, in this order
        lambda channel: fold(channel.column) == "mean",
        lambda channel: not channel.column.startswith(UNNAMED),
    )
    for prefers in preferences:
        top = list(filter(prefers, top)) or top
    if len(top) == 1:
        return top
    if _are_tariffs(top):
        return top
    if len(top) <= MOST_COMPARED:
        top = _narrowed_by_values(top, hours_of)
    if len(top) == 1 or _are_tariffs(top):
        return top
    totals = [channel for channel in top if not says(channel.label, "tariff")]
    if len(totals) == 1 and says(totals[0].label, "total"):
        return totals
    names = [channel.name for channel in top]
    field = (
        "meter" if all(it.is_sensor for it in top) and len({it.column for it in channels}) == 1 else "column"
    )
    raise BadInput(
        field,
        f"The load could be any of {listed(names)}. Choose one with --{field}, "
        "or add them with --column 'A + B'.",
        names,
    )


def _are_tariffs(channels: list[Channel]) -> bool:
    """Labels that differ, and only in their tariff or phase."""
    labels = [re.sub(r" \(\d+\)", "", channel.label) for channel in channels]  # less a repeated name's number
    rests = {without(label, "tariff", "import", "consumption", "energy", "filler") for label in labels}
    tariffs = {
        frozenset(fold(label).split()) - frozenset(without(label, "tariff", "filler").split())
        for label in labels
    }
    return len(tariffs) == len(labels) and len(rests) == 1 and all(says(label, "tariff") for label in labels)


def _narrowed_by_values(top: list[Channel], hours_of: HoursOf) -> list[Channel]:
    """The total of the others, or the fullest of several that say the same; else all that say anything."""
    try:
        loads = side_by_side([hours_of([channel]) for channel in top])[1]  # (channels, hours)
    except BadInput:
        return top
    telling = np.nansum(np.abs(loads), axis=1) > 0
    if telling.any():
        top, loads = list(compress(top, telling)), loads[telling]
    common = loads[:, ~np.isnan(loads).any(axis=0)]

    def agrees(at: int, other: Floats) -> bool:
        return bool(np.abs(common[at] - other).sum() < 0.02 * np.abs(common[at]).sum())

    untariffed = [at for at, channel in enumerate(top) if not says(channel.label, "tariff")]
    for at in sorted(untariffed, key=lambda at: np.isnan(loads[at]).sum()):
        is_total = agrees(at, common.sum(axis=0) - common[at])
        if is_total or all(agrees(at, other) for other in common):
            return [top[at]]
    return top
