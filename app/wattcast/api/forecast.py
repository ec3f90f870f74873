"""`POST /forecast`: from the body's bytes to the reply's."""

import asyncio
from codecs import BOM_UTF8
from functools import lru_cache, partial

import numpy as np
from pydantic import ValidationError
from starlette.responses import Response

from wattcast.api.batcher import Batcher
from wattcast.api.problems import Refusal, bad_input, invalid
from wattcast.api.replies import json_bytes, planner_reply
from wattcast.api.schemas import ForecastRequest
from wattcast.api.waiting import add_weather, when_weather_is_in
from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput
from wattcast.forecasting.jobs import Job, job_for, run_jobs
from wattcast.forecasting.site import Site, as_floats, in_kwh, plain_site
from wattcast.options import ForecastOptions
from wattcast.reports.planners import plan_input
from wattcast.runtime.catalog import Catalog
from wattcast.weather.sites import forecast_need

QUICK_HOURS = 672  # of history
PLAIN_FIELDS = {"readings", "hours", "model"}


def site_of(request: ForecastRequest, hours: int | None) -> Site:
    covariates = {name: values for name in COVARIATES if (values := getattr(request, name)) is not None}
    return plain_site(request.readings, request.start, request, covariates | request.covariates, hours)


def job_of(request: ForecastRequest, catalog: Catalog) -> Job:
    if request.model_fields_set <= PLAIN_FIELDS:  # they leave nothing to check, which saves 8%
        site = Site(as_floats(request.readings))
        plain = _plain_job(catalog, len(site.load), request.hours, request.model)
        return Job(site, plain.model, plain.span, plain.levels, plain.length, plain.detail, plain.limit_kw)
    return job_for(site_of(request, request.hours_asked), catalog[request.model], request)


@lru_cache(maxsize=64)
def _plain_job(catalog: Catalog, count: int, hours: int | None, model: str) -> Job:
    options = ForecastOptions(hours=hours, model=model)
    return job_for(Site(np.broadcast_to(0.0, count)), catalog[model], options)


class ForecastRoute:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._batcher = Batcher()

    async def answer(self, body: bytes) -> bytes:
        try:
            job = job_of(request := _parse(body), self._catalog)
            if request.location:
                await when_weather_is_in(add_weather, [(job, forecast_need(job.site, job.model, request))])
            del request  # its floats would fill the processor's cache while the job waits for its batch
            # A long history takes the model milliseconds, for which it frees the GIL.
            if job.length // job.site.step.per_hour > QUICK_HOURS:
                (result,) = await asyncio.to_thread(run_jobs, [job])
            else:
                result = await self._batcher.run(job)
        except BadInput as error:
            result = error
        if isinstance(result, BadInput):
            raise Refusal(422, bad_input(result))
        return json_bytes(result)

    async def answer_planner(self, body: bytes, form: str) -> Response:
        request = _parse(body)
        try:
            site, model = in_kwh(site_of(request, None)), self._catalog[request.model]
            plan = partial(plan_input, form, site, model, request, remote=True)
            return planner_reply(*await when_weather_is_in(plan))
        except BadInput as error:
            raise Refusal(422, bad_input(error)) from None


def _parse(body: bytes) -> ForecastRequest:
    try:
        return ForecastRequest.model_validate_json(body.removeprefix(BOM_UTF8))
    except ValidationError as error:
        raise Refusal(422, invalid(error.errors(include_url=False), ForecastRequest)) from None
