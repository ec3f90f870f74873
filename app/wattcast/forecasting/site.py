"""One site's history, wherever it came from. Every interface makes it here, so all check it alike."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo

import numpy as np

from wattcast.bounds import FIRST_YEAR, LAST_YEAR, MAX_HORIZON_HOURS
from wattcast.covariates import COVARIATES, OWN_CHANNELS, covariate_named
from wattcast.errors import BadInput, option, quoted
from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.days_off import closed_days, find_country
from wattcast.forecasting.resample import energy_at, means_at
from wattcast.options import PlainOptions, SiteOptions
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURLY, UNITS, Step, step_of
from wattcast.zones import find_zone

NOTHING_KNOWN = SiteOptions()
Values = Sequence[float | None] | Floats
# (covariate, origins, steps ahead, step) -> (origins, steps ahead) as it was forecast by then, or NaN
Foreseen = Callable[[str, Sequence[int], int, Step], Floats]


@dataclass(slots=True, eq=False)
class Site:
    load: Floats  # the energy of consecutive elapsed steps, NaN where missing
    start_second: int | None = None  # when the first reading begins, in Unix time
    calendar: Calendar | None = None  # None where local time is unknown
    covariates: Mapping[str, Floats] = field(default_factory=dict)  # from the same start; of any length
    unit: str | None = None  # with a unit of power, `load` is in that times hours, and forecasts are in it
    step: Step = HOURLY
    notes: Sequence[str] = ()  # what was assumed in making it
    zone_is_guessed: bool = False  # its times had no offset, so they were read in this machine's zone
    size_error: float | None = None  # of a total that is partly guessed: its standard error, as a share
    foreseen: Foreseen | None = None
    # (stretches, 2) in Unix time, whose steps the reader worked out from the reading at each one's end
    pending: Integers | None = None
    place: tuple[float, float] | None = None  # its latitude and longitude, where its file has them

    @property
    def zone(self) -> tzinfo:
        return self.calendar.zone if self.calendar else UTC

    def second_of(self, index: int) -> int:
        return (self.start_second or 0) + index * self.step.seconds

    def time_of(self, index: int) -> datetime | None:
        """When the step with this index begins, in local time where that is known."""
        return None if self.start_second is None else datetime.fromtimestamp(self.second_of(index), self.zone)

    @property
    def end(self) -> datetime | None:
        return self.time_of(len(self.load))

    @property
    def begun(self) -> int:
        """How many of the last readings lie in a clock hour that they do not complete."""
        end = None if self.step.per_hour == 1 else self.end
        return end.minute // self.step.minutes if end else 0

    def origin(self, step: Step) -> int:
        """When a forecast with this step begins, in Unix time: at the start of the step that is under way."""
        return self.second_of(len(self.load)) - self.begun * self.step.seconds % step.seconds

    def from_whole_hour(self) -> "Site":
        """Drop the readings before the first whole hour. With no start, hours end with the readings."""
        first = (len(self.load) - self.begun) % self.step.per_hour
        return replace(
            self,
            load=self.load[first:],
            start_second=None if self.start_second is None else self.second_of(first),
            covariates={name: values[first:] for name, values in self.covariates.items()},
        )

    def at(self, step: Step) -> "Site":
        """The same site in whole steps of another length. Longer readings are shared out evenly."""
        if step == self.step:
            return self
        site = self.from_whole_hour()
        covariates = {name: means_at(values, site.step, step) for name, values in site.covariates.items()}
        return replace(site, load=energy_at(site.load, site.step, step), covariates=covariates, step=step)

    def covariate(self, name: str, first: int, stop: int) -> Floats:
        """A covariate's values for the steps from `first` to `stop`, NaN past its end."""
        values = self.covariates[name][first:stop]
        lacking = stop - first - len(values)
        return np.concatenate([values, np.full(lacking, np.nan)]) if lacking else values


def make_site(
    readings: Values,
    start: datetime | None = None,
    zone: tzinfo | None = None,
    options: SiteOptions = NOTHING_KNOWN,
    covariates: Mapping[str, Values] | None = None,
    unit: str | None = None,
    step: Step = HOURLY,
) -> Site:
    """Check what a user knows of a site. Covariates begin with the readings, and may run on after them."""
    unit = unit if unit in UNITS else _unit_meant(unit) if unit else None
    site = Site(as_floats(readings), unit=unit, step=step)
    if unit and UNITS[unit].is_power:
        site.load = site.load / step.per_hour
    notes: list[str] = []
    if start is not None:
        start = _place_start(start, zone)
        site.start_second = int(start.timestamp())
        if step == HOURLY and (start.minute % 15 or start.second):
            notes.append(f"The start is not on the hour, so every hour is taken to begin at :{start:%M}.")
    if start or zone or options.country is not None or options.closed:
        site.calendar = choose_calendar(start, zone, options, notes)
    if covariates:
        if len(covariates.keys() - COVARIATES) > len(OWN_CHANNELS):
            message = f"Got too many covariates. Give at most {len(OWN_CHANNELS)} of your own."
            raise BadInput("covariates", message)
        site.covariates = {name: _checked(name, values) for name, values in covariates.items()}
    site.notes = notes
    check_start(site, step)
    return site


