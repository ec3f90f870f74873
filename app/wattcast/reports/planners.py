"""A forecast in the form that a home-energy planner takes, covering its plan from now."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import orjson

from wattcast.errors import BadInput
from wattcast.forecasting.calendar import SECONDS_PER_HOUR
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.site import Site
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Floats


@dataclass(frozen=True)
class Planner:
    plan_hours: int  # how far its default plan looks, on the longest day of the year
    document: Callable[[list[str], Floats], dict[str, Any]]  # from the hours' edges and their kWh


def _watts(energy_kwh: Floats) -> list[float]:
    return (1000 * energy_kwh).round(1).tolist()


def _emhass(edges: list[str], energy_kwh: Floats) -> dict[str, Any]:
    return {"load_power_forecast": dict(zip(edges, _watts(energy_kwh), strict=False))}


def _eos(edges: list[str], energy_kwh: Floats) -> dict[str, Any]:
    return {"start_datetime": edges[0], "interval": "1 hour", "loadforecast_power_w": _watts(energy_kwh)}


def _predbat(edges: list[str], energy_kwh: Floats) -> dict[str, Any]:
    # Predbat would take a falling total for a counter's reset.
    return dict(zip(edges, [0.0, *energy_kwh.clip(0).cumsum().round(4).tolist()], strict=True))


PLANNERS = {"emhass": Planner(25, _emhass), "eos": Planner(49, _eos), "predbat": Planner(49, _predbat)}


def plan_input(
    form: str,
    site: Site,
    model: Model,
    hours: int | None = None,
    day: str | None = None,
    now: datetime | None = None,
) -> tuple[bytes, list[str]]:
    """The planner's JSON, from the current hour to `hours` from now, and the forecast's notes."""
    now = now or datetime.now(UTC)
    if day is not None:
        raise BadInput("day", f"The {form} format runs from now, so it takes no day. Leave the day out.")
    if site.end is None:
        raise BadInput("start", f"The {form} format needs times. Give `start`, or a file with times.")
    if site.unit is None:
        raise BadInput("unit", f"The {form} format needs to know the unit. Give --unit.", ("kWh", "Wh"))
    age_hours = (now.timestamp() - site.end.timestamp()) / SECONDS_PER_HOUR
    plan_hours = hours or PLANNERS[form].plan_hours
    needed, horizon = math.ceil(max(age_hours, 0)) + plan_hours, model.manifest.horizon_hours
    if needed > horizon:
        raise BadInput(
            "readings",
            f"The readings end {age_hours:,.0f} hours ago and {form} plans {plan_hours} hours from now, but "
            f"model {model.name} reaches {horizon}. Send newer readings.",
        )
    answer = forecast_site(site, model, needed, now=site.end).answer
    first = max(math.floor(age_hours), 0)
    edges = [
        time.isoformat() for hour in range(first, needed + 1) if (time := site.time_of(len(site.load) + hour))
    ]
    return orjson.dumps(PLANNERS[form].document(edges, answer.mean[first:].astype(np.float64))), answer.notes
