"""The service as a Home Assistant add-on, under a stand-in for the Supervisor."""

import socket
import sys

import httpx
import pytest
from supervisor import SUPERVISOR, TOKEN, supervisor_with

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")


@pytest.fixture(scope="module")
def add_on(start_server):
    with (
        supervisor_with(api_key="from-the-options", weather_url="meteo") as supervisor,
        start_server(WATTCAST_SUPERVISOR=supervisor.url, SUPERVISOR_TOKEN=TOKEN) as client,
    ):
        client.announced = supervisor.announced
        yield client


def test_home_assistant_is_told_the_address_and_the_key(add_on):
    config = {"url": f"http://{socket.gethostname()}:{add_on.base_url.port}", "api_key": "from-the-options"}
    assert add_on.announced == [{"service": "wattcast", "config": config}]


def test_the_options_reach_the_service(add_on, home):
    headers = {"Authorization": "Bearer from-the-options"}
    reply = add_on.post("/forecast", json=home.request() | {"location": [52, 5]}, headers=headers)
    assert "WATTCAST_WEATHER_URL must begin with http" in reply.json()["detail"][0]["msg"]


def test_only_ingress_needs_no_key(add_on):
    as_ingress = {"X-Forwarded-For": SUPERVISOR, "X-Ingress-Path": "/api/hassio_ingress/a"}
    assert add_on.get("/model-info", headers=as_ingress).status_code == 401
    with httpx.Client(transport=httpx.HTTPTransport(local_address=SUPERVISOR), trust_env=False) as ingress:
        assert ingress.get(add_on.base_url.join("/model-info")).status_code == 200


def test_it_does_not_start_without_its_options(wattcast):
    with supervisor_with(api_key="unread") as supervisor:
        result = wattcast("serve", env={"WATTCAST_SUPERVISOR": supervisor.url, "SUPERVISOR_TOKEN": "stale"})
    assert result.exit_code == 1
    assert "did not give the add-on's options" in result.stderr
