"""Keep entity IDs working: those in the options, and the one that planners know from the YAML package."""

from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import ATTR_RESTORED
from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, callback
from homeassistant.helpers import entity_registry, issue_registry

from .const import DOMAIN

PACKAGE_REPAIR = "package_installed"


@callback
def take_over_from_package(hass: HomeAssistant) -> None:
    """Give our load sensor the ID of the package's, which stays in the registry after its file has gone."""
    registry = entity_registry.async_get(hass)
    if not (theirs := registry.async_get_entity_id("sensor", "template", "wattcast_load")):
        return
    if (state := hass.states.get(theirs)) and not state.attributes.get(ATTR_RESTORED):
        issue_registry.async_create_issue(
            hass,
            DOMAIN,
            PACKAGE_REPAIR,
            is_fixable=False,
            severity=issue_registry.IssueSeverity.WARNING,
            translation_key=PACKAGE_REPAIR,
        )
        return
    issue_registry.async_delete_issue(hass, DOMAIN, PACKAGE_REPAIR)
    registry.async_remove(theirs)
    hass.states.async_remove(theirs)
    if ours := registry.async_get_entity_id("sensor", DOMAIN, "load"):
        registry.async_update_entity(ours, new_entity_id=theirs)


@callback
def follow_renames(hass: HomeAssistant, entry: ConfigEntry) -> CALLBACK_TYPE:
    @callback
    def rename(event: Event[entity_registry.EventEntityRegistryUpdatedData]) -> None:
        if event.data["action"] == "update" and (old := event.data.get("old_entity_id")):
            options = _renamed(dict(entry.options), old, event.data["entity_id"])
            if hass.config_entries.async_update_entry(entry, options=options):
                hass.config_entries.async_schedule_reload(entry.entry_id)

    return hass.bus.async_listen(entity_registry.EVENT_ENTITY_REGISTRY_UPDATED, rename)


def _renamed(setting: Any, old: str, new: str) -> Any:
    if isinstance(setting, dict):
        return {name: _renamed(value, old, new) for name, value in setting.items()}
    if isinstance(setting, list):
        return [_renamed(value, old, new) for value in setting]
    return new if setting == old else setting
