"""Synthetic fleets of homes with a week of readings, in the layouts that people have."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK

START = datetime(2026, 1, 12, tzinfo=UTC)
BLOCK_METERS = 20_000


class Shape(NamedTuple):
    order: str = "meter"  # or day, or hour: a file for each day, in order of meter or of time
    form: str = "parquet"
    counters: bool = False
    minutes: int = 60
    messy: bool = False


def homes(count: int, seed: int, per_hour: int = 1) -> Floats:
    """(count, a week's steps): homes of different sizes and habits, with spikes, in whole Wh."""
    random, hour = np.random.default_rng(seed), np.arange(HOURS_PER_WEEK * per_hour) / per_hour
    evening = np.cos((hour - random.normal(19, 2, (count, 1))) * np.pi / 12).clip(0) ** 3
    noise = random.gamma(2, 0.5, (count, len(hour)))
    return (random.lognormal(-1.5, 0.6, (count, 1)) * (1 + 3 * evening) * noise / per_hour).round(3)


def block_of_rows(first: int, count: int, shape: Shape) -> pl.DataFrame:
    """Of a hundred meters, three have missing rows, one repeats rows and two are a day behind."""
    random, per_hour = np.random.default_rng([first, 1]), 60 // shape.minutes
    kind = random.random((count, 1))
    kwh = homes(count, first, per_hour)
    if shape.messy:
        kwh = with_odd_homes(kwh, random, per_hour)
    if shape.counters:  # a week's hours lie between 169 readings
        kwh = (5000 + np.pad(kwh, ((0, 0), (1, 0))).cumsum(axis=1)).round(3)
    step = np.arange(kwh.shape[1]) - HOURS_PER_DAY * per_hour * (kind > 0.98)
    chance = random.random(kwh.shape)
    chance[:, [0, 1, -2, -1] if shape.counters else [0, -1]] = 1
    copies = 1 - ((kind < 0.03) & (chance < 0.04)) + ((abs(kind - 0.5) < 0.005) & (chance < 0.02))
    if shape.messy:
        add_faults(kwh, step, copies, random, shape)
    ids = pl.Series(np.arange(first, first + count)).cast(pl.String).str.zfill(10)
    seconds = int(START.timestamp()) + step.ravel() * shape.minutes * 60
    rows = pl.DataFrame(
        {
            "meter_id": ids.gather(np.repeat(np.arange(count), kwh.shape[1])),
            "time": pl.Series(seconds * 10**6).cast(pl.Datetime("us", "UTC")),
            "kwh": pl.Series(kwh.ravel(), nan_to_null=True),
        }
    )
    return rows[np.repeat(np.arange(rows.height), copies.ravel())]


def with_odd_homes(kwh: Floats, random: np.random.Generator, per_hour: int) -> Floats:
    """Of a hundred homes, two export at noon, one is empty and five have meters that count in 0.1 kWh."""
    kind, hour = random.random((len(kwh), 1)), np.arange(kwh.shape[1]) / per_hour
    sun = np.cos((hour - 12) * np.pi / 12).clip(0) ** 2 * kwh.mean(axis=1, keepdims=True) * 2
    coarse = np.diff(kwh.cumsum(axis=1).round(1), prepend=0)
    return np.select([kind < 0.02, kind < 0.03, kind < 0.08], [kwh - sun, 0, coarse], kwh).round(3)


def add_faults(
    kwh: Floats, step: Integers, copies: Integers, random: np.random.Generator, shape: Shape
) -> None:
    """Give some meters each fault, at a time of their own. `copies` is how often each row is written."""
    (count, length), per_hour = kwh.shape, 60 // shape.minutes

    def hit(share: float, most_hours: float) -> tuple[Integers, Integers]:
        """Mark a stretch of each meter's readings, which for most is empty. Also gives where it begins."""
        begins = random.integers(2, length - 2, (count, 1))
        lasts = np.ceil(random.random((count, 1)) * most_hours * per_hour) * (
            random.random((count, 1)) < share
        )
        return (np.arange(length) >= begins) & (np.arange(length) < begins + lasts), begins

    if shape.counters:  # some are replaced, and some repeat a reading
        replaced, begins = hit(0.005, 10**6)
        kwh -= replaced * np.take_along_axis(kwh, begins - 1, axis=1)
        np.copyto(kwh, np.roll(kwh, 1, axis=1), where=hit(0.02, 1 / per_hour)[0])
        kwh.round(3, out=kwh)
    kwh[hit(0.01, 2)[0]] = 0  # dropouts
    kwh[hit(0.03, 3)[0]] = np.nan
    kwh[hit(0.002, 3)[0]] = -9999
    copies[hit(0.1, 12)[0]] = 0  # outages
    copies[~hit(1, 10**6)[0] & (random.random((count, 1)) < 0.01)] = 0  # new customers
    step -= random.integers(0, 72, (count, 1)) * per_hour * (random.random((count, 1)) < 0.1)  # late meters


def write_fleet(folder: Path, meters: int, shape: Shape) -> None:
    """Write one file, or a file for each day. The folder appears when it is whole."""
    blocks, unfinished = folder.with_suffix(".blocks"), folder.with_suffix(".unfinished")
    for each in (blocks, unfinished):
        each.mkdir(parents=True, exist_ok=True)
    for first in range(0, meters, BLOCK_METERS):
        block = block_of_rows(first, min(BLOCK_METERS, meters - first), shape)
        block.write_parquet(blocks / f"{first:012}.parquet", compression="lz4")
    rows = pl.scan_parquet(blocks)
    files = {"fleet": rows}
    if shape.order != "meter":
        days = rows.select(pl.col("time").dt.date().unique()).collect().to_series()
        files = {str(day): rows.filter(pl.col("time").dt.date() == day) for day in days}
    for name, each in files.items():
        each = each.sort("time", maintain_order=True) if shape.order == "hour" else each
        (each.sink_csv if shape.form == "csv" else each.sink_parquet)(unfinished / f"{name}.{shape.form}")
    shutil.rmtree(blocks)
    unfinished.rename(folder)
