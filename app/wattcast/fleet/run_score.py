"""Score the forecasts that were issued for a fleet: each meter's, or those of its totals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.run import Run, Sink, start
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.readout import Readout
from wattcast.fleet.tasks.scores import score_partition
from wattcast.fleet.totals.report import TotalsReport
from wattcast.fleet.totals.scores import score_totals
from wattcast.fleet.workers.work import Results, Tables
from wattcast.meters import MeterFile
from wattcast.meters.forecasts.reader import Forecasts, read_forecasts
from wattcast.meters.forecasts.rows import Measured
from wattcast.meters.phrases import counted, listed
from wattcast.options import ScoreOptions, SiteOptions
from wattcast.progress import Progress, Say, ignore, no_progress
from wattcast.reports.score import ScoreReport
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
        scored, rows, reasons = score_partition(scorer, readings)
        found += [scored] if scored else []
        tables: Tables = {"rows": rows, "failed": pl.concat([failed, reasons]), "notes": notes}
        parts.append(tables)
    if not found:
        raise scorer.no_overlap()
    pooled = reduce(add, found)
    pooled = replace(pooled, unmeasured=pooled.unmeasured + scorer.counts["unmeasured"])
    return Results(parts, None, 0), ScoreReport(replace(pooled, notes=scorer.notes_on(pooled)))
