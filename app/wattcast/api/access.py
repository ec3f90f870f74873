"""The optional key."""

from secrets import compare_digest

from starlette.types import Scope

from wattcast.api.replies import refusal

OPEN_PATHS = frozenset({"/", "/health", "/docs", "/openapi.json"})
OPEN_PREFIX = "/static/"

NEEDS_KEY = refusal(
    401,
    "unauthorized",
    "This service needs its key. Send it in the header Authorization: Bearer KEY.",
    (b"www-authenticate", b"Bearer"),
).reply


def admits(scope: Scope, key: bytes) -> bool:
    if scope["path"] in OPEN_PATHS or scope["path"].startswith(OPEN_PREFIX):
        return True
    scheme, _, offered = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
    return scheme.lower() == b"bearer" and compare_digest(offered.strip(), key)
