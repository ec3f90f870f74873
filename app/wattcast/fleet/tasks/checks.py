"""Check each meter of a partition."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any

import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.reading.meters import Meters
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.workers.work import Tables
from wattcast.forecasting.checking.check import check_site
from wattcast.options import CheckOptions
from wattcast.reports.check import CheckReport, findings_frame
from wattcast.units import HOURLY

REACH_COLUMNS = {"meter": pl.String, "end": pl.Int64, "last_day": pl.Date, "first_day": pl.Date}


@dataclass(frozen=True)
class CheckEach:
    """Gives the `findings`, and each meter's `reach`: the end of its readings and of its days checked."""

    model: ModelName
    zone: tzinfo
    unit: str | None
    options: CheckOptions

    def __call__(self, meters: Meters) -> Tables:
        model, options = self.model.load(), self.options
        if options.step == HOURLY:
            meters.keep_hours_only()
        rows, reach = [], []
        for place, site in meters.sites(options):
            meter, end, first_day = meters.ids[place], site.second_of(len(site.load)), None
            site.unit = self.unit
            last_day = datetime.fromtimestamp(end, self.zone).date() - timedelta(days=1)
            try:
                if options.since is None or options.since <= last_day:
                    found = check_site(site, model, options)
                    meters.notes.update(found.notes)
                    rows += [{"meter": meter} | row for row in CheckReport(found).rows()]
                    first_day = found.days[0].date
                reach.append((meter, end, last_day, first_day))
            except BadInput as error:
                meters.reasons[place] = str(error)
        return {
            "findings": meters_frame(rows, self.zone),
            "reach": pl.DataFrame(reach, REACH_COLUMNS, orient="row"),
        }


def meters_frame(rows: list[dict[str, Any]], zone: tzinfo) -> pl.DataFrame:
    """Findings, each after its `meter`."""
    return findings_frame(rows, zone).insert_column(
        0, pl.Series("meter", [it["meter"] for it in rows], pl.String)
    )
