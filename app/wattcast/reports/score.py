"""The scores of forecasts that were really issued, as a table to read, as JSON and as rows."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import polars as pl

from wattcast.forecasting.backtest import Backtest
from wattcast.forecasting.forecasters import BASELINES
from wattcast.forecasting.issued_scores import USUAL_BAND, Scored
from wattcast.forecasting.schedule import Schedule
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.meters import MeterHours
from wattcast.meters.forecasts.columns import PLAIN_NAME
from wattcast.meters.phrases import counted
from wattcast.reports import scores
from wattcast.reports.backtest_chart import backtest_chart
from wattcast.reports.reading import with_reading
from wattcast.reports.text import STEP_NAMES, number_format, percent, saving, table, with_unit


@dataclass(frozen=True)
class ScoreReport:
    scored: Scored
    meter: MeterHours | None = None

    @property
    def notes(self) -> list[str]:
        return list(self.scored.notes)

    @property
    def best(self) -> str:
        """The forecaster with the least error, baselines aside."""
        found = self.scored.card.scores
        return min((name for name in found if name not in BASELINES), key=lambda name: found[name].mae)

    def winner(self) -> str:
        found = self.scored.card.shared.scores or self.scored.card.scores
        return min(found, key=lambda name: (found[name].mae, name not in BASELINES))

    def summary(self) -> str:
        scored, name = self.scored, self.best
        score, who = scored.card.scores[name], self._subject
        number = number_format(score.mae)
        miss, bias = (with_unit(number(abs(it)), scored.unit) for it in (score.mae, score.bias))
        side = "high" if score.bias > 0 else "low"
        sentences = [
            f"{who} was off by {miss} in each {STEP_NAMES[scored.step]}, and {bias} too {side} on average."
        ]
        sentences.append(self._verdict("It"))
        if name in scored.card.bands:
            sentences.append(
                f"Its {percent(scored.card.bands[name])} band held {percent(scored.card.band_held(name))}."
            )
        if scored.unmeasured:
            sentences.append(f"No usable reading to compare with: {_hours(scored.unmeasured)}.")
        return " ".join(sentences)

    def text(self) -> str:
        card = self.scored.card
        parts = [
            self._heading(),
            scores.overall_table(card),
            scores.hours_table(card, "MAE, hours after issue"),
            scores.days_table(card),
            scores.period_table(card),
            self._worst_table(),
            self.summary(),
        ]
        return "\n\n".join(filter(None, parts))

    def frame(self) -> pl.DataFrame:
        """A backtest's rows, less the peaks. The overall ones count the hours too."""
        rows, scored = scores.score_frame(self.scored.card), self.scored
        is_overall = pl.all_horizontal(pl.col(it).is_null() for it in ("hour_ahead", "period") if it in rows)
        hours = {"hours_scored": scored.hours, "hours_without_reading": scored.unmeasured}
        counts = {name: pl.when(is_overall).then(count) for name, count in hours.items()}
        return rows.select(pl.exclude("^peak_.*$"), **counts)

    def chart(self) -> dict[str, Any]:
        scored, name = self.scored, self.best
        own = scored.drawn.predictions[name]
        own = own if scored.card.bands.get(name) == USUAL_BAND else own._replace(band=None)
        drawn = replace(
            scored.drawn, predictions={name: own, PERSISTENCE: scored.drawn.predictions[PERSISTENCE]}
        )
        first, last = self._ends()
        backtest = Backtest(
            scored.card, Schedule(), scored.forecasts, first, last, scored.unit, [], replayed=drawn
        )
        whose = (
            [f"Drawn: meter {scored.drawn_meter}, which missed by the most."] if scored.drawn_meter else []
        )
        return backtest_chart(backtest, scored.unit, [self._heading(), *whose, self._verdict(self._subject)])

    def document(self) -> dict[str, Any]:
        scored, card = self.scored, self.scored.card
        first, last = self._ends()
        bands = {
            name: {"width": width, "held": card.band_held(name)} for name, width in scored.card.bands.items()
        }
        document = {
            "summary": self.summary(),
            "winner": self.winner(),
            "scores": [entry | {"band": bands.get(entry["name"])} for entry in scores.score_entries(card)],
            **({"periods": scores.period_entries(card)} if card.by else {}),
            "worst_days": [
                {"date": day.date, "mae": day.score.mae, "bias": day.score.bias}
                | {"yesterday_mae": day.yesterday and day.yesterday.mae}
                for day in card.worst_days(self.best)
            ],
            "forecasts": scored.forecasts,
            "hours_scored": scored.hours,
            "hours_without_reading": scored.unmeasured,
            "days": card.days,
            "first": first,
            "last": last,
            "unit": scored.unit,
            "step_minutes": scored.step.minutes,
            "notes": self.notes,
        }
        return with_reading(document, self.meter)

    @property
    def _subject(self) -> str:
        return "The forecast" if self.best == PLAIN_NAME else self.best

    def _verdict(self, subject: str) -> str:
        if not (found := self.scored.card.shared.scores):
            return "There are no baselines, for lack of earlier readings."
        baseline = min(BASELINES, key=lambda name: found[name].mae)
        ours, theirs = found[self.best].mae, found[baseline].mae
        if ours < theirs:
            return f'{subject} had {saving(ours, theirs)} less error than the best baseline, "{baseline}".'
        margin = f"{saving(theirs, ours)} less" if theirs < ours else "the same"
        return f'A baseline wins here: "{baseline}" had {margin} error.'

    def _ends(self) -> tuple[datetime, datetime]:
        zone = self.scored.zone
        return datetime.fromtimestamp(self.scored.first_second, zone), datetime.fromtimestamp(
            self.scored.last_second, zone
        )

    def _heading(self) -> str:
        scored, (first, last) = self.scored, self._ends()
        unit = f" in {scored.unit}" if scored.unit else ""
        return (
            f"{counted(scored.forecasts, 'forecast')}, scored on {_hours(scored.hours)} "
            f"from {first:%Y-%m-%d} to {last:%Y-%m-%d}. Errors are{unit} for each {STEP_NAMES[scored.step]}."
        )

    def _worst_table(self) -> str:
        days = self.scored.card.worst_days(self.best)
        number = number_format(days[0].score.mae)
        rows = [
            [f"{day:%a %Y-%m-%d}", number(own.mae), number(own.bias), number(naive.mae) if naive else "-"]
            for day, own, naive in days
        ]
        return table([["Worst days", "MAE", "bias", "yesterday's MAE"], *rows])


def _hours(count: float) -> str:
    return counted(int(count), "hour") if count.is_integer() else f"{count:,} hours"
