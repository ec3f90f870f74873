"""What FastAPI cannot see for itself when it describes the routes: raw bodies, examples and the key."""

from datetime import UTC, datetime
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from wattcast.api.schemas import BatchRequest, ForecastRequest, Problems
from wattcast.example import example_home
from wattcast.reports.formats import MEDIA_TYPES

REFERENCE = "#/components/schemas/{model}"
JSON_BODIES: list[type[BaseModel]] = [ForecastRequest, BatchRequest]
EXAMPLE_FILE_DAYS = 21
CSV = {"$ref": REFERENCE.format(model="MeterCsv")}
FILE = {"type": "string", "format": "binary"}
OTHER_TYPES = [media_type for form, media_type in MEDIA_TYPES.items() if form != "json"]
REFUSALS = {
    status: {"model": Problems, "description": meaning}
    for status, meaning in [
        (401, "The key is missing or wrong"),
        (413, "The body is too large"),
        (422, "Bad input: the cause and the cure"),
        (503, "Too much work is waiting"),
    ]
}


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = self.openapi_schema or self._described()
        # The planners' formats run from now, so the examples' readings must reach it.
        now, schemas = datetime.now(UTC), document["components"]["schemas"]
        schemas["ForecastRequest"]["examples"] = [example_home(7, now).request()]
        schemas["MeterCsv"] = {"type": "string", "examples": [example_home(EXAMPLE_FILE_DAYS, now).csv()]}
        similar_week = example_home(7, now, hours_ahead=0, seed=1).csv().replace("kwh", "forecast (kWh)")
        schemas["ForecastsCsv"] = {"type": "string", "examples": [similar_week]}
        return document

    def _described(self) -> dict[str, Any]:
        document = super().openapi()
        _, bodies = models_json_schema([(each, "validation") for each in JSON_BODIES], ref_template=REFERENCE)
        document["components"]["schemas"] |= bodies["$defs"]
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"key": []}]  # needed only where WATTCAST_API_KEY is set
        return document


def takes_json(request: type[BaseModel], response: Any) -> dict[str, Any]:
    """Give the arguments that describe a route whose body is one of `JSON_BODIES`."""
    return _takes({"application/json": {"$ref": REFERENCE.format(model=request.__name__)}}, response, [])


def takes_file(response: Any) -> dict[str, Any]:
    """Give the arguments that describe a route whose body is a meter file, or a form of them."""
    bodies = {
        "text/csv": CSV,
        "multipart/form-data": _form(["file"], "temperature"),
        "application/octet-stream": FILE,
    }
    return _takes(bodies, response, OTHER_TYPES)  # `/docs` opens with the first, which has the example


def takes_forecasts(response: type[BaseModel]) -> dict[str, Any]:
    """Give the arguments that describe a route whose body is a form of forecasts and meter files."""
    return _takes({"multipart/form-data": _form(["forecasts", "file"])}, response, OTHER_TYPES)


def _form(required: list[str], *optional: str) -> dict[str, Any]:
    parts = {name: {"type": "array", "items": FILE} for name in (*required, *optional)}
    return {"type": "object", "properties": parts, "required": required}


def _takes(bodies: dict[str, Any], response: Any, other_types: list[str]) -> dict[str, Any]:
    content = {media_type: {"schema": schema} for media_type, schema in bodies.items()}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "generate_unique_id_function": lambda route: route.name,
        "response_model": response,
        "responses": {200: {"content": {each: {"schema": FILE} for each in other_types}}, **REFUSALS},
    }
