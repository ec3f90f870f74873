"""Measure what a location buys and what it costs, with the tests' stand-in for Open-Meteo."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import click
import numpy as np
import polars as pl
from cases import listed, read_series
from harness import FOLDER, NOW, SERVE, Server, heading, request_body, row, serving, tiny_option
from scoring import model_option, read_by_series

from wattcast.example import ZONE, example_home
from wattcast.processes import process_pool
from wattcast.weather.gathered import CREDIT

sys.path.append(str(Path(__file__).parents[1] / "tests/weather"))
from stand_in import HOUR, made_up, running

HEATED_CORRELATION = -0.5  # of the days' mean load and temperature
ERROR_C, ERROR_SHARE = 1.5, 0.25  # the standard deviations of a made-up error in the day's forecast
WAITING_CLIENTS = 20

models_option = click.option("--models", type=FOLDER, help="A folder of your own model folders.")


@contextmanager
def service(weather: Callable[..., np.ndarray], models: Path | None) -> Iterator[tuple[Server, Any]]:
    """A service with an empty cache, and the stand-in that it calls."""
    with running(weather) as meteo, TemporaryDirectory() as cache:
        settings = {"WATTCAST_WEATHER_URL": meteo.url, "WATTCAST_WEATHER_KEY": "any", "no_proxy": "127.0.0.1"}
        command = [*SERVE, "--models", str(models)] if models else SERVE
        with patch.dict(os.environ, settings, XDG_CACHE_HOME=cache), serving(command) as server:
            yield server, meteo


def answer(server: Server, request: dict[str, Any]) -> dict[str, Any]:
    reply = server.client.post("/forecast", json=request)
    if not reply.is_success or ("location" in request and CREDIT not in reply.json()["notes"]):
        raise click.ClickException(f"No forecast with the weather: {reply.text[-500:]}")
    return reply.json()


@click.group(help=__doc__)
def main() -> None:
    pass


def groups(corpus: Path) -> dict[str, list[tuple[dict[str, Any], pl.DataFrame]]]:
    """The hours of the test series that have irradiance, and of the others whose use rises in the cold."""
    found: dict[str, list[tuple[dict[str, Any], pl.DataFrame]]] = {}
    for folder in (it.parent for it in sorted(corpus.rglob("series.csv"))):
        for site in read_by_series(folder / "series.csv").filter(split="test").iter_rows(named=True):
            hours = read_series(folder, site, 60)
            days = hours.group_by(pl.col("time").dt.date()).agg(pl.mean("load", "temperature")).drop_nulls()
            if "irradiance" in hours.columns and hours["irradiance"].count():
                found.setdefault("Solar feeders", []).append((site, hours))
            elif len(days) and days.select(pl.corr("load", "temperature")).item() < HEATED_CORRELATION:
                found.setdefault("Heated sites", []).append((site, hours))
    return found


def served(hours: pl.DataFrame, origin: int, misses: Sequence[float]) -> Callable[..., np.ndarray]:
    """A series' own weather, stamped as Open-Meteo does, and off by `misses` from the origin on."""

    def weather(variable: str, stamps: np.ndarray) -> np.ndarray:
        is_sun = variable == "shortwave_radiation"
        column = hours.get_column("irradiance" if is_sun else "temperature", default=pl.Series([None]))
        index = (stamps - int(hours["time"][0].timestamp())) // HOUR - is_sun
        values = np.append(column.cast(pl.Float64).to_numpy(), np.nan)[index.clip(-1, len(column))]
        wrong = values * max(1 + ERROR_SHARE * misses[1], 0) if is_sun else values + ERROR_C * misses[0]
        return np.where(index >= origin, wrong, values).round(1)

    return weather


