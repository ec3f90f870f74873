"""One site's forecast, reported."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from wattcast.forecasting.detail.days import Day
from wattcast.forecasting.jobs import DailyForecast
from wattcast.forecasting.outlook import Outlook
from wattcast.meters import MeterHours
from wattcast.reports.days import DaysReport, is_partial
from wattcast.reports.formats import time_column
from wattcast.reports.reading import with_reading
from wattcast.reports.text import STEP_NAMES, number_format, table, with_unit
from wattcast.units import HOURLY


@dataclass(frozen=True)
class ForecastReport:
    outlook: Outlook
    meter: MeterHours | None = None
    with_days: Callable[[], Outlook] | None = None  # where `outlook` was made without them

    def days(self) -> DaysReport:
        return DaysReport(self._days, self.outlook.site.unit, self.outlook.limit_kw)

    @cached_property
    def _days(self) -> list[Day]:
        answer = (self.with_days() if self.with_days else self.outlook).answer
        assert isinstance(answer, DailyForecast), "a report's forecast is made with `daily`"
        return answer.days

    def __getstate__(self) -> dict[str, Any]:
        """A model cannot be pickled, so a pickle holds the days themselves."""
        return vars(self) | {"_days": self._days, "with_days": None}

    def sentences(self) -> list[str]:
        """Say what the total will be, and then each day's total and peak."""
        outlook, days = self.outlook, self.days()
        number, unit = number_format(abs(outlook.total)), outlook.site.unit
        total = with_unit(number(outlook.total), unit)
        baseline = f"baseline: {with_unit(number(float(outlook.answer.baseline.sum())), unit)}"
        span = f"in {len(outlook.answer.mean) / outlook.step.per_hour:g} h"
        if len(days.days) > 1:  # their ranges do not add up to one for the total
            return [f"Expected total {span}: {total} ({baseline}).", *days.sentences()]
        day, words = days.days[0], days.words()[0]
        if day["date"]:
            part = f"in {words.hours} hours " if is_partial(day) else ""
            span = f"{part}on {day['date']:%A %Y-%m-%d}"
        spread = f"{days.band.width} range: {words.total_range}; " if days.band else ""
        return [f"Expected total {span}: {total} ({spread}{baseline}).", days.peak_sentence()]

    def summary(self) -> str:
        return " ".join(self.sentences())

    def text(self) -> str:
        answer, unit, step = self.outlook.answer, self.outlook.site.unit, self.outlook.step
        columns = self._columns(lambda level: f"{float(level) * 100:g}%")
        number = number_format(float(np.abs(answer.mean).mean()))
        labels = [f"{time:%a %Y-%m-%d %H:%M %Z}" for time in answer.times or ()] or map(str, self._places())
        rows = [
            [label, *(number(float(values[at])) for values in columns.values())]
            for at, label in enumerate(labels)
        ]
        heading = f"Forecast by {answer.model}" + (f", in {unit}" if unit else ",")
        steps = table([[STEP_NAMES[step], *columns], *rows])
        days, sentences = self.days(), self.sentences()
        ending = [days.text(), sentences[0]] if len(days.days) > 1 else ["\n".join(sentences)]
        return "\n\n".join([f"{heading} for each {STEP_NAMES[step]}", steps, *ending])

    def frame(self) -> pl.DataFrame:
        answer = self.outlook.answer
        if answer.times:
            seconds = pl.Series("time", [int(time.timestamp()) for time in answer.times])
            when = time_column(seconds, answer.times[0].tzinfo)
        else:
            when = pl.Series("hour" if self.outlook.step == HOURLY else "step", self._places())
        return pl.DataFrame({when.name: when} | self._columns(lambda level: f"q{level}"))

    def document(self) -> dict[str, Any]:
        outlook = self.outlook
        answer, at = outlook.answer, int(outlook.answer.mean.argmax())
        peak = {"hour": at + 1, "time": answer.times and answer.times[at], "mean": answer.mean[at]}
        extras = {"unit": outlook.site.unit, "total": np.float32(outlook.total), "peak": peak}
        return with_reading(vars(answer) | extras | {"summary": self.summary()}, self.meter)

    def _columns(self, name_of_level: Callable[[str], str]) -> dict[str, Any]:
        answer = self.outlook.answer
        quantiles = {name_of_level(level): values for level, values in answer.quantiles.items()}
        return {"forecast": answer.forecast, "mean": answer.mean, "baseline": answer.baseline} | quantiles

    def _places(self) -> range:
        return range(1, len(self.outlook.answer.mean) + 1)
