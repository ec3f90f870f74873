"""What the file routes take and return."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from wattcast.api.schemas import ForecastResponse
from wattcast.forecasting.detail.days import Day
from wattcast.forecasting.scores import Score
from wattcast.options import BacktestOptions, CheckOptions, ForecastOptions, ReadOptions, ScoreOptions
from wattcast.reports.reading import Reading


class ForecastFileQuery(ForecastOptions, ReadOptions, frozen=True):
    format: Literal["json", "csv", "parquet", "table", "emhass", "eos", "predbat"] = Field(
        "json", description="Choose the answer's format, or the input of a home-energy planner."
    )
    chart: bool = Field(False, description="Say true to add the chart to a JSON answer, as Vega-Lite.")
    recent_hours: int = Field(
        0, ge=0, description="Give how many hours of the latest readings to add to a JSON answer."
    )


class ReportQuery(ReadOptions, frozen=True):
    format: Literal["json", "csv", "parquet", "table"] = Field(
        "json", description="Choose the answer's format."
    )
    chart: bool = Field(False, description="Say true to add the chart to a JSON answer, as Vega-Lite.")


class BacktestFileQuery(BacktestOptions, ReportQuery, frozen=True):
    pass


class ScoreFileQuery(ScoreOptions, ReportQuery, frozen=True):
    pass


class CheckFileQuery(CheckOptions, ReportQuery, frozen=True):
    pass


class Peak(BaseModel):
    """The step with the highest `mean`. A day's real peak, which is higher, is in `days`."""

    hour: int = Field(description="Its place in the answer, from 1.")
    time: datetime | None
    mean: float


class Recent(BaseModel):
    """The latest readings, at the answer's step."""

    readings: list[float | None] = Field(description="null where missing, or set aside as a glitch.")
    times: list[datetime] | None


class ForecastFileResponse(ForecastResponse):
    unit: Literal["kWh"] | None = Field(description="null where the file has no unit.")
    total: float = Field(description="The sum of `mean`.")
    days: list[Day] = Field(description="Each local day's total and peak.")
    peak: Peak
    summary: str
    read: Reading
    recent: Recent | None = None
    chart: dict[str, Any] | None = None


@dataclass(frozen=True)
class ForecasterScore(Score):
    name: str
    kind: Literal["model", "baseline"]
    day_total: Annotated[Score | None, Field(description="Of the day, or else of the first 24 hours.")]
    day_peak: Annotated[Score | None, Field(description="Of the peak in those hours, in kW.")]
    by_hour_ahead: list[Score | None]


@dataclass(frozen=True)
class NamedScore(Score):
    name: str


class PeriodScores(BaseModel):
    start: date
    scores: list[NamedScore]


class ScheduleUsed(BaseModel):
    day: Literal["today", "tomorrow"] | None
    issued: str | None
    delay: float
    since: date | None


class BacktestFileResponse(BaseModel):
    summary: str
    trust: str | None = Field(description="A sentence on how near the first model's day totals came.")
    winner: str
    scores: list[ForecasterScore]
    periods: list[PeriodScores] | None = Field(None, description="With `by`: each week's or month's scores.")
    schedule: ScheduleUsed
    days: int = Field(description="How many day totals were scored.")
    peak_minutes: int
    chart: dict[str, Any] | None = None
    hours: int
    step_minutes: int = Field(description="Each error is that of one such step.")
    forecasts: int
    first: datetime | None
    last: datetime | None
    unit: Literal["kWh"] | None
    notes: list[str]
    read: Reading


class BandScore(BaseModel):
    width: float = Field(description="The share of the readings that it should hold.")
    held: float | None


@dataclass(frozen=True)
class IssuedScore(ForecasterScore):
    band: BandScore | None


class WorstDay(BaseModel):
    date: date
    mae: float
    bias: float
    yesterday_mae: float | None


class ScoreFileResponse(BaseModel):
    summary: str
    winner: str
    scores: list[IssuedScore] = Field(description="`by_hour_ahead` counts from each forecast's issue.")
    periods: list[PeriodScores] | None = Field(None, description="With `by`: each week's or month's scores.")
    worst_days: list[WorstDay]
    forecasts: int
    hours_scored: float
    hours_without_reading: float = Field(description="They were forecast, and are in no score.")
    days: int = Field(description="How many day totals were scored.")
    first: datetime
    last: datetime
    unit: Literal["kWh"] | None
    step_minutes: int = Field(description="Each error is that of one such step.")
    notes: list[str]
    read: Reading
    chart: dict[str, Any] | None = None


class Finding(BaseModel):
    """Something unusual. A lasting change is one finding, which may begin before the days checked."""

    kind: str = Field(
        description="left_on, not_shut_down, high_use, base_load, dead_meter, stuck_meter or no_readings."
    )
    start: datetime
    end: datetime
    actual: float | None
    usual: float | None
    excess: float | None = Field(description="`actual` less `usual`.")
    excess_kw: float | None = Field(description="The excess in each of its hours.")
    lasting: bool = Field(description="It went on for more than a day.")
    ongoing: bool = Field(description="It was not over when the last day ended.")
    new: bool = Field(description="false if a check of an earlier day has raised the alarm.")
    sentence: str


class CheckedDay(BaseModel):
    date: date
    actual: float | None
    usual: float | None
    unusual: bool = Field(description="A check of this day alone would have raised an alarm.")


class CheckedSteps(BaseModel):
    """Each step of the days checked, with the forecast from its midnight and that forecast's 80% band."""

    times: list[datetime]
    actual: list[float | None]
    usual: list[float | None]
    low: list[float | None]
    high: list[float | None]


class CheckFileResponse(BaseModel):
    unusual: bool = Field(description="Some finding is new.")
    summary: str
    since: date
    until: date
    unit: Literal["kWh"] | None
    step_minutes: int
    findings: list[Finding]
    days: list[CheckedDay]
    series: CheckedSteps
    notes: list[str]
    read: Reading
