"""Tell a running counter from the use in each interval, by its values."""

import numpy as np

from wattcast.meters.hourly.intervals import starts_of_runs
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.readings.series import Series
from wattcast.runtime.tensors import Flags, Floats
from wattcast.units import HOURS_PER_DAY, MS_PER_HOUR

ENOUGH_MOVES = 24  # load does not rise this often in a row
LOWEST_STANDING = 100  # a value that hardly moves is taken for a counter only from here
# A counter that runs both ways stands this many mean hourly moves above zero, or travels as far.
# Homes, buildings and grids in the training data reach a height of about 130 and travel about 80.
COUNTER_HEIGHT = 300
COUNTER_TRAVEL = 100
NEAR_ZERO = 0.5  # of the values' range
LASTING_GAIN = 6  # a day's gain over its change in an hour; real loads near zero stay under it
DOUBTFUL_SHARE = 0.45  # of either, from which a steady drift raises the question


def is_counter(series: Series, named_so: bool) -> bool | None:
    """Whether the readings are a running counter. None where they could be either."""
    known = ~np.isnan(series.values) & (series.values != 0)
    hourly = _one_an_hour(series.take(known))
    levels = series.values[known]
    levels = levels[starts_of_runs(levels)]
    if len(levels) == 1 and levels[0] >= LOWEST_STANDING:  # as in a vacant home
        is_round = levels[0] == float(f"{levels[0]:.3g}")  # a flat 500 is a load; 12,345.6 is hardly one
        return True if named_so else False if is_round or known.sum() < ENOUGH_MOVES else None
    moves = np.diff(levels)
    rises = moves[moves > 0]
    if not len(rises):
        return len(moves) >= ENOUGH_MOVES and _runs_both_ways(hourly, named_so)
    rising = len(rises) / len(moves)
    if len(moves) < ENOUGH_MOVES:
        far_above_its_moves = levels[0] >= max(200 * np.median(rises), LOWEST_STANDING)
        if (far_above_its_moves and rising >= 0.5) or (named_so and rising == 1):
            return True
        return None if rising == 1 and len(moves) > 3 and levels[0] >= 20 * np.median(rises) else False
    if (levels[8:] > levels[:-8]).mean() > 0.98:  # even one that flickers gains over any longer stretch
        return True
    if rising < (0.75 if named_so else 0.9):
        return _runs_both_ways(hourly, named_so)
    if len(np.unique(levels)) > 0.7 * len(levels):
        return True
    # The same climb over and over is a counter only if it starts from nothing each time.
    if levels.min() > 5 * np.quantile(rises, 0.9):
        return False
    return True if named_so or not np.allclose(rises, rises[0]) else None


def is_plainly_use(series: Series) -> bool:
    """Whether readings are no counter, even beside one. A counter that stands still is not plainly use."""
    moves = np.diff(series.values[~np.isnan(series.values)])
    falls = (moves < 0).sum()
    return bool(falls > 3 and 4 * falls > (moves > 0).sum()) and is_counter(series, False) is False


def _one_an_hour(series: Series) -> Floats:
    return series.values[starts_of_runs(series.times // MS_PER_HOUR)]


def _runs_both_ways(levels: Floats, named_so: bool) -> bool | None:
    """Whether hourly values that fall are a net counter, which runs backwards while the site exports."""
    moves = np.diff(levels)
    if len(moves) < HOURS_PER_DAY // 2 or not (largest := np.quantile(np.abs(moves), 0.98, method="lower")):
        return False
    moves = moves.clip(-largest, largest)  # a glitch or a new meter is no move
    usual = np.abs(moves).mean()
    height = np.median(np.abs(levels)) / usual / COUNTER_HEIGHT
    travel = min(np.ptp(np.quantile(levels, [0.02, 0.98])), np.ptp(moves.cumsum())) / usual / COUNTER_TRAVEL
    # A counter's moves are the load, which is much like the hour before. Noise on a steady load gives -0.5.
    persistence = moves[1:] @ moves[:-1] / (moves @ moves)
    daily = np.sign(levels[HOURS_PER_DAY:] - levels[:-HOURS_PER_DAY])
    drifts = abs(daily.sum()) > 0.8 * len(daily)
    if height > 1 and persistence > 0.2 and (drifts or travel > 0.2 or height > 10):
        return True
    if persistence > 0.5 and (travel > 1 or (persistence > 0.6 and _wanders_from_zero(levels))):
        return True
    if height > 1 and (named_so or persistence > -0.2):
        return None
    return None if persistence > 0.5 and drifts and max(height, travel) > DOUBTFUL_SHARE else False


def _wanders_from_zero(levels: Floats) -> bool:
    """Whether smooth values are a net counter that began near zero, and is too young to have gone far.

    A load that comes near zero returns there each day. A counter keeps what it gained on the day before.
    """
    gains = levels[HOURS_PER_DAY:] - levels[:-HOURS_PER_DAY]
    if len(gains) < HOURS_PER_DAY // 2 or np.abs(levels).min() > NEAR_ZERO * np.ptp(levels):
        return False
    earlier, later = (half.mean() for half in np.array_split(np.abs(np.diff(levels)), 2))
    if later > 2 * earlier:  # a load that grows swings more as well
        return False
    return bool(np.abs(gains).mean() > LASTING_GAIN * np.abs(np.diff(gains)).mean())


def seldom_fall(hours: Floats, meters: Segments) -> Flags:
    """Mark the meters whose readings, added up into `hours`, fall less often than any real use does."""
    hours, meters = _without_blanks(hours, meters)
    return 10 * meters.turns(hours)[1] < np.maximum(meters.counts, 1)


def could_be_counters(values: Floats, meters: Segments, per_hour: int = 1) -> Flags:
    """Rule out, for many meters at once, those that `is_counter` would clearly take for use.

    Each meter's `values` are in order of time, and at least `per_hour` in an hour.
    """
    values, meters = _without_blanks(values, meters)
    filled = meters.counts > 0
    meters = Segments(meters.counts[filled])
    (rises, falls), (gains, losses), starts = meters.turns(values), meters.turns(values, 8), meters.starts
    suspect = (rises > 2.9 * falls) | (gains > 9 * losses)
    suspect |= (rises + falls < 2 * ENOUGH_MOVES) & (values[starts] >= LOWEST_STANDING)
    hourly = meters.moves(values, per_hour)
    usual = np.add.reduceat(np.abs(hourly, out=hourly), starts) / meters.counts
    high, low = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    reach = np.maximum(np.maximum(high, -low) / COUNTER_HEIGHT, (high - low) / COUNTER_TRAVEL)
    filled[filled] = suspect | ((reach > 0.9 * DOUBTFUL_SHARE * usual) & (usual > 0))
    return filled


def _without_blanks(values: Floats, meters: Segments) -> tuple[Floats, Segments]:
    """Drop the gaps, and the dropouts to zero, which are no moves of a counter."""
    known = (values > 0) | (values < 0)
    return (values, meters) if known.all() else (values[known], meters.where(known))
