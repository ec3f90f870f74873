"""uvicorn's HTTP connection, with one write for each reply, and with limits on stalls and headers."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wattcast.api.limits import MAX_HEADER_BYTES, MIN_PROGRESS_BYTES, STALL_SECONDS


class JoiningTransport:
    """Sends a reply's head with its body. Apart, they cost two system calls and wake the client twice."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 2"):
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def flush(self) -> None:
        if self._head:
            self.write(b"")

    def close(self) -> None:
        if not self.is_closing():
            self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._joining = JoiningTransport(transport)
        self.transport = self._joining  # type: ignore[assignment]
        self._progress_bytes = self._unsent_bytes = self._head_bytes = 0
        self._watch = self.loop.call_later(STALL_SECONDS, self._drop_if_stalled)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        cycle = self.cycle
        between_requests = cycle is None or not cycle.more_body
        if between_requests and not self._head_bytes:
            self._progress_bytes = MIN_PROGRESS_BYTES  # a new request gets the full time
        super().data_received(data)
        # The parser would keep a head of any size.
        self._head_bytes = self._head_bytes + len(data) if between_requests and self.cycle is cycle else 0
        if self._head_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too large.")

    def on_body(self, body: bytes) -> None:
        self._progress_bytes += len(body)
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._joining.flush()  # a reply to HEAD has no body
        self._progress_bytes = MIN_PROGRESS_BYTES
        if self.pipeline:
            super().on_response_complete()
        else:  # uvicorn would also set a timer for each request; our watch ends idle connections for less
            self.flow.resume_reading()

    def _drop_if_stalled(self) -> None:
        unsent_bytes = self.transport.get_write_buffer_size()
        progress_bytes = self._progress_bytes + abs(unsent_bytes - self._unsent_bytes)
        our_turn = self.cycle is not None and not self.cycle.more_body and not self.cycle.response_started
        if progress_bytes < MIN_PROGRESS_BYTES and (unsent_bytes or not our_turn):
            self.transport.abort()
            return
        self._progress_bytes, self._unsent_bytes = 0, unsent_bytes
        self._watch = self.loop.call_later(STALL_SECONDS, self._drop_if_stalled)
