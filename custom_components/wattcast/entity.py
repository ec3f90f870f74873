"""What all of wattcast's entities share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from homeassistant.helpers.device_registry import DeviceEntryType, DeviceInfo
from homeassistant.helpers.entity import EntityDescription
from homeassistant.helpers.update_coordinator import CoordinatorEntity

from .const import CONF_OPEN_METEO, DOMAIN
from .coordinator import Coordinator
from .forecast import Forecast

WEATHER_CREDIT = "Weather data by Open-Meteo.com (CC BY 4.0)"


@dataclass(frozen=True)
class Shown:
    state: Any = None
    attributes: dict[str, Any] | None = None


Show = Callable[[Forecast], Shown]


class WattcastEntity(CoordinatorEntity[Coordinator]):
    _attr_has_entity_name = True
    _unrecorded_attributes = frozenset({"emhass", "predbat", "notes", "findings"})

    def __init__(self, coordinator: Coordinator, domain: str, about: EntityDescription, show: Show) -> None:
        super().__init__(coordinator)
        self.entity_description, self._show = about, show
        self.entity_id = f"{domain}.{DOMAIN}_{about.key}"  # the same in any language, as planners name it
        self._attr_unique_id = self._attr_translation_key = about.key
        self._attr_device_info = DeviceInfo(
            identifiers={(DOMAIN, DOMAIN)}, name="Wattcast", entry_type=DeviceEntryType.SERVICE
        )
        if coordinator.config_entry.options.get(CONF_OPEN_METEO):
            self._attr_attribution = WEATHER_CREDIT

    @property
    def available(self) -> bool:
        return self.coordinator.standing is not None

    @property
    def shown(self) -> Shown:
        return self._show(self.coordinator.data) if self.coordinator.data else Shown()

    @property
    def extra_state_attributes(self) -> dict[str, Any] | None:
        return self.shown.attributes
