"""Put the service together."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from wattcast.api.asgi import MIB
from wattcast.api.forecast import ForecastEndpoint
from wattcast.api.routes import PostRoute, describe
from wattcast.api.schemas import ForecastRequest, ForecastResponse, Health, ModelDescription, ModelInfo
from wattcast.api.settings import Settings
from wattcast.runtime.catalog import DEFAULT_MODEL, Catalog
from wattcast.runtime.model import Model

MAX_FORECAST_BYTES = 4 * MIB


def create_app(settings: Settings, catalog: Catalog) -> ASGIApp:
    models = list(catalog)  # loading a model includes a trial request
    routes = [
        PostRoute(
            "/forecast",
            "Forecast the coming hours from hourly readings",
            ForecastEndpoint(catalog).answer,
            MAX_FORECAST_BYTES,
            ForecastRequest,
            ForecastResponse,
        )
    ]
    api = FastAPI(
        title="wattcast",
        summary="Hourly electricity load forecasts, beside the persistence baseline.",
        version=version("wattcast"),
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

    @cache
    def openapi() -> dict[str, Any]:
        return describe(routes, FastAPI.openapi(api))

    api.openapi = openapi  # type: ignore[method-assign]
    by_path = {route.path: route for route in routes}

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # These routes need nothing from FastAPI's middleware, so they skip it.
        target = by_path.get(scope["path"], api) if scope.get("method") == "POST" else api
        await target(scope, receive, send)

    return app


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
