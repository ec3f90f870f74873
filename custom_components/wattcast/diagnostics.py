"""What helps to find a fault. It has no key, address or position, and no readings."""

from typing import Any

from homeassistant.components.diagnostics import async_redact_data
from homeassistant.config_entries import ConfigEntry
from homeassistant.const import CONF_API_KEY, CONF_URL
from homeassistant.core import HomeAssistant

from .coordinator import Coordinator
from .counters import dashboard_counters


async def async_get_config_entry_diagnostics(
    hass: HomeAssistant, entry: ConfigEntry[Coordinator]
) -> dict[str, Any]:
    forecast, problem = entry.runtime_data.data, entry.runtime_data.problem
    return {
        "service": async_redact_data(entry.data, {CONF_API_KEY, CONF_URL}),
        "options": dict(entry.options),
        "dashboard": {name: role.name.lower() for name, role in (await dashboard_counters(hass)).items()},
        "problem": problem and {"cause": problem.cause, **problem.facts},
        "forecast": forecast
        and {
            "issued": forecast.issued,
            "readings_until": forecast.readings_until,
            "steps": {form: list(steps) for form, steps in forecast.answers.items()},
            "reviews": list(forecast.reviews),
            **{name: forecast.hourly("plain")[name] for name in ("model", "read", "notes", "days")},
        },
    }
