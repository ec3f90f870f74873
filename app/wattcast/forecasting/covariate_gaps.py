"""Which rows know enough of a covariate for a model to use it, and how the others' gaps are filled."""

import math

import numpy as np

from wattcast.runtime.tensors import Flags, Float32s, Floats
from wattcast.units import Step

RowsByNote = dict[str, list[int]]

# A site's response is learned from its history. Fewer days, or only old ones, do more harm than good.
LEAST_PAST_DAYS = 3
RECENT_DAYS = 14


def unusable_rows(spoken: str, values: Floats, length: int, step: Step, notes: RowsByNote) -> list[int]:
    """Judge (rows, `length` past steps and those ahead), and say why in `notes`."""
    if _is_whole(values):
        return []
    known = values == values
    ahead, coming = values.shape[1] - length, known[:, length:].sum(axis=1)
    recent = known[:, max(length - RECENT_DAYS * step.per_day, 0) : length].sum(axis=1)
    needed = min(LEAST_PAST_DAYS * step.per_day, length * 3 // 4)
    no_future, no_past = coming == 0, recent < needed

    def note(rows: Flags, text: str) -> None:
        if rows.any():
            notes[text] = np.flatnonzero(rows).tolist()

    unused = f"The model does not use {spoken}"
    note(no_past & no_future, f"{unused}, as it is unknown for the latest days and for the coming hours.")
    note(no_future & ~no_past, f"{unused}, as it is unknown for the coming hours. Add those.")
    note(
        no_past & ~no_future,
        f"{unused}, as it learns its effect from the past. Add it for at "
        f"least {needed // step.per_hour} hours of the readings' last {RECENT_DAYS} days, and best for all.",
    )
    for count in set(coming[~no_past].tolist()) - {0, ahead}:
        note(
            ~no_past & (coming == count),
            f"The model takes {spoken} to be like the day before where it is unknown: for "
            f"{(ahead - count) // step.per_hour} of the {ahead // step.per_hour} hours after the readings.",
        )
    return np.flatnonzero(no_future | no_past).tolist()


def note_unvaried(spoken: str, values: Floats, length: int, notes: RowsByNote) -> None:
    """Say where one of the user's own columns changes for the first time in the steps ahead."""
    lowest, highest = (it.reduce(values[:, :length], axis=1, keepdims=True) for it in (np.fmin, np.fmax))
    is_new = (lowest == highest) & (np.abs(values[:, length:] - lowest) > 0)
    if rows := np.flatnonzero(is_new.any(axis=1)).tolist():
        notes[f"The model cannot tell what {spoken} does, as it never changes in the history."] = rows


def fill_ahead(values: Float32s, past: int, step: Step) -> None:
    """Fill the gaps after the first `past` steps from the day before, in place."""
    if _is_whole(values[:, past:]):
        return
    for begin in range(past, values.shape[1], step.per_day):
        day = values[:, begin : begin + step.per_day]
        np.copyto(day, values[:, begin - step.per_day : begin], where=np.isnan(day))


def _is_whole(values: Floats | Float32s) -> bool:
    return not math.isnan(values.item(values.argmax()))  # which finds any NaN, and sooner than `isnan`
