"""How well `--total` does on a real fleet, beside adding up the meters' own forecasts.

    python benchmarks/portfolio.py DATA.parquet --timezone Australia/Sydney --country AU-NSW

DATA has the columns series, time (UTC, hourly) and load. Both ways are scored on the same hours: a day from
each of many moments, for the meters that have four full weeks before it. Then the totals are made again with
meters that are late, new or unreadable.
"""

import warnings
from datetime import timedelta
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl
from harness import print_table

import wattcast
from wattcast.units import HOURS_PER_DAY

HISTORY_HOURS = 28 * HOURS_PER_DAY
COLUMNS = ("forecast", "mean", "q0.1", "q0.9")


def forecast(rows: pl.DataFrame, **options: Any) -> pl.DataFrame:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the unreadable meters
        result = wattcast.forecast(rows, **options)
    return result.to_polars().group_by("time").agg(pl.sum(*COLUMNS)).sort("time")


def with_troubles(history: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Of ten meters, two are two days late, one is three days old, and one has no reading at all."""
    ids = history["series"].unique().sort().shuffle(seed)
    kind = pl.col("series").replace_strict(ids, np.arange(len(ids)) % 10)
    age_days = (pl.col("time").max() - pl.col("time")).dt.total_days()
    kept = history.filter(~kind.is_in([0, 1]) | (age_days >= 2), (kind != 2) | (age_days < 3))
    return kept.with_columns(load=pl.when(kind != 9).then("load"))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--timezone", required=True)
@click.option("--country", required=True)
@click.option("--moments", default=40, type=click.IntRange(1))
def main(data: Path, timezone: str, country: str, moments: int) -> None:
    rows = pl.read_parquet(data, columns=["series", "time", "load"]).drop_nulls()
    reporting = rows.group_by("time").len().sort("time")
    times = reporting.filter(pl.col("len") > pl.max("len") / 2)["time"][HISTORY_HOURS:-HOURS_PER_DAY]
    place = {"timezone": timezone, "country": country}
    found: dict[str, list[pl.DataFrame]] = {}
    sizes = []
    for seed, origin in enumerate(times.gather(np.linspace(0, len(times) - 1, moments).astype(int))):
        span = (origin - timedelta(hours=HISTORY_HOURS), origin + timedelta(hours=HOURS_PER_DAY))
        window = rows.filter(pl.col("time").is_between(*span, closed="left"))
        window = window.filter(pl.len().over("series") == HISTORY_HOURS + HOURS_PER_DAY)
        if window["series"].n_unique() < 10:
            continue
        sizes.append(window["series"].n_unique())
        history = window.filter(pl.col("time") < origin)
        actual = window.filter(pl.col("time") >= origin).group_by("time").agg(pl.sum("load")).sort("time")
        for name, answer in {
            "the meters' forecasts added up": forecast(history, **place),
            "--total": forecast(history, total=True, **place),
            "--total, with troubles": forecast(with_troubles(history, seed), total=True, **place),
        }.items():
            found.setdefault(name, []).append(answer.with_columns(actual["load"]))

    load, low, high = pl.col("load"), pl.col("q0.1"), pl.col("q0.9")
    lines = [["", "energy of forecast", "energy of mean", "MAE", "80% band held", "band width"]]
    for name, answers in found.items():
        energy, mean_energy, error, held, width = (
            pl.concat(answers)
            .select(
                (pl.sum("forecast", "mean") / load.sum()),
                error=(pl.col("forecast") - load).abs().sum() / load.sum(),
                held=load.is_between(low, high).mean(),
                width=(high - low).sum() / load.sum(),
            )
            .row(0)
        )
        lines.append(
            [name, f"{energy:.2f}", f"{mean_energy:.2f}", f"{error:.1%}", f"{held:.0%}", f"{width:.0%}"]
        )
    click.echo(f"{len(sizes)} days of {min(sizes)} to {max(sizes)} meters; all as shares of the real total")
    print_table(*lines)


if __name__ == "__main__":
    main()
