"""Time `wattcast.forecast` on a frame of many series beside MSTL and LightGBM, and compare their errors.

    pip install --target RIVALS statsforecast mlforecast lightgbm
    PYTHONPATH=RIVALS python benchmarks/rivals.py CORPUS/test CORPUS/native/test

Each series of the frame is four weeks of a real meter's hours, and the next day is forecast. All three get
the same pandas frame of unique_id, ds and y, with no weather and no holidays, and may use every core.
LightGBM's loss, lags and scaling did best of seven settings tried on training sources.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
import polars as pl
from harness import FOLDER, heading, row
from numpy.lib.stride_tricks import sliding_window_view

import wattcast
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK, SECONDS_PER_HOUR
from wattcast_training.data.corpus import read_sites

HISTORY, AHEAD = 4 * HOURS_PER_WEEK, HOURS_PER_DAY
TRIAL_SERIES = 20  # on which each method is warmed up, so that no import is timed
TREES = (100, 300)  # the default, and a number that is slower and better
KEYS = ["kind", "source", "series"]

Method = Callable[[pd.DataFrame], pd.Series]  # gives each id's hours ahead, in order


class Windows(NamedTuple):
    about: pl.DataFrame  # KEYS
    load: Floats  # (windows, HISTORY + AHEAD)
    first_second: Floats  # by the site's own clock

    def frame(self, count: int) -> pd.DataFrame:
        """The first `count` histories, in Nixtla's layout."""
        seconds = self.first_second[:count, None] + np.arange(HISTORY) * SECONDS_PER_HOUR
        return pd.DataFrame(
            {
                "unique_id": np.arange(count).repeat(HISTORY),
                "ds": pd.to_datetime(seconds.ravel(), unit="s"),
                "y": self.load[:count, :HISTORY].ravel(),
            }
        )


def cut_windows(folders: tuple[Path, ...], count: int) -> Windows:
    """Take turns among the sources, and pick a series and an hour at random. The rivals allow no gaps."""
    sources = defaultdict(list)
    for about, site in (each for folder in folders for each in read_sites(folder)):
        if not about.get("same_as") and len(site.load) >= HISTORY + AHEAD:
            gaps = sliding_window_view(np.isnan(site.load), HISTORY + AHEAD).any(axis=1)
            if not gaps.all():
                sources[about["source"]].append((about, site, np.flatnonzero(~gaps)))
    random, turns, found = np.random.default_rng(0), list(sources.values()), []
    for at in range(count):
        among = turns[at % len(turns)]
        about, site, starts = among[random.integers(len(among))]
        first = int(random.choice(starts))
        origin = site.time_of(first + HISTORY).replace(tzinfo=UTC).timestamp()
        load = site.load[first : first + HISTORY + AHEAD]
        found.append(([about[key] for key in KEYS], load, int(origin) - HISTORY * SECONDS_PER_HOUR))
    abouts, loads, seconds = zip(*found, strict=True)
    return Windows(pl.DataFrame(abouts, KEYS, orient="row"), np.array(loads, float), np.array(seconds))


def ours(frame: pd.DataFrame) -> pd.Series:
    return wattcast.forecast(frame, hours=AHEAD, timezone="UTC").to_pandas()["forecast"]


def mstl(frame: pd.DataFrame) -> pd.Series:
    """A daily and a weekly season, with the library's own choice of a model for the trend."""
    from statsforecast import StatsForecast
    from statsforecast.models import MSTL

    method = StatsForecast([MSTL(season_length=[HOURS_PER_DAY, HOURS_PER_WEEK])], freq="h", n_jobs=-1)
    return method.forecast(df=frame, h=AHEAD)["MSTL"]


