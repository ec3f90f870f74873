"""The forecasts that need no model. Each turns (rows, history) into (rows, steps ahead)."""

import numpy as np

from wattcast.runtime.tensors import Floats
from wattcast.units import HOURLY, Step


def yesterday(load: Floats, ahead: int, step: Step = HOURLY, has_gaps: bool = True) -> Floats:
    """Repeat the last day. A gap takes the latest reading at that time of day, else the nearest earlier."""
    return _repeat(_latest(load, step.per_day) if has_gaps else load[:, -step.per_day :], ahead)


def last_week(load: Floats, ahead: int, step: Step = HOURLY) -> Floats:
    return _repeat(_latest(load, step.per_week), ahead)


def seven_day_mean(load: Floats, ahead: int, step: Step = HOURLY) -> Floats:
    """The seven days end with each row's last reading, as they would if a gap at the end were cut off."""
    week = load[:, -step.per_week :].copy()
    earlier = load[:, -2 * step.per_week : -step.per_week]
    if count := earlier.shape[1]:
        is_late = np.logical_and.accumulate(np.isnan(week[:, ::-1]), axis=1)[:, ::-1]
        np.copyto(week[:, -count:], earlier, where=is_late[:, -count:])
    days = week.reshape(len(load), -1, step.per_day)
    seen = np.isfinite(days).sum(axis=1)
    mean = np.nansum(days, axis=1) / seen.clip(1)
    return _repeat(np.where(seen > 0, mean, _latest(load, step.per_day)), ahead)


def _repeat(period: Floats, ahead: int) -> Floats:
    if ahead <= period.shape[1]:
        return period[:, :ahead]
    return period.take(np.arange(ahead), axis=1, mode="wrap")


def _latest(load: Floats, period: int) -> Floats:
    latest = load[:, -period:].copy()
    rows = np.flatnonzero(np.isnan(latest).any(axis=1))
    if not len(rows):
        return latest
    gappy, filled = load[rows], latest[rows]
    for end in range(load.shape[1] - period, 0, -period):
        earlier = gappy[:, max(end - period, 0) : end]
        tail = filled[:, period - earlier.shape[1] :]
        np.copyto(tail, earlier, where=np.isnan(tail))
    present = np.isfinite(gappy)
    first = present.argmax(axis=1, keepdims=True)
    nearest = np.maximum.accumulate(np.where(present, np.arange(load.shape[1]), first), axis=1)[:, -period:]
    latest[rows] = np.where(np.isnan(filled), np.take_along_axis(gappy, nearest, axis=1), filled)
    return latest
