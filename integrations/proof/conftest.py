import json
import os
import re
import shutil
import socket
import sys
import time
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from household import CAR, DASHBOARD, Household
from programs import EMHASS_URL, HERE, KEY, ROOT, WATTCAST_URL, HomeAssistant, Program, eventually, tool

from wattcast.example import ZONE

LOOPBACK_STORAGE = {
    "core.network": {"version": 1, "data": {"configured_adapters": ["lo"]}},
    "http": {
        "version": 3,
        "minor_version": 2,
        "data": {
            "stable": {
                "server_host": ["127.0.0.1"],
                "server_port": 8123,
                "cors_allowed_origins": [],
                "ip_ban_enabled": False,
                "login_attempts_threshold": -1,
                "ssl_profile": "modern_v4",
                "ssl_peer_certificate_remote": False,
                "use_x_frame_options": True,
            },
            "pending": None,
            "yaml_migration_done": True,
        },
    },
}


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("Run integrations/prove, which keeps the programs off the network.", 2)


@pytest.fixture(scope="session")
def household():
    # No meter goes on recording, so the readings are up to date for one clock hour only.
    while not 1 <= time.gmtime().tm_min < 50:
        time.sleep(5)
    return Household(os.environ.get("PROOF_READINGS"))


@pytest.fixture(scope="session")
def wattcast(tmp_path_factory):
    command, folder = [tool("wattcast", "wattcast"), "serve"], tmp_path_factory.mktemp("wattcast")
    with Program(command, WATTCAST_URL, folder, WATTCAST_API_KEY=KEY, WATTCAST_WEATHER_URL="off") as program:
        yield program


@pytest.fixture(scope="session")
def home_assistant(tmp_path_factory, household):
    folder = tmp_path_factory.mktemp("homeassistant")
    for name in ("packages", ".storage"):
        (folder / name).mkdir()
    for key, stored in LOOPBACK_STORAGE.items():
        (folder / ".storage" / key).write_text(json.dumps({"key": key, **stored}))
    shutil.copy(HERE / "configuration.yaml", folder)
    for name in ("custom_components", "blueprints"):
        shutil.copytree(ROOT / name, folder / name)
    (command,) = re.findall(
        r"(?s)```yaml\n(rest_command:.*?)```", (ROOT / "docs/home-assistant.md").read_text()
    )
    (folder / "packages" / "emhass.yaml").write_text(command.replace("http://localhost:5000", EMHASS_URL))
    with HomeAssistant(folder) as program:
        program.sign_up()
        program.record(household.statistics())
        program.send("energy/save_prefs", **DASHBOARD)
        yield program


@pytest.fixture
def set_up(home_assistant, wattcast):
    """Add the integration through its forms, and wait for a forecast. It is removed afterwards."""
    entries = []

    def set_up(sensor="sensor.wattcast_load", **options):
        address = {"url": WATTCAST_URL, "api_key": KEY}
        result = home_assistant.fill_in("wattcast", address, {"leave_out": [CAR], **options})
        assert result["type"] == "create_entry", result
        entries.append(result["result"]["entry_id"])
        eventually(lambda: home_assistant.issued(sensor))
        return entries[-1]

    yield set_up
    for entry in entries:
        home_assistant.client.delete(f"/api/config/config_entries/entry/{entry}").raise_for_status()


@pytest.fixture(scope="session")
def emhass(tmp_path_factory, home_assistant):
    folder = tmp_path_factory.mktemp("emhass")
    secrets = {
        "hass_url": f"{home_assistant.url}/",
        "long_lived_token": home_assistant.token,
        "server_ip": "127.0.0.1",
        "time_zone": ZONE.key,
    }
    (folder / "secrets.yaml").write_text(json.dumps(secrets))
    paths = {
        "DATA_PATH": folder,
        "SECRETS_PATH": folder / "secrets.yaml",
        "CONFIG_PATH": folder / "absent.json",
        "OPTIONS_PATH": folder / "absent.json",
        "LEGACY_CONFIG_PATH": folder / "absent.yaml",
    }
    with Program([tool("emhass"), "-m", "emhass.web_server"], EMHASS_URL, folder, **paths) as program:
        yield program
