"""The routes. Each takes its query and body, calls the code that answers, and is described for `/docs`."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from wattcast.api import limits
from wattcast.api.batch import answer_if_quick
from wattcast.api.body import Body
from wattcast.api.file_schemas import (
    BacktestFileQuery,
    BacktestFileResponse,
    CheckFileQuery,
    CheckFileResponse,
    ForecastFileQuery,
    ForecastFileResponse,
    ScoreFileQuery,
    ScoreFileResponse,
)
from wattcast.api.forecast import ForecastRoute
from wattcast.api.metrics import exposition
from wattcast.api.openapi import takes_file, takes_forecasts, takes_json
from wattcast.api.replies import JSON
from wattcast.api.schemas import (
    BatchRequest,
    BatchResponse,
    ForecastQuery,
    ForecastRequest,
    ForecastResponse,
    Health,
    ModelDescription,
    ModelInfo,
    PlannerInput,
)
from wattcast.api.workers import Workers
from wattcast.example import LABEL
from wattcast.options import DEFAULT_MODEL
from wattcast.runtime.catalog import Catalog
from wattcast.runtime.model import Model


class NoQuery(BaseModel, extra="forbid"):
    pass


class CsvResponse(Response):
    media_type = "text/csv"


def up_to(limit_bytes: int) -> Any:
    """A body as bytes. FastAPI's own parsing would hold up the event loop, and spool uploads to disk."""

    async def read(request: Request) -> AsyncIterator[bytes]:
        with Body() as body:
            yield await body.read(request.scope, request.receive, limit_bytes)

    return Depends(read)


ForecastBody = Annotated[bytes, up_to(limits.MAX_FORECAST_BYTES)]
BatchBody = Annotated[bytes, up_to(limits.MAX_BATCH_BYTES)]
FileBody = Annotated[bytes, up_to(limits.MAX_FILE_BYTES)]


def add_routes(api: FastAPI, catalog: Catalog, hot_route: ForecastRoute, workers: Workers) -> None:
    models = [_description(model) for model in catalog]  # loading a model includes a trial request

    @api.post(
        "/forecast",
        summary="Forecast the coming hours from hourly readings",
        **takes_json(ForecastRequest, ForecastResponse | PlannerInput),
    )
    async def forecast(query: Annotated[ForecastQuery, Query()], body: ForecastBody) -> Response:
        if query.format != "json":
            return await hot_route.answer_planner(body, query.format)
        return Response(await hot_route.answer(body), media_type=JSON)  # with no query, the gate answers

    @api.post(
        "/forecast/batch", summary="Forecast many series at once", **takes_json(BatchRequest, BatchResponse)
    )
    async def forecast_batch(
        request: Request, query: Annotated[NoQuery, Query()], body: BatchBody
    ) -> Response:
        quick = await answer_if_quick(catalog, body)
        return quick or await workers.run(request, "wattcast.api.batch:answer_batch", body)

    @api.post(
        "/forecast/file",
        summary="Forecast from a meter file",
        **takes_file(ForecastFileResponse | PlannerInput),
    )
    async def forecast_file(
        request: Request, query: Annotated[ForecastFileQuery, Query()], body: FileBody
    ) -> Response:
        return await workers.run(request, "wattcast.api.files:answer_file", query, request.headers, body)

    @api.post(
        "/backtest/file",
        summary="Test the models on a meter file's own past",
        **takes_file(BacktestFileResponse),
    )
    async def backtest_file(
        request: Request, query: Annotated[BacktestFileQuery, Query()], body: FileBody
    ) -> Response:
        return await workers.run(request, "wattcast.api.files:answer_file", query, request.headers, body)

    @api.post(
        "/score/file", summary="Score forecasts that were really issued", **takes_forecasts(ScoreFileResponse)
    )
    async def score_file(
        request: Request, query: Annotated[ScoreFileQuery, Query()], body: FileBody
    ) -> Response:
        return await workers.run(request, "wattcast.api.files:answer_file", query, request.headers, body)

    @api.post("/check/file", summary="Find what was unusual in a meter file", **takes_file(CheckFileResponse))
    async def check_file(
        request: Request, query: Annotated[CheckFileQuery, Query()], body: FileBody
    ) -> Response:
        return await workers.run(request, "wattcast.api.files:answer_file", query, request.headers, body)

    @api.get("/health", summary="Whether the service is up, with every model tried")
    async def health() -> Health:
        return Health(status="ok", version=api.version, models=catalog.names)

    @api.get("/model-info", summary="The models, where they run and how they were trained")
    async def model_info() -> ModelInfo:
        return ModelInfo(default=DEFAULT_MODEL, models=models)

    @api.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        return Response(exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @api.get(
        "/example.csv",
        summary="A year of synthetic readings, to try the file routes with",
        description=f"{LABEL} The headers Wattcast-Timezone and Wattcast-Country give its options.",
        response_class=CsvResponse,
    )
    async def example(request: Request) -> Response:
        return await workers.run(request, "wattcast.api.files:example_file")


def _description(model: Model) -> ModelDescription:
    manifest = model.manifest
    return ModelDescription(
        name=model.name,
        cell=manifest.network.cell,
        architecture=manifest.network.architecture,
        parameters=manifest.parameters,
        horizon_hours=manifest.horizon_hours,
        runtime=model.runtime,
        device=model.graph.device,
        training=manifest.training,
        scores=manifest.scores,
    )
