"""Make the commands that read files start and end sooner."""

import gc
import os
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache


@contextmanager
def quick_imports(with_model: bool) -> Iterator[None]:
    """Import a command in this context. `with_model` opens the default model on another core meanwhile."""
    if sys.platform == "linux":
        _tune_polars_memory()
    # NumPy's threads would spin for a tenth of a second, on the core that opens the model.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # modules are never garbage, so they need no search now, later or on exit
    try:
        if with_model:
            _default_model()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _tune_polars_memory() -> None:
    """Polars reads these on import. They save a fleet time and memory, but a server would keep more."""
    os.environ.setdefault("POLARS_THP", "1")  # huge pages
    # With few arenas, and none apart for large blocks, what one thread frees serves the others.
    arenas = max((os.cpu_count() or 1) // 2, 1)
    os.environ.setdefault("_RJEM_MALLOC_CONF", f"oversize_threshold:0,narenas:{arenas}")


@cache  # which keeps the model in use, for the command to find
def _default_model() -> Future[object]:
    from wattcast.options import DEFAULT_MODEL
    from wattcast.runtime.catalog import Catalog

    return ThreadPoolExecutor(1).submit(Catalog().__getitem__, DEFAULT_MODEL)
