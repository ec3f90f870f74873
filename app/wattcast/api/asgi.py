"""Read a request's body and send a reply, without a framework's cost."""

from starlette.types import Receive, Scope, Send

from wattcast.api import limits
from wattcast.api.replies import Refusal, Reply, busy, refusal

SMALL_BODY_BYTES = 64 * 1024  # always let in, so that large uploads cannot crowd out forecasts


class Body:
    """A request's bytes. They count towards what the process holds until `release` is called."""

    __slots__ = ("_counted_bytes",)
    held_bytes = 0

    def __init__(self) -> None:
        self._counted_bytes = 0

    async def read(self, scope: Scope, receive: Receive, limit_bytes: int) -> bytes:
        for name, value in scope["headers"]:
            if name == b"content-length" and int(value) > limit_bytes:
                raise _too_large(limit_bytes)
        parts, size = [], 0
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise refusal(400, "disconnected", "The connection closed before the body was complete.")
            parts.append(message["body"])
            size += len(message["body"])
            if size > SMALL_BODY_BYTES:
                self._count(size, limit_bytes)
            if not message.get("more_body"):
                return b"".join(parts)

    def release(self) -> None:
        Body.held_bytes -= self._counted_bytes
        self._counted_bytes = 0

    def _count(self, size: int, limit_bytes: int) -> None:
        # Bytes count as they arrive, so a client that only announces a large body holds nothing.
        if size > limit_bytes:
            raise _too_large(limit_bytes)
        Body.held_bytes += size - self._counted_bytes
        self._counted_bytes = size
        if Body.held_bytes > limits.MAX_HELD_BYTES:
            raise busy("The service is holding as many uploads as it can.")


async def send_reply(send: Send, reply: Reply) -> int:
    length = b"%d" % len(reply.body)
    headers = [(b"content-type", reply.media_type), (b"content-length", length), *reply.headers]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})
    return reply.status


def _too_large(limit_bytes: int) -> Refusal:
    limit = f"{limit_bytes // limits.MIB} MiB"
    return refusal(
        413, "too_large", f"The body is larger than the {limit} that this route takes. Send less at once."
    )
