"""Mend running counters: their resets, glitches, repeated readings and changes of unit.

A function that takes `meters` serves one meter's readings or a fleet's, and treats each meter on its own.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from wattcast.meters.hourly.segments import Segments, consecutive
from wattcast.meters.phrases import counted, day_of
from wattcast.meters.readings.series import Series
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE, Unit

LONGEST_GLITCH = 3  # readings; the counter is drawn straight across so many
IMPOSSIBLE_HOURS = 200  # one step that holds this many busy hours of energy is a fault
MOST_EXPORTED = 50  # busy hours of energy; a net counter that falls further in one has been replaced
LOWEST_BUSY_KWH = 0.01
DOUBLED = (1.4, 4)  # times the intervals around it


def in_one_unit(series: Series, unit: Unit | None, notes: list[str]) -> Series:
    """Undo one counter's changes of unit."""
    changes, factors = find_unit_changes(series, Segments.one(len(series.times)))
    if not len(changes):
        return series
    scale = np.repeat(np.r_[1, factors.cumprod()], np.diff(np.r_[0, changes, len(series.times)]))
    # The larger numbers are the Wh and the smaller the kWh, unless those are too small for any site.
    values = series.values / scale
    above_zero = Series(series.times, values).take(values > 0)
    are_mwh = _busy_hours(above_zero, Segments.one(len(above_zero.times)))[0] * scale.min() < LOWEST_BUSY_KWH
    stated = scale.max() if are_mwh or (unit and unit.kilo < 1) else scale.min()
    notes.append(
        f"The counter changes its unit at {counted(len(changes), 'reading')}, the first on "
        f"{day_of(series.times[changes[0]])}. "
        f"Its {'larger' if stated == scale.max() else 'smaller'} numbers are taken as "
        f"{unit.name if unit else 'right'}, and the others are converted."
    )
    return replace(series, values=values * stated)


def find_unit_changes(series: Series, meters: Segments) -> tuple[Integers, Floats]:
    """Find the rows at which a counter's level and its pace both change a thousandfold, and the factors."""
    above_zero = series.values > 0
    series, meters = series.take(above_zero), meters.where(above_zero)
    levels = series.values
    cuts = np.flatnonzero((levels[1:] > 100 * levels[:-1]) | (100 * levels[1:] < levels[:-1])) + 1
    if not len(cuts := cuts[cuts != meters.starts[meters.owners(cuts)]]):
        return cuts, np.empty(0)
    edges: Integers = np.union1d(cuts, meters.starts)
    stretches = Segments(np.diff(edges, append=len(levels)))
    paces = _busy_hours(series, stretches)
    starts, lasts, paces = stretches.starts[paces > 0], stretches.stops[paces > 0] - 1, paces[paces > 0]
    factors = 1000.0 ** np.round(np.log10(paces[1:] / paces[:-1]) / 3)
    before, after = levels[lasts[:-1]], levels[starts[1:]] / factors
    # A smart home's sum leaps by the whole new reading, so a rise can be of any size.
    carries_on = (after > 0.98 * before) & ((factors > 1) | (after < 1.25 * before))
    changed = (factors != 1) & carries_on & (after > 3 * paces[:-1]) & (np.diff(meters.owners(starts)) == 0)
    return np.flatnonzero(above_zero)[starts[1:][changed]], factors[changed]


