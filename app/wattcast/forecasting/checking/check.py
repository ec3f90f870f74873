"""Check one site's last whole day, or its days since a date."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wattcast.errors import BadInput, Note, option
from wattcast.forecasting.checking.alarms import BASE_DAYS
from wattcast.forecasting.checking.changes import FOLLOWED_DAYS, find_changes
from wattcast.forecasting.checking.expected import Past
from wattcast.forecasting.checking.findings import Describer, Finding
from wattcast.forecasting.checking.outages import Outage, find_outages
from wattcast.forecasting.checking.record import USUAL_DAYS, Record
from wattcast.forecasting.faults import find_faults
from wattcast.forecasting.site import Site, in_kwh
from wattcast.options import CheckOptions
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Flags, Floats
from wattcast.units import EPOCH, HOURLY, HOURS_PER_DAY, HOURS_PER_WEEK, Step

LOOK_BACK_DAYS = FOLLOWED_DAYS + BASE_DAYS  # to learn which alarms earlier checks have raised
LEAST_HISTORY_HOURS = HOURS_PER_WEEK - 1  # a week, in which the clocks may have gone forward


class CheckedDay(NamedTuple):
    date: date
    actual: float | None  # over its hours that have both a reading and a forecast
    usual: float | None
    unusual: bool  # its own check would have raised an alarm


class Steps(NamedTuple):
    """The readings of the days checked, beside the forecast from each one's midnight."""

    first_second: int
    step: Step
    actual: Floats
    low: Floats
    usual: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Check:
    findings: list[Finding]  # in order of their start
    days: list[CheckedDay]
    steps: Steps
    site: Site  # for its zone and unit; it holds no readings
    notes: list[str]

    @property
    def unusual(self) -> bool:
        return any(day.unusual for day in self.days)

    def is_new(self, finding: Finding) -> bool:
        """Whether it is an alarm of these days, and not one that a check of an earlier day has raised."""
        return finding.alarm_dates[-1] >= self.days[0].date


def history_hours(model: Model, options: CheckOptions) -> int:
    """How much of the past each forecast reads."""
    return min((options.history_days or USUAL_DAYS) * HOURS_PER_DAY, model.manifest.history_hours)


def check_site(
    site: Site, model: Model, options: CheckOptions, with_weather: Callable[[Site], Site] = lambda site: site
) -> Check:
    """Find what was unusual. `with_weather` completes the part of the site that forecasts are made from."""
    _refuse_unfit(site, model, options)
    site = in_kwh(site).at(options.step).from_whole_hour()
    raw, notes = Record.of(site.at(HOURLY)), [*site.notes]
    earliest = int(raw.midnights.searchsorted(LEAST_HISTORY_HOURS))
    since = _first_day(raw, earliest, options.since, notes)
    begin, first = raw.hours_of(since).start, max(since - LOOK_BACK_DAYS, earliest)

    outages = find_outages(raw, raw.hours_of(first).start)
    current = [it for it in outages if it.stop > begin]
    first = max(min([first, *(raw.day_of(it.start) for it in current)]), earliest)
    history = history_hours(model, options)
    skipped = max(raw.hours_of(first).start - history, 0)
    is_false = _false_hours(raw, outages, skipped)
    record = replace(raw, load=np.where(is_false, np.nan, raw.load))
    part = with_weather(_cleaned_part(site, is_false, skipped))
    expected = Past(part.at(HOURLY), skipped, model, history).expected(record, first)

    describer = Describer(expected, site)
    changes = [
        it
        for it in find_changes(expected)
        if it.stop > begin or it.last_day >= since or (it.is_open and it.comes_back)
    ]
    findings = [*map(describer.outage, current), *map(describer.change, changes)]
    findings.sort(key=lambda it: it.start.timestamp())
    steps, said = _steps(site, Past(part, skipped, model, history), raw, since)
    days = _days(raw, since, steps, findings)
    recovering = any(it.stop > begin - HOURS_PER_WEEK for it in outages)
    if all(day.usual is None for day in days) and not (findings or recovering):
        message = "Too many readings are missing, or are a counter's, to tell what was usual"
        raise BadInput("readings", f"{message} on {days[-1].date}. It needs half of the week before.")
    notes += [*part.notes[len(site.notes) :], *said, *_caveats(site, raw, since, days, is_false, current)]
    if "temperature" not in part.covariates and any(it.kind == "base_load" for it in findings):
        cure = f"Give the temperature, or {option('location')}, to rule that out."
        notes.append(Note(f"Heating or cooling can raise the base load too. {cure}", "location"))
    return Check(findings, days, steps, replace(site, load=np.empty(0), covariates={}), notes)


