"""What `wattcast.backtest`, `score` and `check` return, for one site, a total, or all meters together."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, Self

import polars as pl

from wattcast.errors import BadInput
from wattcast.forecasting.scores import Score, Scorecard
from wattcast.python_api.results import Context, Result
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.chart import Spec
from wattcast.reports.check import CheckReport
from wattcast.reports.fleet_charts import gains_chart
from wattcast.reports.fleet_check import FleetCheckReport
from wattcast.reports.score import ScoreReport


@dataclass(eq=False)
class _Scores(Result):
    scores: dict[str, Score]  # by forecaster or baseline
    winner: str
    summary: str
    forecasts: int
    unit: str | None
    notes: list[str]
    _card: Scorecard = field(repr=False)

    @property
    def day_totals(self) -> dict[str, Score]:
        return self._card.totals

    @property
    def periods(self) -> dict[date, dict[str, Score]]:
        """With `by`: the scores of each week or month, by its first day."""
        return dict(self._card.by_period)


class BacktestResult(_Scores):
    """How the models and the baselines would have done."""

    @classmethod
    def of(cls, report: BacktestReport, context: Context) -> Self:
        run = report.backtest
        notes = context.with_notes(run.notes)
        result = cls(run.scores, report.winner(), report.summary(), run.forecasts, run.unit, notes, run.card)
        return result._of(report, context)

    @property
    def day_peaks(self) -> dict[str, Score]:
        return self._card.peaks

    @property
    def trust(self) -> str | None:
        """A sentence on how near the days' totals came."""
        return self._report.trust()

    def to_polars(self, forecasts: bool = False, days: bool = False) -> pl.DataFrame:
        """The scores; with `forecasts`, each step of every forecast; with `days`, their totals and peaks."""
        if not (forecasts or days):
            return super().to_polars()
        if self._context.rows is None:
            return self._context.like.polars(self._report.forecast_rows(days).frame())
        if (rows := self._context.others.get("days" if days else "forecasts")) is None:
            message = "Each meter's forecasts can be large, so they are kept only if asked for."
            raise BadInput("forecasts", f"{message} Give `forecasts=True` to `backtest`.")
        return self._by_meter(rows)

    def _issued(self) -> pl.DataFrame:
        return self.to_polars(forecasts=True)

    def _chart(self) -> Spec:
        if (rows := self._context.rows) is None:
            return self._report.chart()
        return gains_chart(rows, next(iter(self.scores)), self.summary)


class ScoreResult(_Scores):
    """How forecasts that were really issued did, beside the baselines."""

    @classmethod
    def of(cls, report: ScoreReport, context: Context) -> Self:
        run, notes = report.scored, context.with_notes(report.notes)
        result = cls(
            run.card.scores, report.winner(), report.summary(), run.forecasts, run.unit, notes, run.card
        )
        return result._of(report, context)

    @property
    def hours_scored(self) -> float:
        return self._report.scored.hours

    @property
    def hours_without_reading(self) -> float:
        return self._report.scored.unmeasured

    @property
    def worst_days(self) -> list[dict[str, Any]]:
        return self._report.document()["worst_days"]


@dataclass(eq=False)
class CheckResult(Result):
    """What was unusual at a site, or at a fleet's meters or groups."""

    unusual: bool  # whether any finding is new
    summary: str
    unit: str | None
    notes: list[str]

    @classmethod
    def of(cls, report: CheckReport | FleetCheckReport, context: Context) -> Self:
        unit = report.check.site.unit if isinstance(report, CheckReport) else report.unit
        result = cls(report.unusual, report.summary(), unit, context.with_notes(report.notes))
        return result._of(report, context)

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The rows of `to_polars`."""
        return self.to_polars().to_dicts()
