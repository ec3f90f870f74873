"""Build a model's arguments from a batch: whole days, on each site's wall clock. Training uses this too."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.covariates import OWN_CHANNELS, covariate_named
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.calendar import Calendar, elapsed_index
from wattcast.forecasting.covariate_gaps import RowsByNote, fill_ahead, note_unvaried, unusable_rows
from wattcast.runtime.manifest import ModelSpec
from wattcast.runtime.tensors import CLOSED_CHANNEL, Float32s, Floats, Inputs, Integers, take_rows
from wattcast.units import HOURS_PER_DAY, Step

SHORT_HISTORY = "The readings cover less than a week, so the weekly routine is unknown."
FIRST_CLOSURE = "The history has no closed day to go by, so those ahead are unsure. Name past closures too."
FEWEST_DAYS = 7  # a shorter history is padded with missing readings
CACHED_DAYS = 28  # longer layouts are large, and cost little beside their model call
_LEAD_DAYS = np.arange(MAX_HORIZON_HOURS // HOURS_PER_DAY)


class _Layout(NamedTuple):
    """Where one row lies on its wall clock."""

    calendar: Float32s  # the first covariate tensor, for the history's whole days and the days ahead
    first_step: int
    days_ahead: int
    # Only where the clock changes: the elapsed step for each of the model's, and the reverse for those ahead.
    elapsed_index: Integers | None
    model_steps: Integers | None


@dataclass(slots=True)
class Window:
    inputs: Inputs  # a covariate tensor of which no row knows anything has no steps
    layouts: list[_Layout] = field(default_factory=list)
    blank_rows: dict[str, set[int]] = field(default_factory=dict)  # by tensor: rows that know nothing of it
    notes: RowsByNote = field(default_factory=dict)

    def run(self, model: Callable[[Inputs], Float32s]) -> Float32s:
        """(rows, levels and mean, elapsed steps). Each row gets the answer that it would get alone."""
        output = self._run_by_blanks(model) if any(self.blank_rows.values()) else model(self.inputs)
        for row, layout in enumerate(self.layouts):
            if layout.model_steps is not None:
                output[row, :, : len(layout.model_steps)] = output[row][:, layout.model_steps]
        return output

    def _run_by_blanks(self, model: Callable[[Inputs], Float32s]) -> Float32s:
        """Run rows apart by the tensors that they lack, as a model tells NaN from having no steps."""
        groups = defaultdict(list)
        for row in range(len(self.inputs["load"])):
            groups[tuple(name for name, rows in self.blank_rows.items() if row in rows)].append(row)
        outputs = []
        for blank, rows in groups.items():
            inputs = take_rows(self.inputs, np.array(rows))
            outputs.append(model(inputs | {name: inputs[name][:, :, :0] for name in blank}))
        return np.concatenate(outputs)[np.argsort(np.concatenate(list(groups.values())))]


def make_window(load: Floats, batch: Batch, ahead: int, spec: ModelSpec) -> Window:
    """Build the arguments for `ahead` steps. `load` is the batch's, after screening."""
    (rows, length), per_day = load.shape, spec.step.per_day
    past = max(-(-length // per_day), FEWEST_DAYS) * per_day
    inputs: Inputs = {"load": np.empty((rows, past), np.float32)}
    inputs["lead_days"] = _LEAD_DAYS[: -(-ahead // per_day)]
    window = Window(inputs)
    for name, channels in spec.covariates.items():
        inputs[name] = np.empty((rows, len(channels), 0), np.float32)
    if batch.calendars:
        name, channels = next(iter(spec.covariates.items()))
        layout_of = _short_layout if past <= CACHED_DAYS * per_day else _layout
        window.layouts = [
            layout_of(calendar, origin, length, past, ahead, spec.horizon, channels, spec.step)
            for calendar, origin in zip(batch.calendars, batch.origins, strict=True)
        ]
        days = max([layout.days_ahead for layout in window.layouts])
        inputs["lead_days"] = _LEAD_DAYS[:days]
        inputs[name] = np.array([layout.calendar[:, : past + days * per_day] for layout in window.layouts])
    _lay_out(load, past - length, window.layouts, inputs["load"])
    if batch.calendars or batch.covariates:
        _add_covariates(window, batch, spec)
    if length < spec.step.per_week:
        window.notes[SHORT_HISTORY] = list(range(rows))
    return window


def _add_covariates(window: Window, batch: Batch, spec: ModelSpec) -> None:
    """Put each covariate in its channel, and find the rows for which a tensor stays blank."""
    inputs, blank, first_tensor = window.inputs, window.blank_rows, next(iter(spec.covariates))
    for channel, spoken, values, unused in _channels(window, batch, spec):
        if channel not in spec.places:
            window.notes[f"This model does not read {spoken}."] = list(range(len(values)))
            continue
        tensor, at = spec.places[channel]
        for each in {first_tensor, tensor}:  # the first holds the calendar, and comes with any other
            if not inputs[each].size:
                inputs[each] = np.full((*inputs[each].shape[:2], values.shape[1]), np.nan, np.float32)
                blank[each] = set(unused)
            elif each in blank:
                blank[each].intersection_update(unused)
        if unused:
            values[unused] = np.nan
        inputs[tensor][:, at] = values


def _channels(
    window: Window, batch: Batch, spec: ModelSpec
) -> Iterator[tuple[str, str, Float32s, list[int]]]:
    """Give each covariate's channel, name in notes, values on the wall clock, and rows that cannot use it."""
    (rows, length), past, step = batch.load.shape, window.inputs["load"].shape[1], spec.step
    span = past + len(window.inputs["lead_days"]) * step.per_day
    own_channels = iter(OWN_CHANNELS)
    for name, given in batch.covariates.items():
        covariate, values = covariate_named(name), np.empty((rows, span), np.float32)
        channel = covariate.channel or next(own_channels)
        _lay_out(given, past - length, window.layouts, values)
        fill_ahead(values, past, step)
        judged = spec.looks_ahead and channel in spec.places
        unused = unusable_rows(covariate.spoken, given, length, step, window.notes) if judged else []
        if judged and not covariate.channel:
            note_unvaried(covariate.spoken, given, length, window.notes)
        yield channel, covariate.spoken, values, unused
    if any(calendar.closed for calendar in batch.calendars):
        places = zip(batch.calendars, window.layouts, strict=True)
        closed = np.array([calendar.is_closed(layout.first_step, span, step) for calendar, layout in places])
        is_first = closed[:, past:].any(axis=1) & ~closed[:, past - length : past].any(axis=1)
        if is_first.any() and CLOSED_CHANNEL in spec.places:
            window.notes[FIRST_CLOSURE] = np.flatnonzero(is_first).tolist()
        never_closed = np.flatnonzero(~closed.max(axis=1)).tolist()
        yield CLOSED_CHANNEL, "closed days", closed.astype(np.float32), never_closed


def _lay_out(values: Floats, padding: int, layouts: list[_Layout], out: Float32s) -> None:
    """Copy elapsed steps to their places on the wall clock, after `padding` unknown ones."""
    if padding:
        out[:, :padding] = np.nan
    out[:, padding : (end := padding + values.shape[1])] = values
    if end < out.shape[1]:
        out[:, end:] = np.nan
    moved = {row: it.elapsed_index for row, it in enumerate(layouts) if it.elapsed_index is not None}
    if moved:
        padded = np.empty((len(values), values.shape[1] + 1), np.float32)
        padded[:, :-1], padded[:, -1] = values, np.nan  # for an index just outside either end
        for row, index in moved.items():
            out[row] = padded[row].take(index[: out.shape[1]])


def _layout(
    calendar: Calendar,
    origin_second: int,
    length: int,
    past: int,
    ahead: int,
    horizon: int,
    channels: tuple[str, ...],
    step: Step,
) -> _Layout:
    # One step more than is asked for, so that later wall-clock steps point past the end.
    wall = calendar.wall_steps(origin_second - length * step.seconds, length + ahead + 1, step)
    origin = int(wall[length])
    span = past + min(horizon, (-(-ahead // step.per_day) + 1) * step.per_day)
    model_steps = (wall[length:-1] - origin).clip(0)
    model_steps[model_steps >= horizon] -= step.per_day  # spring's lost hour pushes the last out of reach
    index = None
    if (np.diff(wall) != 1).any():
        index = elapsed_index(wall, origin - past, span)
        index[:past] = np.minimum(index[:past], length - 1)
    days_ahead = -(-max(ahead, int(model_steps.max()) + 1) // step.per_day)
    moves_ahead = (model_steps != np.arange(ahead)).any()
    table = calendar.table(channels, origin - past, span, step)
    return _Layout(table, origin - past, days_ahead, index, model_steps if moves_ahead else None)


_short_layout = lru_cache(maxsize=256)(_layout)
