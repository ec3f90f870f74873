"""The forecast's figures, as sensors."""

from datetime import date, timedelta
from functools import partial

from homeassistant.components.sensor import SensorDeviceClass, SensorEntity, SensorEntityDescription
from homeassistant.config_entries import ConfigEntry
from homeassistant.const import PERCENTAGE, Platform, UnitOfEnergy, UnitOfPower
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback
from homeassistant.util import dt as dt_util

from .const import CONF_LIMIT, DOMAIN
from .coordinator import Coordinator
from .entity import Show, Shown, WattcastEntity
from .forecast import Forecast


def _in_days(days: int) -> date:
    return dt_util.now().date() + timedelta(days)


def _range(quantiles: dict[str, float], share: float = 1) -> dict[str, float]:
    return {"low": round(share * quantiles["0.1"], 2), "high": round(share * quantiles["0.9"], 2)}


def _load(forecast: Forecast) -> Shown:
    attributes = {
        "issued": forecast.issued,
        "readings_until": forecast.readings_until,
        "emhass": forecast.hourly("emhass")["load_power_forecast"],
        "predbat": forecast.hourly("predbat"),
        "notes": forecast.hourly("plain")["notes"],
    }
    return Shown(forecast.watts_at(dt_util.utcnow()), attributes)


def _rest_of_today(forecast: Forecast) -> Shown:
    if not (day := forecast.day(_in_days(0))):
        return Shown()
    kwh = forecast.kwh_between(dt_util.utcnow(), dt_util.start_of_local_day(_in_days(1)))
    # The service's range runs from the last reading, so it shrinks with the energy that is left.
    return Shown(round(kwh, 2), _range(day["total_quantiles"], kwh / day["total"] if day["total"] else 1))


def _tomorrow(forecast: Forecast) -> Shown:
    if not (day := forecast.day(_in_days(1))):
        return Shown()
    return Shown(round(day["total"], 2), _range(day["total_quantiles"]))


def _peak(forecast: Forecast) -> Shown:
    if not (day := forecast.day(_in_days(1))):
        return Shown()
    when = {"time": day["peak_time"], "minutes": day["peak_minutes"]}
    return Shown(round(day["peak_kw"], 2), _range(day["peak_quantiles"]) | when)


def _chance(days: int, forecast: Forecast) -> Shown:
    chance = (forecast.day(_in_days(days)) or {}).get("chance_over_limit")
    return Shown(None if chance is None else round(100 * chance))


def _error(forecast: Forecast) -> Shown:
    if not (backtest := forecast.reviews.get("backtest")):
        return Shown()
    watts = {it["name"]: round(1000 * it["mae"]) for it in backtest["scores"]}  # of hours in kWh
    others = {"repeating_yesterday": watts.get("yesterday"), "days": backtest["forecasts"]}
    return Shown(watts.get(forecast.hourly("plain")["model"]), others)


def _sensor(key: str, kind: SensorDeviceClass | None, unit: str, decimals: int) -> SensorEntityDescription:
    return SensorEntityDescription(
        key=key, device_class=kind, native_unit_of_measurement=unit, suggested_display_precision=decimals
    )


POWER, ENERGY = SensorDeviceClass.POWER, SensorDeviceClass.ENERGY
SENSORS: list[tuple[SensorEntityDescription, Show]] = [
    (_sensor("load", POWER, UnitOfPower.WATT, 0), _load),
    (_sensor("energy_rest_of_today", ENERGY, UnitOfEnergy.KILO_WATT_HOUR, 1), _rest_of_today),
    (_sensor("energy_tomorrow", ENERGY, UnitOfEnergy.KILO_WATT_HOUR, 1), _tomorrow),
    (_sensor("peak_tomorrow", POWER, UnitOfPower.KILO_WATT, 1), _peak),
    (_sensor("error_last_week", POWER, UnitOfPower.WATT, 0), _error),
]
LIMIT_SENSORS: list[tuple[SensorEntityDescription, Show]] = [
    (_sensor("chance_over_limit_today", None, PERCENTAGE, 0), partial(_chance, 0)),
    (_sensor("chance_over_limit_tomorrow", None, PERCENTAGE, 0), partial(_chance, 1)),
]


async def async_setup_entry(
    hass: HomeAssistant, entry: ConfigEntry[Coordinator], add_entities: AddConfigEntryEntitiesCallback
) -> None:
    has_limit, registry = bool(entry.options.get(CONF_LIMIT)), entity_registry.async_get(hass)
    for about, _ in [] if has_limit else LIMIT_SENSORS:
        if left_over := registry.async_get_entity_id(Platform.SENSOR, DOMAIN, about.key):
            registry.async_remove(left_over)
    wanted = SENSORS + LIMIT_SENSORS if has_limit else SENSORS
    add_entities(WattcastSensor(entry.runtime_data, Platform.SENSOR, *sensor) for sensor in wanted)


class WattcastSensor(WattcastEntity, SensorEntity):
    @property
    def native_value(self) -> float | None:
        return self.shown.state
