"""Sum all steady meters into hours, or their own shorter steps, in one pass for each step.

This path has no rules of its own. It takes only meters whose hours are plainly the sums of their readings.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from wattcast.covariates import Covariate, covariate_named
from wattcast.fleet.histories import Histories, Stretches
from wattcast.fleet.reading.from_arrays import Choice, is_end_stamped
from wattcast.fleet.reading.layout import Layout, Plain
from wattcast.fleet.reading.readings import LENGTH, NO_GAP, Readings
from wattcast.meters.choice import is_tariff
from wattcast.meters.hourly.counter_detection import could_be_counters
from wattcast.meters.hourly.covariates import LONGEST_STEP, in_own_unit
from wattcast.meters.hourly.energy import Meaning, is_written_negative
from wattcast.meters.hourly.hours import SETTLED_AFTER, finest_step, length_of
from wattcast.meters.hourly.parts import LEAST_REST
from wattcast.meters.readings.series import Series
from wattcast.meters.words import has_word
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import HOURLY, MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE, MS_PER_SECOND, Step

LONGEST_SILENCE = 366 * MS_PER_DAY


def read_vectorised(
    readings: Readings, left_out: Flags, choice: Choice, layout: Layout, plain: Plain
) -> Iterator[Histories]:
    """Give the meters that are steady, for each length of reading."""
    if layout.counter:
        return
    odd = left_out | _needs_rules(readings, choice)
    for name, column in plain.covariates.items():
        odd |= readings.have(_has_doubtful_unit(covariate_named(name), readings.columns[column], column))
    for length in np.unique(readings.steps[~odd]).tolist():
        step = finest_step(np.array([0]), np.array([length]), 0)
        if length_of(step) % length == 0:  # or else readings lie across steps
            alike = readings.without(odd | (readings.steps != length))
            yield _read_alike(alike, length, step, choice, layout, plain)


def _read_alike(
    readings: Readings, length: int, step: Step, choice: Choice, layout: Layout, plain: Plain
) -> Histories:
    parts = ((readings.columns[it.column], it.sign) for it in choice.parts)
    values = reduce(np.add, (part if sign > 0 else 0 - part for part, sign in parts))
    load = _sums(readings, values, length_of(step) // length, step, choice.meaning)
    odd = _has_wrong_sign(load) if choice.meaning.may_be_written_negative else np.zeros(len(load.at), bool)
    covariates = {}
    for name, column in plain.covariates.items():
        # As one steady series, since a unit such as Wh/m² depends on the time from row to row.
        series = Series(np.arange(len(values)) * length, readings.columns[column])
        converted = in_own_unit(covariate_named(name), series, column, []).values
        covariates[name] = _means(readings, converted, is_end_stamped(name, readings, plain), layout.phase)
        odd |= _needs_interpolation(covariates[name])
    return Histories(readings.meters, layout.zone, load.trimmed(), covariates).take(np.flatnonzero(~odd))


def _needs_rules(readings: Readings, choice: Choice) -> Flags:
    """Find the meters that are unsteady, lack a unit, have tariffs that take turns, or could be counters."""
    meaning, parts = choice.meaning, [readings.columns[it.column] for it in choice.parts]
    odd = _unsteady(readings, meaning.phase)
    if meaning.unit is None:
        odd |= readings.steps != MS_PER_HOUR
    for part in (*parts[1:], *(readings.columns[it.column] for it in choice.other_tariffs)):
        odd |= readings.have(np.isnan(part) != np.isnan(parts[0]))
    if is_tariff(choice.parts[0]) and len(parts) == 1:
        known = readings.counts - readings.tally(np.flatnonzero(np.isnan(parts[0])))
        odd |= readings.spans // readings.steps + 1 - known > LEAST_REST * known
    if meaning.values is None and not meaning.is_power:
        per_hour = MS_PER_HOUR // int(readings.steps[~odd].max(initial=MS_PER_MINUTE))
        for part in parts:
            odd |= could_be_counters(part, readings.counts, per_hour=per_hour)
    return odd


def _unsteady(readings: Readings, phase: int) -> Flags:
    """Find the meters that do not keep one step, on the clock's grid, with few rows missing."""
    steps, all_gaps = readings.steps, readings.gaps
    odd = (steps < MS_PER_MINUTE) | (MS_PER_HOUR % steps != 0)
    odd |= (readings.times[readings.starts] - phase) % steps != 0
    alike = (steps == steps[0]).all()
    step_of_row = np.broadcast_to(steps[0], all_gaps.shape) if alike else np.repeat(steps, readings.counts)
    rows = np.flatnonzero(all_gaps != step_of_row)
    rows = rows[all_gaps[rows] != NO_GAP]
    gaps = all_gaps[rows]
    odd |= 5 * readings.tally(rows) >= readings.counts - 1
    odd |= readings.tally(rows[(gaps % step_of_row[rows] != 0) | (gaps > LONGEST_SILENCE)]) > 0
    lasting = (gaps <= MS_PER_HOUR) & (gaps == all_gaps[rows + 1])
    odd |= readings.tally(rows[lasting], gaps[lasting]) >= SETTLED_AFTER - MS_PER_HOUR
    if (lengths := readings.columns.get(LENGTH)) is not None:
        odd |= readings.have((lengths != step_of_row) & ~np.isnan(lengths))
    return odd


