import json
import shutil
import socket
import sys
import time
from pathlib import Path

import httpx
import pytest

sys.path.insert(0, str(Path(__file__).parent))

from household import Household
from programs import (
    EMHASS_URL,
    HERE,
    HOME_ASSISTANT_URL,
    KEY,
    PACKAGES,
    WATTCAST_URL,
    HomeAssistant,
    edited,
    python_of,
    serving,
)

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
    # The expected values hold for one clock hour, and the package's own run at minute 2 would interfere.
    while not 3 <= time.gmtime().tm_min < 53:
        time.sleep(5)
    return Household()


@pytest.fixture(scope="session")
def wattcast(tmp_path_factory):
    command = [Path(sys.executable).with_name("wattcast"), "serve"]
    log = tmp_path_factory.mktemp("wattcast") / "output.log"
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        serving(command, WATTCAST_URL, log, WATTCAST_API_KEY=KEY),
        httpx.Client(base_url=WATTCAST_URL, headers=headers, timeout=60, trust_env=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def home_assistant(tmp_path_factory, wattcast, household):
    folder = tmp_path_factory.mktemp("homeassistant")
    for name in ("packages", ".storage"):
        (folder / name).mkdir()
    for key, stored in LOOPBACK_STORAGE.items():
        (folder / ".storage" / key).write_text(json.dumps({"key": key, **stored}))
    shutil.copy(HERE / "configuration.yaml", folder)
    (folder / "secrets.yaml").write_text(f"wattcast_authorization: Bearer {KEY}\n")
    planning = edited((PACKAGES / "wattcast_emhass.yaml").read_text(), {"http://localhost:5000": EMHASS_URL})
    (folder / "packages" / "wattcast_emhass.yaml").write_text(planning)
    instance = HomeAssistant(folder)
    instance.install_package()
    command = [python_of("homeassistant"), "-m", "homeassistant", "--config", folder, "--skip-pip"]
    with serving(command, HOME_ASSISTANT_URL, instance.log), instance.client:
        instance.sign_up()
        instance.record(household.statistics())
        yield instance


@pytest.fixture(scope="session")
def emhass(tmp_path_factory, home_assistant):
    folder = tmp_path_factory.mktemp("emhass")
    secrets = {
        "hass_url": f"{HOME_ASSISTANT_URL}/",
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
    command = [python_of("emhass"), "-m", "emhass.web_server"]
    with (
        serving(command, f"{EMHASS_URL}/healthz", folder / "output.log", **paths),
        httpx.Client(base_url=EMHASS_URL, timeout=60, trust_env=False) as client,
    ):
        yield client
