"""What the Python calls return. Each result gives its rows as a frame, prints as a table and draws itself."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Generic, Self, TypeVar

import polars as pl

from wattcast.errors import BadInput, quoted
from wattcast.fleet.opening import read_one
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.forecasts import overview
from wattcast.fleet.totals.report import WHOLE_FLEET
from wattcast.forecasting.detail.days import Day
from wattcast.forecasting.jobs import Forecast
from wattcast.forecasting.scores import Score
from wattcast.forecasting.site import Site
from wattcast.meters.phrases import counted
from wattcast.options import SiteOptions
from wattcast.python_api.frames import Like
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.chart import Spec, titled_chart
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.panels import panels_chart
from wattcast.reports.plot import Chart
from wattcast.reports.text import STEP_NAMES, number_format, with_unit
from wattcast.service import site_of
from wattcast.units import Step

PANELS = 4  # so many meters or groups are drawn, unless the caller names others
PlotPath = str | PathLike[str] | None


@dataclass(frozen=True, eq=False)
class Context:
    """What a result has besides its report."""

    like: Like
    notes: list[str]  # on how the data was read
    failed: Mapping[str, str] = field(default_factory=dict)  # the reason, by meter
    rows: pl.DataFrame | None = None  # each meter's, where the report has only all meters together


class Result:
    notes: list[str]
    _report: Any  # with text(), frame() and chart()
    _context: Context

    @property
    def failed(self) -> dict[Any, str]:
        """The reason for each meter of a fleet that could not be done, by its id."""
        if not (failed := self._context.failed):
            return {}
        ids = self._context.like.own_ids(pl.Series(list(failed)))
        return dict(zip(ids, failed.values(), strict=True))

    def to_polars(self) -> pl.DataFrame:
        if self._context.rows is not None:
            return self._by_meter(self._context.rows)
        return self._context.like.polars(self._report.frame())

    def to_pandas(self, *args: Any, **which: bool) -> Any:
        """The frame of `to_polars`, which takes the same arguments."""
        return self._context.like.pandas(self.to_polars(*args, **which))

    def plot(self, path: PlotPath = None) -> Chart:
        """Draw the result, for a notebook or into a .png, .svg, .pdf or .html file."""
        return _drawn(self._chart(), path)

    def _by_meter(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._context.like.polars(rows).sort("meter", maintain_order=True)

    def _chart(self) -> Spec:
        return self._report.chart()

    def _of(self, report: Any, context: Context) -> Self:
        self._report, self._context = report, context
        return self

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return self.plot()._repr_mimebundle_()

    def __str__(self) -> str:
        return self._report.text()


@dataclass(eq=False)
class ForecastResult(Forecast, Result):
    """The forecast of one site, or of a fleet's total."""

    unit: str | None
    total: float  # the sum of `mean`

    @classmethod
    def of(cls, report: ForecastReport, context: Context) -> Self:
        outlook = report.outlook
        fields: dict[str, Any] = vars(outlook.answer) | {"notes": _notes(context, outlook.answer.notes)}
        fields.pop("days", None)
        return cls(**fields, unit=outlook.site.unit, total=outlook.total)._of(report, context)

    @property
    def days(self) -> list[Day]:
        return list(self._report.days().days)

    @property
    def summary(self) -> str:
        return self._report.summary()

    def to_polars(self, days: bool = False) -> pl.DataFrame:
        """A row for each step or, with `days`, for each day."""
        return self._context.like.polars((self._report.days() if days else self._report).frame())

    def _chart(self) -> Spec:
        return titled_chart(self._report)


@dataclass(eq=False)
class BacktestResult(Result):
    """The scores of one site, of a fleet's total, or of all its meters together."""

    scores: dict[str, Score]  # by model or baseline
    winner: str
    summary: str
    forecasts: int
    unit: str | None
    notes: list[str]

    @classmethod
    def of(cls, report: BacktestReport, context: Context) -> Self:
        run = report.backtest
        notes = _notes(context, run.notes)
        return cls(run.scores, report.winner(), report.summary(), run.forecasts, run.unit, notes)._of(
            report, context
        )


