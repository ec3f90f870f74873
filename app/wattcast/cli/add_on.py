"""Run as a Home Assistant add-on: take the options from the Supervisor, and have Home Assistant find us."""

import os
import socket

import click
import httpx

from wattcast.cli.messages import say

VARIABLES = {
    "api_key": "WATTCAST_API_KEY",
    "weather_key": "WATTCAST_WEATHER_KEY",
    "weather_url": "WATTCAST_WEATHER_URL",
}


def join_supervisor(url: str, port: int) -> str:
    """Put the add-on's options in the environment, and return the address from which ingress comes."""
    headers = {"Authorization": f"Bearer {os.environ.get('SUPERVISOR_TOKEN', '')}"}
    with httpx.Client(base_url=url, headers=headers, timeout=30, trust_env=False) as supervisor:
        try:
            # Only root can read /data/options.json.
            options = supervisor.get("/addons/self/options/config").raise_for_status().json()["data"]
        except httpx.HTTPError as error:  # to start anyway would be to start without the key
            raise click.ClickException(f"The Supervisor did not give the add-on's options: {error}") from None
        os.environ |= {variable: options[name] for name, variable in VARIABLES.items() if options.get(name)}
        found = {"url": f"http://{socket.gethostname()}:{port}", "api_key": options.get("api_key") or ""}
        try:
            supervisor.post("/discovery", json={"service": "wattcast", "config": found}).raise_for_status()
        except httpx.HTTPError:
            say(
                f"Home Assistant was not told of this add-on. Give the integration the address {found['url']}"
            )
        return socket.gethostbyname(supervisor.base_url.host)
