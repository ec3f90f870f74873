"""Let code that must not wait for the weather stop instead, and be run again once that has been brought."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from wattcast.weather.gathered import Weather
from wattcast.weather.records import Want

Wants = tuple[Want, ...]
BROUGHT: ContextVar[Mapping[Wants, Weather] | None] = ContextVar("brought", default=None)


class NotAtHand(Exception):
    """The weather is neither fresh in memory nor among what was brought."""

    def __init__(self, wants: Wants) -> None:
        super().__init__(wants)
        self.wants = wants


@contextmanager
def without_waiting(brought: Mapping[Wants, Weather]) -> Iterator[None]:
    """Make `gather` raise `NotAtHand` where it would read the disk or call the server."""
    token = BROUGHT.set(brought)
    try:
        yield
    finally:
        BROUGHT.reset(token)
