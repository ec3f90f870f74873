"""Forecast, backtest, score and check from Python, for one site or for many."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial, wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import polars as pl

from wattcast import service
from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, quoted, spelling
from wattcast.fleet.kept import Kept
from wattcast.fleet.run_backtest import backtest_fleet
from wattcast.fleet.run_check import check_fleet
from wattcast.fleet.run_forecast import forecast_meters, forecast_totals
from wattcast.fleet.run_score import score_fleet
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.backtests import FORECAST_TABLES
from wattcast.fleet.totals.report import WHOLE_FLEET, TotalsReport
from wattcast.meters import MeterFile
from wattcast.meters.phrases import counted
from wattcast.options import BacktestOptions, CheckOptions, ForecastOptions, Options, ScoreOptions
from wattcast.python_api.forecast_results import FleetForecastResult, ForecastResult
from wattcast.python_api.frames import Like, as_polars
from wattcast.python_api.inputs import (
    TEXT_OPTIONS,
    DataOptions,
    OneSite,
    as_files,
    as_option,
    only,
    read_data,
)
from wattcast.python_api.past_results import BacktestResult, CheckResult, ScoreResult
from wattcast.python_api.results import Context, GroupResults, R, Result
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.fleet_check import FleetCheckReport
from wattcast.runtime.catalog import Catalog
from wattcast.scoring import forecast_files

Arguments = TypeVar("Arguments", bound=Options)
P = ParamSpec("P")


class _ForecastArguments(ForecastOptions, DataOptions, frozen=True):
    pass


class _BacktestArguments(BacktestOptions, DataOptions, frozen=True):
    pass


class _ScoreArguments(ScoreOptions, DataOptions, frozen=True):
    pass


class _CheckArguments(CheckOptions, DataOptions, frozen=True):
    pass


def as_argument(name: str, value: str | bool | None) -> str:
    """Spell an option as it is typed in Python."""
    is_number = str(value).isdigit() and name not in TEXT_OPTIONS
    return f"`{name}`" if value is None else f"`{name}={value if is_number else repr(value)}`"


def _public(call: Callable[P, R]) -> Callable[P, R]:
    """Word a call's messages for Python, and warn of failed series, whose absence is easy to miss."""

    @wraps(call)
    def wrapped(*args: P.args, **given: P.kwargs) -> R:
        with spelling(as_argument):
            result = call(*args, **given)
        if failed := result.failed:
            kinds = {"meter": result._context.failed, "group": result._context.failed_groups}
            count = " and ".join(counted(len(each), kind) for kind, each in kinds.items() if each)
            name, reason = next(iter(failed.items()))
            warnings.warn(
                f"{count} failed; see the result's `failed`. {quoted(name)}: {reason}", stacklevel=2
            )
        return result

    return wrapped


@_public
def forecast(
    data: Any, *, models: str | Path | None = None, **given: Any
) -> ForecastResult | FleetForecastResult | GroupResults[ForecastResult]:
    """Forecast the hours after `data`: a list, an array, a pandas or Polars series or frame, or a path.

    Data with a column of ids gives a forecast for each id or, with `total` or `group_by`, for their sums.
    The options are the command's, under the names of `POST /forecast`: `hours`, `day`, `step_minutes`,
    `limit_kw`, `timezone`, `country` and so on. Plain values also take `start` and `reading_minutes`.
    `covariates` names a frame's or a file's columns; for plain values, it gives lists by name.
    Raises `BadInput`, a `ValueError` with the cause and cure.
    """
    options = _options(_ForecastArguments, given)
    found, like = read_data(data, options, given, options.hours_asked)
    if isinstance(found, OneSite):
        report = service.forecast(found.site, _catalog(models), options, days_later=True)
        return ForecastResult.of(report, Context(like, found.notes))
    run, wanted, folder = _FleetRun(like), only(ForecastOptions, options), _folder(models)
    if found.adds_up:
        return run.result(ForecastResult.of, forecast_totals(found, wanted, run.kept, folder, run.say))
    days = Kept() if wanted.daily or wanted.peak_minutes or wanted.limit_kw is not None else None
    unit, wanted = forecast_meters(found, wanted, run.kept, folder, run.say, days=days)
    later = partial(_days_of_meters, found, wanted, folder)
    return FleetForecastResult(found, run.context(), unit, wanted.step, days.rows if days else later)


