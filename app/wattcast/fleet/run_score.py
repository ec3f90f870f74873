"""Score the forecasts that were issued for a fleet: each meter's, or those of its totals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.ahead import map_ahead
from wattcast.fleet.partitions.forecasts import PlacedForecasts
from wattcast.fleet.reading.forecasts import read_fleet_forecasts
from wattcast.fleet.run import Run, Sink, start
from wattcast.fleet.shelf import Shelf
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.readout import Readout
from wattcast.fleet.tasks.scores import score_meters
from wattcast.fleet.totals.report import TotalsReport
from wattcast.fleet.totals.scores import score_totals
from wattcast.fleet.workers.work import Results, Tables
from wattcast.forecasting.issued_scores import Scored
from wattcast.meters import MeterFile
from wattcast.meters.forecasts.reader import Forecasts
from wattcast.meters.forecasts.rows import Measured
from wattcast.meters.phrases import counted, listed
from wattcast.options import ScoreOptions, SiteOptions
from wattcast.progress import Progress, Say, ignore, no_progress
from wattcast.reports.score import ScoreReport
from wattcast.scoring import Scorer
from wattcast.units import MS_PER_SECOND, step_of

PARTITIONS_AT_ONCE = 2  # more would take more memory


def score_fleet(
    files: FleetFiles,
    source: Sequence[MeterFile],
    options: ScoreOptions,
    output: Sink,
    say: Say = ignore,
    progress: Progress = no_progress,
) -> TotalsReport[ScoreReport] | ScoreReport:
    """Write each meter's scores to `output` and return them pooled; or return the totals', if asked for."""
    with (
        start(files, SiteOptions(), None, output, say, progress, slow_work=False) as run,
        Shelf(run.fleet.folder) as shelf,
    ):
        group_by = files.options.group_by
        id_columns = [files.meter_column, "meter", *([group_by] if group_by else [])]
        zone, is_guessed = run.fleet.layout.zone, run.fleet.layout.zone_is_guessed
        site = Measured(zone, None, id_columns, zone if is_guessed else None)
        forecasts = read_fleet_forecasts(source, options, site, shelf, progress)
        if files.adds_up:
            return score_totals(run, forecasts, options)
        if forecasts.id_column in (None, "group"):
            cure = (
                f"If they are for their sum, give {option('total', True)}; for groups, {option('group_by')}"
            )
            names = f"{quoted(files.meter_column)} or 'meter'"
            problem = f"The readings are of many meters, but the forecasts have no column {names}."
            raise BadInput("total", f"{problem} {cure}; for one of them, {option('meter')}.")
        results, pooled = _score_each(run, forecasts, options, shelf)
        for note in pooled.notes:
            say(note)
        run.account(results, "Scored")
        run.write_scores(results, pooled)
    return pooled


def _score_each(
    run: Run, forecasts: Forecasts, options: ScoreOptions, shelf: Shelf
) -> tuple[Results, ScoreReport]:
    read, layout = run.do(Readout()), run.fleet.layout
    meters, ids = read.scan("readings").select("meter", "minutes").collect(), forecasts.ids()
    if not len(minutes := meters.filter(pl.col("meter").is_in(ids.implode()))["minutes"]):
        theirs, ours = quoted(ids[0]), listed(meters["meter"].head(3).to_list())
        raise BadInput("forecasts", f"No meter has both forecasts and readings: {theirs} is not like {ours}.")
    if unknown := ids.filter(~ids.is_in(meters["meter"].implode())).to_list():
        note = f"Forecast, but with no readings: {counted(len(unknown), 'meter')} ({listed(unknown)})."
        forecasts = replace(forecasts, notes=[*forecasts.notes, note])
    placed = PlacedForecasts(forecasts.rows, meters["meter"], shelf)
    forecasts, step = replace(forecasts, rows=placed.rows), step_of(max(minutes))
    scorer = Scorer(forecasts, options, step, layout.phase // MS_PER_SECOND, layout.unit)
    parts: list[Path | Tables] = []
    pooled: Scored | None = None
    with run.progress("Scoring meters", len(meters)) as advance:
        for count, scored, tables in map_ahead(
            lambda it: _score_partition(scorer, placed, *it), _partitions(read), PARTITIONS_AT_ONCE
        ):
            for each in scored:
                pooled = pooled + each if pooled else each
            parts.append(shelf.put_result(tables))
            advance(count)
    scorer.side_by_side.refuse_if_empty()
    if pooled is None:
        raise scorer.no_overlap()
    pooled = replace(pooled, unmeasured=pooled.unmeasured + scorer.counts["unmeasured"])
    return Results(parts, None, 0), ScoreReport(replace(pooled, notes=scorer.notes_on(pooled)))


def _partitions(read: Results) -> Iterator[tuple[int, Tables]]:
    """Give each partition's tables, after the place of its first meter."""
    names, first = ("readings", "failed", "notes"), 0
    for tables in zip(*map(read.each, names), strict=True):
        yield first, dict(zip(names, tables, strict=True))
        first += len(tables[0])


def _score_partition(
    scorer: Scorer, placed: PlacedForecasts, first: int, read: Tables
) -> tuple[int, list[Scored], Tables]:
    readings = read["readings"]
    groups = placed.in_groups(first, first + len(readings))
    scored, rows, failed = zip(
        *(score_meters(scorer, scorer.side_by_side.table(own), readings[meters]) for meters, own in groups),
        strict=True,
    )
    tables = {"rows": pl.concat(rows), "failed": pl.concat([read["failed"], *failed]), "notes": read["notes"]}
    return len(readings), list(filter(None, scored)), tables
