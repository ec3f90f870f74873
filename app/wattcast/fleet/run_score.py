"""Score the forecasts that were issued for a fleet: each meter's, or those of its totals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.run import Run, Sink, start
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.readout import Readout, pasts_in
from wattcast.fleet.totals.report import TotalsReport
from wattcast.fleet.totals.scores import NO_FORECAST, NO_READING, score_totals
from wattcast.fleet.workers.work import Results, Tables
from wattcast.forecasting.issued_scores import IssuedCard, Scored
from wattcast.forecasting.replayed import Replayed
from wattcast.forecasting.scores import first_day, period_numbers
from wattcast.meters import MeterFile
from wattcast.meters.forecasts.reader import Forecasts, read_forecasts
from wattcast.meters.forecasts.rows import Measured
from wattcast.meters.phrases import counted, listed
from wattcast.options import ScoreOptions, SiteOptions
from wattcast.progress import Progress, Say, ignore, no_progress
from wattcast.reports.score import ScoreReport
from wattcast.reports.scores import MEASURES
from wattcast.runtime.tensors import Integers
from wattcast.scoring import Scorer
from wattcast.units import MS_PER_SECOND, step_of


def score_fleet(
    files: FleetFiles,
    source: Sequence[MeterFile],
    options: ScoreOptions,
    output: Sink,
    say: Say = ignore,
    progress: Progress = no_progress,
) -> TotalsReport[ScoreReport] | ScoreReport:
    """Write each meter's scores to `output` and return them pooled; or return the totals', if asked for."""
    with start(files, SiteOptions(), None, output, say, progress, slow_work=False) as run:
        group_by = files.options.group_by
        id_columns = [files.meter_column, "meter", *([group_by] if group_by else [])]
        zone, is_guessed = run.fleet.layout.zone, run.fleet.layout.zone_is_guessed
        forecasts = read_forecasts(
            source, options, Measured(zone, None, id_columns, zone if is_guessed else None)
        )
        if files.adds_up:
            return score_totals(run, forecasts, options)
        if forecasts.id_column in (None, "group"):
            cure = (
                f"If they are for their sum, give {option('total', True)}; for groups, {option('group_by')}"
            )
            names = f"{quoted(files.meter_column)} or 'meter'"
            problem = f"The readings are of many meters, but the forecasts have no column {names}."
            raise BadInput("total", f"{problem} {cure}; for one of them, {option('meter')}.")
        results, pooled = _score_meters(run, forecasts, options)
        for note in pooled.notes:
            say(note)
        run.account(results, "Scored")
        run.write_scores(results, pooled)
    return pooled


def _score_meters(run: Run, forecasts: Forecasts, options: ScoreOptions) -> tuple[Results, ScoreReport]:
    read, layout = run.do(Readout()), run.fleet.layout
    meters = read.scan("readings").select("meter", "minutes").collect()
    ids = forecasts.rows["id"].unique(maintain_order=True)
    if not (minutes := meters.filter(pl.col("meter").is_in(ids.implode()))["minutes"].to_list()):
        theirs, ours = quoted(ids[0]), listed(meters["meter"].head(3).to_list())
        raise BadInput("forecasts", f"No meter has both forecasts and readings: {theirs} is not like {ours}.")
    scorer = Scorer(forecasts, options, step_of(max(minutes)), layout.phase // MS_PER_SECOND, layout.unit)
    if unknown := ids.filter(~ids.is_in(meters["meter"].implode())).to_list():
        scorer.notes.append(
            f"Forecast, but with no readings: {counted(len(unknown), 'meter')} ({listed(unknown)})."
        )
    parts, found = [], []
    for readings, failed, notes in zip(*map(read.each, ("readings", "failed", "notes")), strict=True):
        scored, rows, reasons = _score_partition(scorer, readings)
        found += [scored] if scored else []
        tables: Tables = {"rows": rows, "failed": pl.concat([failed, reasons]), "notes": notes}
        parts.append(tables)
    if not found:
        raise scorer.no_overlap()
    pooled = reduce(add, found)
    pooled = replace(pooled, unmeasured=pooled.unmeasured + scorer.counts["unmeasured"])
    return Results(parts, None, 0), ScoreReport(replace(pooled, notes=scorer.notes_on(pooled)))


def _score_partition(
    scorer: Scorer, readings: pl.DataFrame
) -> tuple[Scored | None, pl.DataFrame, pl.DataFrame]:
    """Gives the meters' pooled scores, a row for each one's, and why the others have none."""
    rows = scorer.rows.filter(pl.col("id").is_in(readings["meter"].implode()))
    ids = rows["id"].unique(maintain_order=True)
    reasons = dict.fromkeys(readings["meter"], NO_FORECAST) | dict.fromkeys(ids, NO_READING)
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
    card, forecasts = (
        IssuedCard.by_owner(replayed, columns, scorer.bands),
        np.bincount(owners, replayed.is_scored),
    )
    hours, unmeasured = scorer.hours(replayed, owners)
    periods = period_numbers(replayed.dates(scored.zone), by) if by else np.zeros(1, np.int64)
    earliest, count = int(periods.min()), int(np.ptp(periods)) + 1
    by_period = (
        IssuedCard.by_owner(replayed, columns * count + periods - earliest, scorer.bands) if by else card
    )
    rows = []
    for at, meter in enumerate(ids):
        counts = {
            "forecasts": int(forecasts[at]),
            "hours_scored": hours[at],
            "hours_without_reading": unmeasured[at],
        }
        found = [(counts, card.scores_at("owners", at))]
        if by:
            found += [
                (
                    {"period": first_day(earliest + period, by)},
                    by_period.scores_at("owners", at * count + period),
                )
                for period in range(count)
            ]
        rows += [
            {"meter": meter, "name": name, **facts}
            | {measure: getattr(score, measure) for measure in MEASURES}
            for facts, scores in found
            for name, score in scores.items()
        ]
    return pl.DataFrame(rows, _schema(scorer))


def _drawing_the_worst(scored: Scored, name: str, owners: Integers, ids: pl.Series) -> Scored:
    """Keep the forecasts of only the meter whose misses add up to the most."""
    drawn = scored.drawn
    misses = np.bincount(owners, np.nansum(np.abs(drawn.predictions[name].median - drawn.actual), axis=1))
    worst = int(np.where(np.bincount(owners, drawn.is_scored), misses, -1).argmax())
    drawn = drawn.take(np.flatnonzero(owners == worst))
    return replace(scored, drawn=drawn, drawn_meter=ids[worst], drawn_miss=float(misses[worst]))
