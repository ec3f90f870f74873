"""What the timing benchmarks share: made-up inputs, a server process, and wrk."""

import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import httpx
import numpy as np
import polars as pl
import psutil

from wattcast.example import ZONE, example_home

BIN = Path(sys.executable).parent
NOW = datetime.now(UTC)
ROTATION = """
local requests, n = {}, 0
function init()
  for line in io.lines(%s) do
    local path, body = line:match("(%%S+) (.*)")
    requests[#requests + 1] = wrk.format(body == "" and "GET" or "POST", path, {}, body ~= "" and body or nil)
  end
end
function request() n = n + 1; return requests[n %% #requests + 1] end
"""


def request_body(seed: int, full: bool, hours: int = 24) -> dict[str, Any]:
    """Each seed gives other readings, and another start."""
    home = example_home(28 if full else 7, NOW - timedelta(hours=seed % 200), hours, seed)
    body: dict[str, Any] = {"readings": home.energy_kwh.tolist(), "hours": hours}
    if full:
        place = {"start": home.start.isoformat(), "timezone": ZONE.key, "country": "NL"}
        body |= place | {"temperature": home.temperature_c.tolist()}
    return body


def meter_csv(days: int, step_minutes: int) -> bytes:
    """A utility's export: local times with no offset, semicolons, decimal commas, mean watts."""
    home = example_home(days, NOW)
    watts = 1000 * home.energy_kwh.repeat(60 // step_minutes)
    watts *= np.random.default_rng(0).uniform(0.7, 1.3, len(watts))
    start, step = home.start.astimezone(UTC), timedelta(minutes=step_minutes)
    times = pl.datetime_range(start, start + step * (len(watts) - 1), step, eager=True)
    frame = pl.DataFrame({"Zeit": times.dt.convert_time_zone(ZONE.key), "Bezug (W)": watts.round(1)})
    return frame.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M").encode()


@dataclass
class Server:
    client: httpx.Client
    process: psutil.Process
    startup_seconds: float

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def load(self, requests: list[tuple[str, Any]], clients: int, seconds: int) -> tuple[int, float]:
        """Send these paths and JSON bodies in turn. Returns how many were answered, and the rate."""
        with NamedTemporaryFile("w") as lines, NamedTemporaryFile("w") as script:
            lines.writelines(f"{path} {json.dumps(body) if body else ''}\n" for path, body in requests)
            script.write(ROTATION % json.dumps(lines.name))
            lines.flush()
            script.flush()
            command = [
                "wrk",
                "-t1",
                f"-c{clients}",
                f"-d{seconds}s",
                "-s",
                script.name,
                str(self.client.base_url),
            ]
            report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return int(re.findall(r"(\d+) requests in", report)[0]), float(
            re.findall(r"Requests/sec: +([\d.]+)", report)[0]
        )

    def statuses(self) -> set[str]:
        return set(re.findall(r'status="(\d+)"', self.client.get("/metrics").text))


@contextmanager
def serving() -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client:
        began = time.perf_counter()
        process = subprocess.Popen(
            [BIN / "wattcast", "serve", "--port", str(port)], stderr=subprocess.DEVNULL
        )
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    client.get("/health")
                    break
                time.sleep(0.01)
            yield Server(client, psutil.Process(process.pid), time.perf_counter() - began)
        finally:
            process.terminate()
            process.wait()
