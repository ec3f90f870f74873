"""A check of one site, reported."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
import polars as pl

from wattcast.forecasting.checking.changes import FOLLOWED_DAYS
from wattcast.forecasting.checking.check import Check
from wattcast.forecasting.checking.findings import Finding
from wattcast.meters import MeterHours
from wattcast.meters.phrases import counted
from wattcast.reports.check_chart import check_chart
from wattcast.reports.formats import time_column
from wattcast.reports.reading import with_reading
from wattcast.reports.text import number_format, with_unit
from wattcast.units import HOURS_PER_DAY

COLUMNS = (
    {"kind": pl.String, "start": pl.Int64, "end": pl.Int64}
    | dict.fromkeys(("actual", "usual", "excess", "excess_kw"), pl.Float64)
    | dict.fromkeys(("lasting", "ongoing", "new"), pl.Boolean)
    | {"sentence": pl.String}
)
NOT_NEW = "This is not new."
CAUSES = {
    "left_on": "Something may have been left on.",
    "not_shut_down": "The site seems not to have shut down.",
    "dead_meter": "The meter may be dead, or the power off.",
    "stuck_meter": "The meter may be stuck.",
}


@dataclass(frozen=True)
class CheckReport:
    check: Check
    meter: MeterHours | None = None

    @property
    def unusual(self) -> bool:
        return self.check.unusual

    @property
    def notes(self) -> list[str]:
        return self.check.notes

    def summary(self) -> str:
        days = self.check.days
        period, count = period_words(days[0].date, days[-1].date), sum(day.unusual for day in days)
        if not self.check.findings and all(day.usual is None for day in days):
            return f"Use could not be judged {period}, so soon after an outage."
        if not count:
            return f"Nothing {'new' if self.check.findings else 'unusual'} {period}."
        if len(days) == 1:
            return f"Something was unusual {period}."
        return f"Something was unusual on {count:,} of the {len(days):,} days {period}."

    def rows(self) -> list[dict[str, Any]]:
        """Each finding under the names of `COLUMNS`."""
        return [finding_row(it, self.check.is_new(it), self.check.site.unit) for it in self.check.findings]

    def text(self) -> str:
        return "\n".join([self.summary(), *(row["sentence"] for row in self.rows())])

    def frame(self) -> pl.DataFrame:
        return findings_frame(self.rows(), self.check.site.zone)

    def chart(self) -> dict[str, Any]:
        return check_chart(self.check, self.summary())

    def document(self) -> dict[str, Any]:
        check, steps = self.check, self.check.steps
        seconds = steps.first_second + steps.step.seconds * np.arange(len(steps.actual))
        series = {"times": [datetime.fromtimestamp(it, check.site.zone) for it in seconds.tolist()]}
        numbers = {
            name: getattr(steps, name).astype(np.float32) for name in ("actual", "usual", "low", "high")
        }
        document = {
            "unusual": check.unusual,
            "summary": self.summary(),
            "since": check.days[0].date,
            "until": check.days[-1].date,
            "unit": check.site.unit,
            "step_minutes": steps.step.minutes,
            "findings": self.rows(),
            "days": [day._asdict() for day in check.days],
            "series": series | numbers,
            "notes": check.notes,
        }
        return with_reading(document, self.meter)


def findings_frame(rows: list[dict[str, Any]], zone: tzinfo) -> pl.DataFrame:
    in_seconds = [row | {name: int(row[name].timestamp()) for name in ("start", "end")} for row in rows]
    frame = pl.DataFrame(in_seconds, COLUMNS)
    return frame.with_columns(time_column(frame[name], zone) for name in ("start", "end"))


def finding_row(finding: Finding, is_new: bool, unit: str | None) -> dict[str, Any]:
    row = {name: getattr(finding, name, None) for name in COLUMNS}
    parts = [
        f"{_when(finding)}:",
        _what(finding, unit),
        CAUSES.get(finding.kind),
        None if is_new else NOT_NEW,
    ]
    return row | {"new": is_new, "sentence": " ".join(filter(None, parts))}


def period_words(first: date, last: date) -> str:
    return f"on {last:%a %Y-%m-%d}" if first == last else f"from {first:%a %Y-%m-%d} to {last:%a %Y-%m-%d}"


def _when(finding: Finding) -> str:
    start, end = finding.start, finding.end
    if finding.daily_until or finding.kind == "base_load":
        last = (end - timedelta(seconds=1)).date()
        days = (
            f"Since {start:%a %Y-%m-%d}" if finding.ongoing else f"{start:%a %Y-%m-%d} to {last:%a %Y-%m-%d}"
        )
        if finding.became_usual:
            days = f"From {start:%a %Y-%m-%d} for {FOLLOWED_DAYS} days or more"
        until = finding.daily_until
        return f"{days}, each day from {start:%H:%M} to {_end_clock(until)}" if until else days
    if finding.ongoing:
        return f"Since {start:%a %Y-%m-%d, %H:%M}"
    if (end - timedelta(seconds=1)).date() == start.date():
        return f"{start:%a %Y-%m-%d, %H:%M} to {_end_clock(end)}"
    return f"{start:%a %Y-%m-%d, %H:%M} to {end:%a %Y-%m-%d, %H:%M}"


def _end_clock(end: datetime) -> str:
    return f"{end:%H:%M}".replace("00:00", "24:00")


def _what(finding: Finding, unit: str | None) -> str:
    actual, usual, hours = finding.actual or 0, finding.usual, finding.hours
    length = counted(int(hours) // HOURS_PER_DAY, "day") if hours >= 3 * HOURS_PER_DAY else f"{hours:g} h"

    def energy(value: float) -> str:
        return with_unit(_format_for(value)(value), unit)

    if finding.kind == "no_readings":
        return f"no readings for {length}."
    if finding.kind == "stuck_meter":
        return f"the same reading, {with_unit(f'{actual / hours:.6g}', unit)} an hour, for {length}."
    if finding.kind == "dead_meter":
        instead = f", where {energy(usual)} is usual" if usual and usual > 0 else ""
        return f"{'next to no' if actual else 'no'} use for {length}{instead}."
    assert usual is not None
    excess, rise = actual - usual, (actual - usual) / hours
    if finding.kind == "base_load":
        higher = f"{_format_for(rise)(rise)} {'kW' if unit else 'an hour'} higher"
        daily = energy(rise * HOURS_PER_DAY)
        return f"the base load {'is' if finding.ongoing else 'was'} {higher}, which is {daily} a day."
    if finding.daily_until:
        daily = energy(rise * ((finding.daily_until - finding.start) / timedelta(hours=1)))
        return f"{daily} a day more than usual, and {energy(excess)} in all."
    number = _format_for(excess)
    return f"{energy(excess)} more than usual ({number(actual)} for {number(usual)})."


def _format_for(value: float) -> Callable[[float], str]:
    return number_format(abs(value), 2 if abs(value) < 10 else 3)
