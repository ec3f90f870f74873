import json
import subprocess
from datetime import datetime, timedelta

import numpy as np
import pytest
from programs import HERE, eventually, tool

from wattcast.example import ZONE, example_home
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.site import make_site
from wattcast.options import ForecastOptions
from wattcast.reports.planners import plan_input
from wattcast.runtime.catalog import Catalog

NO_SUN = {"pv_power_forecast": [0] * 100}


def sent_for(slots, watts, minutes=60):
    """The mean of what was sent for each slot, or else the value for its hour."""
    sent = {datetime.fromisoformat(start): value for start, value in watts.items()}
    starts, length = map(datetime.fromisoformat, slots), timedelta(minutes=minutes)
    if minutes == 60:
        return [sent[start.replace(minute=0)] for start in starts]
    return [np.mean([it for at, it in sent.items() if start <= at < start + length]) for start in starts]


def aligned_by_emhass(**arguments):
    command, given = [tool("emhass"), HERE / "align_in_emhass.py"], arguments | {"timezone": ZONE.key}
    return json.loads(subprocess.check_output(command, input=json.dumps(given).encode()))


def last_run(emhass):
    return emhass.client.get("/api/v1/last-run").json()


def assert_planned_with(emhass, watts, minutes):
    assert last_run(emhass)["status"] == "ok"
    plan = emhass.client.get("/api/v1/plan").json()["plan"]
    assert len(plan) * minutes / 60 in (23, 24, 25)
    expected = sent_for([slot["timestamp"] for slot in plan], watts, minutes)
    assert [slot["P_Load"] for slot in plan] == pytest.approx(expected)
    return sum(slot["P_Load"] for slot in plan) * minutes / 60


def run_blueprint(home_assistant, minutes):
    home_assistant.call("automation.trigger", entity_id=f"automation.plan_at_{minutes}")


@pytest.mark.parametrize("minutes", [15, 30])
def test_the_blueprint_has_emhass_plan_with_the_forecast(home_assistant, emhass, set_up, minutes):
    set_up()

    run_blueprint(home_assistant, minutes)

    quarters = home_assistant.ask("wattcast.get_forecast", format="emhass", step_minutes=15)
    planned_wh = assert_planned_with(emhass, quarters["load_power_forecast"], minutes)
    hours = list(home_assistant.state()["attributes"]["emhass"].values())
    assert sum(hours[1:23]) < planned_wh < sum(hours[:26])


def test_emhass_plans_with_the_sensors_attribute(home_assistant, emhass, set_up):
    set_up()
    watts = home_assistant.state()["attributes"]["emhass"]

    home_assistant.call("rest_command.wattcast_emhass", parameters=NO_SUN | {"load_power_forecast": watts})

    plan = emhass.client.get("/api/v1/plan").json()["plan"]
    assert [slot["P_Load"] for slot in plan] == sent_for([slot["timestamp"] for slot in plan], watts)


def test_the_blueprint_does_not_plan_without_a_forecast(home_assistant, emhass):
    before = last_run(emhass)

    run_blueprint(home_assistant, 30)

    eventually(lambda: "The wattcast integration is not set up" in home_assistant.log.read_text(), 10)
    assert last_run(emhass) == before


@pytest.mark.parametrize(("now", "slots"), [("2026-03-28T17:50+01:00", 46), ("2026-10-24T17:50+02:00", 50)])
def test_emhass_finds_each_hour_across_a_clock_change(now, slots):
    home = example_home(28, datetime.fromisoformat(now))
    site = make_site(home.energy_kwh, home.start, ZONE, unit="kWh")
    content, _ = plan_input(
        "emhass", site, Catalog()["gru"], ForecastOptions(), False, datetime.fromisoformat(now)
    )
    document = json.loads(content)

    aligned = aligned_by_emhass(now=now, **document)

    assert len(aligned) == slots
    assert list(aligned.values()) == sent_for(aligned, document["load_power_forecast"])


@pytest.mark.parametrize("ours", [15, 30, 60])
@pytest.mark.parametrize("its", [15, 30, 60])
def test_emhass_plans_with_the_days_energy_at_any_step(ours, its):
    now = datetime.fromisoformat("2026-10-24T17:05+02:00")  # its day has 25 hours
    home, gru = example_home(28, now), Catalog()["gru"]
    site = make_site(home.energy_kwh, home.start, ZONE, unit="kWh")
    document = json.loads(plan_input("emhass", site, gru, ForecastOptions(step_minutes=ours), False, now)[0])

    aligned = aligned_by_emhass(now=now.isoformat(), minutes=its, **document)

    kwh = sum(aligned.values()) / 1000 * its / 60
    assert kwh == pytest.approx(forecast_site(site, gru, ForecastOptions(hours=25)).total, abs=0.005)