@main.command()
@click.argument("corpus", type=FOLDER)
@click.option("--moments", default=300, show_default=True, help="Forecasts for each group of sites.")
@model_option
@models_option
def accuracy(corpus: Path, moments: int, model: str, models: Path | None) -> None:
    """The day-ahead error with a location, as a share of that without, on CORPUS's test series."""
    random, at_places = np.random.default_rng(0), {}

    def errors(site: dict[str, Any], hours: pl.DataFrame, origin: int) -> list[float]:
        load, first = hours["load"].to_numpy(), max(origin - 730 * 24, 0)
        request = {"timezone": site["timezone"], "country": site["country"], "model": model}
        request |= {"start": hours["time"][first].isoformat(), "readings": listed(load[first:origin])}
        answers = [answer(server, request)]
        for misses in ((0, 0), random.normal(size=2)):
            place = (float(len(at_places) // 100), float(len(at_places) % 100))
            at_places[place] = served(hours, origin, misses)
            answers.append(answer(server, request | {"location": place}))
        return [np.abs(load[origin : origin + 24] - each["forecast"]).mean() for each in answers]

    heading("Sites", "Series", "Forecasts", "With the observed weather", "With a made-up forecast error")
    with service(lambda place, name, stamps, _: at_places[place](name, stamps), models) as (server, _):
        for group, members in groups(corpus).items():
            each, ratios = -(-moments // len(members)), []
            for site, hours in members:
                whole = hours.select(pl.all_horizontal(pl.col("load", "temperature").is_not_null()))
                usable = whole.to_series().cast(int).rolling_min(8 * 24).shift(-23) == 1
                origins = random.choice(usable.arg_true().filter(usable.arg_true() >= 28 * 24), each)
                without, *located = np.sum([errors(site, hours, origin) for origin in origins.tolist()], 0)
                ratios.append(np.divide(located, without))
            shares = (f"{geometric_mean(column):.3f}" for column in np.transpose(ratios))
            row(group, len(members), each * len(members), *shares)


def pair(days: int, seed: int, model: str) -> list[dict[str, Any]]:
    """One request with a location, and one that carries the same weather."""
    home, place = example_home(days, NOW - timedelta(hours=seed), 24, seed), (50.0 + seed, 5.0)
    stamps = int(home.start.timestamp()) + HOUR * np.arange(days * 24 + 24)
    request = {"readings": home.energy_kwh.tolist(), "start": home.start.isoformat(), "model": model}
    request |= {"timezone": ZONE.key, "country": "NL"}
    weather = {
        "temperature": made_up(place, "temperature_2m", stamps).tolist(),
        "irradiance": made_up(place, "shortwave_radiation", stamps + HOUR).tolist(),
    }
    return [request | {"location": place}, request | weather]


def cpu_microseconds(server: Server, requests: Sequence[dict[str, Any]]) -> float:
    before = sum(server.process.cpu_times()[:2])
    report = server.load([("/forecast", request) for request in requests], clients=1, seconds=1)
    assert report.clean_rate
    return 1e6 * (sum(server.process.cpu_times()[:2]) - before) / report.answered


def paced_p99_ms(port: int, seconds: int) -> float:
    """Time small forecasts, with a short pause after each. This runs in a process of its own."""
    connection, body, delays = (
        HTTPConnection("127.0.0.1", port),
        json.dumps(request_body(0, False)).encode(),
        [],
    )
    end = time.perf_counter() + seconds
    while (began := time.perf_counter()) < end:
        connection.request("POST", "/forecast", body)
        reply = connection.getresponse()
        assert reply.read() and reply.status == 200
        delays.append(time.perf_counter() - began)
        time.sleep(0.004)
    return 1000 * float(np.percentile(delays, 99))


@main.command()
@model_option
@models_option
@tiny_option
def cost(model: str, models: Path | None, tiny: bool) -> None:
    """The server's CPU time for each request with a warm cache, in alternating rounds."""
    rounds = 1 if tiny else 5
    with service(made_up, models) as (server, _):
        reads_sun = not any(
            "read the irradiance" in it for it in answer(server, pair(7, 0, model)[1])["notes"]
        )
        heading("History", "CPU µs with a location", "CPU µs with the weather sent", "Ratio")
        for days in (28,) if tiny else (7, 28, 730):
            located, carried = zip(*(pair(days, seed, model) for seed in range(10)), strict=True)
            for with_place, with_weather in zip(located, carried, strict=True):
                if not reads_sun:
                    del with_weather["irradiance"]
                forecasts = (answer(server, it)["forecast"] for it in (with_place, with_weather))
                np.testing.assert_allclose(*forecasts, atol=1e-4)
            times = [[cpu_microseconds(server, it) for it in (located, carried)] for _ in range(rounds)]
            ratio = median(ours / theirs for ours, theirs in times)
            row(f"{days} days", *(f"{it:.0f}" for it in np.median(times, axis=0)), f"{ratio:.2f}")


@main.command()
@model_option
@models_option
@tiny_option
def delay(model: str, models: Path | None, tiny: bool) -> None:
    """The delay of small forecasts while other requests wait for the weather of new places.

    As a control, as many clients send the same weather themselves, and pause as long as a call takes.
    """
    rounds, seconds = (1, 1) if tiny else (3, 4)
    places, (located, carried) = count(1), pair(28, 0, model)
    with service(made_up, models) as (server, meteo), process_pool(1) as timer:
        meteo.latency_seconds = 0.1 if tiny else 1

        def send_weather() -> None:
            time.sleep(meteo.latency_seconds)
            answer(server, carried)

        def wait_for_weather() -> None:
            answer(server, located | {"location": [next(places) / 100, 0]})

        def p99_ms(request: Callable[[], None] | None) -> float:
            timing = timer.submit(paced_p99_ms, server.client.base_url.port, seconds)

            def repeat(_: int) -> None:
                while request and not timing.done():
                    request()

            with ThreadPoolExecutor(WAITING_CLIENTS) as threads:
                list(threads.map(repeat, range(WAITING_CLIENTS)))
            return timing.result()

        delays = [[p99_ms(it) for it in (None, send_weather, wait_for_weather)] for _ in range(rounds)]
    others = (f"Beside {WAITING_CLIENTS} that {it}" for it in ("send their weather", "wait for weather"))
    heading("Small forecasts", "Alone", *others)
    for number, each in enumerate(delays, 1):
        row(f"p99 in ms, round {number}", *(f"{it:.2f}" for it in each))


if __name__ == "__main__":
    main()
