"""A real wattcast service, behind a relay that notes what is sent and can be switched off."""

import csv
import logging
import os
import socket
import subprocess
import time
from dataclasses import dataclass

import pytest
import pytest_socket
import stand_in
from aiohttp import ClientSession, FormData, web
from aiohttp.test_utils import TestServer
from recorded_home import GRID, HOUR, KEY, METER, record, set_dashboard

logging.getLogger("sqlalchemy.engine").setLevel(logging.WARNING)  # the plugin logs every statement


@pytest.fixture(scope="session")
def open_meteo():
    pytest_socket.enable_socket()
    with stand_in.running() as server:
        yield server


@pytest.fixture(scope="session")
def service_url(open_meteo, tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {
        "WATTCAST_API_KEY": KEY,
        "WATTCAST_WEATHER_URL": open_meteo.url,
        "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("weather")),
        "no_proxy": "127.0.0.1",
    }
    with subprocess.Popen(["wattcast", "serve", "--port", str(port)], env=environment) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None, "the service stopped while starting"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def example_kwh():
    table = subprocess.run(
        ["wattcast", "example", "--days", "40"], capture_output=True, check=True, text=True
    )
    return [float(row["kwh"]) for row in csv.DictReader(table.stdout.splitlines()) if row["kwh"]]


@dataclass
class Sent:
    path: str
    query: dict
    tables: dict

    def column(self, name, part="file"):
        return [row[name] for row in csv.DictReader(self.tables[part].splitlines())]

    def numbers(self, name="kwh", part="file"):
        return [float(cell) for cell in self.column(name, part)]


class Relay:
    def __init__(self, session):
        self.session, self.sent, self.is_down = session, [], False

    async def pass_on(self, request):
        if self.is_down:
            request.transport.close()
            return web.Response()
        tables = {}
        for part, upload in (await request.post()).items():
            with upload.file:
                tables[part] = upload.file.read().decode()
        self.sent.append(Sent(request.path, request.query, tables))
        headers = {"Authorization": request.headers.get("Authorization", "")}
        async with self.session.request(
            request.method, request.rel_url, headers=headers, data=form_of(tables)
        ) as reply:
            return web.Response(status=reply.status, body=await reply.read(), content_type=reply.content_type)

    async def ask(self, path, tables, **query):
        headers = {"Authorization": f"Bearer {KEY}"}
        async with self.session.post(path, params=query, headers=headers, data=form_of(tables)) as reply:
            assert reply.ok, await reply.text()
            return await reply.json()


def form_of(tables):
    form = FormData()
    for part, table in tables.items():
        form.add_field(part, table, filename=f"{part}.csv")
    return form if tables else None


@pytest.fixture
async def service(recorder_mock, enable_custom_integrations, socket_enabled, hass, service_url):
    # The service keeps the real time, so a test must not straddle the turn of an hour.
    if (seconds_left := -time.time() % HOUR) < 30:
        time.sleep(seconds_left)
    await hass.config.async_update(
        time_zone="Europe/Amsterdam", country="NL", latitude=52.0907, longitude=5.1214
    )
    async with ClientSession(service_url) as session:
        relay, app = Relay(session), web.Application()
        app.router.add_route("*", "/{path:.*}", relay.pass_on)
        async with TestServer(app) as server:
            relay.url = str(server.make_url("")).rstrip("/")
            yield relay


@pytest.fixture
async def home(service, hass, example_kwh):
    """Five days of a house with one meter, which is on the Energy dashboard. Gives their readings."""
    await record(hass, METER, example_kwh[-121:])
    await set_dashboard(hass, GRID)
    return example_kwh[-120:]
