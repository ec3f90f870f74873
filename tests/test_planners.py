import json
import re
import tomllib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from wattcast.errors import BadInput
from wattcast.example import ZONE, example_home
from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.site import make_site
from wattcast.options import ForecastOptions
from wattcast.reports.planners import BELOW_ZERO, PLANNERS, plan_input
from wattcast.units import step_of

HOUR = timedelta(hours=1)
END = datetime(2026, 3, 2, 17, tzinfo=UTC)
DEFAULT_PLAN_HOURS = {"emhass": 25, "eos": 48, "predbat": 48.5}
every_form = pytest.mark.parametrize("form", PLANNERS)


def site_ending(end):
    home = example_home(28, end)
    return make_site(home.energy_kwh, home.start, ZONE, ForecastOptions(country="NL"), unit="kWh")


def moment(text):
    parsed = datetime.fromisoformat(text)
    assert parsed.tzinfo, "EMHASS takes a time with no offset for UTC"
    return parsed.astimezone(UTC)


def kwh_by_hour(form, content):
    """Read a document as its planner does."""
    document = json.loads(content)
    if form == "emhass":
        return {moment(start): watts / 1000 for start, watts in document["load_power_forecast"].items()}
    if form == "eos":
        assert document["interval"] == "1 hour"
        start = moment(document["start_datetime"])
        return {start + at * HOUR: watts / 1000 for at, watts in enumerate(document["loadforecast_power_w"])}
    return {moment(start): after - before for (start, before), (_, after) in pairwise(document.items())}


def plan(form, site, model, now, remote=False, **options):
    return plan_input(form, site, model, ForecastOptions(**options), remote, now)


def planned(form, site, model, now, hours=None):
    return kwh_by_hour(form, plan(form, site, model, now, hours=hours)[0])


def refusal(*arguments, **options):
    with pytest.raises(BadInput) as caught:
        plan(*arguments, **options)
    return caught.value


