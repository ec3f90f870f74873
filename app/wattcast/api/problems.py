"""Every refusal, in the shape of FastAPI's `detail` list."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from starlette.responses import JSONResponse, Response

from wattcast.errors import BadInput
from wattcast.options import complaint

MAX_PROBLEMS = 10

Detail = list[dict[str, Any]]


class Refusal(Exception):
    """Ends a request with this status and `detail` list."""

    def __init__(self, status: int, detail: Detail, headers: Mapping[str, str] | None = None) -> None:
        self.response: Response = JSONResponse({"detail": detail}, status, headers)


def refusal(status: int, kind: str, message: str, headers: Mapping[str, str] | None = None) -> Refusal:
    return Refusal(status, [{"type": kind, "loc": [], "msg": message}], headers)


def busy(cause: str) -> Refusal:
    return refusal(503, "busy", f"{cause} Try again in a few seconds.", {"retry-after": "5"})


def disconnected() -> Refusal:
    return refusal(400, "disconnected", "The connection closed before the answer was ready.")


def bad_input(error: BadInput, place: str = "body") -> Detail:
    problem = {"type": "value_error", "loc": [place, error.field], "msg": error.message}
    extras = {"choices": error.choices, "code": error.code, "facts": error.facts}
    return [problem | {name: value for name, value in extras.items() if value}]


def invalid(errors: Sequence[Mapping[str, Any]], schema: type[BaseModel], place: str = "body") -> Detail:
    """Add the cure to pydantic's errors, and leave out any long or unserialisable input."""
    return [_problem(error, schema, place) for error in errors[:MAX_PROBLEMS]]


def _problem(error: Mapping[str, Any], schema: type[BaseModel], place: str) -> dict[str, Any]:
    fields = schema.model_fields
    location = [part[:60] if isinstance(part, str) else part for part in error["loc"]]
    problem = {"type": error["type"], "loc": [place, *location]}
    if not location:
        cause = "Input should be an object" if error["type"] == "model_type" else error["msg"]
        required = ", ".join(f'"{name}"' for name, field in fields.items() if field.is_required())
        return problem | {"msg": f"{cause}. Send a JSON object with {required}."}
    if error["type"] not in ("missing", "extra_forbidden") and not isinstance(error["input"], list | dict):
        problem["input"] = "null" if error["input"] is None else str(error["input"])[:60]
    return problem | {"msg": complaint(error, schema)}
