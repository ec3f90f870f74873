"""A site with its forecast, which is what reports are made from."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from wattcast.errors import BadInput
from wattcast.forecasting.jobs import Forecast, job_for, run_jobs
from wattcast.forecasting.replay import faulty_readings
from wattcast.forecasting.site import Site
from wattcast.forecasting.span import Span
from wattcast.options import ForecastOptions
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Floats
from wattcast.units import Step


@dataclass(frozen=True)
class Outlook:
    site: Site
    span: Span
    answer: Forecast
    step: Step  # of the answer
    limit_kw: float | None = None

    @property
    def total(self) -> float:
        return float(self.answer.mean.sum(dtype=np.float64))

    def recent(self, hours: int) -> Floats:
        """The latest readings at the answer's step, to draw. Those that the model set aside are NaN."""
        site = self.site.from_whole_hour()
        sound = replace(site, load=np.where(faulty_readings(site), np.nan, site.load))
        return sound.at(self.step).load[-hours * self.step.per_hour :]


def forecast_site(site: Site, model: Model, options: ForecastOptions, now: datetime | None = None) -> Outlook:
    job = job_for(site, model, options, now)
    (answer,) = run_jobs([job])
    if isinstance(answer, BadInput):
        raise answer
    return Outlook(site, job.span, answer, options.step, options.limit_kw)
