"""Get a forecast each hour, and keep the last one standing while the service is down."""

import logging
from contextlib import suppress
from dataclasses import asdict
from datetime import date, datetime, timedelta
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import EVENT_RECORDER_HOURLY_STATISTICS_GENERATED
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import issue_registry
from homeassistant.helpers.event import async_track_utc_time_change
from homeassistant.helpers.storage import Store
from homeassistant.helpers.update_coordinator import DataUpdateCoordinator, UpdateFailed
from homeassistant.util import dt as dt_util

from .client import Client, Upload
from .const import CONF_LIMIT, DOMAIN
from .errors import NoForecast
from .forecast import FORMATS, Answer, Forecast, fetch_answer
from .house import House

_LOGGER = logging.getLogger(__name__)
LATEST_REFRESH = timedelta(minutes=65)  # the recorder's signal of a closed hour usually comes first
RETRY_SECONDS = 300
REPAIR = "no_forecast"


def forecast_store(hass: HomeAssistant) -> Store[dict[str, Any]]:
    return Store(hass, 1, DOMAIN, private=True)


class Coordinator(DataUpdateCoordinator[Forecast | None]):
    config_entry: ConfigEntry

    def __init__(self, hass: HomeAssistant, entry: ConfigEntry) -> None:
        super().__init__(hass, _LOGGER, config_entry=entry, name=DOMAIN, update_interval=LATEST_REFRESH)
        self.problem: NoForecast | None = None
        self._client, self._house = Client(hass, entry.data), House(hass, entry.options)
        self._store = forecast_store(hass)
        self._upload: Upload | None = None
        self._reviewed_on: date | None = None

    @property
    def standing(self) -> Forecast | None:
        return self.data if self.data and dt_util.utcnow() < self.data.expires else None

    async def restore(self) -> None:
        if stored := await self._store.async_load():
            self.data = Forecast(**stored)

    @callback
    def start(self) -> None:
        """Follow the recorder and the clock. Nothing waits for the first forecast."""
        hass, entry = self.hass, self.config_entry

        @callback
        def refresh(_: object = None) -> None:
            entry.async_create_background_task(hass, self.async_refresh(), "wattcast forecast")

        entry.async_on_unload(hass.bus.async_listen(EVENT_RECORDER_HOURLY_STATISTICS_GENERATED, refresh))
        entry.async_on_unload(async_track_utc_time_change(hass, self._age, minute="/5", second=0))
        entry.async_on_unload(lambda: issue_registry.async_delete_issue(hass, DOMAIN, REPAIR))
        refresh()

    async def answer(self, form: str, step: str) -> Answer:
        """The standing forecast. A step that is asked for once is fetched each hour from then on."""
        if not (forecast := self.standing):
            raise self.problem or NoForecast("not_yet")
        answers = forecast.answers[form]
        if step not in answers:
            with suppress(NoForecast):
                answers[step] = await self._fetch(self._upload or await self._house.upload(), form, step)
                await self._store.async_save(asdict(forecast))
        return answers.get(step) or forecast.hourly(form)

    async def _async_update_data(self) -> Forecast:
        try:
            forecast, self.problem = await self._new_forecast(), None
        except NoForecast as problem:
            self.problem = problem
            if problem.cause == "invalid_auth":
                self.config_entry.async_start_reauth(self.hass)
            raise UpdateFailed(str(problem), retry_after=RETRY_SECONDS) from None
        except Exception:
            self.problem = NoForecast("unexpected")
            raise
        finally:
            self._update_repair()
        await self._store.async_save(asdict(forecast))
        return forecast

    async def _new_forecast(self) -> Forecast:
        upload = await self._house.upload()
        steps = self.data.answers if self.data else dict.fromkeys(FORMATS, ("60",))
        answers = {it: {step: await self._fetch(upload, it, step) for step in [*steps[it]]} for it in FORMATS}
        end = dt_util.as_local(dt_util.utc_from_timestamp(upload.end))
        forecast = Forecast(dt_util.now().isoformat(), end.isoformat(), answers)
        forecast.reviews = await self._reviews(upload, end.date(), forecast.hourly("plain")["model"])
        self._upload = upload
        return forecast

    async def _fetch(self, upload: Upload, form: str, step: str) -> Answer:
        return await fetch_answer(self._client, upload, form, step, self.config_entry.options.get(CONF_LIMIT))

    async def _reviews(self, upload: Upload, day: date, model: str) -> dict[str, Answer]:
        """Check the last whole day, and replay the last week, once a day. A young history gets neither."""
        reviews = dict(self.data.reviews) if self.data and day == self._reviewed_on else {}
        self._reviewed_on = day
        replay = {"day": "tomorrow", "issued": "12:00", "since": str(day - timedelta(days=7))}
        for name, options in (("check", {}), ("backtest", replay)):
            try:
                if name not in reviews:
                    reviews[name] = await self._client.post(f"/{name}/file", upload, model=model, **options)
            except NoForecast as problem:
                _LOGGER.debug("No %s of the latest days: %s", name, problem)
        return reviews

    @callback
    def _age(self, _: datetime) -> None:
        self._update_repair()
        self.async_update_listeners()

    @callback
    def _update_repair(self) -> None:
        if self.standing or not self.problem:
            issue_registry.async_delete_issue(self.hass, DOMAIN, REPAIR)
            return
        issue_registry.async_create_issue(
            self.hass,
            DOMAIN,
            REPAIR,
            is_fixable=False,
            severity=issue_registry.IssueSeverity.ERROR,
            translation_key=REPAIR,
            translation_placeholders={"reason": str(self.problem)},
        )