def lightgbm(trees: int, frame: pd.DataFrame) -> pd.Series:
    """One model for all series, each scaled to its own level. Fitting is part of its time."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean
    from mlforecast.target_transforms import LocalStandardScaler

    method = MLForecast(
        {
            "LightGBM": LGBMRegressor(
                objective="l1", n_estimators=trees, n_jobs=-1, verbosity=-1, random_state=0
            )
        },
        freq="h",
        lags=[1, 2, 3, 23, 25, *range(HOURS_PER_DAY, HOURS_PER_WEEK + 1, HOURS_PER_DAY), HOURS_PER_WEEK + 1],
        lag_transforms={
            1: [RollingMean(HOURS_PER_DAY), RollingMean(HOURS_PER_WEEK)],
            HOURS_PER_DAY: [SeasonalRollingMean(HOURS_PER_DAY, 7)],
            HOURS_PER_WEEK: [SeasonalRollingMean(HOURS_PER_WEEK, 3, min_samples=1)],
        },
        date_features=["hour", "dayofweek"],
        target_transforms=[LocalStandardScaler()],
        num_threads=pl.thread_pool_size(),
    )
    return method.fit(frame).predict(AHEAD)["LightGBM"]


def timed(method: Method, frame: pd.DataFrame) -> tuple[float, Floats]:
    began = time.perf_counter()
    values = method(frame)
    seconds = time.perf_counter() - began
    if len(values) * HISTORY != len(frame) * AHEAD or not np.isfinite(values).all():
        raise click.ClickException("A method left out some series.")
    return seconds, values.to_numpy(float).reshape(-1, AHEAD)


def errors_by_kind(windows: Windows, forecast: Floats) -> dict[str, float]:
    """MAE ÷ that of repeating yesterday: of each real series, then averaged into sources, kinds and all."""
    load = windows.load[: len(forecast)]
    actual, yesterday = load[:, HISTORY:], load[:, HISTORY - AHEAD : HISTORY]
    errors = windows.about.head(len(load)).with_columns(
        own=np.abs(forecast - actual).mean(axis=1), plain=np.abs(yesterday - actual).mean(axis=1)
    )
    ratios = errors.group_by(KEYS).agg(log=(pl.sum("own") / pl.sum("plain")).log())
    for keys in (KEYS[:2], KEYS[:1]):
        ratios = ratios.filter(pl.col("log").is_finite()).group_by(keys).agg(pl.mean("log"))
    by_kind = dict(ratios.sort("kind").rows())
    return {kind: np.exp(log) for kind, log in (by_kind | {"all": ratios["log"].mean()}).items()}


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--series", default=10_000, type=click.IntRange(TRIAL_SERIES), show_default=True)
@click.option(
    "--mstl-seconds", default=180, show_default=True, help="Give MSTL a sample that takes about this."
)
@click.option("--without-rivals", is_flag=True, help="Run only wattcast.")
def main(folders: tuple[Path, ...], series: int, mstl_seconds: int, without_rivals: bool) -> None:
    windows = cut_windows(folders, series)
    methods: dict[str, tuple[Method, int]] = {"wattcast": (ours, series)}
    if not without_rivals:
        timed(mstl, windows.frame(TRIAL_SERIES))
        trial = min(series, 5 * TRIAL_SERIES)
        sample = int(trial * mstl_seconds / timed(mstl, windows.frame(trial))[0])
        click.echo(
            ", ".join(f"{name} {version(name)}" for name in ("statsforecast", "mlforecast", "lightgbm"))
        )
        methods |= {f"LightGBM, {trees} trees": (partial(lightgbm, trees), series) for trees in TREES}
        methods["MSTL"] = mstl, min(max(sample, trial), series)
    meters, sources = windows.about.select(pl.struct(KEYS).n_unique(), pl.n_unique("source")).row(0)
    click.echo(
        f"{series:,} series, cut from {meters} meters of {sources} sources; {pl.thread_pool_size()} cores"
    )

    heading("method", "series", "seconds", f"seconds for {series:,}", "÷ wattcast's")
    forecasts, whole = {}, {}
    for name, (method, count) in methods.items():
        timed(method, windows.frame(TRIAL_SERIES))
        seconds, forecasts[name] = timed(method, windows.frame(count))
        whole[name] = seconds * series / count
        row(
            name,
            f"{count:,}",
            f"{seconds:.1f}",
            f"{whole[name]:.1f}",
            f"{whole[name] / whole['wattcast']:.1f}",
        )

    for count in sorted({count for _, count in methods.values()}, reverse=True):
        errors = {
            name: errors_by_kind(windows, it[:count]) for name, it in forecasts.items() if len(it) >= count
        }
        heading(f"MAE ÷ yesterday's, on {count:,} series", *errors["wattcast"])
        for name, ratios in errors.items():
            row(name, *(f"{ratio:.3f}" for ratio in ratios.values()))


if __name__ == "__main__":
    main()
