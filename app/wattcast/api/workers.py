"""Processes for long jobs, so that a large file or batch never holds up the event loop."""

import asyncio
import multiprocessing
import os
import pkgutil
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache

from wattcast.api.replies import Reply, refusal
from wattcast.api.settings import Settings
from wattcast.runtime.catalog import Catalog

PROCESSES = 2  # so that one long job leaves room for short ones


class Workers:
    """Starts its processes when they are first needed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, function: str, *arguments: object) -> Reply:
        """Call `module:name(catalog, *arguments)`. Going by name keeps its imports out of the server."""
        if self._pool is None:
            self._pool = ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn"), _follow_parent)
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(_call, self._settings, function, *arguments))
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = None
            message = (
                "The process that ran this request died, perhaps for lack of memory. Try again, or send less."
            )
            raise refusal(503, "worker_died", message, (b"retry-after", b"1")) from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


def _follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server finishes its requests, then ends the workers

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@cache
def _catalog(settings: Settings) -> Catalog:
    return settings.catalog()


def _call(settings: Settings, function: str, *arguments: object) -> Reply:
    return pkgutil.resolve_name(function)(_catalog(settings), *arguments)
