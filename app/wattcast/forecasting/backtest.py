"""Forecast from moments of the past, and score that. Sites, totals and training all use this loop."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from itertools import groupby, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, Note, option
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.detail.clock import PAST_HOURS
from wattcast.forecasting.detail.wanted import answer_step_for
from wattcast.forecasting.forecasters import (
    BASELINES,
    DayWanted,
    Forecaster,
    baseline_forecasters,
)
from wattcast.forecasting.replayed import Replayed
from wattcast.forecasting.resample import energy_at
from wattcast.forecasting.schedule import Issue, Schedule, require_times
from wattcast.forecasting.scores import Period, Score, Scorecard
from wattcast.forecasting.site import Site
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURLY, SECONDS_PER_DAY, Step

TELLING_DAYS = 14
HOURS_AT_ONCE = 200_000
THREADS = 2  # a model's runtime frees the GIL for about half of each forecast
T = TypeVar("T")
R = TypeVar("R")


class Moment(NamedTuple):
    issue: Issue
    known: Site  # the readings that had arrived, with the covariates as they turned out
    actual: Floats  # the readings from the last whole hour of those, for whole hours; NaN if not to be scored


class Rules(NamedTuple):
    """How the forecasts of a backtest are made."""

    forecasters: Mapping[str, Forecaster]  # the baselines are added to these
    observed: bool = False  # what the weather did stands in for a weather forecast
    step: Step = HOURLY
    peak_step: Step | None = None  # or the finest that coarser readings allow; None forecasts no peaks

    @property
    def history_hours(self) -> int:
        return max(each.history_hours for each in (*self.forecasters.values(), *BASELINES.values()))


@dataclass(frozen=True)
class Backtest:
    card: Scorecard
    schedule: Schedule
    forecasts: int
    first: datetime | None  # when the first and the last forecast began
    last: datetime | None
    unit: str | None
    notes: list[str]
    step: Step = HOURLY  # of the forecasts, whose errors are for one step
    peak_step: Step | None = None
    replayed: Replayed | None = None  # a fleet keeps them only if they are asked for

    @classmethod
    def of(
        cls,
        site: Site,
        replayed: Replayed,
        schedule: Schedule,
        notes: Sequence[str] = (),
        peak_step: Step | None = None,
        by: Period | None = None,
    ) -> "Backtest":
        if by:
            require_times(site, "by")
        begun = replayed.first[replayed.is_scored].tolist()
        if not begun:
            raise BadInput("readings", "Too few hours were measured to test anything. Use a longer record.")
        first, last = (
            None if site.start_second is None else datetime.fromtimestamp(second, site.zone)
            for second in (min(begun), max(begun))
        )
        notes = [*site.notes, *notes, *replayed.notes]
        days = round(
            (max(begun) - min(begun) + int(replayed.steps[-1]) * replayed.step.seconds) / SECONDS_PER_DAY
        )
        if days < TELLING_DAYS:
            notes.append(
                f"The test covers only {days} {'day' if days == 1 else 'days'}, so chance plays a large part."
            )
        card = Scorecard.of(replayed, site.zone, by)
        return cls(
            card, schedule, len(begun), first, last, site.unit, notes, replayed.step, peak_step, replayed
        )

    @property
    def scores(self) -> dict[str, Score]:
        return self.card.scores

    @property
    def zone(self) -> tzinfo:
        return (self.first and self.first.tzinfo) or UTC


class _Outcome(NamedTuple):
    """What came of one batch of moments."""

    replayed: Replayed | None
    refusals: list[BadInput]  # one for each moment that is left out
    covariates: set[str]  # the weather that the readings came with
    foreseen: int  # how many forecasts had a weather forecast


def forecast_moments(moments: Iterable[Moment], rules: Rules) -> Replayed:
    """Make every model's and baseline's forecast. A moment that any model refuses is left out for all."""
    forecasters = {**rules.forecasters, **baseline_forecasters(rules.step)}
    outcomes = list(_in_threads(lambda some: _forecast(some, forecasters, rules), _alike(moments, rules)))
    refusals = [refusal for it in outcomes for refusal in it.refusals]
    if not (parts := [it.replayed for it in outcomes if it.replayed]):
        raise refusals[-1] if refusals else BadInput("readings", "No moment has a reading before it.")
    replayed = Replayed.joined(parts)
    covariates = sorted({name for it in outcomes for name in it.covariates})
    notes = list(
        _on_weather(covariates, rules.observed, sum(it.foreseen for it in outcomes) / len(replayed.first))
    )
    if refusals:
        ((cause, _),) = Counter(refusal.field for refusal in refusals).most_common(1)
        why = "too old" if cause == "hours" else "too few or unusable"
        notes.append(f"Left out, as the readings were {why} then: {len(refusals):,} of the forecasts.")
    return replace(replayed, notes=notes)


def padded(site: Site, length: int) -> Site:
    """The same site, with missing values in front until it has `length` readings."""
    if (lacking := length - len(site.load)) <= 0:
        return site
    load, *others = (
        np.concatenate([np.full(lacking, np.nan), it]) for it in (site.load, *site.covariates.values())
    )
    covariates = dict(zip(site.covariates, others, strict=True))
    return replace(site, load=load, start_second=site.second_of(-lacking), covariates=covariates)


def _alike(moments: Iterable[Moment], rules: Rules) -> Iterator[list[Moment]]:
    """Group neighbouring moments that can share a batch.

    All but the model itself reads only four weeks, so longer histories share one whatever their lengths.
    """

    def shape(moment: Moment) -> tuple[Any, ...]:
        known, span = moment.known, _span(moment, rules.step)
        length = len(known.load) // known.step.per_hour
        hours = rules.history_hours if length >= PAST_HOURS else length
        return hours, known.step, known.begun, span, moment.issue.is_day, *known.covariates

    for (hours, *_), run in groupby(moments, shape):
        while some := list(islice(run, HOURS_AT_ONCE // hours + 1)):
            yield some


def _span(moment: Moment, step: Step) -> tuple[int, int]:
    """The first step that is wanted and the one after the last, counted as `forecast` counts them."""
    origin, issue = moment.known.origin(step), moment.issue
    return max(-((origin - issue.first) // step.seconds), 0), -((origin - issue.stop) // step.seconds)


def _forecast(moments: list[Moment], forecasters: Mapping[str, Forecaster], rules: Rules) -> _Outcome:
    (issue, site, _), step = moments[0], rules.step
    if step.minutes < site.step.minutes:
        raise BadInput(
            "step_minutes",
            f"Readings of {site.step.minutes} minutes cannot test steps of {step.minutes}. "
            f"Give finer readings, or leave out {option('step_minutes')}.",
        )
    first, stop = _span(moments[0], step)
    readings_ahead = -(-stop * step.minutes // site.step.minutes) + -site.begun % site.step.per_hour
    lengths = [len(it.known.load) for it in moments]
    batch = Batch.of([padded(it.known, max(lengths)) for it in moments], max(lengths), readings_ahead)
    batch.lengths = lengths if min(lengths) < max(lengths) else ()
    weather = {
        name for name in batch.covariates.keys() & COVARIATES if not np.isnan(batch.covariates[name]).all()
    }
    foreseen = [not rules.observed and _hide_later_weather(batch, row, it) for row, it in enumerate(moments)]

    day_steps = stop - first if issue.is_day else step.per_day * (stop - first >= step.per_day)
    day = None
    if day_steps and rules.peak_step:
        peak_step = max(rules.peak_step, answer_step_for(site.step))
        day = DayWanted(first, first + day_steps, step, peak_step, issue.is_day, site.unit)
    try:
        predictions = {name: forecaster(batch, stop, day) for name, forecaster in forecasters.items()}
    except BadInput as error:
        return _Outcome(None, [BadInput(*error.args)] * len(moments), set(), 0)
    refused = {row: error for it in predictions.values() for row, error in it.refused.items()}
    if not (kept := [row for row in range(len(moments)) if row not in refused]):
        return _Outcome(None, [*refused.values()], set(), 0)

    rows, begun = np.array(kept), batch.steps_begun(step)
    later = np.array([moments[row].actual for row in kept])
    peaks = np.full(len(rows), np.nan)
    if day:
        peaks = day.peaks_kw(energy_at(later, site.step, day.peak_step), begun * step.minutes)
    replayed = Replayed(
        issued=np.array([moments[row].issue.issued for row in kept]),
        first=np.array([moments[row].known.origin(step) for row in kept]) + first * step.seconds,
        steps=np.full(len(rows), stop - first),
        step=step,
        actual=energy_at(later, site.step, step)[:, begun + first : begun + stop],
        predictions={name: it.cut(rows, first) for name, it in predictions.items()},
        day_steps=np.full(len(rows), day_steps),
        peaks=peaks,
    )
    return _Outcome(replayed, [*refused.values()], weather, sum(foreseen[row] for row in kept))


def _hide_later_weather(batch: Batch, row: int, moment: Moment) -> bool:
    """Leave a row only the weather that was known. Returns whether it got a weather forecast.

    Weather from the user's files arrives with the readings. Fetched weather is known until the forecast is
    issued, and as it was forecast from then on. The user's own covariates are known ahead.
    """
    (issue, site, _), has_forecast = moment, False
    end, seconds = site.second_of(len(site.load)), site.step.seconds
    arrived, issued = ((second - end) // seconds for second in (issue.known_until, issue.issued))
    for name in batch.covariates.keys() & COVARIATES:
        coming = batch.covariates[name][row, batch.load.shape[1] :]
        if site.foreseen:
            later = coming[issued:]
            (later[:],) = site.foreseen(name, [end + issued * seconds], len(later), site.step)
        if site.foreseen and not np.isnan(coming[issued:]).all():
            has_forecast = True
        else:
            coming[arrived:] = np.nan
    return has_forecast


def _in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like an executor's `map`, but it holds only a few of the items at a time."""
    with ThreadPoolExecutor(THREADS) as threads:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(threads.submit(copy_context().run, work, item))
            if len(running) > 2 * THREADS:
                yield running.popleft().result()
        yield from (each.result() for each in running)


def _on_weather(covariates: list[str], observed: bool, foreseen: float) -> Iterable[str]:
    names = " and ".join(covariates)
    if covariates and observed:
        yield f"The observed {names} took the place of a weather forecast, which flatters the models."
    elif foreseen == 1:
        yield "The hours ahead had the weather as it was forecast at the time."
    elif foreseen:
        yield (
            f"In {min(max(foreseen, 0.01), 0.99):.0%} of the forecasts, the hours ahead had the weather as "
            "it was forecast at the time. The others had no weather forecast."
        )
    elif covariates:
        yield f"The forecasts had no weather forecast, so the daily models used no {names}."
        switch = option("observed_temperature", True)
        yield Note(f"{switch} shows the most that a weather forecast could add.", "observed_temperature")
    elif observed:
        yield f"The readings have no weather, so {option('observed_temperature', True)} changes nothing."
