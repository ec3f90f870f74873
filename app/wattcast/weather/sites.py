"""Complete a site's covariates with the weather at its location. Without a location, nothing is done."""

import time
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.covariates import COVARIATES, Covariate
from wattcast.errors import BadInput, option
from wattcast.forecasting.schedule import Schedule
from wattcast.forecasting.site import Site
from wattcast.forecasting.span import find_span
from wattcast.options import PLACE_COLUMNS, BacktestOptions, ForecastOptions, Place, SiteOptions
from wattcast.runtime.model import Model
from wattcast.weather.deferring import BROUGHT, NotAtHand
from wattcast.weather.gathered import NO_OLD_FORECASTS, Weather, past_forecasts
from wattcast.weather.open_meteo import FIRST_PREVIOUS_RUN_DAY, Server
from wattcast.weather.records import Want, days_of


@dataclass(slots=True)
class Need:
    """The weather that one site lacks."""

    site: Site
    place: Place
    steps: dict[str, range]  # by covariate: from the first step that lacks it to the last
    wants: list[Want]

    def met(self, weather: Weather) -> Site:
        """The site with that weather, and notes on it. The user's own values all stay."""
        site, covariates = self.site, dict(self.site.covariates)
        for name, steps in self.steps.items():
            found = weather.observed(self.place, name, site.second_of(steps.start), len(steps), site.step)
            if np.isnan(found).all():
                continue
            own = covariates.get(name, ())
            values = covariates[name] = np.full(max(len(own), steps.stop), np.nan)
            values[steps.start : steps.stop] = found
            if len(own):
                np.copyto(values[: len(own)], own, where=own == own)
        return replace(site, covariates=covariates, notes=[*site.notes, *weather.notes(self.wants)])


def with_weather(site: Site, model: Model, options: ForecastOptions) -> Site:
    """Add the weather that the model reads for this forecast."""
    if options.location is None:
        return site
    need = forecast_need(site, model, options)
    return need.met(gather(need.wants))


def with_past_weather(site: Site, channels: Container[str], options: SiteOptions) -> Site:
    """Add the weather of all readings and, for a backtest, as it was forecast then."""
    if options.location is None:
        return site
    covariates = fetchable(channels)
    need = _need(site, options.location, covariates, range(len(site.load)))
    days = days_of(site.second_of(0), site.second_of(len(site.load)))
    need.wants += past_forecasts(need.place, covariates, days, hours := foreseen_hours(options))
    weather = gather(need.wants)
    site = need.met(weather)
    if not hours:
        return site
    notes = [*site.notes, *[NO_OLD_FORECASTS] * (days.start < FIRST_PREVIOUS_RUN_DAY)]
    return replace(site, notes=notes, foreseen=partial(weather.foreseen, {need.place: 1}))


def forecast_need(site: Site, model: Model, options: ForecastOptions) -> Need:
    """Find what `with_weather` would add at the options' location, for a caller that gathers it itself."""
    assert options.location is not None
    hours = options.hours_asked or find_span(site, options.hours, options.day, model.spec.horizon).stop
    past = options.history_hours(model.manifest.history_hours) * site.step.per_hour
    steps = range(max(len(site.load) - past, 0), len(site.load) + hours * site.step.per_hour)
    return _need(site, options.location, fetchable(model.spec.places), steps)


def foreseen_hours(options: SiteOptions) -> int:
    """How long after its issue a backtest's forecast needs the weather forecast of the time; or 0."""
    if isinstance(options, BacktestOptions) and not options.observed_temperature:
        return min(
            Schedule.of(options).lead_hours + bool(options.day), MAX_HORIZON_HOURS
        )  # a day of 25 hours
    return 0


def fetchable(channels: Container[str]) -> list[Covariate]:
    """The covariates among a model's channels that Open-Meteo has."""
    return [it for it in COVARIATES.values() if it.open_meteo and it.channel in channels]


def gather(wants: Sequence[Want]) -> Weather:
    """The weather from the cache or the server, as far as either has it.

    This can take seconds, except within `without_waiting`.
    """
    from wattcast.weather import memory  # here, so that start-up does not pay for it

    url, now, brought = Server().url, time.time(), BROUGHT.get()
    if brought and (weather := brought.get(tuple(wants))):
        for (place, variable), record in weather.records.items():
            memory.remember((url, place, variable), record)
        return weather
    records = {(place, variable): memory.recall((url, place, variable)) for place, variable, _ in wants}
    if all(records[place, variable].is_fresh(days, now) for place, variable, days in wants):
        return Weather(records, now)
    if brought is not None:
        raise NotAtHand(tuple(wants))
    from wattcast.weather.fetching import Fetcher

    return Fetcher(wants).fetch()


def _need(site: Site, location: Place | str, covariates: Sequence[Covariate], steps: range) -> Need:
    Server()  # refuses if the weather is turned off, even where nothing is lacking
    place = site.place if isinstance(location, str) else location
    if place is None:
        raise BadInput(
            "location",
            f"{option('location', PLACE_COLUMNS)} needs this site's place in the columns latitude and "
            "longitude. Give the two numbers instead.",
        )
    if site.start_second is None:
        message = f"{option('location')} needs `start`, or a file with times. Add those, or leave it out."
        raise BadInput("location", message)
    need = Need(site, place, {}, [])
    for covariate in covariates:
        lacking = steps
        if covariate.name in site.covariates:
            gaps = np.flatnonzero(np.isnan(site.covariate(covariate.name, steps.start, steps.stop)))
            lacking = steps[gaps[0] : gaps[-1] + 1] if len(gaps) else range(0)
        if lacking:
            days = days_of(site.second_of(lacking.start), site.second_of(lacking.stop))
            need.steps[covariate.name] = lacking
            need.wants.append(Want(place, covariate.open_meteo, days))
    return need
