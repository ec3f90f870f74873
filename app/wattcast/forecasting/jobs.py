"""Answer separate forecast jobs, running together those that can share a call of the model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import lru_cache

from wattcast.errors import BadInput
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.detail.days import Day, Days
from wattcast.forecasting.detail.wanted import Detail, detail_for
from wattcast.forecasting.predict import Forecasts, forecast_batch
from wattcast.forecasting.quantiles import Levels
from wattcast.forecasting.site import Site
from wattcast.forecasting.span import Span, find_span
from wattcast.options import ForecastOptions
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Float32s, Floats
from wattcast.units import UNITS, Step

READINGS_AT_ONCE = 700_000  # keeps the arrays small enough for their memory to be used again


@dataclass(slots=True)
class Job:
    site: Site
    model: Model
    span: Span
    levels: Levels
    length: int  # how many of the latest readings are used
    detail: Detail
    limit_kw: float | None


@dataclass
class Forecast:
    """One site's coming steps, in the unit of its readings. The fields are those of `POST /forecast`."""

    forecast: Float32s
    baseline: Floats
    mean: Float32s
    quantiles: dict[str, Float32s]
    times: list[datetime] | None
    model: str
    notes: list[str]


@dataclass
class DailyForecast(Forecast):
    days: list[Day]


def job_for(site: Site, model: Model, options: ForecastOptions, now: datetime | None = None) -> Job:
    second = now.timestamp() if now else None
    span = find_span(site, options.hours, options.day, model.spec.horizon, second, options.step)
    most = options.history_hours(model.manifest.history_hours) * site.step.per_hour + site.begun
    length, detail = min(len(site.load), most), detail_for(options, site.step)
    return Job(site, model, span, options.quantiles, length, detail, options.limit_kw)


def run_jobs(jobs: Sequence[Job]) -> list[Forecast | BadInput]:
    """Each job's forecast or refusal, in their order."""
    if len(jobs) == 1:
        return _run_alike(jobs)
    groups: dict[object, list[int]] = defaultdict(list)
    for at, job in enumerate(jobs):
        site = job.site
        shape = (
            job.length,
            site.step.minutes,
            site.begun,
            site.start_second is None,
            site.calendar and bool(site.calendar.closed),
            *site.covariates,
        )
        groups[job.model.name, job.span.stop, job.levels, job.detail, shape].append(at)
    results: dict[int, Forecast | BadInput] = {}
    for members in groups.values():
        at_once = READINGS_AT_ONCE // max(jobs[members[0]].length, 700) + 1
        for first in range(0, len(members), at_once):
            some = members[first : first + at_once]
            results.update(zip(some, _run_alike([jobs[at] for at in some]), strict=True))
    return [results[at] for at in range(len(jobs))]


def _run_alike(jobs: Sequence[Job]) -> list[Forecast | BadInput]:
    first = jobs[0]
    readings_ahead = -(-first.span.stop * first.detail.step.minutes // first.site.step.minutes)
    readings_ahead += -first.site.begun % first.site.step.per_hour  # the last hour's covariates are whole
    batch = Batch.of([job.site for job in jobs], first.length, readings_ahead)
    try:
        found = forecast_batch(first.model, batch, first.span.stop, first.levels, first.detail)
    except BadInput as error:
        return [error] * len(jobs)
    for note, rows in found.covariate_notes.items():
        for row in rows:
            found.notes.setdefault(row, []).append(note)
    names = _level_names(first.levels)
    return [found.refused.get(row) or _answer(job, found, row, names) for row, job in enumerate(jobs)]


def _answer(job: Job, found: Forecasts, row: int, names: list[tuple[int, str]]) -> Forecast:
    site, (first, stop, _, note), (step, peak_step) = job.site, job.span, job.detail
    wanted = (row, slice(first, None)) if first else row
    median, mean, baseline = found.median[wanted], found.mean[wanted], found.baseline[wanted]
    quantiles = {name: found.quantiles[row, at, first:] for at, name in names}
    if step.per_hour > 1 and site.unit and UNITS[site.unit].is_power:
        median, mean, baseline = median * step.per_hour, mean * step.per_hour, baseline * step.per_hour
        quantiles = {name: values * step.per_hour for name, values in quantiles.items()}
    times = None
    if site.start_second is not None:
        times = list(_times(site.origin(step) + first * step.seconds, stop - first, step.seconds, site.zone))
    notes = [*([note] if note else ()), *site.notes, *found.notes.get(row, ())]
    answer = Forecast(median, baseline, mean, quantiles, times, job.model.name, notes)
    if found.days and peak_step:
        days = _entries(job, found.days.take(slice(row, row + 1)), peak_step)
        return DailyForecast(**vars(answer), days=days)
    return answer


def _entries(job: Job, days: Days, peak_step: Step) -> list[Day]:
    site, wanted = job.site, job.span.day
    columns = days.columns(job.levels, site.unit, job.limit_kw)
    entries = columns.entries(0, job.levels, peak_step, None if site.start_second is None else site.zone)
    return [day for day in entries if wanted in (None, day["date"])]


@lru_cache(maxsize=256)
def _level_names(levels: Levels) -> list[tuple[int, str]]:
    return list(enumerate(map(str, levels)))


@lru_cache(maxsize=256)
def _times(first_second: int, count: int, seconds: int, zone: tzinfo) -> tuple[datetime, ...]:
    return tuple(datetime.fromtimestamp(first_second + at * seconds, zone) for at in range(count))
