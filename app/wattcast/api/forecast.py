"""`POST /forecast`: from the body's bytes to the reply's."""

from codecs import BOM_UTF8

from pydantic import ValidationError
from starlette.types import Scope

from wattcast.api.batcher import Batcher
from wattcast.api.problems import bad_input, invalid
from wattcast.api.replies import Refusal, Reply, json_reply
from wattcast.api.schemas import ForecastRequest
from wattcast.errors import BadInput
from wattcast.forecasting.history import make_history
from wattcast.forecasting.jobs import Job
from wattcast.runtime.catalog import Catalog
from wattcast.zones import find_zone


def job_for(request: ForecastRequest, catalog: Catalog) -> Job:
    zone = None if request.timezone is None else find_zone(request.timezone)
    history = make_history(
        request.readings, request.hours, request.start, zone, request.country, request.temperature
    )
    return Job(catalog[request.model], history, request.hours, request.quantiles)


class ForecastEndpoint:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._batcher = Batcher()

    async def answer(self, scope: Scope, body: bytes) -> Reply:
        try:
            job = job_for(ForecastRequest.model_validate_json(body.removeprefix(BOM_UTF8)), self._catalog)
        except ValidationError as error:
            raise Refusal(422, invalid(error.errors(include_url=False), ForecastRequest)) from None
        except BadInput as error:
            raise Refusal(422, bad_input(error)) from None
        result = await self._batcher.submit(job)
        if isinstance(result, BadInput):
            raise Refusal(422, bad_input(result))
        return json_reply(result)
