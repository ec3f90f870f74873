"""Check a fleet: each meter, or its totals."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.run import Sink, start
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.checks import CheckEach, meters_frame
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.totals.latest import of_each_total
from wattcast.fleet.totals.passes import Survey
from wattcast.fleet.totals.report import TotalsReport
from wattcast.fleet.weather import WHOLE_PAST, Lacks
from wattcast.forecasting.checking.changes import FOLLOWED_DAYS
from wattcast.forecasting.checking.check import LOOK_BACK_DAYS, check_site, history_hours
from wattcast.forecasting.checking.findings import Finding
from wattcast.forecasting.site import Site
from wattcast.meters.phrases import counted
from wattcast.options import CheckOptions
from wattcast.progress import Progress, Say, ignore, no_progress
from wattcast.reports.check import CheckReport, finding_row
from wattcast.reports.fleet_check import FleetCheckReport
from wattcast.runtime.catalog import Catalog
from wattcast.units import HOURS_PER_DAY, SECONDS_PER_HOUR

SILENT_DAYS = 3  # a meter that is so far behind the others has stopped; any other is only late


def check_fleet(
    files: FleetFiles,
    options: CheckOptions,
    output: Sink,
    models: Path | None = None,
    say: Say = ignore,
    progress: Progress = no_progress,
) -> FleetCheckReport | CheckReport:
    """Check each meter, or the totals. `output` is given only the work and the failed meters."""
    model = Catalog(models)[options.model]
    past = (
        WHOLE_PAST if options.since else (LOOK_BACK_DAYS + 2) * HOURS_PER_DAY + history_hours(model, options)
    )
    lacks = Lacks.of(options, files.columns, model.spec.places, past)

    def check_total(site: Site) -> tuple[CheckReport, list[str]]:
        late = int(np.isnan(site.load[::-1]).argmin())  # hours for which most meters have yet to report
        found = check_site(replace(site, load=site.load[: len(site.load) - late]), model, options)
        return CheckReport(found), found.notes

    with start(files, options, lacks, output, say, progress, slow_work=not files.adds_up) as run:
        layout = run.fleet.layout
        zone = layout.zone or UTC
        if files.adds_up:
            return _of_totals(of_each_total(run.portfolio(Survey()), check_total, model, past, options))
        results = run.account_for(
            CheckEach(ModelName.of(model, models), zone, layout.unit, options), "Checked"
        )
        findings, reach = pl.concat(results.each("findings")), pl.concat(results.each("reach"))
    return _of_meters(findings, reach, options.since, zone, layout.unit)


def _of_meters(
    findings: pl.DataFrame, reach: pl.DataFrame, since: date | None, zone: tzinfo, unit: str | None
) -> FleetCheckReport:
    """Add the meters that have stopped while the others go on. Their own last day is no news."""
    until: date = reach["last_day"].sort()[len(reach) // 2]
    if since and since > until:
        message = f"The last whole day of most meters is {until}, which is before {since}."
        raise BadInput("since", f"{message} Give an earlier day, or newer readings.")
    first: date = reach["first_day"].drop_nulls().sort()[0] if since else until
    silent = reach.filter(pl.col("last_day") <= until - timedelta(SILENT_DAYS))
    if since is None:
        findings = findings.join(silent, "meter", "anti")
    rows, end = [], datetime.combine(until + timedelta(days=1), time(), zone)
    listed = silent.filter(pl.col("last_day") >= first - timedelta(FOLLOWED_DAYS))
    for meter, second, last_day, _ in listed.iter_rows():
        alarm, hours = last_day + timedelta(SILENT_DAYS), (end.timestamp() - second) / SECONDS_PER_HOUR
        gap = Finding(
            "no_readings", datetime.fromtimestamp(second, zone), end, hours, None, None, (alarm,), True
        )
        rows.append({"meter": meter} | finding_row(gap, alarm >= first, unit))
    others = {
        f"Silent for over {FOLLOWED_DAYS} days, and not listed": len(silent) - len(listed),
        f"Checked up to their own last whole day, which is not {until}": (reach["last_day"] != until).sum()
        - len(silent),
    }
    notes = [f"{what}: {counted(int(count), 'meter')}." for what, count in others.items() if count]
    return FleetCheckReport(
        pl.concat([findings, meters_frame(rows, zone)]), len(reach), first, until, unit, notes
    )


def _of_totals(totals: TotalsReport[CheckReport]) -> FleetCheckReport | CheckReport:
    checks = [it.check for it in totals.reports.values()]
    if totals.group_column is None:
        return CheckReport(replace(checks[0], notes=totals.notes))
    since, until = min(it.days[0].date for it in checks), max(it.days[-1].date for it in checks)
    unit = checks[0].site.unit
    return FleetCheckReport(totals.frame(), len(checks), since, until, unit, totals.notes, totals.failed)
