"""Bring forecasts to the step that they are scored at, with all forecasters side by side."""

from datetime import datetime, time
from functools import reduce

import polars as pl

from wattcast.errors import BadInput, option
from wattcast.meters.forecasts.reader import Forecasts
from wattcast.meters.forecasts.rows import ROLES
from wattcast.meters.phrases import left_out, listed, minute_of
from wattcast.meters.times.offsets import moment
from wattcast.options import ScoreOptions
from wattcast.units import ANSWER_STEPS, MS_PER_SECOND, Step

KEY = ("id", "issued", "time")


def scoring_step(forecasts: Forecasts, readings: Step, options: ScoreOptions) -> Step:
    """The shortest step that both the forecasts and the readings add up to, or a longer one if asked for."""
    lengths = [*forecasts.rows["length"].unique(), readings.seconds * MS_PER_SECOND]
    fitting = [it for it in ANSWER_STEPS if not any(it.seconds * MS_PER_SECOND % each for each in lengths)]
    if options.step_minutes and options.step_minutes < fitting[0].minutes:
        message = f"The forecasts and the readings allow no step under {fitting[0].minutes} minutes."
        raise BadInput("step_minutes", f"{message} Leave out {option('step_minutes')}.")
    return next(it for it in fitting if it.minutes >= (options.step_minutes or 0))


def side_by_side(
    forecasts: Forecasts, step: Step, hour_second: int, options: ScoreOptions, notes: list[str]
) -> tuple[pl.DataFrame, list[str]]:
    """Give a row for each of `KEY`, in Unix time and in order, and the forecasters' names.

    The columns are named as "0 forecast" and "0 low", by the forecaster's place. `hour_second` is the start
    of any of the readings' hours.
    """
    rows = _in_steps(_since(forecasts, options), step, hour_second * MS_PER_SECOND, forecasts, notes)
    parts = rows.partition_by("name", as_dict=True)
    names = [str(name) for (name,) in parts]
    tables = []
    for at, (name, own) in enumerate(zip(names, parts.values(), strict=True)):
        has_band = own["low"].count() > 0
        roles = [
            "forecast",
            "baseline",
            *["mean"] * (not own["mean"].has_nulls()),
            *["low", "high"] * has_band,
        ]
        if name in forecasts.bands and not has_band:
            notes.append("The band is not scored, as bands cannot be added up to longer steps.")
        values = (pl.col(role).alias(f"{at} {role}") for role in roles)
        tables.append(own.select(*KEY, *["is_assumed"] * (not at), *values))
    table = reduce(lambda left, right: left.join(right, KEY), tables)
    if table.is_empty():
        message = f"The forecasts {listed(names)} share no time and issue, so they cannot be compared."
        raise BadInput("forecast_column", f"{message} Choose one with {option('forecast_column')}.", names)
    unshared = max(map(len, tables)) - len(table)
    notes += left_out(unshared, "step", f"that not all of {listed(names)} forecast")
    return table.with_columns(pl.col("issued", "time") // MS_PER_SECOND).sort(KEY), names


def _since(forecasts: Forecasts, options: ScoreOptions) -> pl.DataFrame:
    if options.since is None:
        return forecasts.rows
    midnight = datetime.combine(options.since, time(), forecasts.zone).timestamp()
    rows = forecasts.rows.filter(pl.col("time") >= midnight * MS_PER_SECOND)
    if rows.is_empty():
        raise BadInput(
            "since", f"The forecasts end before {options.since}. Give an earlier {option('since')}."
        )
    return rows


def _in_steps(
    rows: pl.DataFrame, step: Step, hour: int, forecasts: Forecasts, notes: list[str]
) -> pl.DataFrame:
    size, into_hour = step.seconds * MS_PER_SECOND, pl.col("time") - hour
    if len(astray := rows.filter(into_hour % pl.col("length") != 0)):
        raise BadInput(
            "forecast_timezone",
            f"The forecast for {minute_of(moment(astray['time'][0], forecasts.zone))} does not begin when "
            f"a reading does. Check the times, or give {option('forecast_timezone')}.",
        )
    if (rows["length"] == size).all():
        return rows
    is_whole = {role: pl.len() == (1 if role in ("low", "high") else pl.count(role)) for role in ROLES}
    steps = (
        rows.with_columns(pl.col("time") - into_hour % size)
        .group_by("name", *KEY, maintain_order=True)
        .agg(
            *(pl.when(whole & (pl.count(role) > 0)).then(pl.sum(role)) for role, whole in is_whole.items()),
            pl.sum("length"),
            pl.first("is_assumed"),
        )
    )
    whole = steps.filter(length=size)
    if whole.is_empty():
        raise BadInput("forecasts", f"No forecast covers all of a step of {step.minutes} minutes.")
    notes.append(f"The forecasts are added up to steps of {step.minutes} minutes.")
    notes += left_out(len(steps) - len(whole), "step", "of which only a part is forecast")
    return whole
