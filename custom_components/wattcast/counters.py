"""Which energy statistics make up the house's own use."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any

from homeassistant.components.energy.data import DeviceConsumption, async_get_manager
from homeassistant.core import HomeAssistant

from .const import CONF_ADD, CONF_LEAVE_OUT, CONF_SOLAR, CONF_STATISTICS, CONF_SUBTRACT
from .errors import NoForecast


class Role(Enum):
    SUPPLY = auto()  # the grid's import, or a meter of the whole house
    SOLAR = auto()
    DISCHARGE = auto()
    EXPORT = auto()
    CHARGE = auto()
    SUBTRACTED = auto()  # any of the last two, or a load
    LEFT_OUT = auto()  # one of the dashboard's devices

    @property
    def sign(self) -> int:
        return 1 if self in (Role.SUPPLY, Role.SOLAR, Role.DISCHARGE) else -1


# By the source's type and field. A battery has either totals, or a counter for each direction.
DASHBOARD_ROLES = {
    ("grid", "stat_energy_from"): Role.SUPPLY,
    ("grid", "stat_energy_to"): Role.EXPORT,
    ("solar", "stat_energy_from"): Role.SOLAR,
    ("battery", "stat_energy_from"): Role.DISCHARGE,
    ("battery", "stat_energy_to_home"): Role.DISCHARGE,
    ("battery", "stat_energy_to_grid"): Role.DISCHARGE,
    ("battery", "stat_energy_to"): Role.CHARGE,
    ("battery", "stat_energy_from_grid"): Role.CHARGE,
    ("battery", "stat_energy_from_solar"): Role.CHARGE,
}
WHOLE_HOUSE_ROLES = {("home", "stat_energy_to"): Role.SUPPLY}
CHOSEN_ROLES = {CONF_ADD: Role.SUPPLY, CONF_SOLAR: Role.SOLAR, CONF_SUBTRACT: Role.SUBTRACTED}


async def find_counters(hass: HomeAssistant, options: Mapping[str, Any]) -> dict[str, Role]:
    """The statistics that the user chose, or else the Energy dashboard's, and the devices to leave out."""
    chosen = options.get(CONF_STATISTICS, {})
    counters = {name: role for field, role in CHOSEN_ROLES.items() for name in chosen.get(field, ())}
    if not chosen.get(CONF_ADD):
        counters = await dashboard_counters(hass) | counters
    if Role.SUPPLY not in counters.values():
        raise NoForecast("no_energy_dashboard")
    devices, ticked = await dashboard_devices(hass), set(options.get(CONF_LEAVE_OUT, ()))
    outermost = [name for name in sorted(ticked) if ticked.isdisjoint(_upstream_of(name, devices))]
    return dict.fromkeys(outermost, Role.LEFT_OUT) | counters


async def dashboard_counters(hass: HomeAssistant) -> dict[str, Role]:
    preferences = (await async_get_manager(hass)).data
    sources = preferences["energy_sources"] if preferences else []
    kinds: set[str] = {source["type"] for source in sources}
    roles = WHOLE_HOUSE_ROLES if "home" in kinds else DASHBOARD_ROLES
    return {
        str(name): roles[source["type"], field]
        for source in sources
        for field, name in source.items()
        if name and (source["type"], field) in roles
    }


async def dashboard_devices(hass: HomeAssistant) -> dict[str, DeviceConsumption]:
    preferences = (await async_get_manager(hass)).data
    return {it["stat_consumption"]: it for it in preferences["device_consumption"]} if preferences else {}


def _upstream_of(name: str, devices: Mapping[str, DeviceConsumption]) -> Iterator[str]:
    """The devices whose counters already include this one's."""
    for _ in devices:  # which also ends a circle
        if name not in devices or not (name := devices[name].get("included_in_stat", "")):
            return
        yield name
