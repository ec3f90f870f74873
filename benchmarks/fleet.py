"""Time the forecasts of a synthetic fleet, beside the bare model calls for the same meters.

    python benchmarks/fleet.py [--meters 1000000] [--order meter|day|hour] [--format parquet|csv]
                               [--counters] [--minutes 15] [--frame] [--messy] [--chronos]
    python benchmarks/fleet.py --meters 200000 --all

`--chronos` needs `pip install chronos-forecasting`, and downloads amazon/chronos-2. Linux only.
"""

import multiprocessing
import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import click
import numpy as np
import polars as pl
from chronos_speed import chronos_seconds
from harness import BIN, print_table
from made_up_fleets import START, Shape, homes, write_fleet

import wattcast
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.window import make_window
from wattcast.options import DEFAULT_MODEL
from wattcast.runtime.catalog import Catalog
from wattcast.runtime.tensors import take_rows
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK

ZONE, COUNTRY = "Europe/Amsterdam", "NL"
CASES: dict[str, dict[str, Any]] = {"no calendar": {}, "calendar": {"timezone": ZONE, "country": COUNTRY}}
CALL_METERS = 1024
CHRONOS_METERS = 64
T = TypeVar("T")


class Layout(NamedTuple):
    shape: Shape
    in_memory: bool = False


LAYOUTS = {
    "Parquet in order of meter": Layout(Shape()),
    "A frame in memory": Layout(Shape(), in_memory=True),
    "A file for each day": Layout(Shape(order="day")),
    "In order of hour": Layout(Shape(order="hour")),
    "CSV in and out": Layout(Shape(form="csv")),
    "Running counters": Layout(Shape(counters=True)),
    "Quarter hours": Layout(Shape(minutes=15)),
    "Messy readings": Layout(Shape(messy=True)),
    "Messy counters": Layout(Shape(counters=True, messy=True)),
}


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float = 0


