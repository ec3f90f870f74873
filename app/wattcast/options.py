"""Every option, declared once. HTTP, the command and Python all take theirs from these classes.

A description is the option's help, and the cure in its error message. A title names its value in `--help`.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
)

from wattcast.bounds import FIRST_YEAR, HIGHEST_LEVEL, LAST_YEAR, LOWEST_LEVEL, MAX_HORIZON_HOURS
from wattcast.covariates import OWN_CHANNELS
from wattcast.errors import BadInput, option, quoted
from wattcast.units import ANSWER_STEPS, HOURS_PER_DAY, READING_MINUTES, UNITS, Step, step_of

DEFAULT_MODEL = "gru"
DEFAULT_LEVELS = (0.1, 0.9)
MAX_LEVELS = 99
MAX_CLOSURES = 1000
PLACE_COLUMNS = "columns"  # as a fleet's location: each meter has its own

Place = tuple[float, float]  # latitude and longitude


def _levels_in(given: object, info: ValidationInfo) -> object:
    """Split levels that come as text, such as 0.25,0.75, unless the JSON must be strict."""
    if (info.config or {}).get("strict"):
        return given
    texts = [given] if isinstance(given, str) else given
    if isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts):
        return [float(level) for text in texts for level in text.split(",")]
    return given


def _minutes_among(choices: Sequence[int]) -> Any:
    """Allow only these minutes. A `Literal` would refuse them as text, from a query or a command line."""

    def check(minutes: int) -> int:
        if minutes in choices:
            return minutes
        if minutes in READING_MINUTES:
            raise ValueError(f"Cannot give steps of {minutes} minutes")
        raise ValueError("The step must divide the hour")

    return AfterValidator(check), Field(json_schema_extra={"enum": [*choices]})


StepMinutes = Annotated[int, *_minutes_among([step.minutes for step in ANSWER_STEPS])]
ReadingMinutes = Annotated[int, *_minutes_among(READING_MINUTES)]
Level = Annotated[float, Field(ge=LOWEST_LEVEL, le=HIGHEST_LEVEL)]
Levels = Annotated[
    tuple[Level, ...], Field(strict=False, max_length=MAX_LEVELS, fail_fast=True), BeforeValidator(_levels_in)
]
Names = Annotated[
    tuple[str, ...],
    Field(strict=False),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]
OneModel = Annotated[
    str, Field(title="name", description="Give a model: gru, lstm or your own; gru unless told.")
]


def _location_in(given: object, info: ValidationInfo) -> Place | str | None:
    """Check a place, and round it, so that nothing finer can leave the machine."""
    parts: Any = [given] if isinstance(given, str) else given
    if given is None or parts == [PLACE_COLUMNS]:
        return None if given is None else PLACE_COLUMNS
    if not (info.config or {}).get("strict"):
        with suppress(TypeError, ValueError):
            parts = [float(number) for part in parts for number in str(part).split(",")]
    if not isinstance(parts, list) or len(parts) != 2 or not all(type(it) in (int, float) for it in parts):
        raise ValueError("A location is two numbers")
    for name, degrees, most in zip(("latitude", "longitude"), parts, (90, 180), strict=True):
        if not -most <= degrees <= most:
            raise ValueError(f"The {name} must be from -{most} to {most}, not {str(degrees)[:20]}")
    return round(parts[0], 2) + 0.0, round(parts[1], 2) + 0.0


Location = Annotated[Place | str | None, PlainValidator(_location_in, json_schema_input_type=Place | None)]


def _in_lower_case(given: object) -> object:
    return given.lower() if isinstance(given, str) else given


def _clock_time_in(given: object) -> time:
    """Take 9:30 as well as 09:30, but no bare number and no offset."""
    with suppress(ValueError):
        return datetime.strptime(
            str(given).removesuffix(":00") if str(given).count(":") > 1 else str(given), "%H:%M"
        ).time()
    raise ValueError("A time of day is hours and minutes")


ClockTime = Annotated[time, PlainValidator(_clock_time_in, json_schema_input_type=str)]
Day = Annotated[date, Field(ge=date(FIRST_YEAR, 1, 1), le=date(LAST_YEAR, 12, 31))]


class Options(BaseModel, frozen=True, extra="forbid"):
    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """Validate the values that are not None. Raises `BadInput` for the first that is wrong."""
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as invalid:
            error = invalid.errors(include_url=False)[0]
            name = str(error["loc"][0])
            raise BadInput(name, f"{option(name)}: {complaint(error, cls)}") from None


class ZoneAndUnit(Options, frozen=True):
    timezone: str | None = Field(
        default=None, title="zone", description="Give the site's IANA zone, such as Europe/Amsterdam."
    )
    unit: str | None = Field(default=None, description=f"Give the readings' unit: {', '.join(UNITS)}.")


class ReadOptions(ZoneAndUnit, frozen=True):
    """What a meter file cannot always tell."""

    column: str | None = Field(
        default=None, title="name", description="Give the column to read, or a sum such as 'A + B - C'."
    )
    stamps: Literal["start", "end"] | None = Field(
        default=None, description="Say which end of its interval a time marks."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        default=None, description="Say whether the day or the month is first in 01/02/2024."
    )
    last_day: date | None = Field(
        default=None, title="date", description="For times of day with no dates: give the last one's date."
    )
    meter: str | None = Field(
        default=None, title="id", description="Give the meter to read, where the file holds several."
    )
    decimal: Literal["point", "comma"] | None = Field(
        default=None, description="Say which mark begins the decimals in 1,234."
    )
    values: Literal["interval", "counter"] | None = Field(
        default=None, description="Say whether each value is one interval's use or a running counter."
    )
    covariates: Names = Field(
        default=(),
        max_length=len(OWN_CHANNELS),
        title="column",
        description=f"Give up to {len(OWN_CHANNELS)} columns of your own to learn from, such as shifts.",
    )


class SiteOptions(Options, frozen=True):
    """What a user knows of a site besides its readings."""

    country: str | None = Field(
        default=None, title="code", description="Give a code such as NL or DE-BY, for weekends and holidays."
    )
    closed: Names = Field(
        default=(),
        max_length=MAX_CLOSURES,
        title="from/to",
        description="Give days on which the site was or will be shut: 2027-03-01, or 2027-02-15/2027-02-19.",
    )
    location: Location = Field(
        default=None,
        title="lat,lon",
        description="Give the latitude and longitude, such as 52.09,5.12, to fetch the weather from "
        "Open-Meteo (free for non-commercial use). A fleet also takes the word columns.",
    )


class PlainOptions(SiteOptions, ZoneAndUnit, frozen=True):
    """What values with no times cannot tell."""

    reading_minutes: ReadingMinutes = Field(
        default=60, description="Give how long each reading is: a divisor of 60 minutes; 60 unless told."
    )


class HistoryOptions(SiteOptions, frozen=True):
    """What every use of a model takes."""

    history_days: int | None = Field(
        default=None,
        ge=2,
        title="days",
        description="Give how many of the latest days to use, to be quicker.",
    )
    step_minutes: StepMinutes = Field(
        default=60,
        title="15|30|60",
        description="Give the forecast's step: 15, 30 or 60 (unless told) minutes.",
    )

    @property
    def step(self) -> Step:
        return step_of(self.step_minutes)

    def history_hours(self, most: int) -> int:
        return min(most, self.history_days * HOURS_PER_DAY) if self.history_days else most


class ModelOptions(HistoryOptions, frozen=True):
    """What forecasts and backtests share."""

    hours: int | None = Field(
        default=None,
        ge=1,
        le=MAX_HORIZON_HOURS,
        description=f"Give a whole number of hours ahead, 1 to {MAX_HORIZON_HOURS}; 24 unless told.",
    )

    @property
    def hours_ahead(self) -> int:
        return self.hours or HOURS_PER_DAY


class AnswerOptions(ModelOptions, frozen=True):
    """What a forecast holds, whether it is made now or in a backtest."""

    quantiles: Levels = Field(
        default=DEFAULT_LEVELS,
        title="levels",
        description=f"Give a list of levels from {LOWEST_LEVEL} to {HIGHEST_LEVEL}; 0.1,0.9 unless told.",
    )
    peak_minutes: StepMinutes | None = Field(
        default=None,
        title="15|30|60",
        description="Give the minutes that a peak is a mean over: 15, 30 or 60; the finest that the "
        "readings allow unless told.",
    )
    limit_kw: float | None = Field(
        default=None,
        ge=0,
        le=1e30,
        title="kw",
        description="Give a limit in kW, to get each day's chance that its peak passes it.",
    )


class ForecastOptions(AnswerOptions, frozen=True):
    day: str | None = Field(
        default=None, description="Give today, tomorrow or a date such as 2026-03-31, in place of the hours."
    )
    model: OneModel = DEFAULT_MODEL
    daily: bool = Field(default=False, description="Say true to add each day's total and peak.")

    @property
    def hours_asked(self) -> int | None:
        """The hours ahead, or None where a day is asked for: the caller may not know how far off it is."""
        return None if self.day else self.hours_ahead


class PastOptions(Options, frozen=True):
    """When forecasts of the past were made, and which of them are scored."""

    issued: ClockTime | None = Field(
        default=None, title="hh:mm", description="Give the local time of each day's forecast, such as 10:00."
    )
    delay: float = Field(
        default=0,
        ge=0,
        le=MAX_HORIZON_HOURS,
        title="hours",
        description="Give the hours that a reading takes to arrive; 0 unless told.",
    )
    since: Day | None = Field(
        default=None, title="date", description="Give the first day to score, such as 2026-03-31."
    )
    by: Literal["week", "month"] | None = Field(
        default=None, description="Say week or month, to get the scores of each as well."
    )


class BacktestOptions(PastOptions, AnswerOptions, frozen=True):
    day: Annotated[Literal["today", "tomorrow"] | None, BeforeValidator(_in_lower_case)] = Field(
        default=None,
        description="Say which day each forecast is for, in place of the hours. Unless told, today's is "
        "issued at 00:00 and tomorrow's at 12:00.",
    )
    forecasts: bool = Field(default=False, description="Say true to get every forecast's rows.")
    model: Names = Field(default=(), title="name", description="Give the models to test; all unless told.")
    observed_temperature: bool = Field(
        default=False, description="Let the observed weather stand in for a weather forecast."
    )


def _about_forecasts(name: str) -> Any:
    """A reading option again, for the files of forecasts."""
    field = ReadOptions.model_fields[name]
    return Field(default=None, title=field.title, description=f"For the forecasts. {field.description}")


class ForecastFileOptions(Options, frozen=True):
    """What a file of forecasts cannot always tell."""

    forecast_column: str | None = Field(
        default=None, title="name", description="Give the column or the model to score; all unless told."
    )
    forecast_unit: str | None = Field(
        default=None, title="unit", description=f"Give the forecasts' unit: {', '.join(UNITS)}."
    )
    forecast_timezone: str | None = Field(
        default=None,
        title="zone",
        description="Give the zone of the forecasts' times; the site's unless told.",
    )
    forecast_stamps: Literal["start", "end"] | None = _about_forecasts("stamps")
    forecast_date_order: Literal["dmy", "mdy"] | None = _about_forecasts("date_order")
    forecast_decimal: Literal["point", "comma"] | None = _about_forecasts("decimal")


class ScoreOptions(ForecastFileOptions, PastOptions, frozen=True):
    step_minutes: StepMinutes | None = Field(
        default=None,
        title="15|30|60",
        description="Give the step to score at: 15, 30 or 60 minutes; the shortest possible unless told.",
    )


class CheckOptions(HistoryOptions, frozen=True):
    since: Day | None = Field(
        default=None,
        title="date",
        description="Give the first day to check, such as 2026-03-31; only the last whole day unless told.",
    )
    history_days: int | None = Field(
        default=None,
        ge=7,
        title="days",
        description="Give how many days each forecast is made from, at least 7; 28 unless told.",
    )
    model: OneModel = DEFAULT_MODEL


class FleetOptions(Options, frozen=True):
    total: bool = Field(default=False, description="For a fleet: take the sum of its meters as one site.")
    group_by: str | None = Field(
        default=None, title="column", description="For a fleet: take a total for each value of this column."
    )
    meter_column: str | None = Field(
        default=None, title="column", description="For a fleet: give the column of meter ids."
    )
    cluster: str | None = Field(
        default=None, title="address", description="For a fleet: work on this Dask scheduler's workers."
    )


def complaint(error: Mapping[str, Any], schema: type[BaseModel]) -> str:
    """Word one of pydantic's errors about a field: what was wrong, and the cure."""
    fields, name = schema.model_fields, str(error["loc"][0])[:60]
    if name not in fields:
        close = get_close_matches(name.lower(), fields, n=1)
        cure = f"Did you mean {close[0]}?" if close else f"The fields are {', '.join(fields) or 'none'}."
        return f"Unknown field {quoted(name)}. {cure}"
    cause = error["msg"].removeprefix("Value error, ")
    if error["type"] != "missing" and not isinstance(error["input"], list | dict):
        came = "null" if error["input"] is None else str(error["input"])[:60]
        cause += "" if came in cause else f", but got {quoted(came)}"
    return f"{cause}. {fields[name].description or ''}".rstrip()
