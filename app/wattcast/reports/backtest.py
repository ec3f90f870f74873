"""A backtest as a table to read, as JSON and as rows."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from wattcast.forecasting.backtest import Backtest
from wattcast.forecasting.forecasters import BASELINES
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.meters import MeterHours
from wattcast.meters.phrases import counted
from wattcast.reports import scores
from wattcast.reports.backtest_chart import backtest_chart
from wattcast.reports.reading import with_reading
from wattcast.reports.replayed import ReplayedRows, day_rows, step_rows
from wattcast.reports.text import STEP_NAMES, percent, saving
from wattcast.units import HOURLY, UNITS

FACTS = ("forecasts", "first", "last", "unit", "notes")  # which JSON gives as they are
DAYS_PER_YEAR = 365


@dataclass(frozen=True)
class BacktestReport:
    backtest: Backtest
    meter: MeterHours | None = None

    def winner(self) -> str:
        found = self.backtest.scores
        return min(found, key=lambda name: (found[name].mae, name not in BASELINES))

    def summary(self) -> str:
        found = self.backtest.scores
        model = min((name for name in found if name not in BASELINES), key=lambda name: found[name].mae)
        baseline = min(BASELINES, key=lambda name: found[name].mae)
        ours, theirs = found[model].mae, found[baseline].mae
        if theirs <= ours:
            margin = f"{saving(theirs, ours)} less error than" if theirs < ours else "the same error as"
            return f'A baseline wins here: "{baseline}" had {margin} the best model, {model}.'
        gain = saving(ours, found[PERSISTENCE].mae)
        verdict = f"{model} did best, with {gain} less error than repeating yesterday"
        if baseline == PERSISTENCE:
            return f"{verdict}, which was the best baseline."
        return f'{verdict} and {saving(ours, theirs)} less than the best baseline, "{baseline}".'

    def trust(self) -> str | None:
        """Say how near the first model's day totals came. None if no day could be scored."""
        backtest, totals = self.backtest, self.backtest.card.totals
        if not totals or (theirs := totals[PERSISTENCE].relative_mae) is None:
            return None
        ours, past = next(iter(totals.values())).relative_mae or 0, "readings"
        if backtest.first and backtest.last:
            days = (backtest.last.date() - backtest.first.date()).days + 1
            years = round(days / DAYS_PER_YEAR)
            is_years = abs(days / DAYS_PER_YEAR - years) < 0.1 * years
            past = "past " + (counted(years, "year") if is_years else counted(days, "day")).removeprefix("1 ")
        return (
            f"Over your {past}, a day's total was typically within {percent(max(ours, 0.01))}; "
            f"repeating yesterday was within {percent(max(theirs, 0.01))}."
        )

    def text(self) -> str:
        backtest, card = self.backtest, self.backtest.card
        is_day = isinstance(backtest.schedule.span, str)
        total = "A day's total" if is_day else "Total of the first 24 h"
        peak = f"Its peak over {(backtest.peak_step or backtest.step).minutes} minutes"
        parts = [
            self._heading(),
            scores.overall_table(card),
            scores.hours_table(card, "MAE, hour of the forecast" if is_day else "MAE, hours ahead"),
            scores.days_table(card, total, f"{peak}, kW" if backtest.unit else peak),
            scores.period_table(card),
            "\n".join(filter(None, [self.trust(), self.summary()])),
        ]
        return "\n\n".join(filter(None, parts))

    def frame(self) -> pl.DataFrame:
        return scores.score_frame(self.backtest.card)

    def forecast_rows(self, days: bool = False) -> ReplayedRows:
        """Each step of every forecast or, with `days`, its day's total and peak."""
        return ReplayedRows((day_rows if days else step_rows)(self.backtest))

    def chart(self) -> dict[str, Any]:
        return backtest_chart(self.backtest, self._error_unit, [self._heading(), self.summary()])

    def document(self) -> dict[str, Any]:
        backtest, card, (issued, delay, span, since) = (
            self.backtest,
            self.backtest.card,
            self.backtest.schedule,
        )
        day, clock = span if isinstance(span, str) else None, None if issued is None else f"{issued:%H:%M}"
        document = {
            "summary": self.summary(),
            "trust": self.trust(),
            "winner": self.winner(),
            "scores": scores.score_entries(card),
            **({"periods": scores.period_entries(card)} if card.by else {}),
            "schedule": {"day": day, "issued": clock, "delay": delay, "since": since},
            "hours": backtest.schedule.hours,
            "days": card.days,
            **{name: getattr(backtest, name) for name in FACTS},
            "step_minutes": backtest.step.minutes,
            "peak_minutes": backtest.peak_step and backtest.peak_step.minutes,
        }
        return with_reading(document, self.meter)

    @property
    def _error_unit(self) -> str | None:
        """Errors are those of each step's energy, which only for an hour is the same number as its power."""
        unit = self.backtest.unit
        return f"{unit}h" if unit and UNITS[unit].is_power and self.backtest.step != HOURLY else unit

    def _heading(self) -> str:
        backtest, (issued, delay, span, _) = self.backtest, self.backtest.schedule
        heading = (
            f"{counted(backtest.forecasts, 'forecast')} of {span if isinstance(span, str) else f'{span} h'}"
        )
        if issued is not None:
            heading += f", issued at {issued:%H:%M}"
        if delay:
            heading += f" from readings {delay:g} h late"
        if backtest.first:
            begun = "for" if isinstance(span, str) else "begun from"
            heading += f", {begun} {backtest.first:%Y-%m-%d} to {backtest.last:%Y-%m-%d}"
        unit = f" in {self._error_unit}" if backtest.unit else ""
        return f"{heading}. Errors are{unit} for each {STEP_NAMES[backtest.step]}."
