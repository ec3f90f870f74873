"""The service's answers, as they are held from one hour to the next and across a restart."""

from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from math import ceil
from typing import Any

from homeassistant.util import dt as dt_util

from .client import Client, Upload
from .const import HOUR_SECONDS

STANDS_FOR = timedelta(hours=6)
PLAN_HOURS = 55  # Predbat's plan on the longest day, and the hours for which a forecast stands
MOST_HOURS = 168
FORMATS = {"plain": "json", "emhass": "emhass", "eos": "eos", "predbat": "predbat"}  # to the service's names

Answer = dict[str, Any]


@dataclass
class Forecast:
    issued: str
    readings_until: str
    answers: dict[str, dict[str, Answer]]  # by format, and by the step's minutes as JSON keeps them
    reviews: dict[str, Answer] = field(default_factory=dict)  # what the service says of the latest days

    @property
    def expires(self) -> datetime:
        return datetime.fromisoformat(self.issued) + STANDS_FOR

    def hourly(self, form: str) -> Answer:
        return self.answers[form]["60"]

    def watts_at(self, moment: datetime) -> float | None:
        watts = self.hourly("emhass")["load_power_forecast"]
        begun = bisect_right([datetime.fromisoformat(start) for start in watts], moment)
        return list(watts.values())[begun - 1] if begun else None

    def day(self, day: date) -> Answer | None:
        return next((it for it in self.hourly("plain")["days"] if it["date"] == day.isoformat()), None)

    def kwh_between(self, start: datetime, end: datetime) -> float:
        plain, total = self.hourly("plain"), 0.0
        for time, kwh in zip(plain["times"], plain["mean"], strict=True):
            begins = dt_util.as_timestamp(time)
            overlap = min(begins + HOUR_SECONDS, end.timestamp()) - max(begins, start.timestamp())
            total += kwh * max(overlap, 0) / HOUR_SECONDS
        return total


async def fetch_answer(
    client: Client, upload: Upload, form: str, step: str, limit_kw: float | None
) -> Answer:
    options: dict[str, str | float] = {"format": FORMATS[form], "step_minutes": step, "hours": PLAN_HOURS}
    if form == "plain":  # whose hours count from the last reading, not from now
        age_hours = ceil((dt_util.utcnow().timestamp() - upload.end) / HOUR_SECONDS)
        options["hours"] = min(PLAN_HOURS + age_hours, MOST_HOURS)
        options |= {"limit_kw": limit_kw} if limit_kw else {}
    return await client.post("/forecast/file", upload, **options)
