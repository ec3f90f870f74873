"""Processes for long jobs, so that a large file or batch never holds up the event loop."""

import asyncio
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache

from wattcast.api import limits
from wattcast.api.replies import Reply, busy
from wattcast.api.settings import Settings
from wattcast.processes import process_pool
from wattcast.runtime.catalog import Catalog

PROCESSES = 2  # so that one long job leaves room for short ones
IDLE_SECONDS = 300


class Workers:
    """Starts its processes when they are first needed, and gives their memory back when they idle."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool: ProcessPoolExecutor | None = None
        self._jobs = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, function: str, *arguments: object) -> Reply:
        """Call `module:name(catalog, *arguments)`. Going by name keeps its imports out of the server."""
        if self._jobs >= limits.MAX_WAITING_JOBS:
            raise busy(f"{self._jobs} files and batches are already waiting.")
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._pool is None:
            self._pool = process_pool(PROCESSES, niceness=10)  # small forecasts come first
        pool = self._pool
        self._jobs += 1
        try:
            return await asyncio.wrap_future(pool.submit(_call, self._settings, function, *arguments))
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = None
            raise busy("The process that ran this request died, perhaps for lack of memory.") from None
        finally:
            self._jobs -= 1
            if not self._jobs:
                self._idle_timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.close, False)

    def close(self, wait: bool = True) -> None:
        if self._pool:
            self._pool.shutdown(wait, cancel_futures=True)
            self._pool = None


@cache
def _catalog(settings: Settings) -> Catalog:
    return settings.catalog()


def _call(settings: Settings, function: str, *arguments: object) -> Reply:
    return pkgutil.resolve_name(function)(_catalog(settings), *arguments)
