"""A reply as plain values, so that any route or worker process can make one."""

from typing import Any, NamedTuple

import orjson

from wattcast.api.problems import Detail


class Reply(NamedTuple):
    status: int
    body: bytes
    media_type: bytes = b"application/json"
    headers: tuple[tuple[bytes, bytes], ...] = ()


class Refusal(Exception):
    """Ends a request with this status and `detail` list."""

    def __init__(self, status: int, detail: Detail, headers: tuple[tuple[bytes, bytes], ...] = ()) -> None:
        super().__init__(status, detail, headers)
        self.detail = detail
        self.reply = Reply(status, orjson.dumps({"detail": detail}), headers=headers)


def refusal(status: int, kind: str, message: str, *headers: tuple[bytes, bytes]) -> Refusal:
    return Refusal(status, [{"type": kind, "loc": [], "msg": message}], headers)


def busy(cause: str) -> Refusal:
    return refusal(503, "busy", f"{cause} Try again in a few seconds.", (b"retry-after", b"5"))


def json_reply(content: Any) -> Reply:
    return Reply(200, orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY))
