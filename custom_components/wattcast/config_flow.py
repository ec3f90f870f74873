"""Set-up in the UI: the service's address, and then the house. Each form is tried before it is kept."""

from collections.abc import Mapping
from typing import Any

import probatio
from homeassistant.config_entries import ConfigEntry, ConfigFlow, ConfigFlowResult, OptionsFlowWithReload
from homeassistant.const import CONF_API_KEY, CONF_URL
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.service_info.hassio import HassioServiceInfo

from .client import Client
from .const import CONF_LEAVE_OUT, CONF_OPEN_METEO, CONF_THERMOMETER, CONF_WEATHER, DOMAIN
from .counters import find_counters
from .errors import NoForecast
from .forecast import fetch_answer
from .forms import ADDRESS_FORM, KEY_FORM, house_form
from .house import House

USUAL_ADDRESS = {CONF_URL: "http://127.0.0.1:8000"}
Given = dict[str, Any] | None


class WattcastConfigFlow(ConfigFlow, domain=DOMAIN):
    """There is one house. The manifest cannot say so, as the add-on could then not send a changed key."""

    _address: dict[str, str]

    @staticmethod
    @callback
    def async_get_options_flow(config_entry: ConfigEntry) -> OptionsFlowWithReload:
        return WattcastOptionsFlow()

    async def async_step_user(self, user_input: Given = None) -> ConfigFlowResult:
        if self._async_current_entries(include_ignore=False):
            return self.async_abort(reason="single_instance_allowed")
        form = await self._ask_address("user", ADDRESS_FORM, USUAL_ADDRESS, user_input)
        return form or await self.async_step_house()

    async def async_step_hassio(self, discovery_info: HassioServiceInfo) -> ConfigFlowResult:
        self._address = _tidied(discovery_info.config)
        for entry in self._async_current_entries(include_ignore=False):
            if entry.data[CONF_URL] != self._address[CONF_URL]:
                return self.async_abort(reason="single_instance_allowed")
            return self.async_update_reload_and_abort(
                entry,
                data=self._address,
                reason="already_configured",
                reload_even_if_entry_is_unchanged=False,
            )
        for flow in self._async_in_progress(match_context={"unique_id": discovery_info.slug}):
            self.hass.config_entries.flow.async_abort(flow["flow_id"])  # it holds the key from before
        await self.async_set_unique_id(discovery_info.slug)
        self._abort_if_unique_id_configured()
        return await self.async_step_house()

    async def async_step_house(self, user_input: Given = None) -> ConfigFlowResult:
        if self._async_current_entries(include_ignore=False):
            return self.async_abort(reason="single_instance_allowed")
        form = await _ask_house(self, "house", self._address, {}, user_input)
        return form or self.async_create_entry(title="Wattcast", data=self._address, options=user_input)

    async def async_step_reauth(self, entry_data: Mapping[str, Any]) -> ConfigFlowResult:
        return await self.async_step_reauth_confirm()

    async def async_step_reauth_confirm(self, user_input: Given = None) -> ConfigFlowResult:
        entry = self._get_reauth_entry()
        form = await self._ask_address(
            "reauth_confirm", KEY_FORM, {CONF_URL: entry.data[CONF_URL]}, user_input
        )
        return form or self.async_update_reload_and_abort(entry, data=self._address)

    async def async_step_reconfigure(self, user_input: Given = None) -> ConfigFlowResult:
        entry = self._get_reconfigure_entry()
        form = await self._ask_address(
            "reconfigure", ADDRESS_FORM, {CONF_URL: entry.data[CONF_URL]}, user_input
        )
        return form or self.async_update_reload_and_abort(entry, data=self._address)

    async def _ask_address(
        self, step: str, fields: probatio.Schema, known: dict[str, str], given: Given
    ) -> ConfigFlowResult | None:
        """Show the form, or return None once the service has answered at the address given."""
        if given is None:
            return _form(self, step, fields, known, None)
        self._address = _tidied(known | given)
        try:
            await Client(self.hass, self._address).greet()
        except NoForecast as problem:
            return _form(self, step, fields, given, problem)
        return None


class WattcastOptionsFlow(OptionsFlowWithReload):
    async def async_step_init(self, user_input: Given = None) -> ConfigFlowResult:
        form = await _ask_house(self, "init", self.config_entry.data, self.config_entry.options, user_input)
        return form or self.async_create_entry(data=user_input or {})


async def _ask_house(
    flow: ConfigFlow | OptionsFlowWithReload,
    step: str,
    address: Mapping[str, Any],
    known: Mapping[str, Any],
    given: Given,
) -> ConfigFlowResult | None:
    """Show the form, or return None once the options given have led to a forecast."""
    problem = None
    try:
        if given is not None:
            await _try_forecast(flow.hass, address, given)
            return None
        await find_counters(flow.hass, known)
    except NoForecast as error:
        problem = error
    fields = await house_form(flow.hass, known.get(CONF_LEAVE_OUT, []))
    return _form(flow, step, fields, known if given is None else given, problem)


async def _try_forecast(hass: HomeAssistant, address: Mapping[str, Any], options: dict[str, Any]) -> None:
    if CONF_WEATHER in options and not (options.get(CONF_THERMOMETER) or options.get(CONF_OPEN_METEO)):
        raise NoForecast("no_thermometer")
    await fetch_answer(Client(hass, address), await House(hass, options).upload(), "emhass", "60", None)


def _form(
    flow: ConfigFlow | OptionsFlowWithReload,
    step: str,
    fields: probatio.Schema,
    values: Mapping[str, Any],
    problem: NoForecast | None,
) -> ConfigFlowResult:
    return flow.async_show_form(
        step_id=step,
        data_schema=flow.add_suggested_values_to_schema(fields, values),
        errors={"base": problem.cause} if problem else None,
        description_placeholders=problem.facts if problem else None,
    )


def _tidied(given: Mapping[str, Any]) -> dict[str, str]:
    url = given[CONF_URL].strip()
    url = url if "://" in url else f"http://{url}"
    return {CONF_URL: url.rstrip("/"), CONF_API_KEY: given.get(CONF_API_KEY, "").strip()}
