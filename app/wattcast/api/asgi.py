"""Read a request's body and send a reply, without a framework's cost."""

from starlette.types import Receive, Scope, Send

from wattcast.api.replies import Refusal, Reply, refusal

MIB = 1 << 20


async def read_body(scope: Scope, receive: Receive, limit_bytes: int) -> bytes:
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
        if size > limit_bytes:
            raise _too_large(limit_bytes)
        if not message.get("more_body"):
            return b"".join(parts)


async def send_reply(send: Send, reply: Reply) -> int:
    headers = [
        (b"content-type", reply.media_type),
        (b"content-length", b"%d" % len(reply.body)),
        *reply.headers,
    ]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})
    return reply.status


def _too_large(limit_bytes: int) -> Refusal:
    message = (
        f"The body is larger than the {limit_bytes // MIB} MiB that this route takes. Send less at once."
    )
    return refusal(413, "too_large", message)
