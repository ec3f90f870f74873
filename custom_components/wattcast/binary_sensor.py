"""Whether the last whole day's use was unusual."""

from homeassistant.components.binary_sensor import (
    BinarySensorDeviceClass,
    BinarySensorEntity,
    BinarySensorEntityDescription,
)
from homeassistant.config_entries import ConfigEntry
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import Coordinator
from .entity import Shown, WattcastEntity
from .forecast import Forecast

UNUSUAL_USE = BinarySensorEntityDescription(key="unusual_use", device_class=BinarySensorDeviceClass.PROBLEM)


def _unusual_use(forecast: Forecast) -> Shown:
    if not (check := forecast.reviews.get("check")):
        return Shown()
    findings = [finding["sentence"] for finding in check["findings"]]
    return Shown(check["unusual"], {"day": check["until"], "summary": check["summary"], "findings": findings})


async def async_setup_entry(
    hass: HomeAssistant, entry: ConfigEntry[Coordinator], add_entities: AddConfigEntryEntitiesCallback
) -> None:
    add_entities(
        [WattcastBinarySensor(entry.runtime_data, Platform.BINARY_SENSOR, UNUSUAL_USE, _unusual_use)]
    )


class WattcastBinarySensor(WattcastEntity, BinarySensorEntity):
    @property
    def is_on(self) -> bool | None:
        return self.shown.state
