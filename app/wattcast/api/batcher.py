"""Run together the jobs that arrive in one turn of the event loop. Nothing waits for a timer."""

import asyncio

from wattcast.errors import BadInput
from wattcast.forecasting.jobs import Forecast, Job, run_jobs


class Batcher:
    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[Forecast | BadInput], Job] = {}

    def submit(self, job: Job) -> asyncio.Future[Forecast | BadInput]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)  # after the requests that this turn has already read
        future: asyncio.Future[Forecast | BadInput] = loop.create_future()
        self._waiting[future] = job
        return future

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, {}
        try:
            for future, result in zip(waiting, run_jobs(list(waiting.values())), strict=True):
                if not future.cancelled():
                    future.set_result(result)
        except Exception as error:  # a fault of ours must fail the requests, not leave them hanging
            for future in waiting:
                if not future.done():
                    future.set_exception(error)
