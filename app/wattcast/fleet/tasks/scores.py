"""Score the issued forecasts of each of some meters."""

from dataclasses import replace

import numpy as np
import polars as pl

from wattcast.fleet.tasks.readout import pasts_in
from wattcast.fleet.totals.scores import NO_READING
from wattcast.forecasting.issued_scores import IssuedCard, Scored
from wattcast.forecasting.replayed import Replayed
from wattcast.forecasting.scores import first_day, period_numbers
from wattcast.reports.scores import MEASURES
from wattcast.runtime.tensors import Integers
from wattcast.scoring import Scorer


def score_meters(
    scorer: Scorer, rows: pl.DataFrame, readings: pl.DataFrame
) -> tuple[Scored | None, pl.DataFrame, pl.DataFrame]:
    """Give the meters' pooled scores, a row for each one's, and why the others have none.

    `rows` are those of their forecasts, and `readings` come from a `Readout`.
    """
    ids = rows["id"].unique(maintain_order=True)
    reasons = dict.fromkeys(readings["meter"], scorer.side_by_side.no_rows) | dict.fromkeys(ids, NO_READING)
    scored, scores = None, pl.DataFrame(schema=_schema(scorer))
    if len(ids):
        issued = scorer.issued(rows)
        in_order = ids.to_frame("meter").join(readings, "meter", maintain_order="left")
        pasts = pasts_in(in_order, scorer.step).take(issued.owners)
        replayed = scorer.replayed(issued, pasts, scorer.known_until(issued, pasts))
        if scored := scorer.scored(replayed, issued.owners):
            scores = _meter_rows(scorer, scored, replayed, issued.owners, ids)
            scored = _drawing_the_worst(scored, scorer.names[0], issued.owners, ids)
    failed = pl.DataFrame(list(reasons.items()), {"meter": pl.String, "reason": pl.String}, orient="row")
    return scored, scores, failed.join(scores, "meter", "anti", maintain_order="left")


def _schema(scorer: Scorer) -> pl.Schema:
    counts = {"forecasts": pl.Int64, "hours_scored": pl.Float64, "hours_without_reading": pl.Float64}
    period = {"period": pl.Date} if scorer.options.by else {}
    return pl.Schema(
        {"meter": pl.String, "name": pl.String} | period | counts | dict.fromkeys(MEASURES, pl.Float64)
    )


def _meter_rows(
    scorer: Scorer, scored: Scored, replayed: Replayed, owners: Integers, ids: pl.Series
) -> pl.DataFrame:
    """A row for each meter and forecaster, and then one for each of the meter's weeks or months."""
    by, columns = scorer.options.by, np.broadcast_to(owners[:, None], replayed.actual.shape)
    hours, unmeasured = scorer.hours(replayed, owners)
    counts = {
        "forecasts": np.bincount(owners, replayed.is_scored),
        "hours_scored": hours,
        "hours_without_reading": unmeasured,
    }
    whole = _column_scores(scorer, replayed, columns)
    tables = [whole.hstack(pl.DataFrame(counts)[whole["column"]]).rename({"column": "owner"})]
    if by:
        periods = period_numbers(replayed.dates(scored.zone), by)
        earliest, count = int(periods.min()), int(np.ptp(periods)) + 1
        days = pl.Series([first_day(earliest + at, by) for at in range(count)])
        scores = _column_scores(scorer, replayed, columns * count + periods - earliest)
        tables.append(
            scores.with_columns(period=days[scores["column"] % count], owner=pl.col("column") // count)
        )
    rows = pl.concat(tables, how="diagonal").sort("owner", maintain_order=True)
    return rows.with_columns(meter=ids[rows["owner"]]).select(*(schema := _schema(scorer))).cast(schema)


def _column_scores(scorer: Scorer, replayed: Replayed, columns: Integers) -> pl.DataFrame:
    """Score the steps by the `column` that each counts for, with a row for each forecaster."""
    card = IssuedCard.by_owner(replayed, columns, scorer.bands)
    tables = [
        pl.DataFrame(measures, nan_to_null=True).with_columns(
            name=pl.lit(name), column=pl.int_range(pl.len()) + int(columns.min())
        )
        for name, measures in card.measures_of("owners", None).items()
    ]
    return pl.concat(tables).drop_nulls("mae").sort("column", maintain_order=True)


def _drawing_the_worst(scored: Scored, name: str, owners: Integers, ids: pl.Series) -> Scored:
    """Keep the forecasts of only the meter whose misses add up to the most."""
    drawn = scored.drawn
    misses = np.bincount(owners, np.nansum(np.abs(drawn.predictions[name].median - drawn.actual), axis=1))
    worst = int(np.where(np.bincount(owners, drawn.is_scored), misses, -1).argmax())
    drawn = drawn.take(np.flatnonzero(owners == worst))
    return replace(scored, drawn=drawn, drawn_meter=ids[worst], drawn_miss=float(misses[worst]))
