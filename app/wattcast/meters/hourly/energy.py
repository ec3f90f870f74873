"""Turn a load's readings into hourly energy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeVar

import numpy as np

from wattcast.errors import BadInput, option, quoted
from wattcast.meters.choice import is_tariff, names_use
from wattcast.meters.hourly.counter_detection import is_counter, is_plainly_use
from wattcast.meters.hourly.counter_hours import counter_hours, logged_counter_hours, without_repeated_hours
from wattcast.meters.hourly.counters import in_one_unit
from wattcast.meters.hourly.hours import Hours, added, crosses_an_hour, sum_into_hours
from wattcast.meters.hourly.intervals import Pace, find_intervals, find_pace, without_jitter
from wattcast.meters.hourly.parts import add_parts, hold_resting_counters, resting_times
from wattcast.meters.hourly.state_logs import logged_power_hours, restamp_statistics, without_dropouts
from wattcast.meters.phrases import counted, left_out
from wattcast.meters.readings.channels import Channel
from wattcast.meters.readings.series import Series
from wattcast.meters.sums import spelled
from wattcast.meters.types import Edge, ValueKind
from wattcast.meters.words import COMMON_UNITS, fold, says
from wattcast.runtime.tensors import Flags, Integers
from wattcast.units import HOURLY, HOURS_PER_DAY, MS_PER_HOUR, Unit

Counts = Integers | np.integer
Part = TypeVar("Part", Series, Hours)


@dataclass(frozen=True)
class Meaning:
    """What the file and the options say about the readings."""

    channels: Sequence[Channel]  # whose sum is the load
    unit: Unit | None
    edge: Edge | None
    values: ValueKind | None
    phase: int
    is_log: bool = False  # a row is written only when the value changes

    @property
    def name(self) -> str:
        return spelled(self.channels)

    @property
    def may_be_written_negative(self) -> bool:
        """Whether the load is named as use, so that a minus before all of it is only the file's custom."""
        return names_use(self.channels[0].label) and all(it.sign > 0 for it in self.channels)

    @property
    def is_named_counter(self) -> bool:
        return self.is_log or says(self.name, "counter")

    @property
    def is_power(self) -> bool:
        return self.unit is not None and self.unit.is_power

    @property
    def catches_up(self) -> bool:
        """Whether the row after a gap holds the whole gap's energy, as a smart home's `change` does."""
        return fold(self.channels[0].column) == "change"


@dataclass(frozen=True)
class Energy:
    hours: Hours
    step: int | None  # of the readings; None for irregular readings
    counter: bool


def hourly_energy(
    parts: list[Series], meaning: Meaning, notes: list[str], other_tariffs: Sequence[Series] = ()
) -> Energy:
    """Turn the readings of a load's tariffs, phases or sources into finished hours, alone or in a fleet.

    `other_tariffs` are not part of the load, but show when its tariffs were idle rather than missing.
    """
    if any(filled := [not np.isnan(part.values).all() for part in parts]):  # less a tariff that it lacks
        parts, meaning = _only(filled, parts, meaning)
    counter = _are_counters(parts, meaning)
    if counter and len(parts) > 1 and not meaning.values and not meaning.is_log:
        uses = np.array([is_plainly_use(part) for part in parts])
        if uses.any():  # such as an inverter's yield in each interval, beside the meter's counters
            counted_up, used = (hourly_energy(*_only(it, parts, meaning), notes) for it in (~uses, uses))
            return replace(counted_up, hours=added([counted_up.hours, used.hours]))
    if counter:
        parts = [in_one_unit(part, meaning.unit, notes) for part in parts]
    if meaning.is_log and (counter or meaning.unit is None or meaning.is_power):
        hours, step = _from_logs(parts, counter, meaning, notes), None
    else:
        hours, step = _from_rows(parts, other_tariffs, counter, meaning, notes)
    if counter:
        hours = without_repeated_hours(hours, notes)
    values = hours.at(HOURLY).values
    counts = (values < 0).sum(), (values == 0).sum(), (values > 0).sum()
    if meaning.may_be_written_negative and meaning.unit and is_written_negative(*counts):
        notes.append("The file writes all use as negative, so the sign is dropped.")
        hours = replace(hours, values=0 - hours.values)  # a bare minus would leave -0.0
    return Energy(hours, step, counter)


def _only(
    kept: Sequence[bool] | Flags, parts: list[Series], meaning: Meaning
) -> tuple[list[Series], Meaning]:
    return list(compress(parts, kept)), replace(meaning, channels=list(compress(meaning.channels, kept)))


def _signed(parts: Sequence[Part], meaning: Meaning) -> list[Part]:
    """Negate the parts that are subtracted."""
    return [
        part if channel.sign > 0 else replace(part, values=0 - part.values)
        for part, channel in zip(parts, meaning.channels, strict=True)
    ]


