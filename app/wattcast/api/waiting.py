"""Wait for the weather without holding the event loop, a thread or a job's process."""

from collections.abc import Callable
from typing import TypeVar

from wattcast.forecasting.jobs import Job
from wattcast.weather.deferring import NotAtHand, Wants, without_waiting
from wattcast.weather.gathered import Weather
from wattcast.weather.sites import Need, gather

T = TypeVar("T")
Lacking = list[tuple[Job, Need]]


async def when_weather_is_in(function: Callable[..., T], *arguments: object) -> T:
    """Call `function`. If it stops for lack of weather, have that brought, and call it again."""
    brought: dict[Wants, Weather] = {}
    while True:
        try:
            with without_waiting(brought):
                return function(*arguments)
        except NotAtHand as lack:
            brought[lack.wants] = await bring(lack.wants)


async def bring(wants: Wants) -> Weather:
    from wattcast.api.courier import COURIER  # here, so that start-up does not pay for it

    return await COURIER.bring(wants)


def add_weather(lacking: Lacking) -> None:
    """Complete each job's site."""
    weather = gather([want for _, need in lacking for want in need.wants])
    for job, need in lacking:
        job.site = need.met(weather)
