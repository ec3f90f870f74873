"""Tell which series of a table are forecasts, and which are their means and the edges of their bands."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wattcast.errors import BadInput, Note, option, quoted
from wattcast.meters.choice import Rank, rank
from wattcast.meters.phrases import listed
from wattcast.meters.readings.channels import Channel
from wattcast.meters.sums import named
from wattcast.meters.tables.table import UNNAMED
from wattcast.meters.words import fold, has_word, says, unit_in, without
from wattcast.options import DEFAULT_LEVELS

MOST_FORECASTERS = 20
PLAIN_NAME = "forecast"
_OWN_COLUMNS = {"forecast", "mean", "baseline"}
_APART = r"(?<![a-z0-9.])"
_FRACTION = re.compile(rf"(?i){_APART}(?:q|quantile)?[ _-]?(0[.,_]\d+)(?![\d.])")
_PERCENT = re.compile(
    rf"(?i){_APART}(?:(?:p|q|poe|quantile|percentile)[ _-]?(\d\d?(?:\.\d)?)|(\d\d?(?:\.\d)?) ?(?:%|th))(?!\d)"
)
_WIDTH = re.compile(r"(?<![\d.])([5-9]\d)(?:\.0)?(?!\d)")


class Forecaster(NamedTuple):
    name: str
    series: dict[str, Channel]  # by role: forecast, and perhaps mean, low, high and baseline
    band: float | None  # the share that its band should hold, where the labels tell it


def is_own_table(columns: Sequence[str]) -> bool:
    return set(map(fold, columns)) >= _OWN_COLUMNS  # a database may have changed their case


def find_forecasters(
    channels: list[Channel], wanted: str | None, by_model: bool, notes: list[str]
) -> list[Forecaster]:
    """Choose the series that forecast the load, each with the series that belong to it.

    `by_model` says that a column names each row's model.
    """
    is_own = is_own_table([it.column for it in channels])
    by_model = by_model or is_own
    chosen = named(channels, wanted) if wanted is not None else channels
    if is_own:
        points = [it for it in chosen if fold(it.column) == PLAIN_NAME] or chosen
    else:
        points = _points(chosen) or (chosen if wanted else [])
    if not 0 < len(points) <= MOST_FORECASTERS:
        names = [it.name for it in points or channels]
        problem = f"No column {quoted(wanted)}" if wanted else "Found no forecast"
        problem = f"Found {len(points):,} forecasts" if points else problem
        raise BadInput("column", f"{problem} among {listed(names)}. Name one with {option('column')}.", names)
    others = [it for it in channels if it not in points and _may_forecast(it.label)]
    forecasters = []
    for point in points:
        own = [it for it in others if _stem(it.label) == _stem(point.label)]
        is_alone = len(points) == 1 and not is_own
        own = own or [it for it in others if is_alone and not _stem(it.label)]
        name = _name_of(point, by_model) if len(points) > 1 or by_model or wanted else PLAIN_NAME
        forecasters.append(_with_companions(name, point, own, is_own))
    used = {it for forecaster in forecasters for it in forecaster.series.values()}
    if wanted is None and not is_own and (unused := [it.name for it in _guesses(others) if it not in used]):
        notes.append(Note(f"Not scored: {listed(unused)}. {option('column')} chooses another.", "column"))
    return forecasters


def _name_of(point: Channel, by_model: bool) -> str:
    return (re.sub(f"(?i){PLAIN_NAME}$", "", point.name).strip() or PLAIN_NAME) if by_model else point.name


def _may_forecast(label: str) -> bool:
    if says(label, "outcome"):
        return False
    if _level(label) is not None or says(label, "lower", "upper"):  # "%" is no sign of another quantity here
        label = label.replace("%", "")
    return not says(label, "not load", "covariate") and (bool(unit_in(label)) or not says(label, "duration"))


def _guesses(channels: list[Channel]) -> list[Channel]:
    """The series that could be a forecast's single best guess."""
    middles = [
        it for it in channels if _level(it.label) in (None, 0.5) and not says(it.label, "lower", "upper")
    ]
    return [it for it in middles if _may_forecast(it.label)]


def _points(channels: list[Channel]) -> list[Channel]:
    """Narrow the guesses by each preference that some series meets."""
    points = _preferring(
        _guesses(channels),
        lambda label: rank(label) != Rank.EXPORT,
        lambda label: not label.startswith(UNNAMED) and not has_word(label, "id"),
        lambda label: says(label, "forecast") or _is_middle(label),
    )
    medians = {_stem(it.label) for it in points if not says(it.label, "mean")}
    return _preferring(
        points,
        lambda label: not says(label, "mean") or _stem(label) not in medians,
        lambda label: (
            bool(unit_in(label)) or says(label, "energy", "consumption", "import") or _is_middle(label)
        ),
    )


def _preferring(points: list[Channel], *preferences: Callable[[str], bool]) -> list[Channel]:
    for prefers in preferences:
        points = [it for it in points if prefers(it.label)] or points
    return points


def _is_middle(label: str) -> bool:
    """Whether a label names a median or a mean and nothing more, unlike a model called "Window average"."""
    return (says(label, "median", "mean") or _level(label) == 0.5) and not _stem(label)


def _with_companions(name: str, point: Channel, others: list[Channel], is_own: bool) -> Forecaster:
    series = {"forecast": point}
    for it in others:
        if says(it.column if is_own else it.label, "mean") and not says(it.label, "lower", "upper"):
            series["mean"] = it
        if is_own and fold(it.column) == "baseline":
            series["baseline"] = it
    levels = {level: it for it in others if (level := _level(it.column if is_own else it.label)) is not None}
    if len(levels.keys() - {0.5}) > 1:
        low, high = DEFAULT_LEVELS if {*DEFAULT_LEVELS} <= levels.keys() else (min(levels), max(levels))
        return Forecaster(name, series | {"low": levels[low], "high": levels[high]}, round(high - low, 4))
    edges = {
        role: it
        for role, word in (("low", "lower"), ("high", "upper"))
        for it in others
        if says(it.label, word)
    }
    return Forecaster(name, series | (edges if len(edges) == 2 else {}), None)


def _level(label: str) -> float | None:
    """The quantile that a label names, as q0.1, P10, 10% and "lower 80" all do."""
    if (
        says(label, "lower", "upper")
        and (width := _WIDTH.search(label))
        and not re.search(r"(?i)\b[pq]\d", label)
    ):
        return round(0.5 + int(width[1]) / (-200 if says(label, "lower") else 200), 4)
    if found := _FRACTION.search(label):
        return float(re.sub("[,_]", ".", found[1]))
    found = _PERCENT.search(label)
    return round(float(found[1] or found[2]) / 100, 4) if found else None


def _stem(label: str) -> str:
    """What is left of a label without its role and unit, which is whose forecast it is."""
    if _level(label) is not None:
        label = _PERCENT.sub(" ", _FRACTION.sub(" ", label))
        label = _WIDTH.sub(" ", label) if says(label, "lower", "upper") else label
    roles = ("forecast", "median", "mean", "lower", "upper", "band", "energy", "consumption")
    return " ".join(word for word in without(fold(label), *roles).split() if not unit_in(word))
