"""Replay one site's past: choose its moments, and give forecasters only what was known at each."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattcast.errors import BadInput, option
from wattcast.forecasting.backtest import Backtest, Moment, Rules, forecast_moments, padded
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.detail.clock import PAST_DAYS
from wattcast.forecasting.faults import find_faults
from wattcast.forecasting.forecasters import Forecaster
from wattcast.forecasting.replayed import Replayed
from wattcast.forecasting.schedule import Issue, Schedule
from wattcast.forecasting.scores import Period
from wattcast.forecasting.site import Site
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import HOURLY, HOURS_PER_DAY, HOURS_PER_WEEK, SECONDS_PER_HOUR, Step

STRIDES_HOURS = (1, 5, 11, 23)
ENOUGH_FORECASTS, FEWEST_FORECASTS = 400, 150
MOST_HOURS_READ = 700_000  # by a model over all moments, which takes it about a second
READINGS_AT_ONCE = 350_000


def backtest_site(
    site: Site,
    forecasters: Mapping[str, Forecaster],
    schedule: Schedule | int = HOURS_PER_DAY,
    observed: bool = False,
    from_step: int = 0,
    notes: Sequence[str] = (),
    step: Step = HOURLY,
    peak_step: Step | None = None,
    by: Period | None = None,
) -> Backtest:
    """Score `forecasters` and the baselines at `step`, from the site's whole hour `from_step` on.

    A number as the `schedule` stands for so many hours ahead, from a sample of all hours.
    """
    schedule = Schedule(span=schedule) if isinstance(schedule, int) else schedule
    site, rules = site.from_whole_hour(), Rules(forecasters, observed, step, peak_step)
    issues = _issues(site, schedule, rules, from_step, ENOUGH_FORECASTS if by else FEWEST_FORECASTS)
    replayed = _replay_issues(site, issues, rules, is_sample=schedule.issued is None)
    return Backtest.of(site, replayed, schedule, notes, peak_step, by)


def past_forecasts(
    site: Site,
    forecasters: Mapping[str, Forecaster],
    schedule: Schedule | Sequence[Issue],
    observed: bool = False,
    step: Step = HOURLY,
) -> Replayed:
    """What `forecasters` and the baselines would have said. An issue needs a week before it."""
    site, rules = site.from_whole_hour(), Rules(forecasters, observed, step)
    if isinstance(schedule, Schedule):
        return _replay_issues(site, _issues(site, schedule, rules), rules, is_sample=schedule.issued is None)
    return _replay_issues(site, schedule, rules, is_sample=False)


def _issues(
    site: Site, schedule: Schedule, rules: Rules, from_step: int = 0, fewest: int = FEWEST_FORECASTS
) -> list[Issue]:
    first_second = schedule.first_second(site, from_step)
    if schedule.issued is not None:
        return schedule.daily(site, rules.step, first_second)
    first = -((site.second_of(0) - first_second) // SECONDS_PER_HOUR) - int(schedule.delay)
    hourly, ahead = site.at(HOURLY), schedule.hours + int(schedule.delay)
    if schedule.since and first + ahead > len(hourly.load):
        message = f"The readings since {schedule.since} are too few for a forecast of {schedule.hours} hours."
        raise BadInput("since", f"{message} Give an earlier {option('since')}.")
    origins = choose_origins(hourly, ahead, first, rules.history_hours, fewest)
    return [schedule.after_readings(hourly.second_of(origin)) for origin in origins.tolist()]


def _replay_issues(site: Site, issues: Sequence[Issue], rules: Rules, is_sample: bool) -> Replayed:
    faults, per_hour = faulty_readings(site), site.step.per_hour
    actual, history = np.where(faults, np.nan, site.load), rules.history_hours * per_hour
    replayed = forecast_moments(
        (_sampled if is_sample else _as_exported)(site, actual, issues, history), rules
    )
    if count := faults[_place(site, int(replayed.first.min())) :].sum():
        note = f"Not scored, as glitches or an outage's zeros: {count:,} of the readings."
        return replace(replayed, notes=[note, *replayed.notes])
    return replayed


def _as_exported(site: Site, actual: Floats, issues: Iterable[Issue], history: int) -> Iterator[Moment]:
    """Each moment's history ends as an export's does: with its last whole hour, and the unbroken rest."""
    per_hour, present = site.step.per_hour, np.isfinite(site.load)
    hour_ends = (np.flatnonzero(np.isfinite(site.at(HOURLY).load)) + 1) * per_hour
    for issue in issues:
        arrived = min(_settled(site, issue.known_until), len(site.load))
        whole = hour_ends[: np.searchsorted(hour_ends, arrived, side="right")]
        if len(whole) and (last := int(whole[-1])) >= site.step.per_week:
            end = last + int(np.append(present[last:arrived], False).argmin())
            yield _moment(site, actual, issue, max(last - history, 0), end)


def _sampled(site: Site, actual: Floats, issues: Iterable[Issue], history: int) -> Iterator[Moment]:
    """Short histories are filled out to whole days, as a model's are anyway, so that more share a call."""
    for issue in issues:
        end = _place(site, issue.known_until)
        moment = _moment(site, actual, issue, max(end - history, 0), end)
        length = end + -end % site.step.per_day * (end < PAST_DAYS * site.step.per_day)
        known = padded(moment.known, min(length, history))
        if unsettled := end - _settled(site, issue.known_until):
            known = replace(known, load=known.load.copy())
            known.load[-unsettled:] = np.nan
        yield moment._replace(known=known)


