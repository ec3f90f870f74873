"""The arithmetic of a total in which some meters have not reported.

Each meter contributes terms that can be added over any split of the fleet; the total follows from their sums.
"""

from typing import NamedTuple

import numpy as np

from wattcast.forecasting.faults import find_faults, find_glitches
from wattcast.runtime.tensors import Flags, Floats
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK

BLOCK_HOURS = 4 * HOURS_PER_WEEK  # what is usual for a meter is judged over this long, to follow the seasons
TERMS = 6
MEASURED, REPORTERS, USUAL_OF_MEASURED, SIZE_OF_MEASURED, USUAL_OF_MISSING, SIZE_OF_MISSING = range(TERMS)
# What so many meters have in common is followed halfway; one meter's whim says little about the others.
HALF_TRUSTED_REPORTERS = 10
ENOUGH_REPORTERS = 30
# Variances that a few large meters decide are mostly too low. As with Student's t, they are raised by this
# over the number of equal meters that would be as telling.
CAUTION = 3


def meter_terms(load: Floats, past_hours: int) -> Floats:
    """Work out what each meter adds to the sums: (meters, hours) -> (meters, terms, hours).

    The first `past_hours` are whole weeks, and show what is usual.
    """
    present = load == load
    present[:, :past_hours] &= ~find_faults(load[:, :past_hours])
    if load.shape[1] > past_hours:  # what is scored may draw on later hours; the history may not
        present[:, past_hours:] &= ~find_glitches(load)[:, past_hours:]
    terms = np.empty((len(load), TERMS, load.shape[1]))
    terms[:, MEASURED], terms[:, REPORTERS] = np.where(present, load, 0), present
    usual = _usual(terms[:, MEASURED], terms[:, REPORTERS], past_hours)
    terms[:, USUAL_OF_MEASURED] = usual * present
    terms[:, USUAL_OF_MISSING] = usual - terms[:, USUAL_OF_MEASURED]
    terms[:, SIZE_OF_MEASURED] = np.abs(terms[:, USUAL_OF_MEASURED])
    terms[:, SIZE_OF_MISSING] = np.abs(terms[:, USUAL_OF_MISSING])
    return terms


def _usual(measured: Floats, present: Floats, past_hours: int) -> Floats:
    """Find each meter's mean at each hour of the week or, failing that, of the day, or at any hour.

    An hour's own reading is left out, or it would never differ from the usual.
    """
    meters, hours = measured.shape

    def of_others(values: Floats, period: int) -> Floats:
        by_hour = values[:, :past_hours].reshape(meters, -1, period).sum(axis=1)
        others = by_hour.take(np.arange(hours) % period, axis=1)
        others[:, :past_hours] -= values[:, :past_hours]
        return others

    usual = measured.copy()
    for period in (1, HOURS_PER_DAY, HOURS_PER_WEEK):
        counts = of_others(present, period)
        np.divide(of_others(measured, period), counts, out=usual, where=counts > 0)
    return usual


def mean_reading(terms: Floats, term: int) -> Floats:
    """Average one of each meter's terms over the hours that it measured."""
    return terms[:, term].sum(axis=1) / terms[:, REPORTERS].sum(axis=1).clip(1)


def meter_variances(terms: Floats) -> Floats:
    """Work out what each meter adds to a total's `Doubt`: (meters, terms, whole days' hours) -> (meters, 3).

    These are the mean square of its usual load, the variance of its days, and the hidden part of that.
    """
    usual = terms[:, USUAL_OF_MEASURED] + terms[:, USUAL_OF_MISSING]
    # A whole day that is up or down moves a forecast, whereas single hours even out.
    departures = (terms[:, MEASURED] - terms[:, USUAL_OF_MEASURED]).reshape(len(terms), -1, HOURS_PER_DAY)
    days = terms[:, REPORTERS].sum(axis=1).clip(1) / HOURS_PER_DAY
    of_days = (departures.mean(axis=2) ** 2).sum(axis=1) / days
    return np.column_stack([(usual * usual).mean(axis=1), of_days, of_days * _hidden(terms[:, REPORTERS])])


