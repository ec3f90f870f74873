"""The fields of the set-up's two forms."""

import probatio
from homeassistant.components.sensor import SensorDeviceClass
from homeassistant.const import CONF_API_KEY, CONF_URL, UnitOfPower
from homeassistant.core import HomeAssistant
from homeassistant.data_entry_flow import section
from homeassistant.helpers import selector

from .const import (
    CONF_CALENDAR,
    CONF_HOLIDAYS,
    CONF_LEAVE_OUT,
    CONF_LIMIT,
    CONF_OPEN_METEO,
    CONF_STATISTICS,
    CONF_THERMOMETER,
    CONF_WEATHER,
)
from .counters import CHOSEN_ROLES, dashboard_counters, dashboard_devices

KEY_FORM = probatio.Schema(
    {probatio.Optional(CONF_API_KEY): selector.TextSelector({"type": selector.TextSelectorType.PASSWORD})}
)
ADDRESS_FORM = probatio.Schema({probatio.Required(CONF_URL): selector.TextSelector()}).extend(KEY_FORM.schema)


async def house_form(hass: HomeAssistant, left_out: list[str]) -> probatio.Schema:
    """Every field is optional. `left_out` stays on offer, also if it has gone from the dashboard."""
    names = dict.fromkeys(left_out, "") | {
        name: device.get("name", "") for name, device in (await dashboard_devices(hass)).items()
    }
    devices = [
        selector.SelectOptionDict(
            value=name, label=label or (it.name if (it := hass.states.get(name)) else name)
        )
        for name, label in names.items()
    ]
    fields: dict[str, object] = {
        CONF_LEAVE_OUT: selector.SelectSelector(
            {"options": devices, "multiple": True, "mode": selector.SelectSelectorMode.LIST}
        ),
        CONF_OPEN_METEO: selector.BooleanSelector(),
        CONF_THERMOMETER: selector.EntitySelector(
            {"domain": "sensor", "device_class": SensorDeviceClass.TEMPERATURE}
        ),
        CONF_WEATHER: selector.EntitySelector({"domain": "weather"}),
        CONF_CALENDAR: selector.EntitySelector({"domain": "calendar"}),
        CONF_HOLIDAYS: selector.TextSelector(),
        CONF_LIMIT: selector.NumberSelector(
            {
                "min": 0,
                "step": "any",
                "unit_of_measurement": UnitOfPower.KILO_WATT,
                "mode": selector.NumberSelectorMode.BOX,
            }
        ),
        CONF_STATISTICS: section(
            probatio.Schema(
                {probatio.Optional(it): selector.StatisticSelector({"multiple": True}) for it in CHOSEN_ROLES}
            ),
            {"collapsed": bool(await dashboard_counters(hass))},
        ),
    }
    if not devices:
        del fields[CONF_LEAVE_OUT]
    return probatio.Schema({probatio.Optional(name): field for name, field in fields.items()})
