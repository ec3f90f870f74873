"""How often `check` raises an alarm on buildings and homes as they are, and how much of a fault it catches.

    python benchmarks/alerts.py CORPUS/test CORPUS/native/test [--trials 20] [--weather]

Every day of each series counts towards the first rate. For the others, one fault at a time is put into a day
that is drawn by chance, the readings are cut off after that day, and they are checked as cron would. The
added load is half the series' mean on a building, and 1 kW on a home. A lasting fault is caught if there is
an alarm in its first four days, and is followed for three weeks. Each series counts the same. Needs the
`train` extra.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import polars as pl
from harness import FOLDER, print_headline, print_table

from wattcast.errors import BadInput
from wattcast.forecasting.checking.check import Check, check_site
from wattcast.forecasting.checking.record import Record
from wattcast.forecasting.site import Site
from wattcast.options import CheckOptions
from wattcast.runtime.model import Model, load_model
from wattcast_training.data.corpus import read_sites
from wattcast_training.export.folder import find_folder

KINDS = ("building", "household")
PAST_DAYS, LASTING_DAYS, IN_TIME_DAYS = 14, 21, 4


class Fault(NamedTuple):
    hours: range  # from the day's midnight
    change: Callable[[np.ndarray, float], Any]  # of those hours' readings, given the added load
    days: int = 1  # that are checked, from that day


FAULTS = {
    "night": Fault(range(6), lambda load, added: load + added),
    "22:00 to 06:00": Fault(range(-2, 6), lambda load, added: load + added),
    "twice that, 10:00 to 16:00": Fault(range(10, 16), lambda load, added: load + 2 * added),
    "dead from noon": Fault(range(12, 24), lambda load, _: 0),
    "stuck from noon": Fault(range(12, 24), lambda load, _: load[0]),
    "half that, lasting": Fault(range(LASTING_DAYS * 24), lambda load, added: load + added / 2, LASTING_DAYS),
}


def alarms_for(found: Check, site: Site, hours: range) -> list[int]:
    """The days, from 0 for the first that was checked, on which a finding in these hours raised an alarm."""
    start, end = site.time_of(hours.start), site.time_of(hours.stop)
    alarms = {day for it in found.findings if it.start < end and start < it.end for day in it.alarm_dates}
    return [number for number, day in enumerate(found.days) if day.date in alarms]


def trials(site: Site, kind: str, model: Model, fault: Fault, count: int) -> Iterator[list[int]]:
    """The alarms of each trial."""
    record, added = Record.of(site), 1 if kind == "household" else np.nanmean(np.abs(site.load)) / 2
    days = [
        day
        for day in range(PAST_DAYS, len(record.dates) - fault.days)
        if np.isfinite(site.load[record.hours_of(day)]).all()
    ]
    for day in np.random.default_rng(len(site.load)).permutation(days)[:count]:
        midnight, options = record.midnights[day], CheckOptions(since=record.date_of(day))
        hours = range(midnight + fault.hours.start, midnight + fault.hours.stop)
        load = site.load[: record.midnights[day + fault.days]].copy()
        load[hours.start : hours.stop] = fault.change(load[hours.start : hours.stop], added)
        try:
            yield alarms_for(check_site(replace(site, load=load), model, options), site, hours)
        except BadInput:  # the week before has too few readings, which counts as a miss
            yield []


def rates(site: Site, kind: str, model: Model, count: int) -> dict[str, float]:
    found = check_site(site, model, CheckOptions(since=site.time_of(0).date()))
    days = [day for day in found.days if day.usual is not None or day.unusual]
    row = {"days": len(days), "flagged": np.mean([day.unusual for day in days])}
    for name, fault in FAULTS.items():
        if done := list(trials(site, kind, model, fault, count if name == "night" else -(-count // 5))):
            row[name] = np.mean([bool(alarms) and alarms[0] < IN_TIME_DAYS for alarms in done])
            if fault.days > 1:
                row["later days flagged"] = np.mean([len(it[1:]) for it in done]) / (fault.days - 1)
    return row


def chosen_sites(folders: tuple[Path, ...], most: int | None) -> Iterator[tuple[dict[str, str], Site]]:
    """The buildings and homes, but for the sources that repeat another's data."""
    for folder in folders:
        sites = [it for it in read_sites(folder) if it[0]["kind"] in KINDS and not it[0].get("same_as")]
        for source in dict.fromkeys((about["source"], about["kind"]) for about, _ in sites):
            own = [it for it in sites if (it[0]["source"], it[0]["kind"]) == source]
            yield from own[:: -(-len(own) // (most or len(own)))]


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--model", default="gru", show_default=True, help="A name or a folder.")
@click.option("--trials", "count", default=20, show_default=True, help="Nights in each series.")
@click.option("--series", "most", type=int, help="At most so many of each source.")
@click.option("--weather", is_flag=True, help="Give the check the weather, where the corpus has it.")
def main(folders: tuple[Path, ...], model: str, count: int, most: int | None, weather: bool) -> None:
    loaded, rows = load_model(find_folder(model)), []
    for about, site in chosen_sites(folders, most):
        with suppress(BadInput):  # too short to check
            known = site if weather else replace(site, covariates={})
            rows.append(
                {"kind": about["kind"], "source": about["source"]}
                | rates(known, about["kind"], loaded, count)
            )
    series = pl.DataFrame(rows, infer_schema_length=None)
    figures = [pl.len().alias("series"), pl.sum("days"), pl.exclude("kind", "source", "days").mean()]
    sources = series.group_by("kind", "source").agg(figures).sort("kind", "source")
    kinds = series.group_by("kind").agg(pl.lit("all").alias("source"), *figures).sort("kind")

    cells = [
        [f"{it:.1%}" if isinstance(it, float) else it for it in row]
        for row in (*sources.rows(), *kinds.rows())
    ]
    print_table(kinds.columns, *cells)
    print_headline(
        {f"{it['kind']}_{name}": it[name] for it in kinds.to_dicts() for name in ("flagged", "night")}
    )


if __name__ == "__main__":
    main()
