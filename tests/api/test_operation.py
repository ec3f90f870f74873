import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

BODY = {"readings": [1 + hour % 24 / 10 for hour in range(168)]}
FRESH = {"Connection": "close"}


def eventually(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("it never happened")


def spawned(server):
    found = []
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.Error):
            found += [child] * ("spawn_main" in " ".join(child.cmdline()))
    return found


def counts(server):
    families = text_string_to_metric_families(server.get("/metrics", headers=FRESH).text)
    samples = [s for family in families for s in family.samples if s.name == "wattcast_request_seconds_count"]
    return {(s.labels["route"], s.labels["status"]): s.value for s in samples}


def test_metrics_add_up_over_workers_and_outlive_a_killed_one(start_server):
    with start_server("--workers", 2) as server:
        server.get("/health", headers=FRESH)  # closes the connection that one worker holds
        for worker in spawned(server):
            # With this one stopped, the other must answer.
            worker.suspend()
            for _ in range(5):
                assert server.post("/forecast", json=BODY, headers=FRESH).status_code == 200
            worker.resume()
        server.get("/no/such/page", headers=FRESH)
        eventually(lambda: counts(server).get(("other", "404")) == 1)
        assert counts(server)["/forecast", "200"] == 10

        victim = spawned(server)[0]
        victim.kill()
        eventually(lambda: len([each for each in spawned(server) if each != victim]) == 2)
        assert counts(server)["/forecast", "200"] == 10


def test_on_sigterm_every_accepted_request_is_answered(start_server, home_csv):
    answered = []

    def keep_asking(path, **body):
        with httpx.Client(base_url=server.base_url, timeout=60, trust_env=False) as client:
            for _ in range(100_000):
                response = client.post(path, **body)
                answered.append((path, response.status_code))
                if response.headers.get("connection") == "close":
                    return

    with start_server() as server, ThreadPoolExecutor(5) as pool:
        clients = [pool.submit(keep_asking, "/forecast", json=BODY) for _ in range(4)]
        clients.append(pool.submit(keep_asking, "/backtest/file", content=home_csv.read_bytes()))
        eventually(lambda: len(answered) > 50 and spawned(server))
        workers = spawned(server)
        server.process.terminate()
        for client in clients:
            client.result()
        server.process.wait(60)
    assert set(answered) == {("/forecast", 200), ("/backtest/file", 200)}
    assert not any(worker.is_running() for worker in workers)


def test_a_killed_file_worker_is_replaced(start_server, home_csv):
    with start_server() as server:
        assert server.post("/forecast/file", content=home_csv.read_bytes()).status_code == 200
        os.kill(spawned(server)[0].pid, signal.SIGKILL)
        first, second = (server.post("/forecast/file", content=home_csv.read_bytes()) for _ in range(2))
        assert (first.status_code, first.headers["retry-after"], second.status_code) == (503, "5", 200)


@pytest.fixture(scope="module")
def locked(start_server):
    with start_server(WATTCAST_API_KEY="sesame") as server:
        yield server


def test_with_a_key_only_health_and_the_docs_are_open(locked):
    operations = [
        (method, path)
        for path, methods in locked.get("/openapi.json").json()["paths"].items()
        for method in methods
    ]
    assert len(operations) >= 7
    assert [path for method, path in operations if locked.request(method, path).status_code != 401] == [
        "/health"
    ]
    assert locked.get("/docs").status_code == 200
    assert locked.get("/static/%2e%2e/metrics").status_code == 404


@pytest.mark.parametrize(
    ("header", "status"),
    [
        (b"Bearer sesame", 200),
        (b"bearer sesame", 200),
        (b"Bearer sesam", 401),
        (b"sesame", 401),
        (b"Bearer \xff", 401),
    ],
)
def test_the_key_is_a_bearer_token(locked, header, status):
    assert locked.post("/forecast", json=BODY, headers={b"Authorization": header}).status_code == status


def test_readings_reach_neither_the_log_nor_the_disk(start_server, capfd, tmp_path):
    column = "\n".join(["7.654321"] * 300_000).encode()
    with start_server(TMPDIR=str(tmp_path)) as server:
        assert server.post("/forecast", json={"readings": [7.654321] * 9}).status_code == 422
        assert server.post("/forecast/file?column=7.654321", files={"file": column}).status_code == 422
        assert [
            path for path in tmp_path.rglob("*") if path.is_file() and b"654321" in path.read_bytes()
        ] == []
    log = capfd.readouterr()
    assert "running on" in log.err
    assert "654321" not in log.out + log.err
