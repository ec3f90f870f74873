"""What all results share: each gives its rows as a frame, prints as a table and draws itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Generic, Self, TypeVar

import polars as pl

from wattcast.errors import BadInput, quoted
from wattcast.fleet.totals.report import WHOLE_FLEET, by_group
from wattcast.meters.phrases import counted
from wattcast.python_api.frames import Like
from wattcast.reports.chart import Spec
from wattcast.reports.fleet_charts import panels_chart
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.plot import Chart

PANELS = 4  # so many meters or groups are drawn, unless the caller names others
PlotPath = str | PathLike[str] | None


@dataclass(frozen=True, eq=False)
class Context:
    """What a result has besides its report."""

    like: Like
    notes: list[str]  # on how the data was read
    failed: Mapping[str, str] = field(default_factory=dict)  # the reason, by meter
    rows: pl.DataFrame | None = None  # each meter's, where the report has only all meters together
    others: Mapping[str, pl.DataFrame | None] = field(default_factory=dict)  # more tables of each meter's
    failed_groups: Mapping[str, str] = field(default_factory=dict)

    def with_notes(self, own: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*self.notes, *own]))


class Result:
    notes: list[str]
    _report: Any  # with text(), frame() and chart()
    _context: Context

    @property
    def failed(self) -> dict[Any, str]:
        """The reason for each meter or group of a fleet that could not be done, by its id or name."""
        meters, groups = self._context.failed, self._context.failed_groups
        ids = self._context.like.own_ids(pl.Series(list(meters))).to_list() if meters else []
        return {**dict(zip(ids, meters.values(), strict=True)), **groups}

    def to_polars(self) -> pl.DataFrame:
        if self._context.rows is not None:
            return self._by_meter(self._context.rows)
        return self._context.like.polars(self._report.frame())

    def to_pandas(self, *args: Any, **which: bool) -> Any:
        """The frame of `to_polars`, which takes the same arguments."""
        return self._context.like.pandas(self.to_polars(*args, **which))

    def plot(self, path: PlotPath = None) -> Chart:
        """Draw the result, for a notebook or into a .png, .svg, .pdf or .html file."""
        return drawn(self._chart(), path)

    def _issued(self) -> pl.DataFrame:
        """The rows that `score` reads."""
        raise BadInput("forecasts", "This result holds no forecasts. Give one of `forecast` or `backtest`.")

    def _by_meter(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = self._context.like.polars(rows)
        return rows if rows["meter"].is_sorted() else rows.sort("meter", maintain_order=True)  # a sort copies

    def _chart(self) -> Spec:
        return self._report.chart()

    def _of(self, report: Any, context: Context) -> Self:
        self._report, self._context = report, context
        return self

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return self.plot()._repr_mimebundle_()

    def __str__(self) -> str:
        return self._report.text()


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
        return by_group({name: it.to_polars(*args, **which) for name, it in self.items()})

    def plot(self, path: PlotPath = None, groups: Iterable[Any] = ()) -> Chart:
        """Draw the forecasts of these groups, or else of the first few. Other results show only the first."""
        names = dict.fromkeys(sorted(self, key=lambda name: name != WHOLE_FLEET))
        chosen = chosen_among([str(it) for it in groups], names, "groups")
        first, column = self[chosen[0]]._report, self._report.group_column
        if not isinstance(first, ForecastReport):
            title = {"text": f"{column}: {chosen[0]}", "subtitle": first.summary()}
            return drawn(first.chart() | {"title": title}, path)
        reports = {name: self[name]._report for name in chosen}
        panels = {name: (it.outlook.site, it.frame()) for name, it in reports.items()}
        return drawn(panels_chart(panels, first.outlook.step, first.outlook.site.unit, f"By {column}"), path)

    def _issued(self) -> pl.DataFrame:
        return by_group({name: it._issued() for name, it in self.items()})

    def __getitem__(self, group: object) -> R:
        return self._results[str(group)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"<GroupResults: {counted(len(self), 'total')} by {self._report.group_column!r}>"


def chosen_among(asked: list[Any], among: Mapping[Any, Any], name: str) -> list[Any]:
    for each in asked:
        if each not in among:
            raise BadInput(name, f"The result has no {quoted(each)}. Give a list of its {name}.")
    return asked or list(among)[:PANELS]


def drawn(spec: Spec, path: PlotPath) -> Chart:
    chart = Chart(spec)
    if path is not None:
        chart.save(path)
    return chart
