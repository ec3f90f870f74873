"""What `wattcast.forecast` returns."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.opening import read_one
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.forecasts import overview
from wattcast.forecasting.detail.days import Day
from wattcast.forecasting.jobs import Forecast
from wattcast.forecasting.site import Site
from wattcast.meters.phrases import counted
from wattcast.options import SiteOptions
from wattcast.python_api.results import Context, PlotPath, Result, chosen_among, drawn
from wattcast.reports.chart import Spec, titled_chart
from wattcast.reports.fleet_charts import panels_chart
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.plot import Chart
from wattcast.reports.text import STEP_NAMES, number_format, with_unit
from wattcast.service import site_of
from wattcast.units import Step


@dataclass(eq=False)
class ForecastResult(Forecast, Result):
    """The forecast of one site, or of a fleet's total."""

    unit: str | None
    total: float  # the sum of `mean`

    @classmethod
    def of(cls, report: ForecastReport, context: Context) -> Self:
        outlook = report.outlook
        fields: dict[str, Any] = vars(outlook.answer) | {"notes": context.with_notes(outlook.answer.notes)}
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

    def _issued(self) -> pl.DataFrame:
        return self.to_polars()

    def _chart(self) -> Spec:
        return titled_chart(self._report)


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

    def plot(self, path: PlotPath = None, meters: Iterable[Any] = ()) -> Chart:
        """Draw these meters, or else the first few."""
        spelled = self._rows["meter"].unique()
        texts = dict(zip(self._context.like.own_ids(spelled), spelled, strict=True))
        panels = {
            texts[meter]: (self._site(texts[meter]), self._rows.filter(meter=texts[meter]))
            for meter in chosen_among(list(meters), dict(sorted(texts.items())), "meters")
        }
        return drawn(panels_chart(panels, self._step, self.unit, self.summary), path)

    def _issued(self) -> pl.DataFrame:
        return self.to_polars()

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
