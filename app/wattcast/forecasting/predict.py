"""The one function that turns histories into forecasts. Requests, files, fleets and backtests all call it."""

from dataclasses import dataclass
from datetime import UTC
from itertools import groupby

import numpy as np

from wattcast.errors import BadInput
from wattcast.forecasting.baselines import yesterday
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.covariate_gaps import RowsByNote
from wattcast.forecasting.detail.basis import LEVELS, Basis
from wattcast.forecasting.detail.clock import PAST_HOURS
from wattcast.forecasting.detail.days import Days
from wattcast.forecasting.detail.stage import add_detail
from wattcast.forecasting.detail.wanted import HOURS_ONLY, Detail, notes_on
from wattcast.forecasting.quantiles import Levels, quantiles_at, widened
from wattcast.forecasting.screening import Screened, screen
from wattcast.forecasting.window import make_window
from wattcast.options import DEFAULT_LEVELS
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Float32s, Floats
from wattcast.units import HOURLY, HOURS_PER_DAY, Step

_ZERO = np.zeros((), np.float32)


@dataclass(slots=True)
class Forecasts:
    median: Float32s  # (rows, steps)
    mean: Float32s
    baseline: Floats
    quantiles: Float32s  # (rows, levels, steps)
    notes: dict[int, list[str]]  # on the readings, by row
    covariate_notes: RowsByNote
    refused: dict[int, BadInput]  # by row; the numbers in these rows mean nothing
    days: Days | None = None


def forecast_batch(
    model: Model,
    batch: Batch,
    ahead: int,
    levels: Levels = DEFAULT_LEVELS,
    detail: Detail = HOURS_ONLY,
    days_from: int | None = None,
) -> Forecasts:
    """Forecast `ahead` of `detail`'s steps, from the one that is under way when each row ends.

    With `days_from`, days are runs of 24 hours rather than local ones, and day 0 begins at that step.
    Raises `BadInput` if the model can do so for none of the rows.
    """
    step, given, days = detail.step, model.spec.levels, None
    check_fit(model, batch.step, batch.hours, -(-ahead // step.per_hour))
    batch = batch.latest(model.spec.history * batch.step.per_hour + batch.begun)
    hours = -(-(batch.steps_begun(step) + ahead) // step.per_hour)
    output, screened, notes = (_forecast_by_length if batch.lengths else forecast_hours)(model, batch, hours)
    if detail != HOURS_ONLY:
        basis = Basis.of(batch, screened, output, given)
        if days_from is not None:
            basis.clocks = [(UTC, -(batch.steps_begun(step) + days_from) * step.seconds)] * len(output)
        output, days = add_detail(basis, ahead, detail)
        given = LEVELS
    if batch.step != HOURLY or step != HOURLY:
        notes |= {note: list(range(len(output))) for note in notes_on(detail, batch.step, batch.begun)}
    found = Forecasts(
        output[:, given.index(0.5)],
        output[:, -1],
        yesterday(batch.load_at(step), ahead, step, screened.has_gaps or batch.begun > 0),
        quantiles_at(output, given, levels),
        screened.notes,
        notes,
        screened.refused,
        days,
    )
    if batch.size_errors is not None:
        errors = found.mean * batch.size_errors[:, None]
        found.quantiles = widened(found.quantiles, levels, found.median, errors)
        found.days = days and days.widened(batch.size_errors)
    return found


def forecast_hours(model: Model, batch: Batch, hours: int) -> tuple[Float32s, Screened, RowsByNote]:
    """The model's (rows, levels and mean, hours) after the last whole hour, and what was found on the way."""
    spec = model.spec
    reached = min(hours, spec.horizon)
    batch = batch.in_hours(reached)
    screened = screen(batch.load, spec.step, spec.least_history // 2)
    window = make_window(screened.load, batch, reached, spec)
    unbounded = window.run(model)[:, :, :reached]
    output = np.maximum(unbounded, _ZERO)
    if screened.signed_rows:
        output[screened.signed_rows] = unbounded[screened.signed_rows]
    if hours > reached:  # steps that begin in mid-hour end in one more, which repeats the day before's
        output = output[:, :, [*range(reached), reached - HOURS_PER_DAY]]
    return output, screened, window.notes


def _forecast_by_length(model: Model, batch: Batch, hours: int) -> tuple[Float32s, Screened, RowsByNote]:
    """Run the model on each length apart, as padding would move its answer. The rows' notes are dropped."""
    outputs, recent, joined = [], [], Screened(batch.load, has_gaps=True)
    for length, alike in groupby(range(len(batch.load)), batch.lengths.__getitem__):
        rows = list(alike)
        output, screened, _ = forecast_hours(model, batch.take(np.array(rows)).latest(length), hours)
        outputs.append(output)
        recent.append(screened.load[:, -PAST_HOURS:])
        joined.signed_rows += [rows[at] for at in screened.signed_rows]
        joined.refused |= {rows[at]: error for at, error in screened.refused.items()}
    joined.load = np.concatenate(recent)
    return np.concatenate(outputs), joined, {}


def check_fit(model: Model, step: Step, history_hours: int, hours: int) -> None:
    """Refuse a history or a horizon that the model cannot take."""
    spec = model.spec
    if (lacking := spec.least_history - history_hours) > 0:
        came = "hourly readings" if step == HOURLY else f"hours of {step.minutes}-minute readings"
        raise BadInput(
            "readings",
            f"Got {history_hours} {came}; a forecast needs {spec.least_history}. "
            f"Start the history {lacking} {'hour' if lacking == 1 else 'hours'} earlier.",
            code="too_short",
            hours=history_hours,
            needed=spec.least_history,
        )
    if hours > spec.horizon:
        raise BadInput(
            "hours",
            f"Model {model.name} reaches {spec.horizon} hours ahead, not {hours}. "
            "Ask for fewer hours, or use a daily model such as gru.",
        )
