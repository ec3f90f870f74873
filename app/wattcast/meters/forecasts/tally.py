"""Count what happened to forecasts that several threads work on."""

from collections import Counter
from threading import Lock


class Tally(Counter[str]):
    _lock = Lock()

    def add(self, **amounts: float) -> None:
        with self._lock:
            self.update(amounts)
