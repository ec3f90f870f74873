"""What the routes take and return. A field's description doubles as the cure in its error message."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    SkipValidation,
    create_model,
)
from pydantic_core import core_schema

from wattcast.api.limits import MAX_BATCH
from wattcast.covariates import COVARIATES, OWN_CHANNELS, Covariate
from wattcast.forecasting.detail.days import Day
from wattcast.options import ForecastOptions, PlainOptions
from wattcast.runtime.graph import Device
from wattcast.runtime.manifest import Architecture, Cell, Runtime
from wattcast.units import HOURS_PER_DAY, UNITS

Values = Annotated[list[float | None], Field(fail_fast=True)]


def _own_name(name: str) -> str:
    if name in COVARIATES:
        raise ValueError(f"Send {name} in its own field")
    return name


OwnName = Annotated[str, AfterValidator(_own_name)]
# pydantic's own datetime would read "20260105" as seconds since 1970.
_ISO_TEXT = core_schema.no_info_after_validator_function(
    datetime.fromisoformat, core_schema.str_schema(max_length=40)
)
IsoTime = Annotated[datetime, GetPydanticSchema(lambda *_: _ISO_TEXT)]


class _Readings(ForecastOptions, PlainOptions, frozen=True):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    readings: Values = Field(
        description="Give 48 hours or more of values as JSON numbers, oldest first, with null for a "
        "missing hour. For shorter readings, give `reading_minutes` too.",
        json_schema_extra={"minItems": 2 * HOURS_PER_DAY},
    )
    start: IsoTime | None = Field(
        None,
        description="Give the start of the first reading in ISO 8601, such as 2026-03-02T00:00+01:00. "
        "With no offset it needs `timezone`.",
    )
    covariates: dict[OwnName, Values] = Field(
        default_factory=dict,
        max_length=len(OWN_CHANNELS),
        description=f"Give up to {len(OWN_CHANNELS)} lists by name, each laid out like `temperature`.",
    )
    unit: str = Field(
        "kWh",
        description=f"Give the readings' unit: {', '.join(UNITS)}. With a unit of power, each reading and "
        "each step of the answer is a mean. Peaks, limits and the planners' formats need it to be right.",
    )


def _covariate_field(covariate: Covariate) -> Any:
    description = (
        f"Give {covariate.unit} as JSON numbers, for each reading and then at that step for the forecast, "
        "with null where unknown."
    )
    return Values | None, Field(None, description=description)


if TYPE_CHECKING:
    ForecastRequest = _Readings
else:
    _fields = {name: _covariate_field(covariate) for name, covariate in COVARIATES.items()}
    ForecastRequest = create_model("ForecastRequest", __base__=_Readings, **_fields)


class ForecastQuery(BaseModel, extra="forbid"):
    format: Literal["json", "emhass", "eos", "predbat"] = Field(
        "json", description="Choose json, or the input of a home-energy planner."
    )


class BatchRequest(BaseModel, extra="forbid"):
    # Each is validated apart, so that one bad item fails no other.
    requests: Annotated[list[SkipValidation[ForecastRequest]], Field(max_length=MAX_BATCH)] = Field(
        description=f"Give a list of up to {MAX_BATCH:,} requests, each as for POST /forecast."
    )


class ForecastResponse(BaseModel):
    forecast: list[float] = Field(description="The median of each step, in the unit of the readings.")
    baseline: list[float] = Field(description="Persistence: the last 24 hours, repeated.")
    mean: list[float] = Field(description="The expected value of each step. Use this for totals.")
    quantiles: dict[str, list[float]] = Field(
        description="Each level's value for each step. They never cross."
    )
    times: list[datetime] | None = Field(description="The start of each step; null without `start`.")
    model: str
    notes: list[str] = Field(description="Anything assumed, missing or doubtful.")
    days: list[Day] | None = Field(None, description="Only with `daily`, `peak_minutes` or `limit_kw`.")


class EmhassInput(BaseModel):
    load_power_forecast: dict[str, float] = Field(description="The mean power in W, by each step's start.")


class EosInput(BaseModel):
    start_datetime: datetime
    interval: str
    loadforecast_power_w: list[float]


PlannerInput = EmhassInput | EosInput | dict[str, float]  # Predbat's is a running total of kWh, by time


class Problem(BaseModel):
    type: str
    loc: list[str | int] = Field(description="Where the fault is.")
    msg: str = Field(description="What came, and what is needed.")
    input: str | None = Field(None, description="The value at fault, shortened.")
    choices: list[str] = Field([], description="Values that would settle it.")
    code: str | None = Field(None, description="Names a common fault, for a client with words of its own.")
    facts: dict[str, Any] = Field({}, description="What those words may need, such as the `files` at fault.")


class Problems(BaseModel):
    detail: list[Problem]


class BatchError(BaseModel):
    error: list[Problem]


class BatchResponse(BaseModel):
    results: list[ForecastResponse | BatchError] = Field(description="In the order of the requests.")


class Health(BaseModel):
    status: Literal["ok"]
    version: str
    models: list[str]


class ModelDescription(BaseModel):
    name: str
    cell: Cell
    architecture: Architecture
    parameters: int
    horizon_hours: int
    runtime: Runtime
    device: Device
    training: dict[str, Any]
    scores: dict[str, Any]


class ModelInfo(BaseModel):
    default: str
    models: list[ModelDescription]
