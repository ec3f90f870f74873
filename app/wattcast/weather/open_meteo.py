"""Open-Meteo's addresses and prices, and the only code that calls another machine."""

import os
import time
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import orjson

from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, option
from wattcast.options import Place
from wattcast.runtime.tensors import Float32s
from wattcast.units import EPOCH, HOURS_PER_DAY, SECONDS_PER_DAY, SECONDS_PER_HOUR

if TYPE_CHECKING:
    import httpx

FIRST_ARCHIVE_DAY = (date(1940, 1, 1) - EPOCH).days
FIRST_PREVIOUS_RUN_DAY = (date(2024, 1, 1) - EPOCH).days
RECENT_DAYS = 56  # the forecast API takes dates 92 days back, but its oldest weeks can be empty
COMING_DAYS = 15  # counting today
PREVIOUS_DAY = "_previous_day"
FREE_CALLS_A_MINUTE, FREE_CALLS_AN_HOUR = 600, 5000
TIMEOUT_SECONDS = 4  # and a tenth of a second for each call that a large question counts as
_COVARIATE_OF = {it.open_meteo: it for it in COVARIATES.values()}
_MAKING_CLIENT = Lock()


class Api(NamedTuple):
    host: str
    path: str


FORECAST = Api("api", "/v1/forecast")
ARCHIVE = Api("archive-api", "/v1/archive")
PREVIOUS_RUNS = Api("previous-runs-api", "/v1/forecast")
BY_URGENCY = (FORECAST, ARCHIVE, PREVIOUS_RUNS)


class Question(NamedTuple):
    """What one HTTP request asks for. Days are UTC days since 1970."""

    api: Api
    variables: tuple[str, ...]
    days: range
    places: tuple[Place, ...]

    @property
    def cost(self) -> float:
        """How many calls Open-Meteo counts it as."""
        return len(self.places) * max(1, len(self.variables) / 10 * max(1, len(self.days) / 14))


class Outage(Exception):
    """Why no weather came, as words that follow "Open-Meteo". They never repeat the server's or httpx's."""

    def __init__(self, cause: str, status: int | None = None, retry_after: str = "") -> None:
        super().__init__(cause)
        self.status = status
        self.retry_seconds = int(retry_after[:6]) if retry_after.isdecimal() else 0


class Server:
    """The server that the environment names. No request can change it."""

    def __init__(self) -> None:
        self.url = os.environ.get("WATTCAST_WEATHER_URL", "").strip().rstrip("/")
        self._key = os.environ.get("WATTCAST_WEATHER_KEY", "").strip()
        self.is_free = not self._key
        if self.url.lower() == "off":
            leave_out = option("location")
            problem = f"WATTCAST_WEATHER_URL is off, so no weather is fetched. Leave out {leave_out}."
        elif self.url and not self.url.startswith(("http://", "https://")):
            problem = "WATTCAST_WEATHER_URL must begin with http:// or https://, or be off."
        elif not (self._key.isascii() and self._key.isprintable()):  # httpx would log it in its complaint
            problem = "WATTCAST_WEATHER_KEY holds characters that no key has. Copy it again."
        else:
            return
        raise BadInput("location", problem, code="no_weather")

    def origin(self, api: Api) -> str:
        return self.url or f"https://{'' if self.is_free else 'customer-'}{api.host}.open-meteo.com"

    def ask(self, question: Question) -> Float32s:
        """Fetch (places, variables, days, 24) values as they are stamped, with NaN for null or nonsense."""
        query = {
            "latitude": ",".join(f"{latitude:.2f}" for latitude, _ in question.places),
            "longitude": ",".join(f"{longitude:.2f}" for _, longitude in question.places),
            "hourly": ",".join(question.variables),
            "start_date": str(EPOCH + timedelta(question.days[0])),
            "end_date": str(EPOCH + timedelta(question.days[-1])),
            "timeformat": "unixtime",
        }
        url = self.origin(question.api) + question.api.path
        body = self._get(url, query, TIMEOUT_SECONDS + question.cost / 10)
        try:
            reply = orjson.loads(body)
            places = zip(reply if isinstance(reply, list) else [reply], question.places, strict=True)
            return np.array([_values(each["hourly"], question) for each, _ in places])
        except (ValueError, TypeError, LookupError):
            raise Outage("sent a reply that was cut off or unreadable") from None

    def _get(self, url: str, query: dict[str, str], seconds: float) -> bytes:
        import httpx

        headers = {} if self.is_free else {"X-Api-Key": self._key}  # httpx logs addresses, but not headers
        try:
            with _MAKING_CLIENT:  # which is slow, so that only one thread should
                client = _client()
            deadline, parts = time.monotonic() + seconds, []
            with client.stream("GET", url, params=query, headers=headers, timeout=seconds) as reply:
                if (status := reply.status_code) != 200:
                    raise Outage(_refusal(status), status, reply.headers.get("retry-after", ""))
                for part in reply.iter_bytes():
                    parts.append(part)
                    if time.monotonic() > deadline:  # httpx limits only the wait for each part
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise Outage(f"did not answer within {seconds:.0f} seconds") from None
        except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError):
            # The last three come from the environment's settings for proxies and certificates.
            raise Outage("could not be reached, or broke off its reply") from None
        return b"".join(parts)


def sources(variable: str, today: int) -> Sequence[tuple[Api, range]]:
    """The APIs that have a variable, each with the days that it is asked for."""
    if PREVIOUS_DAY in variable:
        return [(PREVIOUS_RUNS, range(FIRST_PREVIOUS_RUN_DAY, today + COMING_DAYS))]
    recent = today - RECENT_DAYS
    return [(FORECAST, range(recent, today + COMING_DAYS)), (ARCHIVE, range(FIRST_ARCHIVE_DAY, recent))]


@cache
def _client() -> "httpx.Client":
    import httpx

    return httpx.Client(headers={"User-Agent": "wattcast"})  # it follows no redirect


def _refusal(status: int) -> str:
    meaning = {
        400: "refused the request or the key",
        401: "needs a key",
        403: "needs a larger plan for this",
        429: "has had too many calls",
    }
    return f"{meaning.get(status, 'failed')} (HTTP {status})"


def _values(hourly: dict[str, list[float | None]], question: Question) -> Float32s:
    values = np.full((len(question.variables), len(question.days) * HOURS_PER_DAY), np.nan, np.float32)
    hours = (np.array(hourly["time"], np.int64) - question.days[0] * SECONDS_PER_DAY) // SECONDS_PER_HOUR
    asked = (hours >= 0) & (hours < values.shape[1])
    values[:, hours[asked]] = np.array([hourly[name] for name in question.variables], np.float32)[:, asked]
    for variable, row in zip(question.variables, values, strict=True):
        bounds = _COVARIATE_OF[variable.partition(PREVIOUS_DAY)[0]]
        row[(row < bounds.lowest) | (row > bounds.highest)] = np.nan
    return values.reshape(len(values), -1, HOURS_PER_DAY)
