"""Turn all steady meters into hours, or their own shorter steps, in one pass for each step.

This path has no rules of its own. It calls those of the meter reader's functions that take many meters, and
leaves out each meter that needs another.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from wattcast.covariates import Covariate, covariate_named
from wattcast.fleet.histories import Histories, Stretches
from wattcast.fleet.reading.counters import read_counters
from wattcast.fleet.reading.from_arrays import Choice, is_end_stamped
from wattcast.fleet.reading.grid import means, sums
from wattcast.fleet.reading.layout import Layout, Plain
from wattcast.fleet.reading.readings import Readings
from wattcast.meters.choice import is_tariff
from wattcast.meters.hourly.counter_detection import could_be_counters
from wattcast.meters.hourly.covariates import LONGEST_STEP, in_own_unit
from wattcast.meters.hourly.energy import is_written_negative
from wattcast.meters.hourly.hours import finest_step, length_of
from wattcast.meters.hourly.intervals import without_jitter
from wattcast.meters.hourly.parts import LEAST_REST
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.readings.series import Series
from wattcast.meters.words import has_word
from wattcast.runtime.tensors import Flags, Floats
from wattcast.units import MS_PER_HOUR, MS_PER_MINUTE, Step

FEW_WITH_JITTER = 0.02  # of the meters; so few are quicker to read alone than to look for


def read_vectorised(
    readings: Readings, left_out: Flags, choice: Choice, layout: Layout, plain: Plain
) -> Iterator[Histories]:
    """Give the meters that are steady, for each length of reading."""
    if layout.counter and choice.meaning.is_power:
        return
    if (
        not plain.covariates
        and np.mean(readings.times[readings.starts] % MS_PER_MINUTE != 0) > FEW_WITH_JITTER
    ):
        times = without_jitter(Series(readings.times, np.empty(0)), readings).times
        readings = replace(readings, times=times)
    odd = left_out | _needs_rules(readings, choice, layout.counter)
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
    if layout.counter:
        load, odd = read_counters(readings, length, step, choice)
    else:
        parts = ((readings.columns[it.column], it.sign) for it in choice.parts)
        values = reduce(np.add, (part if sign > 0 else 0 - part for part, sign in parts))
        load = sums(readings, values, length, step, choice.meaning)
        odd = np.zeros(len(load.at), bool)
    if choice.meaning.may_be_written_negative and choice.meaning.unit:
        load = _with_use_positive(load)
    covariates = {}
    for name, column in plain.covariates.items():
        # As one steady series, since a unit such as Wh/m² depends on the time from row to row.
        series = Series(np.arange(len(readings.times)) * length, readings.columns[column])
        converted = in_own_unit(covariate_named(name), series, column, []).values
        covariates[name] = means(readings, converted, is_end_stamped(name, readings, plain), layout.phase)
        odd |= _needs_interpolation(covariates[name])
    return Histories(readings.meters, layout.zone, load.trimmed(), covariates).take(np.flatnonzero(~odd))


def _needs_rules(readings: Readings, choice: Choice, counters: bool) -> Flags:
    """Find the meters that are unsteady, lack a unit, have tariffs that take turns, or could be counters."""
    meaning, parts = choice.meaning, [readings.columns[it.column] for it in choice.parts]
    odd = readings.unsteady(meaning.phase)
    if meaning.unit is None:
        odd |= readings.steps != MS_PER_HOUR
    for part in (*parts[1:], *(readings.columns[it.column] for it in choice.other_tariffs)):
        odd |= readings.have(np.isnan(part) != np.isnan(parts[0]))
    if is_tariff(choice.parts[0]) and len(parts) == 1:
        known = readings.count(~np.isnan(parts[0]))
        odd |= readings.spans // readings.steps + 1 - known > LEAST_REST * known
    if not counters and meaning.values is None and not meaning.is_power:
        per_hour = MS_PER_HOUR // int(readings.steps[~odd].max(initial=MS_PER_MINUTE))
        for part in parts:
            odd |= could_be_counters(part, readings, per_hour)
    return odd


def _with_use_positive(load: Stretches) -> Stretches:
    """Drop the sign of the meters that write all use as negative."""
    if not (negative := load.values < 0).any():
        return load
    hours = Segments(load.length + 1)
    turned = is_written_negative(*map(hours.count, (negative, load.values == 0, load.values > 0)))
    steps = load.values if load.steps is None else load.steps
    steps = np.where(turned.repeat(hours.counts * load.step.per_hour), 0 - steps, steps)
    return Stretches.of_steps(steps, load.at, load.length, load.first_second, load.step)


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
