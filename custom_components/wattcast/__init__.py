"""Forecasts of the house's electricity use, from a wattcast service."""

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.start import async_at_started
from homeassistant.helpers.typing import ConfigType

from .const import DOMAIN
from .coordinator import Coordinator, forecast_store
from .entity_ids import follow_renames, take_over_from_package
from .services import register_action

PLATFORMS = [Platform.BINARY_SENSOR, Platform.SENSOR]
CONFIG_SCHEMA = cv.config_entry_only_config_schema(DOMAIN)


async def async_setup(hass: HomeAssistant, config: ConfigType) -> bool:
    register_action(hass)
    return True


async def async_setup_entry(hass: HomeAssistant, entry: ConfigEntry[Coordinator]) -> bool:
    entry.runtime_data = coordinator = Coordinator(hass, entry)
    await coordinator.restore()

    @callback
    def start(_: HomeAssistant) -> None:
        take_over_from_package(hass)
        coordinator.start()

    entry.async_on_unload(async_at_started(hass, start))
    entry.async_on_unload(follow_renames(hass, entry))
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    return True


async def async_unload_entry(hass: HomeAssistant, entry: ConfigEntry[Coordinator]) -> bool:
    return await hass.config_entries.async_unload_platforms(entry, PLATFORMS)


async def async_remove_entry(hass: HomeAssistant, entry: ConfigEntry[Coordinator]) -> None:
    await forecast_store(hass).async_remove()
