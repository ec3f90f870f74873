"""Start the real programs, and talk to them."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

HERE = Path(__file__).parent
PACKAGES = HERE.parent / "home-assistant"
WATTCAST_URL = "http://127.0.0.1:8000"
EMHASS_URL = "http://127.0.0.1:5000"
HOME_ASSISTANT_URL = "http://127.0.0.1:8123"
KEY = "a-key-for-the-proof"


def python_of(tool):
    return Path(os.environ["WATTCAST_TOOLS"], tool, "bin", "python")


def run_in(tool, script, **arguments):
    command = [python_of(tool), HERE / script]
    return subprocess.run(
        command, input=json.dumps(arguments).encode(), stdout=subprocess.PIPE, check=True
    ).stdout


def eventually(look, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.5)
    return found


@contextmanager
def serving(command, url, log, **environment):
    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | environment, stdout=output, stderr=output)

    def answers():
        assert process.poll() is None, log.read_text()
        try:
            return httpx.get(url, trust_env=False)
        except httpx.TransportError:
            return None

    try:
        eventually(answers)
        yield
    finally:
        process.terminate()
        process.wait(120)


def edited(text, changes):
    """A package after its user has changed the lines that match these patterns."""
    for pattern, replacement in changes.items():
        text, count = re.subn(pattern, replacement, text)
        assert count == 1, pattern
    return text


class HomeAssistant:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "output.log"
        self.client = httpx.Client(base_url=HOME_ASSISTANT_URL, timeout=300, trust_env=False)
        self.token = None

    def sign_up(self):
        client = {"client_id": f"{HOME_ASSISTANT_URL}/"}
        owner = {"name": "Owner", "username": "owner", "password": KEY, "language": "en"}
        eventually(lambda: self.client.get("/api/onboarding").is_success)
        code = self.post("/api/onboarding/users", **owner, **client)["auth_code"]
        grant = {"grant_type": "authorization_code", "code": code}
        self.token = self.client.post("/auth/token", data=grant | client).json()["access_token"]
        self.client.headers["Authorization"] = f"Bearer {self.token}"
        eventually(lambda: self.client.get("/api/config").json()["state"] == "RUNNING")

    def post(self, path, **body):
        return self.client.post(path, json=body).raise_for_status().json()

    def call(self, action, **data):
        return self.post(f"/api/services/{action.replace('.', '/')}", **data)

    def record(self, imports):
        run_in(
            "homeassistant", "import_statistics.py", url=HOME_ASSISTANT_URL, token=self.token, imports=imports
        )
        last = imports[-1]["metadata"]["statistic_id"]
        query = {"statistic_ids": last, "start_time": "2000-01-01", "period": "year", "types": "mean"}
        path = "/api/services/recorder/get_statistics?return_response"
        eventually(lambda: self.post(path, **query)["service_response"]["statistics"])

    def install_package(self, **settings):
        changes = {
            "http://local-wattcast:8000": WATTCAST_URL,
            "# headers": "headers",
            **{
                rf"(?m)^      {name}: .*": f"      {name}: {json.dumps(value)}"
                for name, value in settings.items()
            },
        }
        text = edited((PACKAGES / "wattcast.yaml").read_text(), changes)
        (self.folder / "packages" / "wattcast.yaml").write_text(text)

    def refresh(self, **settings):
        """Run the hourly automation with these settings, and return the request that it sent."""
        self.install_package(**settings)
        self.call("automation.reload")
        seen = len(self.log.read_text())
        self.call("automation.trigger", entity_id="automation.wattcast_forecast")
        sent = re.compile(r"format=predbat .* payload: b'(.*)'")
        return json.loads(eventually(lambda: sent.search(self.log.read_text(), seen), 10)[1])

    def sensor(self):
        return self.client.get("/api/states/sensor.wattcast_load").raise_for_status().json()
