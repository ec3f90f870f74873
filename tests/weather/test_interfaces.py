"""`location` over HTTP and on the command line."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl
import psutil
import pytest
from stand_in import running

from wattcast.api import workers
from wattcast.weather.gathered import CREDIT

ZONE = "Europe/Amsterdam"


@pytest.fixture(scope="module")
def service(start_server, tmp_path_factory):
    """A server, with the stand-in that it calls as `meteo`. Each test has its own places."""
    folder = str(tmp_path_factory.mktemp("cache"))
    with running() as meteo:
        environment = {"WATTCAST_WEATHER_URL": meteo.url, "XDG_CACHE_HOME": folder, "no_proxy": "127.0.0.1"}
        with start_server(**environment) as client:
            client.meteo = meteo
            yield client


def calls_about(service, place):
    return [call for call in service.meteo.calls if place in call.places]


def as_csv(home):
    times = pl.from_epoch(pl.Series("time", home.seconds())).dt.replace_time_zone("UTC")
    return pl.DataFrame({"time": times, "kwh": home.load}).write_csv()


def test_every_interface_gives_the_same_forecast(service, meteo, heated, wattcast):
    home = heated(place=(-33.87, 151.21))
    request, query = home.request(location=home.place), {"location": "-33.87,151.21", "timezone": ZONE}
    options = ("--location", query["location"], "--timezone", ZONE, "--format", "json")
    answers = [
        service.post("/forecast", json=request).json(),
        service.post("/forecast/batch", json={"requests": [request]}).json()["results"][0],
        service.post("/forecast/batch", json={"requests": [request] * 40}).json()["results"][-1],
        service.post("/forecast/file", params=query, content=as_csv(home)).json(),
        json.loads(wattcast("forecast", "-", *options, input=as_csv(home)).stdout),
    ]
    expected = home.forecast(location=home.place)
    for answer in answers:
        np.testing.assert_allclose(answer["forecast"], expected.forecast, atol=1e-4)
        assert CREDIT in answer["notes"]
    assert len(calls_about(service, home.place)) == 1
    plan = service.post("/forecast?format=eos", json=request)
    # A plan begins now, which may be an hour later than when the home was made.
    late = expected.times.index(datetime.fromisoformat(plan.json()["start_datetime"]))
    watts = 1000 * expected.mean[late : late + 20]
    np.testing.assert_allclose(plan.json()["loadforecast_power_w"][:20], watts, atol=1)
    assert CREDIT in json.loads(plan.headers["wattcast-notes"])
    tested = service.post("/backtest/file", params=query | {"model": "gru"}, content=as_csv(home)).json()
    assert tested["scores"][0]["mae"] == pytest.approx(home.backtest(location=home.place).scores["gru"].mae)


def test_a_batch_asks_about_many_places_in_one_call(service, meteo, heated):
    homes = [heated(place=(10.0, longitude)) for longitude in (1.0, 2.0, 3.0)]
    requests = [home.request(location=home.place) for home in homes]
    requests.append({"readings": homes[0].load.tolist(), "location": [10, 1]})
    *results, timeless = service.post("/forecast/batch", json={"requests": requests}).json()["results"]
    assert [call.places for call in calls_about(service, (10, 2))] == [[home.place for home in homes]]
    for home, result in zip(homes, results, strict=True):
        np.testing.assert_allclose(result["forecast"], home.forecast(location=home.place).forecast, atol=1e-4)
    assert timeless["error"][0]["loc"] == ["body", "location"]


@contextmanager
def waiting_for_silence(service, place, send, count):
    """Gives the futures of `count` requests, once the stand-in holds their call. It answers afterwards."""
    service.meteo.failure = "silence"
    service.meteo.released.clear()
    with ThreadPoolExecutor(count) as threads:
        try:
            waiting = [threads.submit(send) for _ in range(count)]
            while not calls_about(service, place):
                assert not any(each.done() for each in waiting)
                time.sleep(0.005)
            yield waiting
        finally:
            service.meteo.failure = None
            service.meteo.released.set()


def test_requests_that_wait_for_one_call_hold_up_no_others(service, heated):
    home, place = heated(), (20.0, 20.0)
    service.post("/forecast", json=home.request(location=[21, 21]))
    send = partial(service.post, "/forecast", json=home.request(location=place))
    with waiting_for_silence(service, place, send, 40) as waiting:
        assert service.post("/forecast", json=home.request()).is_success
        assert service.post("/forecast", json=home.request(location=[21, 21])).json()["notes"][-1] == CREDIT
        assert not any(each.done() for each in waiting)
    assert all(each.result().json()["notes"][-1] == CREDIT for each in waiting)
    assert len(calls_about(service, place)) == 1


def test_files_that_wait_for_weather_leave_the_workers_to_other_files(service, heated):
    send = partial(service.post, "/forecast/file", content=as_csv(heated()))
    located = partial(send, params={"location": "30,30", "timezone": ZONE})
    send()
    with waiting_for_silence(service, (30, 30), located, 2 * workers.PROCESSES) as waiting:
        assert send().is_success
        assert not any(each.done() for each in waiting)
    assert all(CREDIT in each.result().json()["notes"] for each in waiting)


def test_if_the_fetching_process_is_killed_the_forecast_does_without_and_the_next_has_weather(
    service, heated
):
    send = partial(service.post, "/forecast", json=heated().request(location=(40, 40)))
    with waiting_for_silence(service, (40, 40), send, 1) as (waiting,):
        for process in psutil.Process(service.process.pid).children():
            if any(it.raddr.port == service.meteo.server_port for it in process.net_connections()):
                process.kill()
        assert waiting.result().json()["notes"][-1].endswith("failed, so no weather was added.")
    assert send().json()["notes"][-1] == CREDIT


def test_two_server_processes_make_one_call_for_one_place(start_server, meteo, heated):
    meteo.latency_seconds, request = 0.2, heated().request(location=(50, 50))
    with (
        start_server("--workers", 2, WATTCAST_WEATHER_URL=meteo.url) as client,
        ThreadPoolExecutor(20) as threads,
    ):
        replies = list(threads.map(lambda _: client.post("/forecast", json=request), range(20)))
    assert all(reply.json()["notes"][-1] == CREDIT for reply in replies)
    assert len(meteo.calls) == 1


@pytest.mark.parametrize(
    "location", [[91, 0], [0, -180.5], [52], [52, 5, 1], ["52", "5"], [True, 5], "52,5", "columns", {}, 5]
)
def test_a_wrong_location_gets_a_422(service, heated, location):
    reply = service.post("/forecast", json=heated().request(location=location))
    assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["body", "location"])


@pytest.mark.parametrize("location", ["91,0", "nan,5", "52,09,5,12", "Utrecht"])
def test_a_wrong_location_in_text_is_refused_with_an_example(service, wattcast, home_csv, location):
    reply = service.post("/forecast/file", params={"location": location}, content=b"")
    assert (reply.status_code, "52.09,5.12" in reply.text) == (422, True)
    assert "52.09,5.12" in wattcast("forecast", home_csv, "--location", location).stderr


def test_a_service_with_the_weather_off_refuses_a_location(server, heated):
    reply = server.post("/forecast", json=heated().request(location=[52, 5]))
    assert (reply.status_code, "WATTCAST_WEATHER_URL" in reply.text) == (422, True)
