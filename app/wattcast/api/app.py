"""Put the service together."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import get_type_hints

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp

from wattcast.api.forecast import ForecastRoute
from wattcast.api.gate import Gate
from wattcast.api.openapi import Api
from wattcast.api.problems import Refusal, invalid
from wattcast.api.routes import add_routes
from wattcast.api.settings import Settings
from wattcast.api.workers import Workers
from wattcast.runtime.catalog import Catalog
from wattcast.web.routes import add_web_routes


def create_app(settings: Settings, catalog: Catalog) -> ASGIApp:
    hot_route, workers = ForecastRoute(catalog), Workers(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        gc.freeze()  # what start-up built is never garbage, so collections need not walk it
        gc.set_threshold(20_000)  # by default, every batch of requests would set off several collections
        yield
        workers.close()

    api = Api(
        title="wattcast",
        summary="Hourly electricity load forecasts, beside the persistence baseline.",
        version=version("wattcast"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
        exception_handlers={Refusal: _refuse, RequestValidationError: _refuse_query},
    )
    add_routes(api, catalog, hot_route, workers)
    add_web_routes(api)
    return Gate(api, hot_route, settings.api_key, settings.ingress)


def worker_app() -> ASGIApp:
    """The app of each server process, where there are several."""
    settings = Settings.of_parent()
    return create_app(settings, settings.catalog())


async def _refuse(_: Request, refused: Refusal) -> Response:
    return refused.response


async def _refuse_query(request: Request, error: RequestValidationError) -> Response:
    """Refuse a bad query as a bad body is refused. FastAPI itself validates only queries."""
    schema = get_type_hints(request.scope["endpoint"])["query"]
    errors = [each | {"loc": each["loc"][1:]} for each in error.errors()]
    return Refusal(422, invalid(errors, schema, "query")).response