def _refuse_unfit(site: Site, model: Model, options: CheckOptions) -> None:
    if site.start_second is None:
        raise BadInput("start", "A check needs to know the days. Give `start`, or a file with times.")
    if model.spec.horizon < HOURS_PER_WEEK:
        message = f"Model {model.name} reaches {model.spec.horizon} hours ahead; a check needs a week."
        raise BadInput("model", f"{message} Use a daily model such as gru.")
    if options.step_minutes < site.step.minutes:
        message = (
            f"Readings of {site.step.minutes} minutes cannot be checked in steps of {options.step_minutes}."
        )
        raise BadInput("step_minutes", f"{message} Leave out {option('step_minutes')}.")


def _first_day(record: Record, earliest: int, since: date | None, notes: list[str]) -> int:
    last = len(record.dates) - 1
    if last < earliest:
        raise BadInput(
            "readings",
            f"Got {np.isfinite(record.load).sum()} hours of readings up to their last midnight; "
            "a check needs a whole day and the week before it. Two months say the most.",
        )
    if since is None:
        return last
    day = int(record.dates.searchsorted((since - EPOCH).days))
    if day > last:
        message = f"The last whole day of the readings is {record.date_of(last)}, which is before {since}."
        raise BadInput("since", f"{message} Give an earlier day, or newer readings.")
    if day < earliest:
        notes.append(f"The check begins on {record.date_of(earliest)}, since it needs the week before a day.")
    return max(day, earliest)


def _false_hours(record: Record, outages: list[Outage], from_hour: int) -> Flags:
    """The hours that say nothing of the site's use. Its return after an outage must not look like a rise."""
    is_false = np.pad(find_faults(record.load[None, from_hour:])[0], (from_hour, 0))
    for outage in outages:
        is_false[outage.start : outage.stop] = True
    return is_false


def _cleaned_part(site: Site, is_false: Flags, from_hour: int) -> Site:
    hidden, first = is_false.repeat(site.step.per_hour), from_hour * site.step.per_hour
    load = np.where(hidden, np.nan, site.load[: len(hidden)])[first:]
    covariates = {name: values[first:] for name, values in site.covariates.items()}
    return replace(site, load=load, start_second=site.second_of(first), covariates=covariates)


def _steps(site: Site, past: Past, record: Record, since: int) -> tuple[Steps, list[str]]:
    per_hour, lengths = site.step.per_hour, np.diff(record.midnights[since:])
    found, notes = past.forecast(record.midnights[since:-1], int(lengths.max()), site.step)
    in_day = np.arange(found.shape[2]) < lengths[:, None] * per_hour
    first, stop = record.hours_of(since).start * per_hour, len(record.load) * per_hour
    low, usual, high = found.swapaxes(0, 1)[:, in_day]
    return Steps(site.second_of(first), site.step, site.load[first:stop].copy(), low, usual, high), notes


def _days(record: Record, since: int, steps: Steps, findings: list[Finding]) -> list[CheckedDay]:
    alarms = {day for it in findings for day in it.alarm_dates}
    edges = (record.midnights[since:] - record.midnights[since]) * steps.step.per_hour
    days = []
    for day, (first, stop) in enumerate(pairwise(edges.tolist()), since):
        pairs = np.array([steps.actual[first:stop], steps.usual[first:stop]])
        known = pairs[:, ~np.isnan(pairs).any(axis=0)]
        actual, usual = known.sum(axis=1).tolist() if known.size else (None, None)
        days.append(CheckedDay(record.date_of(day), actual, usual, record.date_of(day) in alarms))
    return days


def _caveats(
    site: Site, record: Record, since: int, days: list[CheckedDay], is_false: Flags, outages: list[Outage]
) -> list[str]:
    notes: list[str] = []
    if site.calendar is None:
        notes.append(Note(f"Days and nights are taken in UTC. Give {option('timezone')}.", "timezone"))
    if unjudged := [day.date for day in days if day.usual is None]:
        more = f" and {len(unjudged) - 1} more" if len(unjudged) > 1 else ""
        notes.append(f"Use was not judged on {unjudged[0]}{more}, for lack of sound readings.")
    begin = record.hours_of(since).start
    set_aside = int((is_false | np.isnan(record.load))[begin:].sum())
    if count := set_aside - sum(it.stop - max(it.start, begin) for it in outages):
        notes.append(f"Not judged, being missing, glitches or a short outage's zeros: {count:,} h.")
    return notes
