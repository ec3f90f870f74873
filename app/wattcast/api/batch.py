"""`POST /forecast/batch`"""

from codecs import BOM_UTF8
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.responses import Response

from wattcast.api.forecast import job_of
from wattcast.api.limits import MAX_BATCH_ANSWER_NUMBERS, MAX_BATCH_VALUES
from wattcast.api.problems import Detail, Refusal, bad_input, invalid, refusal
from wattcast.api.replies import json_reply
from wattcast.api.schemas import BatchRequest, ForecastRequest
from wattcast.api.waiting import Lacking, add_weather, when_weather_is_in
from wattcast.errors import BadInput
from wattcast.forecasting.jobs import Job, run_jobs
from wattcast.runtime.catalog import Catalog
from wattcast.weather.sites import forecast_need

# Within all of these, a batch is a few milliseconds of work, which is not worth a wait for a worker.
QUICK_BODY_BYTES = 64 * 1024
QUICK_ITEMS = 200
QUICK_ANSWER_NUMBERS = 20_000

Item = Job | Detail


def answer_batch(catalog: Catalog, body: bytes) -> Response:
    items, lacking = _items(_parse(body), catalog)
    if lacking:
        add_weather(lacking)
    return _answer(items)


async def answer_if_quick(catalog: Catalog, body: bytes) -> Response | None:
    """Answer a batch that is small enough for the event loop. Returns None for any other."""
    if len(body) > QUICK_BODY_BYTES or len(requests := _parse(body)) > QUICK_ITEMS:
        return None
    items, lacking = _items(requests, catalog)
    if _numbers_asked_for(items) > QUICK_ANSWER_NUMBERS:
        return None
    if lacking:
        await when_weather_is_in(add_weather, lacking)
    return _answer(items)


def _parse(body: bytes) -> list[Any]:
    # Counted before parsing, which takes many times the memory of the text.
    if body.count(b",") + body.count(b"[") + body.count(b"{") > MAX_BATCH_VALUES:
        message = f"The batch holds more than {MAX_BATCH_VALUES:,} values. Split it into smaller batches."
        raise refusal(413, "too_large", message)
    try:
        # Parsed first: validating straight from bytes builds the items twice, at five times the cost.
        return BatchRequest.model_validate(from_json(body.removeprefix(BOM_UTF8))).requests
    except ValidationError as error:
        raise Refusal(422, invalid(error.errors(include_url=False), BatchRequest)) from None
    except ValueError as error:
        not_json = {"type": "json_invalid", "loc": (), "msg": f"Invalid JSON: {error}"}
        raise Refusal(422, invalid([not_json], BatchRequest)) from None


def _items(requests: list[Any], catalog: Catalog) -> tuple[list[Item], Lacking]:
    requests.reverse()  # each is let go once it is a job, whose arrays then take over its memory
    lacking: Lacking = []
    return [_job_or_problems(requests.pop(), catalog, lacking) for _ in range(len(requests))], lacking


def _job_or_problems(given: Any, catalog: Catalog, lacking: Lacking) -> Item:
    try:
        job = job_of(request := ForecastRequest.model_validate(given), catalog)
        if request.location:
            lacking.append((job, forecast_need(job.site, job.model, request)))
        return job
    except ValidationError as error:
        return invalid(error.errors(include_url=False), ForecastRequest)
    except BadInput as error:
        return bad_input(error)


def _numbers_asked_for(items: list[Item]) -> int:
    """Count each step's forecast, baseline, mean and quantiles. Days count as their peaks' steps."""
    jobs = [item for item in items if isinstance(item, Job)]
    return sum(job.detail.finest_steps(job.span.stop) * (3 + len(job.levels)) for job in jobs)


def _answer(items: list[Item]) -> Response:
    if (numbers := _numbers_asked_for(items)) > MAX_BATCH_ANSWER_NUMBERS:
        cause = f"The answer would hold {numbers:,} numbers, and the limit is {MAX_BATCH_ANSWER_NUMBERS:,}."
        error = BadInput("requests", f"{cause} Split the batch, or ask for fewer hours or quantiles.")
        raise Refusal(422, bad_input(error))
    answers = iter(run_jobs([item for item in items if isinstance(item, Job)]))
    results: list[object] = []
    for item in items:
        result = next(answers) if isinstance(item, Job) else item
        problems = bad_input(result) if isinstance(result, BadInput) else result
        results.append({"error": problems} if isinstance(problems, list) else result)
    return json_reply({"results": results})
