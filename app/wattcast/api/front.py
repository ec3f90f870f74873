"""The first stop of every request: the key, the way to its route, and the metrics."""

from time import perf_counter

from fastapi import FastAPI
from starlette.types import Message, Receive, Scope, Send

from wattcast.api.access import NEEDS_KEY, admits
from wattcast.api.asgi import send_reply
from wattcast.api.metrics import timer
from wattcast.api.routes import PostRoute


class Front:
    def __init__(self, api: FastAPI, routes: list[PostRoute], key: str | None) -> None:
        self._api = api
        self._routes = {route.path: route for route in routes}
        self._known_paths = {getattr(route, "path", None) for route in api.routes}
        self._key = key.encode() if key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._api(scope, receive, send)
            return
        began, path, status = perf_counter(), scope["path"], 500
        try:
            if self._key and not admits(scope, self._key):
                status = await send_reply(send, NEEDS_KEY)
            elif scope["method"] == "POST" and path in self._routes:
                # These routes need nothing from FastAPI's middleware, so they skip it.
                status = await send_reply(send, await self._routes[path].reply(scope, receive))
            else:
                status = await self._through_fastapi(scope, receive, send)
        finally:
            timer(path if path in self._known_paths else "other", status).observe(perf_counter() - began)

    async def _through_fastapi(self, scope: Scope, receive: Receive, send: Send) -> int:
        statuses: list[int] = []

        async def watched(message: Message) -> None:
            if "status" in message:
                statuses.append(message["status"])
            await send(message)

        await self._api(scope, receive, watched)
        return statuses[0]