def is_written_negative(negative: Counts, zero: Counts, positive: Counts) -> Flags:
    """Whether use is written with a minus sign, from how many hours have each sign. Takes arrays too."""
    # Export that is written as negative is zero all night; use is not.
    return np.asarray((positive == 0) & (negative >= np.maximum(HOURS_PER_DAY, 9 * zero)))


def _from_rows(
    parts: list[Series], other_tariffs: Sequence[Series], counter: bool, meaning: Meaning, notes: list[str]
) -> tuple[Hours, int | None]:
    """The hours, and the step if it is regular."""
    parts, others = ([without_jitter(part) for part in each] for each in (parts, other_tariffs))
    is_only_tariff = len(parts) == 1 and not others and is_tariff(meaning.channels[0])
    if is_only_tariff and len((rests := resting_times(parts[0])).times):
        notes.append("The tariff is absent at the same times each day or week, so it is zero then.")
        others = [rests]
    if not counter:
        parts = _signed(parts, meaning)
        together = add_parts(parts, meaning.name, others)
        parts = [together] if find_pace(together).regular else parts
    elif not says(meaning.name, "phase"):
        parts = hold_resting_counters(parts, others)
    paces = [find_pace(part) for part in parts]
    hours = [
        counter_hours(part, pace, meaning.phase, notes)
        if counter
        else _from_intervals(part, pace, meaning, notes)
        for part, pace in zip(parts, paces, strict=True)
    ]
    return added(_signed(hours, meaning) if counter else hours), paces[0].step if paces[0].regular else None


def _are_counters(parts: list[Series], meaning: Meaning) -> bool:
    if meaning.values == "counter" and meaning.is_power:
        message = f"A counter adds up energy, not power. Give {option('unit')} as kWh, Wh or MWh."
        raise BadInput("unit", message, COMMON_UNITS[:3])
    if meaning.values or meaning.is_power or meaning.catches_up:
        return meaning.values == "counter"
    if meaning.is_log and meaning.unit is not None:
        return True
    verdicts = {is_counter(part, meaning.is_named_counter) for part in parts}
    if True not in verdicts and None in verdicts:
        raise BadInput(
            "values",
            f"{quoted(meaning.name)} could be a running counter or the energy of each interval. "
            f"Give {option('values', 'counter')} or {option('values', 'interval')}.",
            ("counter", "interval"),
        )
    return True in verdicts  # a tariff that was not in use stands still


def _ask_for_unit(meaning: Meaning) -> BadInput:
    return BadInput(
        "unit",
        f"{quoted(meaning.name)} has no unit and is not hourly, so it could be power, which is averaged, "
        f"or energy, which is added up. Give {option('unit')}, such as kWh or W.",
        COMMON_UNITS,
    )


def _from_intervals(series: Series, pace: Pace, meaning: Meaning, notes: list[str]) -> Hours:
    if not pace.regular and meaning.is_power:
        series = without_dropouts(series, notes)
    starts, ends = find_intervals(series, pace, meaning.edge or "start", notes)
    values, lengths = series.values, (ends - starts).astype(np.int32)
    if meaning.unit is None and (pace.step != MS_PER_HOUR or (lengths % MS_PER_HOUR).any()):
        raise _ask_for_unit(meaning)
    if meaning.catches_up:
        after_gap = np.r_[False, (starts[1:] > ends[:-1]) | np.isnan(values[:-1])] & ~np.isnan(values)
        if after_gap.any():
            values = np.where(after_gap, np.nan, values)
            notes.append(
                f"Took {counted(after_gap.sum(), 'change')} as missing, for holding the gap before it too."
            )
    if pace.regular and crosses_an_hour(starts, ends, meaning.phase).any():
        notes.append("Some intervals cross the start of a clock hour; their energy is shared out by time.")
    energy = values * (lengths / MS_PER_HOUR) if meaning.is_power else values
    hours = sum_into_hours(starts, ends, energy, meaning.phase)
    # Missing hours in between get a note of their own.
    if len((whole := hours.at(HOURLY).trimmed()).values):
        cut_off = ((ends <= whole.first) | (starts >= whole.end)) & ~np.isnan(values)
        where = "from the hourly totals, as the first or last hour is incomplete"
        notes += left_out(cut_off.sum(), "reading", where)
    return hours


def _from_logs(parts: list[Series], counter: bool, meaning: Meaning, notes: list[str]) -> Hours:
    if not counter and meaning.unit is None and any((part.times % MS_PER_HOUR).any() for part in parts):
        raise _ask_for_unit(meaning)
    parts = [
        restamp_statistics(without_dropouts(part, notes), counter, meaning.edge, notes) for part in parts
    ]
    until = max(int(part.times[-1]) for part in parts)  # a tariff that is not in use stays silent
    if counter:
        hours = [logged_counter_hours(part, until, meaning.phase, notes) for part in parts]
    else:
        hours = [logged_power_hours(part, until, meaning.phase) for part in parts]
    return added(_signed(hours, meaning))
