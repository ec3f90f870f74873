"""Read a corpus: a Parquet file for each source, described by `series.csv`. docs/training.md has the form."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.forecasting.site import Site, make_site
from wattcast.options import SiteOptions
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURLY, step_of
from wattcast.zones import find_zone
from wattcast_training.data.series import Series, site_series
from wattcast_training.data.sky import Sky

INDEX, WEATHER = "series.csv", "weather.parquet"
COLUMNS = ("source", "series", "kind", "measured", "country", "timezone")


def read_corpus(*folders: Path) -> list[Series]:
    """Every series of these folders. Of two sources that hold the same data, only the larger is kept."""
    corpus, twins = [], set()
    readings: Counter[str] = Counter()
    for about, site in (pair for folder in folders for pair in read_sites(folder)):
        series = site_series(about["series"], site, about["source"], about["kind"])
        corpus.append(replace(series, simulated=about["measured"] == "false"))
        readings[series.source] += int(np.isfinite(series.load).sum())
        if about.get("same_as"):
            twins.add((about["source"], about["same_as"]))
    repeated = {min(pair, key=lambda source: readings[source]) for pair in twins}
    return [series for series in corpus if series.source not in repeated]


def read_sites(folder: Path, in_hours: bool = True) -> list[tuple[dict[str, str], Site]]:
    """Each series, in hours or else at its own step, with its row of the index."""
    index = _find(folder, INDEX)
    files = sorted(path for path in folder.glob("*.parquet") if path.name != WEATHER)
    if index is None or not files:
        raise BadInput(
            "data",
            f"{folder} is not a corpus. That needs Parquet files in it, and {INDEX} in it or beside it.",
        )
    with _reading(folder):
        rows = pl.read_csv(index, infer_schema=False).with_columns(COLUMNS)
        described = {(row["source"], row["series"]): row for row in rows.iter_rows(named=True)}
        corpus = []
        for file in files:
            frame = pl.read_parquet(file).with_columns(pl.col("series").cast(pl.String))
            for (name,), readings in sorted(frame.partition_by("series", as_dict=True).items()):
                if (file.stem, name) not in described:
                    raise BadInput("data", f"{INDEX} has no row for series {name} of source {file.stem}.")
                about = described[file.stem, name]
                corpus.append((about, _site(readings, about, in_hours)))
    return corpus


def read_skies(folders: Sequence[Path]) -> list[Sky]:
    """The places of every weather file that lies in one of these folders or beside it."""
    skies = []
    for file in sorted({file for folder in folders if (file := _find(folder, WEATHER))}):
        with _reading(file.parent):
            for place in pl.read_parquet(file).partition_by("place"):
                hours = place.sort("time").upsample("time", every="1h")
                seconds = hours["time"].dt.epoch("s").to_numpy()
                weather = _numbers(hours["temperature"]), _numbers(hours["irradiance"])
                skies.append(Sky(seconds, *weather, place["latitude"][0], place["longitude"][0]))
    return skies


def _site(readings: pl.DataFrame, about: dict[str, str], in_hours: bool) -> Site:
    weather: list[str] = [name for name in ("temperature", "irradiance") if name in readings.columns]
    own = step_of(int(about.get("step_minutes") or HOURLY.minutes))
    step = HOURLY if in_hours else own
    parts, every = step.minutes // own.minutes, f"{step.minutes}m"
    rows = (
        readings.sort("time")
        .group_by_dynamic("time", every=every, start_by="window" if parts > 1 else "datapoint")
        .agg(pl.when(pl.col("load").count() == parts).then(pl.col("load").sum()), pl.col(weather).mean())
        .upsample("time", every=every)
    )
    start = datetime.fromtimestamp(rows["time"].dt.epoch("s")[0], UTC)
    covariates = {name: _numbers(rows[name]) for name in weather if rows[name].count()}
    place = find_zone(about["timezone"]), SiteOptions(country=about["country"])
    return make_site(_numbers(rows["load"]), start, *place, covariates, step=step)


def _numbers(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).to_numpy()


def _find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder.parent / name) if path.is_file()), None)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise BadInput("data", f"The corpus in {folder} cannot be read: {error}") from error
