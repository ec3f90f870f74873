import io
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

START = datetime(2026, 1, 5, tzinfo=UTC)


def meter_rows(meter, hours=400, start=START, minutes=60, seed=None):
    """A home with an evening peak and spikes."""
    random = np.random.default_rng(list(meter.encode()) if seed is None else seed)
    minute = np.arange(0, hours * 60, minutes)
    microseconds = (int(start.timestamp()) + minute * 60) * 10**6
    evening = np.cos((microseconds / 3.6e9 - 19) * np.pi / 12).clip(0) ** 3
    kwh = (0.2 + 0.6 * evening) * random.gamma(2, 0.5, len(minute)) * minutes / 60
    time = pl.Series(microseconds).cast(pl.Datetime("us", "UTC"))
    return pl.DataFrame({"meter": meter, "time": time, "kwh": kwh.round(3)})


@pytest.fixture(scope="session")
def rows_of():
    return meter_rows


@pytest.fixture(scope="session")
def homes():
    """Thirty homes of 400 hours, with ids that begin with zeros."""
    return pl.concat(meter_rows(f"{number:04}") for number in range(30))


@pytest.fixture
def saved(tmp_path):
    def save(table, name="fleet.parquet", **settings):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (table.write_csv if path.suffix == ".csv" else table.write_parquet)(path, **settings)
        return path

    return save


@pytest.fixture(scope="session")
def table_of(wattcast):
    """Runs a command, and gives its table and what it said."""

    def run(*words):
        result = wattcast(*words, "--format", "parquet")
        assert result.exit_code == 0, result.stderr
        return pl.read_parquet(io.BytesIO(result.stdout_bytes)), result.stderr

    return run