def plain_site(
    readings: Values,
    start: datetime | None,
    options: PlainOptions,
    covariates: Mapping[str, Values],
    hours: int | None,
) -> Site:
    """Make a site of lists with no times. Covariates may run on for `hours`, or else the longest horizon."""
    zone = None if options.timezone is None else find_zone(options.timezone)
    step = step_of(options.reading_minutes)
    site = make_site(readings, start, zone, options, covariates, options.unit, step)
    count, most = len(site.load), len(site.load) + (hours or MAX_HORIZON_HOURS) * step.per_hour
    for name, values in site.covariates.items():
        if not count <= len(values) <= most:
            covariate = covariate_named(name)
            raise BadInput(
                covariate.field,
                f"Got {len(values)} values of {covariate.spoken}; {count} readings need {count} to {most}. "
                "Give one for each reading, go on at that step for the forecast, and leave gaps empty.",
            )
    return site


def in_kwh(site: Site) -> Site:
    """Convert a site whose unit is known."""
    if site.unit is None:
        return site
    return replace(site, load=site.load.clip(-1e300, 1e300) * UNITS[site.unit].kilo, unit="kWh")


def check_start(site: Site, step: Step) -> None:
    """Refuse a start that is off a step of under an hour. Such steps follow the clock; hours need not."""
    start = None if step.per_hour == 1 else site.time_of(0)
    if start and (start.minute % step.minutes or start.second):
        raise BadInput(
            "start",
            f"The readings start at {start:%H:%M:%S}, which is off a step of {step.minutes} minutes. Give "
            f"the time at which the first reading begins, such as {start:%H}:{step.minutes:02}.",
        )


def choose_calendar(
    start: datetime | None, zone: tzinfo | None, options: SiteOptions, notes: list[str]
) -> Calendar | None:
    """The site's calendar, if local time is known. What is assumed or left unused goes into `notes`."""
    country = None if options.country is None else find_country(options.country)
    closed = tuple(map(closed_days, options.closed))
    if start is None:
        if country or closed:
            name = "country" if country else "closed"
            message = f"{option(name)} needs `start`, or a file with times. Add those, or leave it out."
            raise BadInput(name, message)
        if zone is not None:
            notes.append("The time zone is not used, because the readings have no start time.")
        return None
    if zone is None:
        if closed and not start.utcoffset():
            raise BadInput("timezone", f"Closed days need local time, not UTC. Give {option('timezone')}.")
        if not start.utcoffset():
            notes.append(
                "Times in UTC say nothing of local time, so the calendar is not used. "
                "Give the site's time zone to use it."
            )
            return None
        zone = start.tzinfo
        assert zone is not None
        notes.append(f"No time zone was given, so local time is taken to stay at UTC{start:%z}.")
    if country is None:
        notes.append("No country was given, so the weekend is Saturday and Sunday and holidays are unknown.")
    return Calendar(zone, country, closed)


def _unit_meant(text: str) -> str:
    for unit in UNITS:
        if text in (unit.lower(), unit.upper()):
            return unit
    raise BadInput("unit", f"Unknown unit {quoted(text)}. Use one of {', '.join(UNITS)}.", list(UNITS))


def _place_start(start: datetime, zone: tzinfo | None) -> datetime:
    if not FIRST_YEAR <= start.year <= LAST_YEAR:
        message = f"The year {start.year} is not from {FIRST_YEAR} to {LAST_YEAR}. Check the date."
        raise BadInput("start", message)
    if start.tzinfo is not None:
        return start
    if zone is None:
        message = f"{start.isoformat()} has no offset. Add one, as in +01:00, or give {option('timezone')}."
        raise BadInput("start", message)
    first, second = (start.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        raise BadInput(
            "start",
            f"The clocks in {zone} change at {start.isoformat()}, so that time is skipped or repeated. "
            f"Add its offset: {first.isoformat()} or {second.isoformat()}.",
        )
    return first


def as_floats(values: Values) -> Floats:
    if isinstance(values, list):
        with suppress(struct.error):  # raised for None. Twice as quick as NumPy, which is 5% of a request.
            return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))
    return np.asarray(values, np.float64)


def _checked(name: str, given: Values) -> Floats:
    values, covariate = as_floats(given), covariate_named(name)
    known = values if len(values) and not math.isnan(values[values.argmax()]) else values[values == values]
    for extreme in (known[known.argmin()], known[known.argmax()]) if len(known) else ():  # quicker than `min`
        if not covariate.lowest <= extreme <= covariate.highest:
            raise BadInput(
                covariate.field,
                f"Got {covariate.spoken} as {extreme:g}, outside {covariate.lowest:g} to "
                f"{covariate.highest:g}. Give it in {covariate.unit}, and leave unknown values empty.",
            )
    return values