def share_out_repeats(
    energy: Floats, per_day: int, notes: list[str], meters: Segments | None = None
) -> Floats:
    """Mend a reading that repeated the one before, and so left an empty interval and a doubled one."""
    meters, empty = meters or Segments.one(len(energy)), np.flatnonzero(energy == 0)
    if not len(empty):
        return energy
    owners = meters.owners(empty)
    first, stop = meters.starts[owners], meters.stops[owners]
    day_before, before, doubled, after, day_after = (
        np.where((at >= first) & (at < stop), energy.take(at, mode="clip"), np.nan)
        for at in (empty + step for step in (-per_day, -1, 1, 2, per_day))
    )
    before, after = np.where(np.isnan(before), after, before), np.where(np.isnan(after), before, after)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = (2 * doubled / (before + after)).round(4)  # a coarse counter's can lie right on a limit
    stale = (before * after > 0) & (ratio > DOUBLED[0]) & (ratio < DOUBLED[1])
    # A site that really idles does so at that time on other days, or again within a few hours.
    stale &= (day_before != 0) & (day_after != 0)
    nearby = (empty + np.array([[-1], [1]]) * (per_day // 4)).clip(first, stop)[:, stale]
    stale[stale] = np.equal(*np.searchsorted(empty[~stale], nearby))
    if not stale.any():
        return energy
    notes.append(
        f"The counter repeated its value at {counted(stale.sum(), 'reading')} and then caught up, so that "
        "energy is shared between the two intervals."
    )
    energy = energy.copy()
    energy[empty[stale]] = energy[empty[stale] + 1] = doubled[stale] / 2
    return energy


def counter_rises(series: Series, meters: Segments, holds: bool, notes: list[str]) -> tuple[Floats, Integers]:
    """Give the energy from each usable reading's predecessor to it, without the resets and glitches.

    Other readings get NaN. Also returns the rows that follow a step of unknown size, which get zero.
    `holds` says that nothing was used between one reading and the next, as in a log of changes.
    """
    known = ~np.isnan(series.values)
    kept, meters = series.take(known), meters.where(known)
    busy_hour = _busy_hours(kept, meters)
    rises = meters.moves(kept.values)
    is_net, glitch = np.zeros(len(busy_hour), bool), np.zeros(len(rises), bool)
    if len(falls := np.flatnonzero(rises < 0)):
        is_net = _run_back(kept, meters, falls, busy_hour)
        glitch = _find_glitches(kept, meters, falls[~is_net[meters.owners(falls)]], busy_hour)
    for at in np.flatnonzero(is_net):
        own = slice(meters.starts[at], meters.stops[at])
        glitch[own] = _find_strays(kept.values[own], busy_hour[at])
    glitches, places = np.empty(0, np.int64), np.flatnonzero(glitch)
    if len(places):
        notes.append(
            f"Ignored {counted(len(places), 'counter reading')} that dipped or jumped and came back, "
            f"the first on {day_of(kept.times[places[0]])}."
        )
        glitches = np.flatnonzero(known)[places]
        known[glitches], kept, meters = False, kept.take(~glitch), meters.where(~glitch)
        rises = meters.moves(kept.values)

    odd = np.flatnonzero((rises < 0) | (rises > np.repeat(IMPOSSIBLE_HOURS * busy_hour, meters.counts)))
    before, after, gaps = kept.values[odd - 1], kept.values[odd], kept.times[odd] - kept.times[odd - 1]
    allowance = busy_hour[meters.owners(odd)] * np.maximum(gaps / MS_PER_HOUR, 1)
    fell = rises[odd] < -MOST_EXPORTED * allowance * is_net[meters.owners(odd)]
    restarted = fell & (after >= 0) & (after <= np.minimum(10 * allowance, 0.9 * before))
    # A counter found at zero does not show what was used before it was reset.
    restarted &= (after > 0) | (gaps <= 5 * MS_PER_MINUTE) | holds
    unknown = (fell & ~restarted) | (rises[odd] > IMPOSSIBLE_HOURS * allowance)
    for steps, what in (
        (restarted, "started again from zero"),
        (unknown, "fell or leapt, leaving an hour missing,"),
    ):
        if steps.any():
            first = day_of(kept.times[odd[steps][0]])
            notes.append(f"The counter {what} at {counted(steps.sum(), 'reading')}, the first on {first}.")
    rises[odd] = np.where(unknown, 0, np.where(restarted, after, rises[odd]))
    if known.all():
        return rises, odd[unknown]
    rows, mended = np.flatnonzero(known), np.full(len(known), np.nan)
    mended[rows] = rises

    # A brief glitch gets its share, by time, of the rise across it.
    following = places - np.arange(len(places))
    inside = ~np.isin(following, np.r_[meters.starts, len(rows)])
    left, brief, right = rows[following[inside] - 1], glitches[inside], rows[following[inside]]
    left, brief, right = (each[right - left <= LONGEST_GLITCH + 1] for each in (left, brief, right))
    times, pace = series.times, mended[right] / (series.times[right] - series.times[left])
    mended[brief] = pace * (times[brief] - times[np.maximum(left, np.r_[0, brief[:-1]])])
    mended[right] = pace * (times[right] - times[brief[np.searchsorted(brief, right) - 1]])
    return mended, np.union1d(rows[odd[unknown]], brief[np.isin(right, rows[odd[unknown]])])


def _busy_hours(series: Series, meters: Segments) -> Floats:
    """Find how far each counter moves in a busy hour, in the direction in which it mostly runs."""
    rates = meters.moves(series.values)
    rates[1:] /= np.maximum(np.diff(series.times), 1)
    runs_down = meters.count(rates < 0) > meters.count(rates > 0)
    rates *= np.repeat(np.where(runs_down, -MS_PER_HOUR, MS_PER_HOUR), meters.counts)
    return meters.where(rates > 0).quantile(rates[rates > 0], 0.9)


def _run_back(series: Series, meters: Segments, falls: Integers, busy_hour: Floats) -> Flags:
    """Find the net counters, which fall for several readings in a row, or around one time of day."""
    high, busy_hour = series.values[falls - 1], busy_hour[meters.owners(falls)]
    depth = high - series.values[falls]
    possible = falls[depth < MOST_EXPORTED * busy_hour]
    slight = falls[depth < np.minimum(5 * busy_hour, np.abs(high) / 2)]  # so no daily reset
    angle, count = 2 * np.pi * (series.times[slight] % MS_PER_DAY) / MS_PER_DAY, meters.tally(slight)
    on_the_dial = np.hypot(meters.tally(slight, np.cos(angle)), meters.tally(slight, np.sin(angle)))
    return (meters.tally(possible[1:][np.diff(possible) == 1]) > 1) | (
        (count >= 5) & (on_the_dial > 0.75 * count)
    )


def _find_strays(levels: Floats, busy_hour: float) -> Flags:
    """Find one net counter's glitches: readings between a leap away and the leap that comes back."""
    stray, far = np.zeros(len(levels), bool), MOST_EXPORTED * busy_hour
    for away, back in pairwise(np.flatnonzero(np.abs(np.diff(levels)) > far) + 1):
        comes_back = abs(levels[back] - levels[away - 1]) < abs(levels[back] - levels[back - 1]) / 2
        is_flat = np.ptp(levels[away:back]) == 0
        stray[away:back] = comes_back and not stray[away - 1] and (is_flat or back - away <= LONGEST_GLITCH)
    return stray


def _find_glitches(series: Series, meters: Segments, falls: Integers, busy_hour: Floats) -> Flags:
    """Mark the readings around each fall that are wrong, unless the counter was really reset there."""
    times, levels, owners = series.times, series.values, meters.owners(falls)
    high, low, busy_hour = levels[falls - 1], levels[falls], busy_hour[owners]
    climbs = Segments(np.minimum(np.r_[falls[1:], len(levels)], meters.stops[owners]) - falls)
    below = climbs.count(levels[consecutive(falls, climbs.counts)] < np.repeat(high, climbs.counts))
    comes_back = below < climbs.counts  # before it falls again
    recent = Segments(np.minimum(falls - meters.starts[owners], LONGEST_GLITCH + 1))
    above = recent.count(
        levels[consecutive(falls - recent.counts, recent.counts)] > low.repeat(recent.counts)
    )
    hours = np.maximum((times[falls] - times[falls - 1]) / MS_PER_HOUR, 1)
    near_zero = (low < high / 2) & (low <= 10 * busy_hour * hours)
    was_too_high = (above < np.minimum(recent.counts, below + ~comes_back)) & ~near_zero

    last_below, back = levels[falls + below - 1], levels.take(falls + below, mode="clip")
    slight = ~near_zero & (high - low <= 10 * busy_hour)
    leaps_back = back - last_below > np.maximum(10 * busy_hour, high / 2)
    # After a reset a small counter soon passes its old reading too, but by climbing.
    resumes = (back - high < high - low) & ((last_below == low) | leaps_back)
    dipped = ~was_too_high & comes_back & (slight | resumes)
    glitch = np.zeros(len(levels), bool)
    glitch[consecutive(falls - above, above * was_too_high)] = glitch[consecutive(falls, below * dipped)] = (
        True
    )
    return glitch
