"""Other processes, interruptions and reruns."""

import io
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import distributed
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wattcast.cli.group import as_flag
from wattcast.errors import spelling
from wattcast.fleet import run as fleet_run
from wattcast.fleet.output import Output
from wattcast.fleet.partitions import dividing
from wattcast.fleet.partitions import index as partitions
from wattcast.fleet.run_forecast import forecast_meters
from wattcast.fleet.sources.detection import find_fleet
from wattcast.fleet.sources.files import Inputs
from wattcast.fleet.workers.work import Work
from wattcast.options import FleetOptions, ForecastOptions


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr(dividing, "ROWS_PER_PROBE", 400)
    monkeypatch.setattr(partitions, "SMALLEST_PARTITION_ROWS", 1200)


@pytest.fixture
def interrupted(wattcast, monkeypatch):
    """Runs a command, with Ctrl-C pressed once the first meters are done."""

    real_run = Work.run

    def until_halfway(work, rows):
        if rows.runs["meter"][0] >= "0015":
            raise KeyboardInterrupt
        return real_run(work, rows)

    def run(*words):
        with monkeypatch.context() as patch:
            patch.setattr(Work, "run", until_halfway)
            assert wattcast(*words).exit_code == 1

    return run


def test_a_rerun_neither_loses_nor_repeats_a_meter(wattcast, interrupted, homes, saved, table_of, tmp_path):
    path, output = saved(homes), tmp_path / "out.parquet"
    interrupted("forecast", path, "--output", output)
    assert not output.exists()
    assert "Resumed: 5 of 10 partitions" in wattcast("forecast", path, "--output", output).stderr
    assert pl.read_parquet(output).equals(table_of("forecast", path)[0])
    assert sorted(tmp_path.iterdir()) == [path, output]


@pytest.mark.parametrize(
    "options",
    [["--hours", 5], ["--model", "lstm"], ["--unit", "Wh"], ["--timezone", "Asia/Tokyo"], []],
    ids=str,
)
def test_a_rerun_takes_nothing_from_other_options_or_readings(
    wattcast, interrupted, homes, saved, tmp_path, options
):
    path, output = saved(homes), tmp_path / "out.parquet"
    interrupted("forecast", path, "--output", output)
    if not options:
        saved(homes.with_columns(pl.col("kwh") * 2))
    result = wattcast("forecast", path, "--output", output, *options)
    assert result.exit_code == 0 and "Resumed" not in result.stderr


def test_processes_give_what_threads_give(homes, saved, table_of, monkeypatch):
    command = ("backtest", saved(homes.filter(pl.col("time").dt.day() < 14).head(1300)), "--model", "gru")
    in_threads, _ = table_of(*command)
    monkeypatch.setattr(fleet_run, "PROCESS_WORTHY_ROWS", 0)
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 2)
    assert table_of(*command)[0].equals(in_threads)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler, and two worker processes by their names."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                protocol="tcp",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
        )
        workers = {}
        for name in ("first", "second"):
            options = f"--name {name} --nthreads 1 --host 127.0.0.1 --no-nanny --no-dashboard"
            command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
            command += [*options.split(), "--dashboard-address", "127.0.0.1:0"]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            workers[name] = stack.enter_context(subprocess.Popen(command, env=environment))
            stack.callback(workers[name].kill)
        with distributed.Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield scheduler, workers


def test_a_cluster_that_loses_a_worker_gives_a_local_run_s_output(cluster, homes, saved, table_of):
    scheduler, workers = cluster
    path = saved(homes)
    backtest = ("backtest", path, "--model", "gru", "--hours", 2, "--timezone", "Europe/Oslo")

    def kill_a_busy_worker():
        for _ in range(12_000):
            for worker in list(scheduler.scheduler.workers.values()):
                if worker.processing:
                    workers[worker.name].kill()
                    return worker.name
            time.sleep(0.005)
        return None

    with ThreadPoolExecutor(1) as background:
        killed = background.submit(kill_a_busy_worker)
        on_cluster, _ = table_of(*backtest, "--cluster", scheduler.scheduler_address)
    assert workers[killed.result()].wait() < 0
    assert on_cluster.equals(table_of(*backtest)[0])
    for command in (("forecast", path), ("forecast", path, "--total")):
        on_cluster, _ = table_of(*command, "--cluster", scheduler.scheduler_address)
        assert_frame_equal(on_cluster, table_of(*command)[0], check_exact=True)


def test_python_needs_no_command_and_workers_keep_its_spelling(homes, saved, monkeypatch):
    monkeypatch.setattr(fleet_run, "PROCESS_WORTHY_ROWS", 0)
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 2)
    rows = homes.head(1200).with_columns(pl.col("kwh").cum_sum().over("meter") + 900)
    files = find_fleet(Inputs((saved(rows.filter(pl.int_range(pl.len()) != 300)),)), FleetOptions())
    said, stream = [], io.BytesIO()
    with spelling(as_flag):
        forecast_meters(files, ForecastOptions(hours=2, quantiles=[0.25]), Output(stream), say=said.append)
    table = pl.read_parquet(stream.getvalue())
    assert table.shape == (6, 6) and table.columns[-1] == "q0.25"
    assert "With gaps, glitches or stuck readings: 1 meter. --meter tells more." in said