@every_form
@pytest.mark.parametrize("age_hours", [0, 0.9, 30.5])
@pytest.mark.parametrize(
    "end",
    [END, datetime(2026, 3, 28, 17, tzinfo=UTC), datetime(2026, 10, 24, 16, tzinfo=UTC)],
    ids=["winter", "spring change", "autumn change"],
)
def test_each_hour_of_the_default_plan_has_its_mean(gru, form, end, age_hours):
    site, now = site_ending(end), end + age_hours * HOUR

    kwh = planned(form, site, gru, now)

    assert all(after - before == HOUR for before, after in pairwise(kwh))
    assert min(kwh) <= now
    assert max(kwh) + HOUR >= now + DEFAULT_PLAN_HOURS[form] * HOUR
    mean = forecast_site(site, gru, ForecastOptions(hours=(max(kwh) - end) // HOUR + 1)).answer.mean
    ahead = [hour for hour in kwh if hour >= end]
    expected = [mean[(hour - end) // HOUR] for hour in ahead]
    np.testing.assert_allclose([kwh[hour] for hour in ahead], expected, atol=2e-4)


def kwh_in_slots(form, content, slots):
    """The energy that a planner takes for each of its own slots, whatever the document's step is."""
    document = json.loads(content)
    if form == "predbat":  # interpolates the running total, to the minute
        total = pd.Series(document.values(), pd.to_datetime(list(document), utc=True))
        return np.diff(total.resample("1min").asfreq().interpolate()[slots])
    if form == "emhass":
        watts = document["load_power_forecast"]
        watts = pd.Series(watts.values(), pd.to_datetime(list(watts), utc=True))
    else:
        watts, interval = document["loadforecast_power_w"], pd.Timedelta(document["interval"])
        watts = pd.Series(
            watts, pd.date_range(moment(document["start_datetime"]), None, len(watts), interval)
        )
    means = watts.resample(slots.freq).mean().reindex(slots[:-1]).ffill()  # and hold the last value
    return means.to_numpy() / 1000 * (pd.Timedelta(slots.freq) / HOUR)


@every_form
@pytest.mark.parametrize(("reading", "step"), [(60, 15), (30, 15), (15, 15), (15, 30), (15, 60), (5, 30)])
def test_a_planner_gets_each_hours_energy_at_any_step_of_its_own(gru, form, reading, step):
    end = datetime(2026, 10, 24, 16, tzinfo=UTC)  # the plan crosses the autumn change
    home, parts = example_home(28, end), 60 // reading
    load = (home.energy_kwh[:, None] * np.random.default_rng(0).dirichlet([5] * parts, 28 * 24)).ravel()
    site = make_site(load, home.start, ZONE, unit="kWh", step=step_of(reading))
    hourly = forecast_site(site, gru, ForecastOptions(hours=27)).answer.mean[2:]

    content, _ = plan(form, site, gru, end + 2.8 * HOUR, step_minutes=step)

    for minutes in (15, 30, 60):
        slots = pd.date_range(end + 2 * HOUR, end + 27 * HOUR, freq=f"{minutes}min")
        kwh = kwh_in_slots(form, content, slots)
        np.testing.assert_allclose(kwh.reshape(25, -1).sum(axis=1), hourly, atol=3e-4)
        assert kwh.min() > 0


@every_form
@pytest.mark.parametrize("step", [15, 30, 60])
def test_readings_that_end_inside_the_hour_go_on_into_the_plan(gru, form, step):
    home = example_home(28, END)
    load = np.append(home.energy_kwh.repeat(4) / 4, [0.11, 0.22, 0.33])
    site = make_site(load, home.start, ZONE, unit="kWh", step=step_of(15))
    mean = forecast_site(site, gru, ForecastOptions(hours=50, step_minutes=15)).answer.mean
    slots = pd.date_range(END, END + 20 * HOUR, freq=f"{step}min")

    kwh = kwh_in_slots(form, plan(form, site, gru, END + 0.8 * HOUR, step_minutes=step)[0], slots)

    quarters = np.r_[0.11, 0.22, 0.33, mean][:80]
    np.testing.assert_allclose(kwh, quarters.reshape(len(kwh), -1).sum(axis=1), atol=2e-4)


@pytest.mark.parametrize("form", ["emhass", "eos"])
def test_watts_begin_with_the_current_hour(gru, form):
    assert min(planned(form, site_ending(END), gru, END + 5.5 * HOUR)) == END + 5 * HOUR


def test_repeated_autumn_hour_has_two_entries(gru):
    end = datetime(2026, 10, 24, 16, tzinfo=UTC)
    watts = json.loads(plan("emhass", site_ending(end), gru, now=end)[0])["load_power_forecast"]
    assert {"2026-10-25T02:00:00+02:00", "2026-10-25T02:00:00+01:00"} <= watts.keys()


def test_predbat_gets_the_readings_since_midnight_of_the_longest_day(gru):
    midnight = datetime(2026, 10, 24, 22, tzinfo=UTC)
    site = site_ending(midnight + 24 * HOUR)
    site.load[-3] = np.nan

    kwh = planned("predbat", site, gru, midnight + 24.9 * HOUR)

    expected = np.nan_to_num(site.load[-24:], nan=np.nanmedian(site.load[-168:]))
    np.testing.assert_allclose([kwh[midnight + at * HOUR] for at in range(24)], expected, atol=2e-4)


@every_form
def test_a_net_meter_is_refused_with_the_cure(gru, form):
    site = site_ending(END)
    net = replace(site, load=site.load - np.median(site.load))
    assert "house's own use" in str(refusal(form, net, gru, now=END))


@every_form
def test_a_stray_hour_below_zero_is_given_as_zero_with_a_note(gru, form):
    site = site_ending(END)
    assert BELOW_ZERO not in plan(form, site, gru, now=END)[1]
    site.load[5::24] = -1
    content, notes = plan(form, site, gru, now=END)
    assert min(kwh_by_hour(form, content).values()) == 0
    assert BELOW_ZERO in notes


@pytest.mark.parametrize(
    ("zone", "remote", "refused"),
    [("UTC", False, True), ("Europe/London", False, False), (ZONE.key, True, True)],
)
def test_a_guessed_zone_is_refused_unless_it_is_the_users_own(gru, zone, remote, refused):
    site = replace(site_ending(END), calendar=Calendar(ZoneInfo(zone)), zone_is_guessed=True)
    if refused:
        assert refusal("emhass", site, gru, END, remote).field == "timezone"
    else:
        assert min(planned("emhass", site, gru, END)) == END


def test_the_file_route_refuses_times_with_no_offset(server, home_csv):
    text = re.sub(r"\+0\d:00", "", home_csv.read_text())
    reply = server.post("/forecast/file?format=emhass", content=text)
    assert reply.json()["detail"][0]["loc"] == ["query", "timezone"]
    assert server.post(f"/forecast/file?format=emhass&timezone={ZONE.key}", content=text).status_code == 200


@every_form
def test_hours_are_counted_from_now(gru, form):
    assert max(planned(form, site_ending(END), gru, END + 2.5 * HOUR, hours=6)) == END + 8 * HOUR


@every_form
def test_readings_are_refused_once_the_plan_is_out_of_reach(gru, form):
    oldest = gru.manifest.horizon_hours - PLANNERS[form].plan_hours
    site, last_chance = site_ending(END), END + oldest * HOUR

    assert max(planned(form, site, gru, last_chance)) == END + (gru.manifest.horizon_hours - 1) * HOUR
    error = refusal(form, site, gru, now=last_chance + timedelta(minutes=1))
    assert error.field == "readings"
    assert f"at most {oldest} hours old" in str(error)


def test_readings_may_hold_the_running_hour_but_no_later_one(gru):
    site = site_ending(END)
    assert min(planned("emhass", site, gru, END - 0.5 * HOUR)) == END - HOUR
    assert "3 hours from now" in str(refusal("emhass", site, gru, now=END - 3 * HOUR))


def test_a_model_for_one_day_is_blamed_instead_of_fresh_readings(gru):
    short = replace(gru, manifest=gru.manifest.model_copy(update={"horizon_hours": 24}))
    assert refusal("emhass", site_ending(END), short, now=END).field == "hours"


@pytest.mark.parametrize(
    ("lacking", "day", "field"),
    [({"start_second": None}, None, "start"), ({"unit": None}, None, "unit"), ({}, "tomorrow", "day")],
)
def test_a_plan_needs_times_and_a_unit_and_takes_no_day(gru, lacking, day, field):
    assert refusal("eos", replace(site_ending(END), **lacking), gru, day=day, now=END).field == field


def request_for(site, scale=1, **fields):
    readings = (scale * site.load).tolist()
    return {"readings": readings, "start": site.time_of(0).isoformat(), "timezone": ZONE.key, **fields}


def assert_same_hours(kwh, expected):
    """The clock may have reached another hour between the two answers."""
    shared = kwh.keys() & expected.keys()
    assert len(shared) >= len(expected) - 2
    np.testing.assert_allclose([kwh[at] for at in shared], [expected[at] for at in shared], atol=3e-4)


@every_form
@pytest.mark.parametrize(("scale", "unit"), [(1, {}), (1000, {"unit": "Wh"}), (1e-3, {"unit": "MW"})])
def test_route_converts_the_unit(server, gru, form, scale, unit):
    site = site_ending(datetime.now(UTC))
    reply = server.post(f"/forecast?format={form}", json=request_for(site, scale, country="NL", **unit))
    assert_same_hours(kwh_by_hour(form, reply.content), planned(form, site, gru, None))


def test_route_asks_for_a_unit_that_was_left_empty(server):
    reply = server.post("/forecast?format=emhass", json=request_for(site_ending(datetime.now(UTC)), unit=""))
    assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["body", "unit"])


def test_route_refuses_old_readings(server):
    reply = server.post(
        "/forecast?format=emhass", json=request_for(site_ending(datetime(2020, 1, 1, tzinfo=UTC)))
    )
    assert reply.status_code == 422
    assert reply.json()["detail"][0]["loc"] == ["body", "readings"]


@every_form
def test_command_and_file_route_agree(server, wattcast, home_csv, form):
    printed = wattcast("forecast", home_csv, "--format", form, "--timezone", ZONE.key).stdout
    query = {"format": form, "timezone": ZONE.key}
    reply = server.post("/forecast/file", params=query, content=home_csv.read_bytes())
    assert_same_hours(kwh_by_hour(form, reply.content), kwh_by_hour(form, printed))


@pytest.mark.parametrize("form", ["emhass", "predbat"])
@pytest.mark.parametrize("has_weather", [False, True])
def test_the_yaml_package_of_0_2_0_still_gets_its_answer(server, form, has_weather):
    now = datetime.now(UTC)
    home = example_home(28, now, hours_ahead=48)
    request = {
        "readings": [*home.energy_kwh[:-3].tolist(), None, None, home.energy_kwh[-1]],
        "temperature": [*home.temperature_c.tolist(), *[None] * 8] if has_weather else [None] * 728,
        "start": home.start.astimezone(UTC).isoformat(),
        "timezone": ZONE.key,
        "country": "NL" if has_weather else None,
        "hours": 55,
    }

    kwh = kwh_by_hour(form, server.post(f"/forecast?format={form}", json=request).raise_for_status().content)

    ahead = [hour for hour in kwh if hour > now + HOUR]
    mean = server.post("/forecast", json=request | {"hours": 57}).json()["mean"]
    assert len(ahead) >= 54
    np.testing.assert_allclose([kwh[hour] for hour in ahead], mean[2:][: len(ahead)], atol=3e-4)


def test_the_add_on_and_the_integration_have_the_version_of_the_package():
    # The Supervisor offers an update only when this version changes.
    root = Path(__file__).parents[1]
    version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    assert re.findall(r'(?m)^version: "(.*)"', (root / "config.yaml").read_text()) == [version]
    assert json.loads((root / "custom_components/wattcast/manifest.json").read_text())["version"] == version