class FleetForecastResult(Result):
    """A forecast for each meter of a fleet."""

    def __init__(self, files: FleetFiles, context: Context, unit: str | None, step: Step, days: Any) -> None:
        """`days` is their frame or, as they take longer than the rest, a function that makes it."""
        assert context.rows is not None
        self.unit, self.notes = unit, context.notes
        self._files, self._context, self._rows = files, context, context.rows
        self._step, self._days = step, days

    @property
    def summary(self) -> str:
        total, meters = float(self._rows["mean"].cast(pl.Float64).sum()), self._rows["meter"].n_unique()
        amount = with_unit(number_format(abs(total))(total), self.unit)
        return f"Forecast {counted(meters, 'meter')} for each {STEP_NAMES[self._step]}: {amount} in all."

    def to_polars(self, days: bool = False) -> pl.DataFrame:
        """A row for each meter and step or, with `days`, for each meter and day."""
        if days and callable(self._days):
            self._days = self._days()
        return self._by_meter(self._days if days else self._rows)

    def plot(self, path: PlotPath = None, meters: Sequence[Any] | None = None) -> Chart:
        """Draw these meters, or else the first few."""
        spelled = self._rows["meter"].unique()
        texts = dict(zip(self._context.like.own_ids(spelled), spelled, strict=True))
        panels = {
            texts[meter]: (self._site(texts[meter]), self._rows.filter(meter=texts[meter]))
            for meter in _chosen(meters, dict(sorted(texts.items())), "meters")
        }
        return _drawn(panels_chart(panels, self._step, self.unit, self.summary), path)

    def _site(self, meter: str) -> Site | None:
        """Read a meter again, to draw its history. A few can be read only among the others."""
        inputs = self._files.inputs
        inputs = replace(inputs, options=inputs.options.model_copy(update={"meter": meter}))
        with suppress(BadInput):
            return site_of(read_one(replace(self._files, inputs=inputs)), SiteOptions())
        return None

    def __str__(self) -> str:
        return f"{overview(self._rows.lazy(), self._step)}\n\n{self.summary}"

    def __repr__(self) -> str:
        return f"<FleetForecastResult: {self.summary}>"


R = TypeVar("R", bound=Result)


class GroupResults(Result, Mapping[str, R], Generic[R]):
    """The result of each group's total, by its name as text. The whole fleet's is "(total)"."""

    def __init__(self, results: dict[str, R], report: Any, context: Context) -> None:
        self._results, self.notes = results, context.notes
        self._of(report, context)

    @property
    def summary(self) -> str:
        return "\n".join(f"{name}: {it._report.summary()}" for name, it in self.items())

    def to_polars(self, *args: Any, **which: bool) -> pl.DataFrame:
        """The rows of all groups, after a `group` column. It takes the arguments of one group's result."""
        frames = {name: it.to_polars(*args, **which) for name, it in self.items()}
        return pl.concat(it.select(pl.lit(name).alias("group"), pl.all()) for name, it in frames.items())

    def plot(self, path: PlotPath = None, groups: Sequence[Any] | None = None) -> Chart:
        """Draw the forecasts of these groups, or else of the first few. Other results show only the first."""
        names = dict.fromkeys(sorted(self, key=lambda name: name != WHOLE_FLEET))
        chosen = _chosen(groups and list(map(str, groups)), names, "groups")
        first, column = self[chosen[0]]._report, self._report.group_column
        if not isinstance(first, ForecastReport):
            title = f"{column}: {chosen[0]}"
            chart = first.chart()
            return _drawn(chart | {"title": {"text": title, "subtitle": first.summary()}}, path)
        reports = {name: self[name]._report for name in chosen}
        panels = {name: (it.outlook.site, it.frame()) for name, it in reports.items()}
        return _drawn(panels_chart(panels, first.outlook.step, first.outlook.site.unit, f"By {column}"), path)

    def __getitem__(self, group: object) -> R:
        return self._results[str(group)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"<GroupResults: {counted(len(self), 'total')} by {self._report.group_column!r}>"


def _notes(context: Context, own: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*context.notes, *own]))


def _chosen(asked: Sequence[Any] | None, among: Mapping[Any, Any], name: str) -> list[Any]:
    if not asked:
        return list(among)[:PANELS]
    for each in asked:
        if each not in among:
            raise BadInput(name, f"The result has no {quoted(each)}. Give a list of its {name}.")
    return list(asked)


def _drawn(spec: Spec, path: PlotPath) -> Chart:
    chart = Chart(spec)
    if path is not None:
        chart.save(path)
    return chart
