"""The first stop of every request: check its key, time it, and pass it on."""

from secrets import compare_digest
from time import perf_counter
from urllib.parse import parse_qsl, urlencode

from fastapi import FastAPI
from starlette.types import Message, Receive, Scope, Send

from wattcast.api.body import Body
from wattcast.api.forecast import ForecastRoute
from wattcast.api.limits import MAX_FORECAST_BYTES
from wattcast.api.metrics import timer
from wattcast.api.problems import Refusal, refusal

OPEN_PATHS = frozenset({"/", "/health", "/docs", "/openapi.json"})
OPEN_PREFIX = "/static/"
NEEDS_KEY = refusal(
    401,
    "unauthorized",
    "This service needs its key. Send it in the header Authorization: Bearer KEY.",
    {"www-authenticate": "Bearer"},
)


class Gate:
    def __init__(
        self, api: FastAPI, hot_route: ForecastRoute, key: str | None, ingress: str | None = None
    ) -> None:
        self._api = api
        self._hot_route = hot_route
        self._key = key.encode() if key else None
        self._ingress = ingress
        self._known_paths = {getattr(route, "path", None) for route in api.routes}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._api(scope, receive, send)
            return
        began, path, status = perf_counter(), scope["path"], 500
        try:
            if self._key and not _admits(scope, self._key, self._ingress):
                status = await _refuse(NEEDS_KEY, scope, receive, send)
            elif path == "/forecast" and scope["method"] == "POST" and not scope["query_string"]:
                status = await self._answer_directly(scope, receive, send)
            else:
                status = await self._through_fastapi(scope, receive, send)
        finally:
            timer(path if path in self._known_paths else "other", status).observe(perf_counter() - began)

    async def _answer_directly(self, scope: Scope, receive: Receive, send: Send) -> int:
        """Answer a plain `POST /forecast` in bare ASGI. FastAPI costs more than a batched forecast does."""
        try:
            with Body() as body:
                answer = await self._hot_route.answer(await body.read(scope, receive, MAX_FORECAST_BYTES))
        except Refusal as refused:
            return await _refuse(refused, scope, receive, send)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(answer))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": answer})
        return 200

    async def _through_fastapi(self, scope: Scope, receive: Receive, send: Send) -> int:
        """Let FastAPI answer, and return the status that it sent."""
        statuses: list[int] = []

        async def send_noting_status(message: Message) -> None:
            if "status" in message:
                statuses.append(message["status"])
            await send(message)

        scope["query_string"] = _with_field_names(scope["query_string"])
        await self._api(scope, receive, send_noting_status)
        return statuses[0]


async def _refuse(refused: Refusal, scope: Scope, receive: Receive, send: Send) -> int:
    await refused.response(scope, receive, send)
    return refused.response.status_code


def _admits(scope: Scope, key: bytes, ingress: str | None) -> bool:
    if ingress and scope["client"] and scope["client"][0] == ingress:  # the socket's peer, never a header
        return True
    if scope["path"] in OPEN_PATHS or scope["path"].startswith(OPEN_PREFIX):
        return True
    scheme, _, offered = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
    return scheme.lower() == b"bearer" and compare_digest(offered.strip(), key)


def _with_field_names(query: bytes) -> bytes:
    """Respell `date-order`, as the command line has it, as `date_order`. Empty values are dropped."""
    pairs = parse_qsl(query.decode(errors="replace"))
    return urlencode([(name.replace("-", "_"), value) for name, value in pairs]).encode()
