"""Time every route, command and Python call on small and large made-up inputs.

    python benchmarks/timings.py

Prints the tables of docs/performance.md. Needs the `train` and `dev` extras, wrk, and a quiet machine.
"""

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from harness import BIN, Server, meter_csv, request_body, serving

import wattcast
from wattcast.example import ZONE

FILES = {
    "a month of hours": (31, 60),
    "a year of quarter hours": (365, 15),
    "ten years of quarter hours": (3650, 15),
    "ten years of minutes": (3650, 1),
}
REQUESTS = {
    "168 readings": (False, 24),
    "every input": (True, 24),
    "168 readings, a week ahead": (False, 168),
    "every input, a week ahead": (True, 168),
}
ROUNDS = 9


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def timed(call: Callable[[], object]) -> str:
    """The median of the runs that fit in two seconds, or of three if they fit in twenty."""
    runs: list[float] = []
    while sum(runs) < (20 if len(runs) < 3 else 2) and len(runs) < 200:
        began = time.perf_counter()
        call()
        runs.append(time.perf_counter() - began)
    seconds = median(runs)
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.2g} ms"


def command(*words: object, cwd: Path) -> tuple[str, str]:
    """Its time and its peak memory."""
    peaks = [0]

    def run() -> None:
        process = psutil.Popen(
            [BIN / str(words[0]), *map(str, words[1:])],
            cwd=cwd,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peaks.append(process.memory_info().rss)
            time.sleep(0.005)
        assert process.returncode == 0, words

    return timed(run), f"{max(peaks) / 1e6:,.0f} MB"


def time_requests(server: Server) -> None:
    """Medians of rounds that take the kinds in turn, so that a slow spell of the machine hits all alike."""
    requests = [
        [("/forecast", request_body(seed, full, hours)) for seed in range(300)]
        for full, hours in REQUESTS.values()
    ]
    rates = np.array(  # (rounds, clients, kinds)
        [
            [[server.load(each, clients, 1)[1] for each in requests] for clients in (1, 64)]
            for _ in range(ROUNDS)
        ]
    )
    heading("`POST /forecast`, requests a second", "1 client", "64 clients")
    for name, by_clients in zip(REQUESTS, np.median(rates, axis=0).T, strict=True):
        row(name, *(f"{rate:,.0f}" for rate in by_clients))
    row(
        "every input ÷ 168 readings",
        *(f"{it:.2f}" for it in np.median(rates[..., 1] / rates[..., 0], axis=0)),
    )


def time_service(server: Server, files: dict[str, bytes]) -> None:
    before = sum(server.process.cpu_times()[:2])
    time.sleep(5)
    heading("The server", "")
    row("Start-up, to the first healthy answer", f"{server.startup_seconds:.2f} s")
    row("Memory when idle", f"{server.megabytes:.0f} MB")
    row("CPU when idle", f"{(sum(server.process.cpu_times()[:2]) - before) / 5:.1%} of a core")

    time_requests(server)

    def post(path: str, content: bytes, **query: str) -> None:
        server.client.post(path, content=content, params=query).raise_for_status()

    heading("Route", "Input", "Time")
    for name, full in (("168 readings", False), ("every input", True)):
        bodies = [request_body(seed, full) for seed in range(500)]
        for count in (10, 10_000):
            content = json.dumps({"requests": [bodies[n % 500] for n in range(count)]}).encode()
            row(
                "`/forecast/batch`",
                f"{count:,} series, {name}",
                timed(partial(post, "/forecast/batch", content)),
            )
    for path in ("/forecast/file", "/backtest/file"):
        for name, content in files.items():
            row(f"`{path}`", name, timed(partial(post, path, content, timezone=ZONE.key, country="NL")))
    assert server.statuses() == {"200"}


def time_commands(folder: Path) -> None:
    heading("Command", "Input", "Time", "Memory")
    zone, year = ("--timezone", ZONE.key), "a year of quarter hours"
    for verb, options in (("read", ()), ("forecast", ("--country", "NL")), ("backtest", ("--country", "NL"))):
        for name in FILES:
            row(f"`wattcast {verb}`", name, *command("wattcast", verb, name, *zone, *options, cwd=folder))
    for words in (
        "wattcast forecast --hours 168",
        "wattcast forecast --plot chart.png",
        "wattcast backtest --hours 168",
        "wattcast-train fit --architecture classic --out classic",
        "wattcast-train fit --out daily",
        "wattcast-train tune --out tuned",
        "wattcast-train compare",
    ):
        row(f"`{words}`", year, *command(*words.split(), year, *zone, cwd=folder))
    row(
        "`wattcast-train export daily --format torchscript`",
        "",
        *command("wattcast-train", "export", "daily", "--format", "torchscript", cwd=folder),
    )
    row("`wattcast example`", "", *command("wattcast", "example", cwd=folder))


def time_python(folder: Path) -> None:
    heading("Python", "Input", "Time")
    for name, full in (("168 readings", False), ("every input", True)):
        body = request_body(0, full)
        row("`wattcast.forecast`", name, timed(partial(wattcast.forecast, body.pop("readings"), **body)))
    for call in (wattcast.forecast, wattcast.backtest):
        for name in list(FILES)[1:3]:
            row(f"`wattcast.{call.__name__}`", name, timed(partial(call, folder / name, timezone=ZONE.key)))


def main() -> None:
    files = {name: meter_csv(*size) for name, size in FILES.items()}
    with serving() as server:
        time_service(server, files)
    with TemporaryDirectory() as temporary:
        for name, content in files.items():
            (Path(temporary) / name).write_bytes(content)
        time_python(Path(temporary))
        time_commands(Path(temporary))


if __name__ == "__main__":
    main()
