"""What every interface asks of one site: its forecast, backtest, score or check, given the user's options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from wattcast.errors import BadInput, option
from wattcast.forecasting.backtest import Backtest
from wattcast.forecasting.checking.check import check_site
from wattcast.forecasting.detail.wanted import detail_for
from wattcast.forecasting.forecasters import Forecaster, model_forecaster
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.replay import backtest_site
from wattcast.forecasting.schedule import Schedule
from wattcast.forecasting.seen import seen_until
from wattcast.forecasting.site import Site, make_site
from wattcast.meters import MeterFile, MeterHours
from wattcast.options import BacktestOptions, CheckOptions, ForecastOptions, ScoreOptions, SiteOptions
from wattcast.reports.check import CheckReport
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.score import ScoreReport
from wattcast.runtime.catalog import Catalog
from wattcast.runtime.model import Model
from wattcast.scoring import score_site
from wattcast.units import HOURLY, Step
from wattcast.weather.sites import with_past_weather, with_weather


def site_of(meter: MeterHours, options: SiteOptions) -> Site:
    meter = meter.as_history()
    site = make_site(meter.load, meter.start, meter.zone, options, meter.covariates, meter.unit, meter.step)
    is_guessed = meter.understood.zone_from == "machine"
    return replace(site, zone_is_guessed=is_guessed, place=meter.place, pending=meter.pending)


def forecast(
    site: Site,
    catalog: Catalog,
    options: ForecastOptions,
    meter: MeterHours | None = None,
    days_later: bool = False,
) -> ForecastReport:
    """Forecast a site, with its weather and its days. The report describes `meter`, if it came from one.

    Days take several times as long as the rest. With `days_later`, they are made when first asked for.
    """
    model, now = catalog[options.model], datetime.now(UTC)
    make = partial(forecast_site, with_weather(site, model, options), model, now=now)
    with_days = partial(make, options.model_copy(update={"daily": True}))
    if days_later and detail_for(options, site.step).peak_step is None:
        return ForecastReport(make(options), meter, with_days)
    return ForecastReport(with_days(), meter)


def check(
    site: Site, catalog: Catalog, options: CheckOptions, meter: MeterHours | None = None
) -> CheckReport:
    """Find what was unusual in a site's latest days, given the weather as it turned out."""
    model = catalog[options.model]
    weather = partial(with_past_weather, channels=model.spec.places, options=options)
    return CheckReport(check_site(site, model, options, weather), meter)


def score(
    site: Site, forecasts: Sequence[MeterFile], options: ScoreOptions, meter: MeterHours | None = None
) -> ScoreReport:
    """Score forecasts that were really issued, against a site's readings."""
    return ScoreReport(score_site(site, forecasts, options, meter.understood if meter else None), meter)


def backtest(site: Site, catalog: Catalog, options: BacktestOptions) -> Backtest:
    models, notes = models_to_test(catalog, options)
    channels = {channel for model in models for channel in model.spec.places}
    return backtest_models(with_past_weather(site, channels, options), models, notes, options)


def models_to_test(catalog: Catalog, options: BacktestOptions) -> tuple[list[Model], list[str]]:
    """Choose the named models, or else all that can be tested fairly, with a note on each other one."""
    models, notes, reach = [], [], Schedule.of(options).reach_hours
    for model in map(catalog.__getitem__, options.model or catalog.names):
        training, horizon = model.manifest.training, model.manifest.horizon_hours
        if not options.model and horizon < reach:
            notes.append(f"Model {model.name} is left out, as it reaches {horizon} hours.")
            continue
        if "site" in training.get("data", {}).get("series_by_source", ()) and "seen" not in training:
            doubt = f"Model {model.name} does not record which readings it was trained on"
            if not options.model:
                cure = f"If not on these, give {option('model', model.name)}."
                notes.append(f"{doubt}, so it is left out. {cure}")
                continue
            notes.append(f"{doubt}. If on these, its score flatters it.")
        models.append(model)
    return models, notes


def backtest_models(
    site: Site, models: Sequence[Model], notes: Sequence[str], options: BacktestOptions
) -> Backtest:
    """Score all on the same hours, which no model was trained on."""
    hourly = site.at(HOURLY)
    landmarks = {model.name: model.manifest.training.get("seen") for model in models}
    seen = {name: seen_until(hourly, marks) for name, marks in landmarks.items() if marks}
    forecasters, from_step, notes = fair_test(hourly, models, seen, notes, options)
    observed, peaks = options.observed_temperature, peak_step(options, site.step)
    schedule = Schedule.of(options)
    return backtest_site(
        site, forecasters, schedule, observed, from_step, notes, options.step, peaks, options.by
    )


def peak_step(options: BacktestOptions, reading: Step) -> Step | None:
    """What a backtest's peaks are a mean over: the same as a forecast's."""
    return detail_for(ForecastOptions(daily=True, peak_minutes=options.peak_minutes), reading).peak_step


def fair_test(
    site: Site,
    models: Sequence[Model],
    seen: Mapping[str, int],
    notes: Sequence[str],
    options: BacktestOptions,
) -> tuple[dict[str, Forecaster], int, list[str]]:
    """Choose the forecasters, and the first step to score. `seen` has each model's first unseen step."""
    forecasters, from_step, notes = {}, 0, list(notes)
    # Unless it was asked for, a model is not worth cutting everyone's test down to less than a week.
    needed = max(Schedule.of(options).hours * site.step.per_hour, 0 if options.model else site.step.per_week)
    for model in models:
        unseen_from = seen.get(model.name, 0)
        if unseen_from and len(site.load) - unseen_from < needed:
            cause = f"Model {model.name} was trained on these readings, and too few come after those"
            if options.model:
                raise BadInput("model", f"{cause}. Give newer readings too.")
            notes.append(f"{cause}, so it is left out.")
            continue
        if unseen_from:
            notes.append(
                f"Model {model.name} was trained on the first {unseen_from // site.step.per_day:,} days "
                "of these readings, so every row is scored on later hours only."
            )
        forecasters[model.name], from_step = model_forecaster(model, options), max(from_step, unseen_from)
    return forecasters, from_step, notes
