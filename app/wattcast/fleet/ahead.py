"""Work on the next few parts of a stream in threads, while the caller takes them in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")


def map_ahead(work: Callable[[Part], Result], parts: Iterable[Part], at_once: int) -> Iterator[Result]:
    """Unlike `Executor.map`, this holds only `at_once` parts in memory."""
    begun: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(at_once) as threads:
        for part in parts:
            begun.append(threads.submit(copy_context().run, work, part))  # which has the options' spelling
            if len(begun) == at_once:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
