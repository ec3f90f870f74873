"""Bring forecasts to the step that they are scored at, with all forecasters side by side."""

from collections.abc import Iterator
from datetime import datetime, time
from functools import reduce

import polars as pl

from wattcast.errors import BadInput, Note, option
from wattcast.meters.forecasts.reader import Forecasts
from wattcast.meters.forecasts.rows import ROLES
from wattcast.meters.forecasts.tally import Tally
from wattcast.meters.phrases import left_out, listed, minute_of
from wattcast.meters.times.offsets import moment
from wattcast.options import ScoreOptions
from wattcast.units import ANSWER_STEPS, MS_PER_SECOND, Step

KEY = ("id", "issued", "time")


class SideBySide:
    """Settles the step and the columns for all forecasts, which may then come some meters at a time."""

    def __init__(self, forecasts: Forecasts, readings: Step, hour_second: int, options: ScoreOptions) -> None:
        """`hour_second` is the start of any of the readings' hours."""
        self._forecasts, self._hour = forecasts, hour_second * MS_PER_SECOND
        self._is_wanted, self._counts = pl.lit(True), Tally()
        if options.since:
            midnight = datetime.combine(options.since, time(), forecasts.zone).timestamp()
            self._is_wanted = pl.col("time") >= midnight * MS_PER_SECOND
        kinds = (
            forecasts.rows.filter(self._is_wanted)
            .group_by("name", "length")
            .agg(has_mean=pl.col("mean").is_not_null().all(), has_band=pl.col("low").is_not_null().any())
            .collect(engine="streaming")
        )
        if kinds.is_empty():
            cure = f"Give an earlier {option('since')}."
            raise BadInput("since", f"The forecasts end before {options.since}. {cure}")
        self.step = _scoring_step(kinds["length"], readings, options)
        self._size = self.step.seconds * MS_PER_SECOND
        self._adds_up = bool((kinds["length"] != self._size).any())
        self.roles = {
            name: [
                "forecast",
                "baseline",
                *["mean"] * own["has_mean"].all(),
                *["low", "high"] * own.filter(length=self._size)["has_band"].any(),
            ]
            for name in forecasts.names
            if len(own := kinds.filter(name=name))
        }

    def whole(self) -> pl.DataFrame:
        """Give the `table` of all forecasts at once."""
        table = self.table(self._forecasts.rows)
        self.refuse_if_empty()
        return table

    def table(self, part: pl.LazyFrame) -> pl.DataFrame:
        """Give a row for each of `KEY`, in Unix time and in order. `part` has all rows of some meters.

        The columns are named as "0 forecast" and "0 low", by the forecaster's place.
        """
        rows = self._in_steps(part.filter(self._is_wanted).collect())
        tables = [
            rows.filter(name=name).select(
                *KEY, *["is_assumed"] * (not at), *(pl.col(it).alias(f"{at} {it}") for it in roles)
            )
            for at, (name, roles) in enumerate(self.roles.items())
        ]
        table = reduce(lambda left, right: left.join(right, KEY), tables)
        self._counts.add(whole=len(rows), shared=len(table), unshared=max(map(len, tables)) - len(table))
        return table.with_columns(pl.col("issued", "time") // MS_PER_SECOND).sort(KEY)

    def refuse_if_empty(self) -> None:
        """Name the cause if no table so far has had a row."""
        if not self._counts["whole"]:
            raise BadInput("forecasts", f"No forecast covers all of a step of {self.step.minutes} minutes.")
        if not self._counts["shared"]:
            names, cure = list(self.roles), f"Choose one with {option('forecast_column')}."
            message = f"The forecasts {listed(names)} share no time and issue, so they cannot be compared."
            raise BadInput("forecast_column", f"{message} {cure}", names)

    def notes(self) -> Iterator[str]:
        """Say what was done to the tables so far."""
        if self._adds_up:
            yield f"The forecasts are added up to steps of {self.step.minutes} minutes."
        yield from left_out(self._counts["partial"], "step", "of which only a part is forecast")
        if any(name in self._forecasts.bands and "low" not in roles for name, roles in self.roles.items()):
            yield "The band is not scored, as bands cannot be added up to longer steps."
        names = listed([*self.roles])
        for note in left_out(self._counts["unshared"], "step", f"that not all of {names} forecast"):
            yield Note(f"{note} {option('forecast_column')} scores one alone.", "forecast_column")

    @property
    def no_rows(self) -> str:
        """Why a meter or a group has no row in the table."""
        if len(self.roles) == 1:
            return "It has no forecast."
        return f"It has no step that all of {listed([*self.roles])} forecast."

    def _in_steps(self, rows: pl.DataFrame) -> pl.DataFrame:
        into_hour = pl.col("time") - self._hour
        if len(astray := rows.filter(into_hour % pl.col("length") != 0)):
            raise BadInput(
                "forecast_timezone",
                f"The forecast for {minute_of(moment(astray['time'][0], self._forecasts.zone))} does not "
                f"begin when a reading does. Check the times, or give {option('forecast_timezone')}.",
            )
        if not self._adds_up:
            return rows
        is_whole = {role: pl.len() == (1 if role in ("low", "high") else pl.count(role)) for role in ROLES}
        steps = (
            rows.with_columns(pl.col("time") - into_hour % self._size)
            .group_by("name", *KEY)
            .agg(
                *(
                    pl.when(whole & (pl.count(role) > 0)).then(pl.sum(role))
                    for role, whole in is_whole.items()
                ),
                pl.sum("length"),
                pl.first("is_assumed"),
            )
        )
        whole = steps.filter(length=self._size)
        self._counts.add(partial=len(steps) - len(whole))
        return whole


def _scoring_step(lengths: pl.Series, readings: Step, options: ScoreOptions) -> Step:
    """The shortest step that both the forecasts and the readings add up to, or a longer one if asked for."""
    given = [*lengths, readings.seconds * MS_PER_SECOND]
    fitting = [it for it in ANSWER_STEPS if not any(it.seconds * MS_PER_SECOND % each for each in given)]
    if options.step_minutes and options.step_minutes < fitting[0].minutes:
        message = f"The forecasts and the readings allow no step under {fitting[0].minutes} minutes."
        raise BadInput("step_minutes", f"{message} Leave out {option('step_minutes')}.")
    return next(it for it in fitting if it.minutes >= (options.step_minutes or 0))