def _has_wrong_sign(load: Stretches) -> Flags:
    signs = (load.values < 0, load.values == 0, load.values > 0)
    return is_written_negative(*(np.add.reduceat(it, load.at, dtype=np.int32) for it in signs))


def _has_doubtful_unit(covariate: Covariate, values: Floats, label: str) -> Flags:
    """Mark values whose size may tell their unit, and gaps in an amount, whose rows may then last longer."""
    others = covariate.other_units
    if any(it.is_amount and has_word(label, it.words) for it in others):
        return np.isnan(values)
    named = any(has_word(label, words) for words in (covariate.unit_words, *(it.words for it in others)))
    return values > min((it.usual_high[0] for it in others if not named), default=np.inf)


def _needs_interpolation(means: Stretches) -> Flags:
    """Find the meters whose covariate comes only every few hours for a while."""
    filled = np.flatnonzero(means.values == means.values)
    gaps = np.diff(filled)
    steady = (gaps[1:] > 1) & (gaps[1:] == gaps[:-1]) & (gaps[1:] <= LONGEST_STEP // MS_PER_HOUR)
    owners = np.searchsorted(means.at, filled[1:-1][steady], side="right") - 1
    return np.bincount(owners, minlength=len(means.at)) > 0


def _slots(
    readings: Readings, ends: bool, phase: int, step: Step
) -> tuple[Integers, int, tuple[Integers, Integers, Integers]]:
    """Lay out all meters' steps. Gives each reading's place, their count, and where the stretches lie."""
    slot = readings.times - (phase + ends)
    slot //= length_of(step)
    first_hour = slot[readings.starts] // step.per_hour
    length = slot[readings.starts + readings.counts - 1] // step.per_hour - first_hour + 1
    room = length + (step != HOURLY)
    at = room.cumsum() - room
    slot += np.repeat((at - first_hour) * step.per_hour, readings.counts)
    first_second = (first_hour * MS_PER_HOUR + phase) // MS_PER_SECOND
    return slot, int(room.sum()) * step.per_hour, (at, length, first_second)


def _sums(readings: Readings, values: Floats, per_step: int, step: Step, meaning: Meaning) -> Stretches:
    """A step that lacks any of its `per_step` readings stays unknown."""
    slot, count, places = _slots(readings, meaning.edge == "end", meaning.phase, step)
    energy = np.full(count, np.nan)
    if per_step == 1:
        energy[slot] = values
    else:
        np.copyto(energy, np.bincount(slot, values, count), where=np.bincount(slot, None, count) == per_step)
    if meaning.is_power:
        energy /= per_step * step.per_hour
    return Stretches.of_steps(energy, *places, step)


def _means(readings: Readings, values: Floats, ends: bool, phase: int) -> Stretches:
    slot, count, places = _slots(readings, ends, phase, HOURLY)
    known = values == values
    sums, counts = (np.bincount(slot[known], weights, count) for weights in (values[known], None))
    return Stretches(sums / np.where(counts, counts, np.nan), *places)
