"""Call the wattcast service."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from aiohttp import ClientError, ClientTimeout, ContentTypeError, FormData
from homeassistant.const import CONF_API_KEY, CONF_URL
from homeassistant.core import HomeAssistant
from homeassistant.helpers.aiohttp_client import async_get_clientsession

from .errors import NoForecast

GREETING_SECONDS = 10
ANSWER_SECONDS = 120


@dataclass(frozen=True)
class Upload:
    """What the service's file routes need to know of the house."""

    files: dict[str, str]  # CSV, by the form's part
    query: dict[str, str | list[str]]
    end: int  # of the last reading


class Client:
    def __init__(self, hass: HomeAssistant, address: Mapping[str, Any]) -> None:
        self._session = async_get_clientsession(hass)
        self._url = address[CONF_URL]
        key = address.get(CONF_API_KEY)
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    async def greet(self) -> None:
        """Raise `NoForecast` unless wattcast answers and takes the key."""
        if "models" not in await self._request("GET", "/model-info", GREETING_SECONDS):
            raise NoForecast("not_wattcast")

    async def post(self, path: str, upload: Upload, **options: str | float) -> dict[str, Any]:
        form = FormData()
        for part, table in upload.files.items():
            form.add_field(part, table, filename=f"{part}.csv")
        return await self._request("POST", path, ANSWER_SECONDS, params=upload.query | options, data=form)

    async def _request(self, method: str, path: str, seconds: int, **content: Any) -> dict[str, Any]:
        # The causes are dropped, since aiohttp's messages quote the query, which may hold the position.
        try:
            async with self._session.request(
                method, self._url + path, headers=self._headers, timeout=ClientTimeout(seconds), **content
            ) as reply:
                if reply.status == HTTPStatus.UNAUTHORIZED:
                    raise NoForecast("invalid_auth")
                if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                    raise NoForecast("service_error", status=str(reply.status))
                answer = await reply.json()
        except ContentTypeError:
            raise NoForecast("not_wattcast") from None
        except (ClientError, TimeoutError, ValueError):
            raise NoForecast("cannot_connect") from None
        match reply.status, answer:
            case HTTPStatus.OK, dict():
                return answer
            case _, {"detail": [{"msg": str(reason)}, *_]}:
                raise NoForecast("refused", reason=reason)
        raise NoForecast("not_wattcast")
