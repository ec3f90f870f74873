"""Answer separate forecast jobs, running together those that can share a call of the model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from wattcast.errors import BadInput
from wattcast.forecasting.batch import forecast_batch
from wattcast.forecasting.history import History
from wattcast.forecasting.window import Anchor
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Float32s, Floats

JOBS_AT_ONCE = 1024  # keeps the arrays small enough for their memory to be used again


@dataclass(slots=True)
class Job:
    model: Model
    history: History
    hours: int
    levels: tuple[float, ...]


@dataclass
class Forecast:
    """One site's coming hours, in the unit of its readings. The fields are those of `POST /forecast`."""

    forecast: Float32s
    baseline: Floats
    mean: Float32s
    quantiles: dict[str, Float32s]
    times: list[datetime] | None
    model: str
    notes: list[str]


def run_jobs(jobs: Sequence[Job]) -> list[Forecast | BadInput]:
    if len(jobs) == 1:
        return _run_alike(jobs)
    groups: dict[object, list[int]] = defaultdict(list)
    for at, job in enumerate(jobs):
        history = job.history
        shape = (len(history.load), history.calendar is None, history.temperature_c is None)
        groups[job.model.name, job.hours, job.levels, shape].append(at)
    results: dict[int, Forecast | BadInput] = {}
    for members in groups.values():
        for first in range(0, len(members), JOBS_AT_ONCE):
            some = members[first : first + JOBS_AT_ONCE]
            results.update(zip(some, _run_alike([jobs[at] for at in some]), strict=True))
    return [results[at] for at in range(len(jobs))]


def run_job(job: Job) -> Forecast:
    (result,) = run_jobs([job])
    if isinstance(result, BadInput):
        raise result
    return result


@lru_cache(maxsize=256)
def _level_names(levels: tuple[float, ...]) -> list[tuple[int, str]]:
    return list(enumerate(map(str, levels)))


def _run_alike(jobs: Sequence[Job]) -> list[Forecast | BadInput]:
    first = jobs[0]
    histories = [job.history for job in jobs]
    anchors = temperature_c = None
    if first.history.calendar:
        anchors = [Anchor(each.calendar, each.first_second or 0) for each in histories if each.calendar]
    if first.history.temperature_c is not None:
        temperature_c = np.array([each.temperature_c for each in histories])
    load = np.array([each.load for each in histories])
    try:
        batch = forecast_batch(first.model, load, first.hours, first.levels, anchors, temperature_c)
    except BadInput as error:
        return [error] * len(jobs)
    names = _level_names(first.levels)
    return [
        batch.refused.get(row)
        or Forecast(
            batch.median[row],
            batch.baseline[row],
            batch.mean[row],
            {name: batch.quantiles[row, at] for at, name in names},
            history.times_ahead(first.hours),
            first.model.name,
            history.notes + batch.notes.get(row, []),
        )
        for row, history in enumerate(histories)
    ]
