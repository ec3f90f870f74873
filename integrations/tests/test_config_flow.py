import pytest
from homeassistant.config_entries import ConfigEntryState
from homeassistant.helpers.service_info.hassio import HassioServiceInfo
from recorded_home import GRID, KEY, METER, close_an_hour, record, set_dashboard, set_up, settle


async def submit(hass, form, **fields):
    result = await hass.config_entries.flow.async_configure(form["flow_id"], fields)
    await settle(hass)
    return result


async def begin(hass):
    return await hass.config_entries.flow.async_init("wattcast", context={"source": "user"})


async def discover(hass, url, key):
    found = HassioServiceInfo(
        {"url": url, "api_key": key, "addon": "wattcast"}, "wattcast", "local_wattcast", "0"
    )
    result = await hass.config_entries.flow.async_init("wattcast", context={"source": "hassio"}, data=found)
    await settle(hass)
    return result


def load(hass):
    return float(hass.states.get("sensor.wattcast_load").state)


async def test_the_address_and_submit_give_a_forecast_once(service, hass, home):
    form = await submit(hass, await begin(hass), url=f" {service.url.removeprefix('http://')}/", api_key=KEY)
    done = await submit(hass, form)

    assert done["data"] == {"url": service.url, "api_key": KEY}
    assert load(hass) > 0
    assert (await begin(hass))["reason"] == "single_instance_allowed"


async def test_each_wrong_address_has_its_message(service, hass):
    form = await begin(hass)
    for fields, cause in [
        ({"url": service.url}, "invalid_auth"),
        ({"url": service.url, "api_key": "wrong"}, "invalid_auth"),
        ({"url": f"{service.url}/elsewhere", "api_key": KEY}, "not_wattcast"),
        ({"url": "http://"}, "cannot_connect"),
    ]:
        assert (await submit(hass, form, **fields))["errors"] == {"base": cause}
    service.is_down = True
    assert (await submit(hass, form, url=service.url))["errors"] == {"base": "cannot_connect"}


async def test_each_lack_of_the_house_has_its_message(service, hass, example_kwh):
    async def problem(**fields):
        result = await submit(hass, form, **fields)
        return result["errors"]["base"], *result["description_placeholders"].values()

    form = await submit(hass, await begin(hass), url=service.url, api_key=KEY)
    assert form["errors"] == {"base": "no_energy_dashboard"}
    await set_dashboard(hass, GRID)
    assert await problem() == ("not_energy", METER)
    await record(hass, METER, example_kwh[-31:])
    assert await problem() == ("too_little_history", "30", "48")
    await record(hass, "sensor.gas", example_kwh[-60:], "m³")
    assert await problem(statistics={"add": ["sensor.gas"]}) == ("not_energy", "sensor.gas")
    assert await problem(weather="weather.home") == ("no_thermometer",)
    await record(hass, "utility:house", example_kwh[-60:])
    cause, reason = await problem(statistics={"add": ["utility:house"]}, holidays="Atlantis")
    assert (cause, "Atlantis" in reason) == ("refused", True)

    await submit(hass, form, statistics={"add": ["utility:house"]})
    assert load(hass) > 0


async def test_the_add_on_is_found_and_its_new_key_is_taken(service, hass, home):
    await discover(hass, service.url, "from before")
    entry = (await submit(hass, await discover(hass, service.url, KEY)))["result"]
    assert load(hass) > 0

    assert (await discover(hass, "http://another:8000", "its own"))["reason"] == "single_instance_allowed"
    assert entry.data["api_key"] == KEY
    assert (await discover(hass, service.url, "changed"))["reason"] == "already_configured"
    assert entry.data["api_key"] == "changed"


async def test_a_refused_key_is_asked_for_while_the_forecast_stands(service, hass, home):
    entry = await set_up(hass, service.url)
    hass.config_entries.async_update_entry(entry, data={"url": service.url, "api_key": "stale"})
    await hass.config_entries.async_reload(entry.entry_id)
    await close_an_hour(hass)
    (form,) = hass.config_entries.flow.async_progress()
    issued = hass.states.get("sensor.wattcast_load").attributes["issued"]

    assert (await submit(hass, form, api_key="wrong"))["errors"] == {"base": "invalid_auth"}
    assert (await submit(hass, form, api_key=KEY))["reason"] == "reauth_successful"
    assert hass.states.get("sensor.wattcast_load").attributes["issued"] > issued


async def test_the_address_can_be_changed(service, service_url, hass, home):
    entry = await set_up(hass, service.url)
    await submit(hass, await entry.start_reconfigure_flow(hass), url=service_url, api_key=KEY)
    assert (entry.data["url"], entry.state) == (service_url, ConfigEntryState.LOADED)


async def test_options_take_effect_at_once_and_can_be_taken_back(service, hass, home):
    async def choose(**options):
        form = await hass.config_entries.options.async_init(entry.entry_id)
        await hass.config_entries.options.async_configure(form["flow_id"], options)
        await settle(hass)

    await record(hass, "sensor.car", [0.05] * 121)
    await set_dashboard(hass, GRID, devices=[{"stat_consumption": "sensor.car"}])
    entry = await set_up(hass, service.url)

    await choose(leave_out=["sensor.car"], limit_kw=0.01)
    assert service.sent[-1].numbers() == pytest.approx([kwh - 0.05 for kwh in home])
    assert hass.states.get("sensor.wattcast_chance_over_limit_tomorrow").state in ("99", "100")

    await choose()
    assert service.sent[-1].numbers() == pytest.approx(home)
    assert hass.states.get("sensor.wattcast_chance_over_limit_tomorrow") is None
