"""Put the service together."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.types import ASGIApp

from wattcast.api.endpoints import post_routes
from wattcast.api.front import Front
from wattcast.api.metrics import exposition
from wattcast.api.routes import describe
from wattcast.api.schemas import Health, ModelDescription, ModelInfo
from wattcast.api.settings import Settings
from wattcast.api.workers import Workers
from wattcast.runtime.catalog import DEFAULT_MODEL, Catalog
from wattcast.runtime.model import Model
from wattcast.web.routes import add_web_routes


def create_app(settings: Settings, catalog: Catalog) -> ASGIApp:
    models = list(catalog)  # loading a model includes a trial request
    workers = Workers(settings)
    routes = post_routes(catalog, workers)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        gc.freeze()  # what start-up built is never garbage, so collections need not walk it
        gc.set_threshold(20_000)  # a batch of requests allocates more than the default 700 objects
        yield
        workers.close()

    api = FastAPI(
        title="wattcast",
        summary="Hourly electricity load forecasts, beside the persistence baseline.",
        version=version("wattcast"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
    )
    for route in routes:
        api.router.add_route(route.path, route, ["POST"], include_in_schema=False)  # type: ignore[arg-type]

    @api.get("/health", summary="Whether the service is up, with every model tried")
    async def health() -> Health:
        return Health(status="ok", version=api.version, models=catalog.names)

    @api.get("/model-info", summary="The models, where they run and how they were trained")
    async def model_info() -> ModelInfo:
        return ModelInfo(default=DEFAULT_MODEL, models=[_description(model) for model in models])

    @api.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        return Response(exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    add_web_routes(api, workers)

    @cache
    def openapi() -> dict[str, Any]:
        return describe(routes, FastAPI.openapi(api))

    api.openapi = openapi  # type: ignore[method-assign]
    return Front(api, routes, settings.api_key)


def worker_app() -> ASGIApp:
    settings = Settings.of_parent()
    return create_app(settings, settings.catalog())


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
