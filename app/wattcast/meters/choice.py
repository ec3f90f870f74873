"""Which of a table's series is the load."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import compress

import numpy as np

from wattcast.errors import BadInput, option, quoted
from wattcast.meters.hourly.hours import Hours, side_by_side
from wattcast.meters.phrases import listed
from wattcast.meters.readings.channels import Channel
from wattcast.meters.sums import terms_of
from wattcast.meters.tables.table import UNNAMED
from wattcast.meters.words import fold, is_one_source, says, unit_in, without
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURLY, Unit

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
    if says(label, "not load", "covariate") or (says(label, "duration") and not unit_in(label)):
        return Rank.NOT_LOAD
    if says(label, "export"):
        return Rank.NET if says(label, "import") and not says(label, "side") else Rank.EXPORT
    if says(re.sub(r"(?i)\d+[ _-]?min", "", label), "side"):
        return Rank.SIDE
    for concept, found in (("import", Rank.IMPORT), ("net", Rank.NET), ("consumption", Rank.CONSUMPTION)):
        if says(label, concept):
            return found
    return Rank.ENERGY if unit_in(label) or says(label, "energy", "counter", "tariff") else Rank.UNKNOWN


def names_use(label: str) -> bool:
    """Whether a label says import or consumption, which cannot be negative."""
    return rank(label) >= Rank.CONSUMPTION


def in_kind_of(unit: Unit, channels: list[Channel]) -> list[Channel]:
    """Keep the channels of power or of energy, whichever the given unit is."""

    def is_power(channel: Channel) -> bool:
        return own.is_power if (own := unit_in(channel.label)) else says(channel.label, "power")

    best = max((rank(it.label) for it in channels), default=Rank.NOT_LOAD)
    alike = [it for it in channels if is_power(it) == unit.is_power]
    fits = any(
        rank(it.label) == best or (rank(it.label) >= Rank.ENERGY and unit_in(it.label) == unit)
        for it in alike
    )
    return alike if fits else channels


def choose_load(
    channels: list[Channel], wanted: str | None, hours_of: HoursOf, empty: Sequence[Channel] = ()
) -> list[Channel]:
    """Choose the channels whose sum is the load, with their signs.

    `empty` columns may be named after a sum's first, and count for nothing: not every site has panels.
    """
    if wanted is not None:
        return _asked_for(channels, wanted, hours_of, empty)
    ranks = {channel: rank(channel.label) for channel in channels}
    shares = [it for it in channels if is_one_source(it.label) and ranks[it] > Rank.NOT_LOAD]
    if len(shares) > 1:
        if all(ranks[it] < Rank.CONSUMPTION for it in channels if it not in shares):
            return _preferred(shares)
        ranks |= {it: Rank.SIDE for it in shares if ranks[it] < Rank.IMPORT}  # their total stands beside them
    best = max(ranks.values(), default=Rank.NOT_LOAD)
    if best == Rank.NOT_LOAD:
        names = [channel.name for channel in channels]
        if not names:
            raise BadInput("file", "Found no column of readings. A meter file needs a time and a number.")
        found = f"Found no electricity readings among {listed(names)}."
        raise BadInput("column", f"{found} If one is, name it with {option('column')}.", names)
    top = [channel for channel in channels if ranks[channel] == best]
    if best > Rank.ENERGY and all(says(channel.label, "tariff") for channel in top):
        # "Peak usage" beside a plain "Off-peak".
        top += [it for it in channels if ranks[it] == Rank.ENERGY and says(it.label, "tariff")]
    return _settle(top, hours_of)


def _asked_for(
    channels: list[Channel], wanted: str, hours_of: HoursOf, empty: Sequence[Channel]
) -> list[Channel]:
    signs: dict[Channel, int] = {}
    for term in terms_of(wanted, [*channels, *empty]):
        found = [it for it in term.channels if it not in empty]
        if not found and not (term.channels and signs):
            names = [channel.name for channel in channels]
            lack = "No readings in" if term.channels else "No column"
            message = f"{lack} {quoted(term.name)}. Give {option('column')} as one of {listed(names)}."
            raise BadInput("column", message, names)
        for channel in found if len(found) < 2 else choose_load(found, None, hours_of):
            if signs.setdefault(channel, term.sign) != term.sign:
                message = f"{option('column')} both adds and subtracts {quoted(channel.name)}."
                raise BadInput("column", f"{message} Give each column's whole name.")
    return [replace(channel, sign=sign) for channel, sign in signs.items()]


def _preferred(top: list[Channel]) -> list[Channel]:
    """Narrow the choice by each preference that some channel meets."""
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
    return top


def _settle(top: list[Channel], hours_of: HoursOf) -> list[Channel]:
    """Choose among channels that name the load equally well, or ask."""
    top = _preferred(top)
    if len(top) == 1 or _are_tariffs(top):
        return top
    loads = _loads_of(top, hours_of)
    if loads is not None:
        # Columns of use that never cover the same hour, such as billed and not yet billed.
        known = ~np.isnan(loads)
        if names_use(top[0].label) and known.any(axis=1).all() and known.sum(axis=0).max() == 1:
            return top
        top = _narrowed_by_values(top, loads)
    if len(top) == 1 or _are_tariffs(top):
        return top
    totals = [channel for channel in top if not says(channel.label, "tariff")]
    if len(totals) == 1 and says(totals[0].label, "total"):
        return totals
    sensors = [it.sensor for it in top if it.sensor]
    field, names = (
        ("meter", sensors) if len(set(sensors)) == len(top) else ("column", [it.name for it in top])
    )
    raise BadInput(
        field,
        f"The load could be any of {listed(names)}. Choose one with {option(field)}, "
        f"or add them with {option('column', 'A + B')}.",
        names,
    )


def _are_tariffs(channels: list[Channel]) -> bool:
    """Whether the labels differ only in their tariff or phase."""
    labels = list(map(_unnumbered, channels))
    rests, tariffs = set(map(_less_tariff, channels)), set(map(_tariff_words, labels))
    return len(tariffs) == len(labels) and len(rests) == 1 and all(says(label, "tariff") for label in labels)


def tariff_sets(channels: list[Channel]) -> list[list[Channel]]:
    """Find the channels that belong together as the tariffs or phases of one thing, such as export."""
    alike: dict[str, list[Channel]] = {}
    for channel in channels:
        if says(channel.label, "tariff"):
            alike.setdefault(_less_tariff(channel), []).append(channel)
    return [each for each in alike.values() if len(each) > 1 and _are_tariffs(each)]


def _unnumbered(channel: Channel) -> str:
    return re.sub(r" \(\d+\)", "", channel.label)  # less a repeated name's number


def _less_tariff(channel: Channel) -> str:
    return without(_unnumbered(channel), "tariff", "import", "consumption", "energy", "filler")


def _tariff_words(label: str) -> frozenset[str]:
    return frozenset(fold(label).split()) - frozenset(without(label, "tariff", "filler").split())


def is_tariff(channel: Channel) -> bool:
    return says(channel.label, "tariff") and not says(channel.label, "phase", "not load")


def other_tariffs(chosen: list[Channel], channels: list[Channel]) -> list[Channel]:
    """One channel for each tariff that is not part of the load."""
    if not all(map(is_tariff, chosen)):
        return []
    by_tariff = {_tariff_words(it.label): it for it in filter(is_tariff, [*channels, *chosen])}
    return [it for it in by_tariff.values() if it not in chosen]


def _loads_of(top: list[Channel], hours_of: HoursOf) -> Floats | None:
    """Each channel's hours side by side, or None where they cannot be compared."""
    if len(top) > MOST_COMPARED:
        return None
    try:
        return np.array([it.values for it in side_by_side([hours_of([it]).at(HOURLY) for it in top])])
    except BadInput:
        return None


def _narrowed_by_values(top: list[Channel], loads: Floats) -> list[Channel]:
    """Keep the channel that is the others' total, or the fullest of copies. Failing that, drop the empty."""
    telling = np.nansum(np.abs(loads), axis=1) > 0
    if telling.any():
        top, loads = list(compress(top, telling)), loads[telling]
    unsigned = ~(loads < 0).any(axis=1)
    if unsigned.sum() == 1 and not (loads > 0).any(axis=1).all():
        return list(compress(top, np.ravel(unsigned)))  # import, beside export that is written as negative
    common = loads[:, ~np.isnan(loads).any(axis=0)]

    def agrees(at: int, other: Floats) -> bool:
        return bool(len(other) and np.abs(common[at] - other).sum() <= 0.02 * np.abs(common[at]).sum())

    untariffed = [at for at, channel in enumerate(top) if not says(channel.label, "tariff")]
    for at in sorted(untariffed, key=lambda at: np.isnan(loads[at]).sum()):
        is_total = agrees(at, common.sum(axis=0) - common[at])
        if is_total or all(agrees(at, other) for other in common):
            return [top[at]]
    return top
