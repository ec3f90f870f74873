"""Start the real programs, and talk to them."""

import json
import os
import subprocess
import time
from pathlib import Path

import httpx
from websockets.sync.client import connect

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
WATTCAST_URL = "http://127.0.0.1:8000"
EMHASS_URL = "http://127.0.0.1:5000"
HOME_ASSISTANT_URL = "http://127.0.0.1:8123"
KEY = "a-key-for-the-proof"
LOAD = "sensor.wattcast_load"


def tool(environment, name="python"):
    return Path(os.environ["WATTCAST_TOOLS"], environment, "bin", name)


def eventually(look, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.5)
    return found


class Program:
    def __init__(self, command, url, folder, **environment):
        self.command, self.url, self.folder, self.environment = command, url, folder, environment
        self.log = folder / "output.log"
        self.client = httpx.Client(base_url=url, timeout=300, trust_env=False)

    def start(self):
        with self.log.open("a") as output:
            environment = os.environ | self.environment
            self.process = subprocess.Popen(self.command, env=environment, stdout=output, stderr=output)
        eventually(self._answers)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.get("/manifest.json")
        except httpx.TransportError:
            return None

    def stop(self):
        self.process.terminate()
        self.process.wait(120)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.client.close()

    def post(self, path, **body):
        return self.client.post(path, json=body).raise_for_status().json()


class HomeAssistant(Program):
    def __init__(self, folder):
        command = [tool("homeassistant"), "-m", "homeassistant", "--config", folder, "--skip-pip"]
        super().__init__(command, HOME_ASSISTANT_URL, folder)

    def sign_up(self):
        client = {"client_id": f"{self.url}/"}
        owner = {"name": "Owner", "username": "owner", "password": KEY, "language": "en"}
        eventually(lambda: self.client.get("/api/onboarding").is_success)
        code = self.post("/api/onboarding/users", **owner, **client)["auth_code"]
        grant = {"grant_type": "authorization_code", "code": code}
        self.token = self.client.post("/auth/token", data=grant | client).json()["access_token"]
        self.token = self.send("auth/long_lived_access_token", client_name="proof", lifespan=1)
        self.client.headers["Authorization"] = f"Bearer {self.token}"
        self._wait_until_running()

    def restart(self):
        self.stop()
        self.start()
        self._wait_until_running()

    def _wait_until_running(self):
        eventually(lambda: '"RUNNING"' in self.client.get("/api/config").text)

    def send(self, command, **fields):
        """Give a command over the websocket, as the frontend does, and return its result."""
        with connect(f"{self.url.replace('http', 'ws')}/api/websocket", proxy=None, max_size=None) as socket:
            socket.recv()
            socket.send(json.dumps({"type": "auth", "access_token": self.token}))
            socket.recv()
            socket.send(json.dumps({"id": 1, "type": command, **fields}))
            reply = json.loads(socket.recv())
        assert reply["success"], reply
        return reply["result"]

    def call(self, action, **data):
        return self.post(f"/api/services/{action.replace('.', '/')}", **data)

    def ask(self, action, **data):
        return self.post(f"/api/services/{action.replace('.', '/')}?return_response", **data)[
            "service_response"
        ]

    def record(self, imports):
        for message in imports:
            self.send("recorder/import_statistics", **message)
        last = {"statistic_ids": message["metadata"]["statistic_id"], "types": "mean"}
        query = last | {"start_time": message["stats"][-1]["start"], "period": "hour"}
        eventually(lambda: self.ask("recorder.get_statistics", **query)["statistics"], 900)

    def fill_in(self, handler, *forms, flow="flow"):
        """Go through a config flow or an options flow, and return its last result."""
        path = f"/api/config/config_entries/{flow}"
        result = self.post(path, handler=handler)
        for fields in forms:
            result = self.post(f"{path}/{result['flow_id']}", **fields)
        return result

    def state(self, entity_id=LOAD):
        return self.client.get(f"/api/states/{entity_id}").json()

    def issued(self, entity_id=LOAD):
        return self.state(entity_id).get("attributes", {}).get("issued")

    def repairs(self):
        issues = self.send("repairs/list_issues")["issues"]
        return {it["issue_id"]: it["translation_placeholders"] for it in issues if it["domain"] == "wattcast"}