def _moment(site: Site, actual: Floats, issue: Issue, begin: int, end: int) -> Moment:
    """Give the readings from `begin` to `end` as a site. With no times, they count from the first one."""
    known = replace(
        site,
        load=site.load[begin:end],
        start_second=site.second_of(begin),
        covariates={name: values[begin:] for name, values in site.covariates.items()},
    )
    whole = end - known.begun
    later = np.full(-((site.second_of(whole) - issue.stop) // SECONDS_PER_HOUR) * site.step.per_hour, np.nan)
    later[: len(actual) - whole] = actual[whole : whole + len(later)]
    return Moment(issue, known, later)


def _place(site: Site, second: int) -> int:
    """How many of the site's readings have ended by this time."""
    return (second - site.second_of(0)) // site.step.seconds


def _settled(site: Site, second: int) -> int:
    """How many of the site's readings are known by this time, as they owe nothing to a later one."""
    if site.pending is not None:
        starts, ends = site.pending.T
        second = int(starts.min(initial=second, where=ends > second))
    return _place(site, second)


def faulty_readings(site: Site) -> Flags:
    """The readings of the hours that screening would set aside, for a site that begins on a whole hour."""
    return np.pad(find_faults(site.at(HOURLY).load[None])[0].repeat(site.step.per_hour), (0, site.begun))


def choose_origins(
    site: Site, ahead: int, from_step: int = 0, history_hours: int = 0, fewest: int = FEWEST_FORECASTS
) -> Integers:
    """Where forecasts of an hourly site begin: each has a usable week before it and a reading after it."""
    week = HOURS_PER_WEEK
    if len(site.load) < week + ahead:
        raise BadInput(
            "readings",
            f"Got {len(site.load)} hourly readings; a backtest needs {week} of "
            f"history and {ahead} to compare with. A month or more says the most.",
        )
    present = np.concatenate([[0], np.cumsum(np.isfinite(site.load))])
    origins = np.arange(max(from_step, week), len(site.load) - ahead + 1)
    origins = origins[
        (present[origins] - present[origins - week] >= week // 2)
        & (present[origins + ahead] > present[origins])
    ]
    if not len(origins):
        raise BadInput(
            "readings",
            "No week has half of its readings and more after it, so nothing can be tested. "
            "Use a record with fewer gaps.",
        )
    wanted = next((s for s in STRIDES_HOURS if len(origins) <= s * ENOUGH_FORECASTS), STRIDES_HOURS[-1])
    affordable = min(int(np.minimum(origins, history_hours).sum()) // MOST_HOURS_READ, len(origins) // fewest)
    return origins[:: stride_from(max(wanted, affordable))]


def stride_from(least_hours: int) -> int:
    """The shortest such stride with which forecasts start at every hour of the week in turn."""
    return next(it for it in itertools.count(least_hours) if math.gcd(it, HOURS_PER_WEEK) == 1)


class Moments(NamedTuple):
    """What was known at some origins, with covariates as they turned out, and the readings that followed."""

    known: Batch
    actual: Floats  # (origins, steps ahead)


def replay(site: Site, actual: Floats, origins: Integers, history: int, ahead: int) -> Iterator[Moments]:
    """Give training what was known at each origin, in batches. Histories are padded to whole days."""
    per_day, count = site.step.per_day, len(site.load)

    def spans(values: Floats) -> Floats:
        # Row i holds the longest history before step i, then the steps ahead.
        return sliding_window_view(np.pad(values, (history, 0), constant_values=np.nan), history + ahead)

    load, later = spans(site.load), spans(actual)[:, history:]
    covariates = {name: spans(site.covariate(name, 0, count)) for name in site.covariates}
    lengths = np.minimum(-(-origins // per_day) * per_day, history)
    for length in np.unique(lengths).tolist():
        alike, begin = origins[lengths == length], history - length
        for chosen in np.array_split(alike, -(-len(alike) * length // READINGS_AT_ONCE)):
            known = Batch(
                load[chosen, begin:history],
                [site.second_of(origin) for origin in chosen.tolist()],
                [site.calendar] * len(chosen) if site.calendar else (),
                {name: values[chosen, begin:] for name, values in covariates.items()},
                site.step,
            )
            yield Moments(known, later[chosen])
