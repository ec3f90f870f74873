"""`POST /forecast/batch`"""

from codecs import BOM_UTF8
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from wattcast.api.forecast import job_for
from wattcast.api.limits import MAX_BATCH_VALUES
from wattcast.api.problems import Detail, bad_input, invalid
from wattcast.api.replies import Refusal, Reply, json_reply, refusal
from wattcast.api.schemas import BatchRequest, ForecastRequest
from wattcast.errors import BadInput
from wattcast.forecasting.jobs import Job, run_jobs
from wattcast.runtime.catalog import Catalog


def answer_batch(catalog: Catalog, body: bytes) -> Reply:
    def job_or_problems(item: Any) -> Job | Detail:
        try:
            return job_for(ForecastRequest.model_validate(item), catalog)
        except ValidationError as error:
            return invalid(error.errors(include_url=False), ForecastRequest)
        except BadInput as error:
            return bad_input(error)

    # Counted before parsing, which takes many times the memory of the text.
    if body.count(b",") + body.count(b"[") + body.count(b"{") > MAX_BATCH_VALUES:
        message = (
            f"The batch holds more than {MAX_BATCH_VALUES:,} values. Send only the last four weeks of each."
        )
        raise refusal(413, "too_large", message)
    try:
        # Parsed first: validating straight from bytes builds the items twice, at five times the cost.
        items = BatchRequest.model_validate(from_json(body.removeprefix(BOM_UTF8))).requests
    except ValidationError as error:
        raise Refusal(422, invalid(error.errors(include_url=False), BatchRequest)) from None
    except ValueError as error:
        not_json = {"type": "json_invalid", "loc": (), "msg": f"Invalid JSON: {error}"}
        raise Refusal(422, invalid([not_json], BatchRequest)) from None
    items.reverse()  # each is let go once it is a job, whose arrays then take over its memory
    parsed = [job_or_problems(items.pop()) for _ in range(len(items))]
    answers = iter(run_jobs([each for each in parsed if isinstance(each, Job)]))
    results: list[object] = []
    for each in parsed:
        result = next(answers) if isinstance(each, Job) else each
        problems = bad_input(result) if isinstance(result, BadInput) else result
        results.append({"error": problems} if isinstance(problems, list) else result)
    return json_reply({"results": results})