@_public
def backtest(
    data: Any, *, models: str | Path | None = None, **given: Any
) -> BacktestResult | GroupResults[BacktestResult]:
    """Score the models and the baselines on the past of `data`, which is as for `forecast`."""
    options = _options(_BacktestArguments, given)
    found, like = read_data(data, options, given)
    if isinstance(found, OneSite):
        report = BacktestReport(service.backtest(found.site, _catalog(models), options))
        return BacktestResult.of(report, Context(like, found.notes))
    run, wanted = _FleetRun(like), only(BacktestOptions, options)
    if found.adds_up:  # each total keeps its forecasts, as one site does
        wanted = wanted.model_copy(update={"forecasts": True})
    elif wanted.forecasts:
        run.others = {name: Kept() for name in FORECAST_TABLES}
    scores = backtest_fleet(found, wanted, run.kept, _folder(models), run.say, others=run.others)
    return run.result(BacktestResult.of, scores)


@_public
def score(forecasts: Any, readings: Any, **given: Any) -> ScoreResult | GroupResults[ScoreResult]:
    """Judge forecasts that were really issued against the `readings`, which are as for `forecast`.

    `forecasts` is a frame, a file, a folder, a result, or a list of those. The options that begin
    with `forecast_` are about them, and the other reading options about the readings.
    """
    options = _options(_ScoreArguments, given)
    files = _forecast_files(forecasts, readings)
    found, like = read_data(readings, options, given)
    wanted = only(ScoreOptions, options)
    if isinstance(found, OneSite):
        return ScoreResult.of(
            service.score(found.site, files, wanted, found.meter), Context(like, found.notes)
        )
    run = _FleetRun(like)
    return run.result(ScoreResult.of, score_fleet(found, files, wanted, run.kept, run.say))


@_public
def check(data: Any, *, models: str | Path | None = None, **given: Any) -> CheckResult:
    """Find what was unusual on the last whole day, or `since` a day. `data` is as for `forecast`."""
    options = _options(_CheckArguments, given)
    found, like = read_data(data, options, given)
    if isinstance(found, OneSite):
        return CheckResult.of(
            service.check(found.site, _catalog(models), options), Context(like, found.notes)
        )
    run = _FleetRun(like)
    report = check_fleet(found, only(CheckOptions, options), run.kept, _folder(models), run.say)
    failed = report.failed if isinstance(report, FleetCheckReport) else {}
    return CheckResult.of(report, replace(run.context(), failed_groups=failed))


@dataclass
class _FleetRun:
    """Gathers what a run over a fleet writes and says, and makes a result of it."""

    like: Like
    kept: Kept = field(default_factory=Kept)
    others: dict[str, Kept] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def say(self, note: str) -> None:
        self.notes.append(note)

    def context(self) -> Context:
        others = {name: it.rows for name, it in self.others.items()}
        return Context(self.like, self.notes, self.kept.failed, self.kept.rows, others)

    def result(self, make: Callable[[Any, Context], R], report: Any) -> R | GroupResults[R]:
        context = self.context()
        if not isinstance(report, TotalsReport):
            return make(report, context)
        whole = replace(context, notes=[*context.notes, *report.notes], failed_groups=report.failed)
        if report.group_column is None:
            return make(report.reports[WHOLE_FLEET], whole)
        own = Context(self.like, [])
        return GroupResults({name: make(it, own) for name, it in report.reports.items()}, report, whole)


@spelling(as_argument)
def _days_of_meters(files: FleetFiles, options: ForecastOptions, models: Path | None) -> pl.DataFrame | None:
    forecast_meters(files, options, Kept(), models, days=(days := Kept()))
    return days.rows


def _forecast_files(forecasts: Any, readings: Any) -> list[MeterFile]:
    files, read = [], [Path(readings)] if isinstance(readings, str | PathLike) else []
    for each in forecasts if isinstance(forecasts, list | tuple) else [forecasts]:
        if isinstance(each, str | PathLike) and Path(each).is_dir():
            files += forecast_files(Path(each), read)
            continue
        frame = each._issued() if isinstance(each, Result) else as_polars(each)
        if not (found := as_files(each if frame is None else frame, "the forecasts")):
            raise BadInput("forecasts", "The forecasts need times. Give a frame, a path or a result.")
        files += found
    return files


def _options(kind: type[Arguments], given: dict[str, Any]) -> Arguments:
    # Covariates are an option where they name columns, and data where they come by name.
    own = ["covariates"] if isinstance(given.get("covariates"), Mapping) else []
    data = ("start", *COVARIATES, *own)
    return kind.checked({name: as_option(name, value) for name, value in given.items() if name not in data})


def _folder(models: str | Path | None) -> Path | None:
    return None if models is None else Path(models)


_bundled = cache(Catalog)


def _catalog(models: str | Path | None) -> Catalog:
    # The user's folders may be retrained between calls, so only the bundled models are kept.
    return _bundled() if models is None else Catalog(Path(models))
