"""Processes for long jobs, so that a large file or batch never holds up the event loop."""

import asyncio
import logging
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Event
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from wattcast.api import limits
from wattcast.api.problems import Refusal, busy, disconnected
from wattcast.api.settings import Settings
from wattcast.api.waiting import bring
from wattcast.processes import SPAWN, follow_parent
from wattcast.runtime.catalog import Catalog
from wattcast.weather.deferring import NotAtHand, Wants, without_waiting
from wattcast.weather.gathered import Weather

PROCESSES = 2  # so that one long job leaves room for short ones
NICENESS = 10  # small forecasts come first
IDLE_SECONDS = 300
GRACE_SECONDS = 1  # an abandoned job that ends this soon is cheaper to finish than a new process is to start


class Call(NamedTuple):
    """A job for a worker, which runs `function(catalog, *arguments)`."""

    function: str  # "module:name", which keeps that module's imports out of the server
    arguments: tuple[object, ...]
    brought: Mapping[Wants, Weather] = {}


class Workers:
    """A queue of calls, each of which lasts only as long as its client waits for it."""

    def __init__(self, settings: Settings) -> None:
        self._all = [Worker(settings) for _ in range(PROCESSES)]
        self._free: asyncio.LifoQueue[Worker] = asyncio.LifoQueue()  # the last one used is still warm
        for worker in self._all:
            self._free.put_nowait(worker)
        self._jobs = 0

    async def run(self, request: Request, function: str, *arguments: object) -> Response:
        if self._jobs >= limits.MAX_WAITING_JOBS:
            raise busy(f"{self._jobs} files and batches are already waiting.")
        self._jobs += 1
        job = asyncio.create_task(self._run_with_weather(Call(function, arguments)))
        client = asyncio.create_task(_until_disconnected(request))
        try:
            await asyncio.wait([job, client], return_when=asyncio.FIRST_COMPLETED)
            if not job.done():
                raise disconnected()
            return job.result()
        finally:
            self._jobs -= 1
            job.cancel()
            client.cancel()

    def close(self) -> None:
        for worker in self._all:
            worker.stop()

    async def _run_with_weather(self, call: Call) -> Response:
        """A job that lacks weather gives up its worker while it waits, and then begins again."""
        while isinstance(result := await self._run_when_free(call), NotAtHand):
            call = call._replace(brought={**call.brought, result.wants: await bring(result.wants)})
        return result

    async def _run_when_free(self, call: Call) -> Response | NotAtHand:
        worker, abandoned = await self._free.get(), Event()
        running = asyncio.get_running_loop().run_in_executor(None, worker.run, call, abandoned)
        running.add_done_callback(lambda _: self._free.put_nowait(worker))
        try:
            return await asyncio.shield(running)  # the worker is not free until its thread returns
        finally:
            abandoned.set()


class Worker:
    """One process, started when there is work for it. Its methods block."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process = SPAWN.Process()
        self._pipe: Connection | None = None

    def run(self, call: Call, abandoned: Event) -> Response | NotAtHand:
        pipe = self._live_pipe()
        try:
            pipe.send(call)
            while not pipe.poll(GRACE_SECONDS):
                if abandoned.is_set():
                    self._process.kill()
            return pipe.recv()
        except (EOFError, OSError):
            self.stop()
            return busy("The process that ran this request died, perhaps for lack of memory.").response

    def stop(self) -> None:
        if self._process.is_alive():
            self._process.kill()
            self._process.join()

    def _live_pipe(self) -> Connection:
        """The pipe to the process, or to a new one if that has idled out or died."""
        if self._pipe:
            with suppress(EOFError, OSError):
                self._pipe.send(None)  # a process that is dying still looks alive, so it must answer
                self._pipe.recv()
                return self._pipe
        ours, theirs = SPAWN.Pipe()
        with theirs:
            arguments = (theirs, self._settings, IDLE_SECONDS)
            self._process = SPAWN.Process(target=_serve, args=arguments, daemon=True)
            self._process.start()
        self._pipe = ours
        return ours


async def _until_disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _serve(pipe: Connection, settings: Settings, idle_seconds: float) -> None:
    """Answer calls in a worker process, and end it when idle, to give its memory back."""
    follow_parent(NICENESS)
    catalog = settings.catalog()
    with suppress(EOFError):
        while pipe.poll(idle_seconds):
            pipe.send(_answer(catalog, pipe.recv()))


def _answer(catalog: Catalog, call: Call | None) -> Response | NotAtHand | None:
    if call is None:
        return None
    try:
        with without_waiting(call.brought):
            return pkgutil.resolve_name(call.function)(catalog, *call.arguments)
    except NotAtHand as lack:
        return lack
    except Refusal as refused:
        return refused.response
    except Exception:
        logging.exception("A job failed")
        return PlainTextResponse("Internal Server Error", 500)
