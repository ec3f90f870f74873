"""The routes that take readings."""

from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.types import Scope

from wattcast.api.batch import answer_batch
from wattcast.api.file_schemas import (
    BacktestFileQuery,
    BacktestFileResponse,
    FileQuery,
    ForecastFileQuery,
    ForecastFileResponse,
)
from wattcast.api.forecast import ForecastEndpoint
from wattcast.api.limits import MAX_BATCH_BYTES, MAX_FILE_BYTES, MAX_FORECAST_BYTES
from wattcast.api.query import NoQuery, parse_query
from wattcast.api.replies import Reply
from wattcast.api.routes import PostRoute
from wattcast.api.schemas import BatchRequest, BatchResponse, ForecastQuery, ForecastRequest, ForecastResponse
from wattcast.api.workers import Workers
from wattcast.reports.formats import MEDIA_TYPES
from wattcast.runtime.catalog import Catalog

QUICK_BATCH_BYTES = 64 * 1024  # a few milliseconds of work, which is not worth a trip to a worker


def post_routes(catalog: Catalog, workers: Workers) -> list[PostRoute]:
    async def batch(scope: Scope, body: bytes) -> Reply:
        parse_query(scope, NoQuery)
        if len(body) <= QUICK_BATCH_BYTES:
            return answer_batch(catalog, body)
        return await workers.run("wattcast.api.batch:answer_batch", body)

    def file_route(path: str, summary: str, query: type[FileQuery], response: type[BaseModel]) -> PostRoute:
        async def answer(scope: Scope, body: bytes) -> Reply:
            content_type = Headers(scope=scope).get("content-type", "").encode("latin-1")
            return await workers.run(
                "wattcast.api.files:answer_file", parse_query(scope, query), content_type, body
            )

        other_types = tuple(media_type for form, media_type in MEDIA_TYPES.items() if form != "json")
        return PostRoute(path, summary, answer, MAX_FILE_BYTES, None, response, query, other_types)

    return [
        PostRoute(
            "/forecast",
            "Forecast the coming hours from hourly readings",
            ForecastEndpoint(catalog).answer,
            MAX_FORECAST_BYTES,
            ForecastRequest,
            ForecastResponse,
            ForecastQuery,
        ),
        PostRoute(
            "/forecast/batch",
            "Forecast many series at once",
            batch,
            MAX_BATCH_BYTES,
            BatchRequest,
            BatchResponse,
        ),
        file_route("/forecast/file", "Forecast from a meter file", ForecastFileQuery, ForecastFileResponse),
        file_route(
            "/backtest/file",
            "Test the models on a meter file's own past",
            BacktestFileQuery,
            BacktestFileResponse,
        ),
    ]
