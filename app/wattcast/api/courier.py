"""A process that fetches the weather for a server.

A fetch is about 3 ms of Python. On threads of the server, each would take the GIL from the event loop.
"""

import asyncio
import logging
import pickle
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from threading import Lock

from wattcast.processes import SPAWN, follow_parent
from wattcast.weather.deferring import Wants
from wattcast.weather.gathered import Weather

THREADS = 256  # started as they are needed; nearly all of them only wait
NICENESS = 10  # forecasts come first
LENGTH = struct.Struct("Q")  # before each reply


class Courier:
    """Starts its process at the first errand, and again if that has died."""

    def __init__(self) -> None:
        self._errands: dict[int, asyncio.Future[Weather]] = {}
        self._numbers, self._starting = count(), asyncio.Lock()
        self._line: tuple[asyncio.StreamWriter, asyncio.Task[None]] | None = None

    async def bring(self, wants: Wants) -> Weather:
        async with self._starting:
            if not self._line:
                reader, writer = await asyncio.open_connection(sock=await asyncio.to_thread(_start))
                self._line = writer, asyncio.create_task(self._hand_out(reader, writer))
        self._line[0].write(pickle.dumps((number := next(self._numbers), wants)))
        self._errands[number] = asyncio.get_running_loop().create_future()
        return await asyncio.shield(self._errands[number])

    async def _hand_out(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                    number, weather = pickle.loads(await reader.readexactly(length))
                    self._errands.pop(number).set_result(weather)
        finally:
            writer.close()
            self._line = None
            while self._errands:
                self._errands.popitem()[1].set_result(_no_weather())


COURIER = Courier()


def _no_weather() -> Weather:
    return Weather({}, time.time(), "could not be asked, because the process that calls it failed")


def _start() -> socket.socket:
    ours, theirs = socket.socketpair()
    with theirs:
        SPAWN.Process(target=_serve, args=(theirs,), daemon=True).start()
    return ours


def _serve(line: socket.socket) -> None:
    from wattcast.weather.fetching import Fetcher

    follow_parent(NICENESS)
    line.setblocking(True)
    errands, threads, writing = line.makefile("rb"), ThreadPoolExecutor(THREADS), Lock()

    def run(number: int, wants: Wants) -> None:
        try:
            weather = Fetcher(wants).fetch()
        except Exception:
            logging.exception("Fetching the weather failed")
            weather = _no_weather()
        reply = pickle.dumps((number, weather))
        with writing:
            line.sendall(LENGTH.pack(len(reply)) + reply)

    with suppress(EOFError, OSError):
        while True:
            threads.submit(run, *pickle.load(errands))
