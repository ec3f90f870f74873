import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner
from hypothesis import settings

from wattcast.cli.main import main
from wattcast.example import example_home
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.predict import forecast_batch
from wattcast.runtime import onnx_graph
from wattcast.runtime.catalog import Catalog

os.environ["OMP_NUM_THREADS"] = "1"  # on a busy machine, PyTorch's threads mostly wait for each other
os.environ["WATTCAST_WEATHER_URL"] = "off"  # no test calls out; those of the weather have a stand-in
os.environ.pop("WATTCAST_WEATHER_KEY", None)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

WATTCAST = str(Path(sys.executable).with_name("wattcast"))


@contextmanager
def running_server(*options, **environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [WATTCAST, "serve", *map(str, options)], env=os.environ | {"WATTCAST_PORT": str(port)} | environment
    )
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
            client.process = process
            for _ in range(1200):
                assert process.poll() is None, "the server stopped while starting"
                try:
                    client.get("/health")
                    break
                except httpx.TransportError:
                    time.sleep(0.05)
            yield client
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture(scope="session", autouse=True)
def shared_sessions():
    """Open each graph once for the CPU. Every command would open its own, which is a fifth of a second."""
    real = onnx_graph.open_session
    on_cpu = lru_cache(32)(lambda content, sizes: real(content, "cpu", dict(sizes)))

    def open_session(content, device, sizes):
        return on_cpu(content, tuple(sizes.items())) if device == "cpu" else real(content, device, sizes)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx_graph, "open_session", open_session)
        yield


@pytest.fixture(scope="session")
def start_server():
    """A context manager that runs `wattcast serve OPTIONS` and gives an HTTP client for it."""
    return running_server


@pytest.fixture(scope="session")
def server():
    with running_server() as client:
        yield client


@pytest.fixture(scope="session")
def wattcast():
    """Runs the command in this process, and returns click's result."""
    return lambda *words, **given: CliRunner().invoke(
        main, list(map(str, words)), catch_exceptions=False, **given
    )


@pytest.fixture(scope="session")
def gru():
    return Catalog()["gru"]


@pytest.fixture(scope="session")
def predict():
    """`forecast_batch` on rows of readings, whose last one ends at `origin` in `calendar`."""

    def predict(model, load, hours=24, levels=(0.1, 0.9), calendar=None, origin=None, **covariates):
        rows = len(load) if calendar else 0
        known = {name: values for name, values in covariates.items() if values is not None}
        return forecast_batch(model, Batch(load, [origin] * rows, [calendar] * rows, known), hours, levels)

    return predict


@pytest.fixture(scope="session")
def home():
    """Ten weeks of a synthetic home that end on Monday 2026-03-02 at midnight, Amsterdam time."""
    return example_home(70, datetime(2026, 3, 1, 23, tzinfo=UTC), hours_ahead=168)


@pytest.fixture(scope="session")
def home_csv(tmp_path_factory, wattcast):
    """Ten weeks of `wattcast example`, up to now."""
    path = tmp_path_factory.mktemp("example") / "home.csv"
    path.write_text(wattcast("example", "--days", 70).stdout)
    return path