def _hidden(reporters: Floats) -> Floats:
    """Weigh the hours with no reading: a late meter hides its present level, and a new one its routine."""
    lacking = reporters == 0
    return lacking[..., -HOURS_PER_DAY:].mean(axis=-1) + lacking.mean(axis=-1)


class Doubt(NamedTuple):
    """How far a total's guesses may be off. A model takes them for readings, so its band leaves this out."""

    members: int
    between_members: float  # the variance of their usual loads in one hour
    of_guesses: float  # the variance of what stands in for their missing hours
    size: float  # of all members together: the root mean square of their usual hours

    @classmethod
    def of(cls, sums: Floats, variances: Floats, members: int) -> "Doubt":
        """`sums` and `variances` are the members' `meter_terms` and `meter_variances`, added up."""
        squares, of_days, hidden = variances
        usual = sums[USUAL_OF_MEASURED] + sums[USUAL_OF_MISSING]
        size = sums[SIZE_OF_MEASURED] + sums[SIZE_OF_MISSING]
        between = max(squares - (usual * usual).mean() / members, 0) / max(members - 1, 1)
        guessed = max(hidden - of_days * _hidden(sums[REPORTERS]), 0)  # what all of them lack stays a gap
        size_squared = (size * size).mean()
        caution = 1 + CAUTION * squares / size_squared if size_squared else 1
        return cls(members, caution * between, caution * guessed, np.sqrt(size_squared))

    def share(self, unread: int = 0) -> float:
        """The standard error as a share of the total, if `unread` more meters count as average members."""
        # Those meters' own scatter, and the error of the members' mean, at the scale of the members' sum.
        of_unread = self.between_members * unread * self.members / (self.members + unread)
        return float(np.sqrt(self.of_guesses + of_unread) / self.size) if self.size else 0


def estimated_total(sums: Floats) -> Floats:
    """Add the missing meters' usual load, scaled by how far the others were up or down, to the rest."""
    measured, reporters, usual, size, usual_missing, size_missing = np.moveaxis(sums, -2, 0)
    moved = np.divide(measured - usual, size, out=np.zeros_like(size), where=size > 0).clip(-1, 1)
    return measured + usual_missing + size_missing * moved * reporters / (reporters + HALF_TRUSTED_REPORTERS)


def measured_share(sums: Floats) -> Floats:
    _, reporters, _, size, _, size_missing = np.moveaxis(sums, -2, 0)
    return np.divide(size, size + size_missing, out=np.sign(reporters), where=size + size_missing > 0)


def total_history(sums: Floats) -> Floats:
    """Give the total with gaps where it is mostly guesswork, unless the last week needs those guesses."""
    trusted = _is_trusted(sums, 1)
    trusted[-HOURS_PER_WEEK:] |= trusted[-HOURS_PER_WEEK:].sum() < HOURS_PER_WEEK // 2
    return np.where(trusted, estimated_total(sums), np.nan)


def older_history(sums: Floats, share: Floats) -> Floats:
    """Scale (blocks, terms, hours) up to all meters, where each block has only this `share` of them."""
    share = np.where(share > 0, share, np.nan)[:, None]
    return np.where(_is_trusted(sums, share), estimated_total(sums) / share, np.nan)


def in_steps(total: Floats, sums: Floats, swings: Floats) -> Floats:
    """Share each hour's total among its steps. The latest hours get the (hours, steps) that were measured.

    Missing meters are taken to swing like the others, as far as doubles the swings.
    """
    steps = np.repeat(total[:, None] / swings.shape[1], swings.shape[1], axis=1)
    steps[len(steps) - len(swings) :] += swings / measured_share(sums).clip(0.5)[:, None]
    return steps.ravel()


def _is_trusted(sums: Floats, share: Floats | float) -> Flags:
    reporters = sums[..., REPORTERS, :]
    return (reporters > 0) & (measured_share(sums) * share >= 0.5) | (reporters >= ENOUGH_REPORTERS)
