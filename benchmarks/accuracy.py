"""What each input buys, how the error grows over a week, and what tuning gains, on a corpus of other sources.

    python benchmarks/accuracy.py CORPUS [--model gru] [--tune SERIES]...

Prints the Markdown tables of docs/model-card.md. Needs the `train` extra.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, geometric_mean

import click
import numpy as np
import torch
from harness import print_table

from wattcast.forecasting.batch import Batch
from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.forecasters import BASELINES, Forecaster, model_forecaster
from wattcast.forecasting.replay import choose_origins, replay
from wattcast.forecasting.scores import PERSISTENCE, Errors, Score, Scorecard
from wattcast.forecasting.site import Site
from wattcast.runtime.catalog import Catalog
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK
from wattcast_training.data.corpus import read_sites
from wattcast_training.export.folder import find_folder, open_network
from wattcast_training.tuning import TUNING, tune_network

FORECASTS_A_SERIES = 300
HISTORY_HOURS = 4 * HOURS_PER_WEEK
YEAR_HOURS = 365 * HOURS_PER_DAY


@dataclass(frozen=True)
class Inputs:
    hours: int = HOURS_PER_WEEK
    start: bool = False
    country: bool = False
    temperature: bool = False
    forecast_error_c: float = 0
    weather_hours: int = HOURS_PER_WEEK
    missing_share: float = 0
    missing_last: int = 0


FULL = Inputs(HISTORY_HOURS, start=True, country=True, temperature=True)
VARIANTS = {
    "168 readings": Inputs(),
    "168, `start`": Inputs(start=True),
    "168, `start`, `country`": Inputs(start=True, country=True),
    "168, `temperature`": Inputs(temperature=True),
    **{f"{hours} readings": Inputs(hours) for hours in (180, 250, 336, 421, 504, 672)},
    "672, `start`": replace(FULL, country=False, temperature=False),
    "672, `start`, `country`": replace(FULL, temperature=False),
    "672, `start`, `country`, `temperature`": FULL,
    "the same, weather forecast 2 °C too warm": replace(FULL, forecast_error_c=2),
    "the same, 2 °C too cold": replace(FULL, forecast_error_c=-2),
    "the same, for the first 12 hours only": replace(FULL, weather_hours=12),
    "168, a tenth missing": Inputs(missing_share=0.1),
    "168, the last six missing": Inputs(missing_last=6),
    "every input, a tenth missing": replace(FULL, missing_share=0.1),
    "every input, the last six missing": replace(FULL, missing_last=6),
}


@dataclass(frozen=True)
class Sample:
    source: str
    known: Batch
    actual: Floats

    @property
    def has_temperature(self) -> bool:
        return bool(np.isfinite(self.known.covariates.get("temperature", [])).any())

    def errors(self, forecaster: Forecaster, inputs: Inputs) -> Errors:
        return Errors.of(forecaster.predict(self._limited_to(inputs), self.actual.shape[1]), self.actual)

    def _limited_to(self, inputs: Inputs) -> Batch:
        known = self.known.latest(inputs.hours)
        batch = Batch(known.load.copy(), known.origins)
        batch.load[np.random.default_rng(0).random(batch.load.shape) < inputs.missing_share] = np.nan
        batch.load[:, inputs.hours - inputs.missing_last :] = np.nan
        if inputs.start:
            batch.calendars = [it if inputs.country else Calendar(it.zone) for it in known.calendars]
        if inputs.temperature and self.has_temperature:
            temperature_c = known.covariates["temperature"].copy()
            temperature_c[:, inputs.hours :] += inputs.forecast_error_c
            temperature_c[:, inputs.hours + inputs.weather_hours :] = np.nan
            batch.covariates = {"temperature": temperature_c}
        return batch


def sample(source: str, site: Site, hours: int) -> Sample:
    origins = choose_origins(site, hours, HISTORY_HOURS)
    # Enough must be left of the last week when a tenth is hidden.
    origins = np.array(
        [origin for origin in origins if np.isfinite(site.load[origin - HOURS_PER_WEEK : origin]).sum() > 120]
    )
    origins = np.sort(np.random.default_rng(0).permutation(origins)[:FORECASTS_A_SERIES])
    (moments,) = replay(site, site.load, origins, HISTORY_HOURS, hours)
    return Sample(source, *moments)


def over_sources(samples: list[Sample], values: list[float], mean: Callable[[list[float]], float]) -> float:
    by_source = defaultdict(list)
    for each, value in zip(samples, values, strict=True):
        by_source[each.source].append(value)
    return mean([mean(values) for values in by_source.values()])


def ratio(samples: list[Sample], scores: list[Score]) -> str:
    return f"{over_sources(samples, [1 - (score.gain or 0) for score in scores], geometric_mean):.3f}"


def coverage(samples: list[Sample], scores: list[Score]) -> str:
    return f"{over_sources(samples, [score.coverage_80 or 0 for score in scores], fmean):.3f}"


def scored(ours: list[Errors], naive: list[Errors], hours: slice = slice(None)) -> list[Score]:
    cards = (
        Scorecard({"hours": {"ours": one, PERSISTENCE: other}})
        for one, other in zip(ours, naive, strict=True)
    )
    return [score for card in cards if (score := card.scores_for(hours).get("ours"))]


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="gru")
@click.option("--models", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--tune", "tuned", multiple=True, metavar="SERIES", help="Measure tuning on these series instead."
)
@click.option("--steps", default=TUNING.steps, type=click.IntRange(1), help="Of tuning.")
def main(corpus: Path, model: str, models: Path | None, tuned: tuple[str, ...], steps: int) -> None:
    sites = read_sites(corpus)
    if tuned:
        print_tuning(
            [(about, site) for about, site in sites if about["series"] in tuned],
            str(models / model) if models else model,
            steps,
        )
        return
    forecaster = model_forecaster(Catalog(models)[model])

    def errors(samples: list[Sample], inputs: Inputs) -> list[Errors]:
        return [each.errors(forecaster, inputs) for each in samples]

    samples = [sample(about["source"], site, HOURS_PER_DAY) for about, site in sites]
    naive = [each.errors(BASELINES[PERSISTENCE], FULL) for each in samples]
    warm = [at for at, each in enumerate(samples) if each.has_temperature]
    rows = [["Inputs", "MAE ÷ persistence", "on series with a temperature", "80% band held"]]
    for name, inputs in VARIANTS.items():
        scores = scored(errors(samples, inputs), naive)
        on_warm = ratio([samples[at] for at in warm], [scores[at] for at in warm]) if warm else ""
        rows.append([name, ratio(samples, scores), on_warm, coverage(samples, scores)])
    print_table(*rows)

    samples = [sample(about["source"], site, HOURS_PER_WEEK) for about, site in sites]
    days = [slice(first, first + HOURS_PER_DAY) for first in range(0, HOURS_PER_WEEK, HOURS_PER_DAY)]
    rows = [["Day ahead", *map(str, range(1, len(days) + 1))]]
    for name, inputs in (("168 readings", Inputs()), ("every input", FULL)):
        ours = errors(samples, inputs)
        for baseline in (PERSISTENCE, "last week"):
            naive = [each.errors(BASELINES[baseline], inputs) for each in samples]
            rows.append(
                [f"{name}: MAE ÷ {baseline}", *(ratio(samples, scored(ours, naive, day)) for day in days)]
            )
        rows.append(
            [f"{name}: 80% band held", *(coverage(samples, scored(ours, naive, day)) for day in days)]
        )
    print_table(*rows)


def print_tuning(sites: list[tuple[dict[str, str], Site]], model: str, steps: int) -> None:
    base = open_network(find_folder(model))[0]
    rows = [["Series", "Kind", "Days", "MAE ÷ persistence, before", "after", "Gain", "Seconds"]]
    for about, site in sites:
        # A year to learn from, and the weeks after it to test on.
        site = replace(site, load=site.load[: YEAR_HOURS + 8 * HOURS_PER_WEEK])
        began = time.perf_counter()
        tuning = tune_network(base, {"site": site}, replace(TUNING, steps=steps), torch.device("cpu"))
        ratios = (f"{mae / tuning.persistence_mae:.3f}" for mae in (tuning.mae_before, tuning.mae_after))
        name, seconds = f"{about['source']} {about['series']}", f"{time.perf_counter() - began:.0f}"
        rows.append(
            [
                name,
                about["kind"],
                str(len(site.load) // HOURS_PER_DAY),
                *ratios,
                f"{tuning.gain:.1%}",
                seconds,
            ]
        )
    print_table(*rows)


if __name__ == "__main__":
    main()
