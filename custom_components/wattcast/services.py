"""The action `wattcast.get_forecast`."""

from copy import deepcopy

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, ServiceResponse, SupportsResponse, callback
from homeassistant.exceptions import ServiceValidationError

from .const import DOMAIN
from .forecast import FORMATS

SCHEMA = probatio.Schema(
    {
        probatio.Optional("format", default="plain"): probatio.In(FORMATS),
        probatio.Optional("step_minutes", default=60): probatio.All(
            probatio.Coerce(int), probatio.In((15, 30, 60))
        ),
    }
)


@callback
def register_action(hass: HomeAssistant) -> None:
    async def get_forecast(call: ServiceCall) -> ServiceResponse:
        if not (entries := hass.config_entries.async_loaded_entries(DOMAIN)):
            raise ServiceValidationError(translation_domain=DOMAIN, translation_key="not_loaded")
        form, step = call.data["format"], str(call.data["step_minutes"])
        return deepcopy(await entries[0].runtime_data.answer(form, step))

    hass.services.async_register(DOMAIN, "get_forecast", get_forecast, SCHEMA, SupportsResponse.ONLY)
