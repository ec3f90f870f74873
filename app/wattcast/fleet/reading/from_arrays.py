"""Read one meter from its arrays, with the meter reader's own choice of columns and its own rules."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from wattcast.covariates import covariate_named
from wattcast.errors import BadInput
from wattcast.fleet.histories import OneMeter
from wattcast.fleet.reading.layout import Layout, Plain
from wattcast.fleet.reading.readings import LENGTH, Readings
from wattcast.meters.choice import choose_load, in_kind_of, other_tariffs
from wattcast.meters.hourly.covariates import hourly_means, in_own_unit
from wattcast.meters.hourly.energy import Meaning, hourly_energy
from wattcast.meters.hourly.hours import Hours, phase_without_zone
from wattcast.meters.readings.channels import Channel
from wattcast.meters.readings.series import Series
from wattcast.meters.types import ValueKind
from wattcast.meters.words import find_unit, has_word
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURLY


class Choice(NamedTuple):
    parts: list[Channel]  # whose sum is the load
    other_tariffs: list[Channel]
    meaning: Meaning


class _NeedsReadings(Exception):
    """The columns' names do not settle which of them is the load."""


def choose_by_name(filled: list[Channel], layout: Layout, plain: Plain) -> Choice | None:
    """Choose the load for all meters that fill these columns. None if it depends on each one's readings."""

    def unknown(_: Choice) -> Hours:
        raise _NeedsReadings

    with suppress(_NeedsReadings, BadInput):
        return _choose(filled, layout, plain, unknown)
    return None


def read_from_arrays(
    readings: Readings, at: int, filled: list[Channel], choice: Choice | None, layout: Layout, plain: Plain
) -> OneMeter:
    rows = slice(readings.starts[at], readings.starts[at] + readings.counts[at])
    times, columns = readings.times[rows], {name: each[rows] for name, each in readings.columns.items()}
    phase = layout.phase if layout.zone else phase_without_zone(times)

    def hours_of(choice: Choice) -> Hours:
        parts, others = (
            [Series(times, columns[it.column], columns.get(LENGTH)) for it in each] for each in choice[:2]
        )

        def read(values: ValueKind | None) -> tuple[Hours, bool, Floats]:
            energy = hourly_energy(parts, replace(choice.meaning, values=values, phase=phase), [], others)
            return energy.hours, energy.counter, energy.hours.at(HOURLY).values

        return layout.among_counters(read)

    load = hours_of(choice or _choose(filled, layout, plain, hours_of))
    covariates = {}
    for name, column in plain.covariates.items():
        series = in_own_unit(covariate_named(name), Series(times, columns[column]), column, [])
        covariates[name] = hourly_means(series, is_end_stamped(name, readings, plain), False, phase)
    return OneMeter(layout.zone, load, covariates)


def is_end_stamped(name: str, readings: Readings, plain: Plain) -> bool:
    by_custom = has_word(plain.covariates[name], covariate_named(name).end_stamped_words)
    return plain.edge == "end" or (by_custom and LENGTH not in readings.columns)


def _choose(
    filled: list[Channel], layout: Layout, plain: Plain, hours_of: Callable[[Choice], Hours]
) -> Choice:
    options = layout.options

    def choice_of(parts: list[Channel]) -> Choice:
        meaning = Meaning(parts, plain.loads[parts[0]], plain.edge, options.values, layout.phase)
        return Choice(parts, other_tariffs(parts, filled), meaning)

    offered = in_kind_of(find_unit(options.unit), filled) if options.unit and not options.column else filled
    empty = [it for it in plain.loads if it not in filled]
    choice = choice_of(choose_load(offered, options.column, lambda parts: hours_of(choice_of(parts)), empty))
    layout.check_comparable(choice.meaning.name, choice.meaning.unit is not None)
    return choice
