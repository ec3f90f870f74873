"""A request's query string, checked against a schema."""

from typing import TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from starlette.types import Scope

from wattcast.api.problems import invalid
from wattcast.api.replies import Refusal

Query = TypeVar("Query", bound=BaseModel)


class NoQuery(BaseModel, extra="forbid"):
    pass


def parse_query(scope: Scope, schema: type[Query]) -> Query:
    # `date-order`, as the command line spells it, is `date_order` too.
    given = {
        name.replace("-", "_"): value
        for name, value in parse_qsl(scope["query_string"].decode(errors="replace"))
    }
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        raise Refusal(422, invalid(error.errors(include_url=False), schema, "query")) from None
