"""A scorecard as tables to read, as JSON and as rows."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from itertools import pairwise
from typing import Any

import polars as pl

from wattcast.forecasting.forecasters import BASELINES
from wattcast.forecasting.scores import PERSISTENCE, Score, Scorecard
from wattcast.reports.text import number_format, percent, table
from wattcast.units import HOURS_PER_DAY

MEASURES = [field.name for field in fields(Score)]
DAY_MEASURES = [name for name in MEASURES if name != "mean_bias"]
DAY_COLUMNS = {f"{stem}_{name}": pl.Float64 for stem in ("total", "peak") for name in DAY_MEASURES}


def overall_table(card: Scorecard) -> str:
    scores = card.scores
    number = _number_format(scores)
    rows = [["", "MAE", "RMSE", "bias", "bias of mean", "gain", "80% band held"]]
    for name, score in scores.items():
        errors = [score.mae, score.rmse, score.bias, score.mean_bias]
        shares = map(percent, (score.gain, score.coverage_80))
        rows.append([name, *("-" if it is None else number(it) for it in errors), *shares])
    return table(rows)


def hours_table(card: Scorecard, title: str = "MAE, hours ahead") -> str:
    number = _number_format(card.scores)
    # Finely where the error grows fastest, and then by day. The 25th hour of a day joins the last row.
    edges = [it for it in (0, 1, 2, 3, 6, 12, 18) if it < card.hours]
    edges += range(HOURS_PER_DAY, card.hours - 1, HOURS_PER_DAY)
    rows = [[title, *card.scores]]
    for before, last in pairwise([*edges, card.hours]):
        if ahead := card.scores_for(slice(before, last)):
            label = str(last) if before + 1 == last else f"{before + 1}-{last}"
            rows.append([label, *_maes(card, ahead, number)])
    return table(rows)


def days_table(card: Scorecard, total: str = "A day's total", peak: str = "A day's peak") -> str:
    """The errors of the days' totals, and then of their peaks. Empty if no day was measured in full."""
    rows: list[list[str]] = []
    for title, scores in ((total, card.totals), (peak, card.peaks)):
        if scores:
            number = _number_format(scores)
            rows += [[""] * 6] * bool(rows) + [[title, "MAE", "as a share", "bias", "gain", "80% band held"]]
            rows += [
                [
                    name,
                    number(it.mae),
                    percent(it.relative_mae),
                    number(it.bias),
                    *map(percent, (it.gain, it.coverage_80)),
                ]
                for name, it in scores.items()
            ]
    return "\n".join(line.rstrip() for line in table(rows).splitlines())


def period_table(card: Scorecard) -> str:
    """Each week's or month's MAE, with the first forecaster's gain and band. Empty without `by`."""
    if card.by is None:
        return ""
    number, first = _number_format(card.scores), next(iter(card.scores))
    rows = [[f"MAE, by {card.by}", *card.scores, f"{first}'s gain", "80% band held"]]
    for start, scores in card.by_period:
        label, own = f"{start:%Y-%m}" if card.by == "month" else str(start), scores[first]
        rows.append([label, *_maes(card, scores, number), *map(percent, (own.gain, own.coverage_80))])
    return table(rows)


def score_entries(card: Scorecard) -> list[dict[str, Any]]:
    """The `scores` of the JSON."""
    each_hour, totals, peaks = _each_hour(card), card.totals, card.peaks
    return [
        {"name": name, "kind": "baseline" if name in BASELINES else "model"}
        | _measures(score)
        | {"day_total": totals.get(name), "day_peak": peaks.get(name)}
        | {"by_hour_ahead": [hour.get(name) for hour in each_hour]}
        for name, score in card.scores.items()
    ]


def period_entries(card: Scorecard) -> list[dict[str, Any]]:
    """The `periods` of the JSON."""
    return [
        {"start": start, "scores": [{"name": name} | _measures(it) for name, it in scores.items()]}
        for start, scores in card.by_period
    ]


def score_rows(card: Scorecard) -> list[dict[str, Any]]:
    """A row for each forecaster overall, with its days' measures; then one for each `period`."""
    days = {"total": card.totals, "peak": card.peaks}
    overall = [
        {"name": name}
        | _measures(score)
        | {
            f"{stem}_{it}": getattr(each.get(name), it, None)
            for stem, each in days.items()
            for it in DAY_MEASURES
        }
        for name, score in card.scores.items()
    ]
    return overall + [row for start, scores in card.by_period for row in _rows(scores, period=start)]


def score_schema(with_periods: bool) -> dict[str, Any]:
    """The columns of `score_rows`, after the name."""
    return ({"period": pl.Date} if with_periods else {}) | dict.fromkeys(MEASURES, pl.Float64) | DAY_COLUMNS


def score_frame(card: Scorecard) -> pl.DataFrame:
    """`score_rows`, which have no `hour_ahead`; then a row for each forecaster at each hour ahead."""
    hours = [row for at, scores in enumerate(_each_hour(card), 1) for row in _rows(scores, hour_ahead=at)]
    schema = {"name": pl.String, "hour_ahead": pl.Int64} | score_schema(card.by is not None)
    return pl.DataFrame(score_rows(card) + hours, schema)


def _number_format(scores: Mapping[str, Score]) -> Callable[[float], str]:
    return number_format(scores.get(PERSISTENCE, next(iter(scores.values()))).mae)


def _maes(card: Scorecard, scores: Mapping[str, Score], number: Callable[[float], str]) -> list[str]:
    """A cell for each of the card's forecasters. The baselines may lack some of a scored forecast's hours."""
    return [number(scores[name].mae) if name in scores else "-" for name in card.scores]


def _each_hour(card: Scorecard) -> list[dict[str, Score]]:
    return [card.scores_for(slice(hour, hour + 1)) for hour in range(card.hours)]


def _rows(scores: Mapping[str, Score], **place: object) -> list[dict[str, Any]]:
    return [{"name": name} | place | _measures(score) for name, score in scores.items()]


def _measures(score: Score) -> dict[str, Any]:
    return {name: getattr(score, name) for name in MEASURES}