def in_own_process(function: Callable[..., T], *arguments: object) -> T:
    """Keep this process small, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def time_command(fleet: Path, output: Path, options: dict[str, Any]) -> Cost:
    output.unlink(missing_ok=True)
    flags = [f"--{name}={value}" for name, value in options.items()]
    began = time.perf_counter()
    process = subprocess.Popen([BIN / "wattcast", "forecast", fleet, "--output", output, *flags])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException("wattcast failed.")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def time_frame(fleet: Path, options: dict[str, Any]) -> Cost:
    """Time a process's first call on a Polars frame. The memory is what the call adds to the frame's."""
    frame = pl.read_parquet(fleet)
    time.sleep(1)  # until the reader's spare memory has gone back
    Path("/proc/self/clear_refs").write_text("5")  # which resets this process's peak
    before, wall, cpu = peak_mb(), time.perf_counter(), time.process_time()
    wattcast.forecast(frame, **options).to_polars()
    return Cost(time.perf_counter() - wall, time.process_time() - cpu, peak_mb() - before)


def peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def time_model(meters: int, with_calendar: bool) -> Cost:
    """Only the calls, on tensors that are ready, with as many threads as the command has."""
    model = Catalog()[DEFAULT_MODEL]
    batch = Batch(homes(CALL_METERS, 0))
    if with_calendar:
        batch.origins = [int((START + timedelta(weeks=1)).timestamp())] * CALL_METERS
        batch.calendars = [Calendar(ZoneInfo(ZONE), COUNTRY)] * CALL_METERS
    inputs = make_window(batch.load, batch, HOURS_PER_DAY, model.spec).inputs

    def call(first: int) -> None:
        model(take_rows(inputs, slice(meters - first)))

    call(0)
    wall, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        list(threads.map(call, range(0, meters, CALL_METERS)))
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def time_layout(
    layout: Layout, meters: int, case: str, rounds: int, inputs: Path, outputs: Path
) -> tuple[Cost, Cost]:
    """Give the cost of the forecasts and that of the bare calls. The fleet is made unless `inputs` has it."""
    fleet = inputs / "-".join(map(str, [meters, *layout.shape]))
    if not fleet.exists():
        in_own_process(write_fleet, fleet, meters, layout.shape)

    def one_round() -> tuple[Cost, Cost]:
        if layout.in_memory:
            ours = in_own_process(time_frame, fleet, CASES[case])
        else:
            ours = time_command(fleet, outputs / f"forecasts.{layout.shape.form}", CASES[case])
        return ours, time_model(meters, bool(CASES[case]))

    # The round with the middle ratio, since a shared machine's speed drifts.
    pairs = [one_round() for _ in range(rounds)]
    return sorted(pairs, key=lambda it: it[0].wall_seconds / it[1].wall_seconds)[rounds // 2]


def figures(ours: Cost, bare: Cost, meters: int) -> dict[str, str]:
    return {
        "wall time, s": f"{ours.wall_seconds:.1f}",
        "CPU time, s": f"{ours.cpu_seconds:.1f}",
        "peak memory, MB": f"{ours.peak_mb:,.0f}",
        "bare model calls, wall time, s": f"{bare.wall_seconds:.1f}",
        "bare model calls, CPU time, s": f"{bare.cpu_seconds:.1f}",
        "times the bare calls, wall": f"{ours.wall_seconds / bare.wall_seconds:.2f}",
        "times the bare calls, CPU": f"{ours.cpu_seconds / bare.cpu_seconds:.2f}",
        "meters for each core and second": f"{meters / ours.cpu_seconds:,.0f}",
    }


def beside_chronos(rates: list[float]) -> list[list[str]]:
    histories = homes(CHRONOS_METERS, 0).astype(np.float32)[:, None]
    each = chronos_seconds(histories, HOURS_PER_DAY, (16, CHRONOS_METERS))
    return [
        ["Chronos-2's, with no calendar", *[f"{1 / each:.1f}"] * len(rates)],
        ["times Chronos-2's rate", *(f"{rate * each:,.0f}" for rate in rates)],
    ]


@click.command(help=__doc__)
@click.option("--meters", default=1_000_000, type=click.IntRange(10))
@click.option("--all", "all_layouts", is_flag=True, help="Time each usual layout once, with no calendar.")
@click.option("--order", default="meter", type=click.Choice(["meter", "day", "hour"]))
@click.option("--format", "form", default="parquet", type=click.Choice(["parquet", "csv"]))
@click.option("--counters", is_flag=True, help="Running counters in place of each interval's use.")
@click.option("--minutes", default=60, type=click.Choice([15, 30, 60]), help="The step of the readings.")
@click.option("--messy", is_flag=True, help="Add outages, new and empty homes, solar panels and faults.")
@click.option("--frame", is_flag=True, help="Call wattcast.forecast on the Parquet, read into memory.")
@click.option("--case", "cases", multiple=True, type=click.Choice(list(CASES)))
@click.option("--chronos", is_flag=True)
@click.option("--rounds", type=click.IntRange(1), help="3 unless told, or 1 with --all.")
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the fleets here, for the next run.")
def main(
    meters: int,
    all_layouts: bool,
    frame: bool,
    cases: tuple[str, ...],
    chronos: bool,
    rounds: int | None,
    keep: Path | None,
    **shape: Any,
) -> None:
    title = f"\n{meters:,} meters of {HOURS_PER_WEEK} hours, {pl.thread_pool_size()} cores"
    with TemporaryDirectory() as temporary:
        folders = keep or Path(temporary), Path(temporary)
        if all_layouts:
            case = cases[0] if cases else "no calendar"
            costs = {
                name: time_layout(it, meters, case, rounds or 1, *folders) for name, it in LAYOUTS.items()
            }
            lines = {name: figures(*pair, meters) for name, pair in costs.items()}
            click.echo(f"{title}, {case}")
            print_table(
                ["", *next(iter(lines.values()))], *([name, *it.values()] for name, it in lines.items())
            )
            return
        layout, cases = Layout(Shape(**shape), frame), cases or tuple(CASES)
        pairs = [time_layout(layout, meters, case, rounds or 3, *folders) for case in cases]
    columns = [figures(*pair, meters) for pair in pairs]
    rival = beside_chronos([meters / ours.cpu_seconds for ours, _ in pairs]) if chronos else []
    click.echo(f"{title}, {'a frame' if frame else layout.shape.form} by {layout.shape.order}")
    print_table(["", *cases], *([name, *(it[name] for it in columns)] for name in columns[0]), *rival)


if __name__ == "__main__":
    main()
