"""Numbers and tables for a person to read."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from wattcast.units import HALF_HOURS, HOURLY, QUARTERS

STEP_NAMES = {QUARTERS: "quarter hour", HALF_HOURS: "half hour", HOURLY: "hour"}


class Band(NamedTuple):
    """The lowest and the highest of a forecast's quantile levels."""

    low: str
    high: str

    @property
    def width(self) -> str:
        return percent(float(self.high) - float(self.low))

    def ends(self, quantiles: Mapping[str, float], number: Callable[[float], str]) -> str:
        return f"{number(quantiles[self.low])} to {number(quantiles[self.high])}"


def band_of(levels: Iterable[str]) -> Band | None:
    ordered = sorted(levels, key=float)
    return Band(ordered[0], ordered[-1]) if len(ordered) > 1 else None


def number_format(typical: float, digits: int = 3) -> Callable[[float], str]:
    """Writes all the numbers of a table with the decimals that give `typical` its significant digits."""
    decimals = max(digits - 1 - math.floor(math.log10(typical)), 0) if typical > 0 else digits - 1
    # Adding zero turns a rounded -0.0 into 0.0.
    return lambda value: f"{round(value, decimals) + 0:,.{decimals}f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{round(100 * share)}%"


def saving(lower: float, higher: float) -> str:
    """Say by what share one error is less than another, which is never "0%"."""
    return "under 1%" if lower > 0.99 * higher else percent(1 - lower / higher)


def with_unit(number: str, unit: str | None) -> str:
    return f"{number} {unit}" if unit else number


def table(rows: Sequence[Sequence[str]]) -> str:
    """Lay out rows as text, with the first column aligned left and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
