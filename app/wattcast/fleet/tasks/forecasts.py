"""Forecast each meter of a partition, many meters to a call."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.histories import Histories
from wattcast.fleet.reading.meters import Meters
from wattcast.fleet.tasks.history import note_cut_histories, with_usual_history
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.workers.work import Tables
from wattcast.forecasting.detail.days import Days
from wattcast.forecasting.jobs import Job, job_for
from wattcast.forecasting.predict import forecast_batch
from wattcast.options import ForecastOptions
from wattcast.reports.formats import time_column
from wattcast.reports.text import number_format, table
from wattcast.runtime.tensors import Flags, Integers
from wattcast.units import EPOCH, HOURLY, Step

READINGS_AT_ONCE = 1_000_000
SHOWN_METERS = 50
WHOLE_NUMBERS = ("meter", "time", "date", "peak_time", "peak_minutes")

# Each row's meter is its place among the ids. Times are in seconds, and dates in days, since 1970.
Columns = list[NDArray[Any]]


@dataclass(frozen=True)
class ForecastEach:
    model: ModelName
    zone: tzinfo | None  # of the output's times
    options: ForecastOptions  # with `daily`, there is a table of days too

    def __call__(self, meters: Meters) -> Tables:
        if self.options.step == HOURLY and not self.options.daily:
            meters.keep_hours_only()
        parts: dict[str, list[Columns]] = {name: [] for name in self._column_names()}
        for histories in meters.histories:
            for alike in self._alike(histories):
                try:
                    for name, columns in self._forecast(histories.take(alike), meters):
                        parts[name].append(columns)
                except BadInput as error:
                    meters.fail(histories.meters[alike], error)
        note_cut_histories(meters, [self.model.load()], self.options)
        return {name: self._table(it, parts[name], meters.ids) for name, it in self._column_names().items()}

    def _column_names(self) -> dict[str, list[str]]:
        """By table. They are those of one meter's, after its id."""
        levels, chance = self.options.quantiles, ["chance_over_limit"] * (self.options.limit_kw is not None)
        steps, totals, peaks = ([f"{stem}q{it}" for it in levels] for stem in ("", "total_", "peak_"))
        names = {"rows": ["meter", "time", "forecast", "mean", "baseline", *steps]}
        days = ["meter", "date", "hours", "total", *totals, "peak_kw", *peaks, "peak_time", "peak_minutes"]
        return names | {"days": days + chance} if self.options.daily else names

    def _alike(self, histories: Histories) -> list[Integers]:
        """Group the meters that can share a call."""
        load, most = histories.load, self.model.load().manifest.history_hours
        keys = [np.minimum(load.length, with_usual_history(self.options).history_hours(most)), load.begun]
        keys += [load.end_second] if self.options.day else []
        keys += [it.length.clip(max=1) for name, it in histories.covariates.items() if name not in COVARIATES]
        order = np.lexsort(keys)
        return np.split(order, np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1)

    def _forecast(self, alike: Histories, meters: Meters) -> Iterator[tuple[str, Columns]]:
        """Do for all what the first meter's job asks."""
        options, count = with_usual_history(self.options), len(alike.meters)
        job = job_for(alike.site(0, options), self.model.load(), options)
        site, span, step = job.site, job.span, job.detail.step
        origin = site.origin(step) - alike.load.end_second[0]
        seconds = origin + np.arange(span.first, span.stop) * step.seconds  # after the last whole hour
        values = count * job.length * max(len(site.covariates), 1)
        for some in np.array_split(np.arange(count), min(-(-values // READINGS_AT_ONCE), count)):
            histories = alike.take(some)
            batch = histories.batch(job.length, -(-span.stop // step.per_hour), site.calendar)
            found = forecast_batch(job.model, batch, span.stop, job.levels, job.detail)
            meters.reasons |= {int(histories.meters[row]): str(it) for row, it in found.refused.items()}
            doubtful = f"With gaps, glitches or stuck readings: {{}}. {option('meter')} tells more."
            everyone = dict.fromkeys(site.notes, range(len(some)))
            for note, rows in {doubtful: found.notes, **everyone, **found.covariate_notes}.items():
                meters.notes[note] += len(set(rows).difference(found.refused))

            is_done = np.ones(len(some), bool)
            is_done[list(found.refused)] = False
            kept = is_done if found.refused else slice(None)
            numbers: Columns = [found.median, found.mean, found.baseline, *found.quantiles.swapaxes(0, 1)]
            places = np.repeat(histories.meters[kept], len(seconds))
            times = (histories.load.end_second[kept, None] + seconds).ravel()
            yield "rows", [places, times, *(each[kept, span.first :].ravel() for each in numbers)]
            if found.days:
                yield "days", _day_columns(found.days, job, histories.meters, is_done)

    def _table(self, names: list[str], parts: list[Columns], ids: pl.Series) -> pl.DataFrame:
        kinds = [np.int64 if name in WHOLE_NUMBERS else np.float32 for name in names]
        columns: Columns = [
            np.concatenate([np.empty(0, kind), *(part[at] for part in parts)], dtype=kind)
            for at, kind in enumerate(kinds)
        ]
        if (columns[0][1:] < columns[0][:-1]).any():
            order = np.argsort(columns[0], kind="stable")
            columns = [column[order] for column in columns]
        series = dict(zip(names, map(pl.Series, columns), strict=True))
        series["meter"] = ids.gather(series["meter"])
        for name in series.keys() & {"time", "peak_time"}:
            series[name] = time_column(series[name], self.zone)
        if "date" in series:
            series["date"] = series["date"].cast(pl.Date)
        return pl.DataFrame(series)


def _day_columns(days: Days, job: Job, places: Integers, is_done: Flags) -> Columns:
    assert job.detail.peak_step is not None
    found = days.columns(job.levels, None, job.limit_kw)
    wanted = is_done[:, None] & (found.hours > 0)
    if job.span.day:
        wanted &= found.dates == (job.span.day - EPOCH).days
    columns: list[Any] = [places[:, None], found.dates, found.hours]
    columns += [found.total, *found.total_quantiles.swapaxes(0, 1)]
    columns += [found.peak_kw, *found.peak_quantiles.swapaxes(0, 1)]
    columns += [found.peak_seconds, job.detail.peak_step.minutes]
    columns += [] if found.chance_over_limit is None else [found.chance_over_limit.round(4)]
    return [np.broadcast_to(each, wanted.shape)[wanted] for each in columns]


def overview(rows: pl.LazyFrame, step: Step) -> str:
    """Sum up the first meters' forecasts in a table to read, with a line for each."""
    first = rows.head(SHOWN_METERS * MAX_HORIZON_HOURS * step.per_hour).collect()
    figures = pl.first("time"), pl.len() / step.per_hour, pl.sum("mean"), pl.sum("baseline")
    sums = first.group_by("meter", maintain_order=True).agg(*figures)[:SHOWN_METERS]
    number = number_format(float(sums["mean"].abs().to_numpy().mean()))
    lines = [
        [quoted(meter)[1:-1], f"{time:%Y-%m-%d %H:%M %Z}", f"{hours:g}", *map(number, values)]
        for meter, time, hours, *values in sums.iter_rows()
    ]
    return table([["meter", "from", "hours", "total", "baseline"], *lines])
