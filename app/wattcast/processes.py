"""A pool of worker processes that end with the process that made them."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import ProcessPoolExecutor


def process_pool(size: int, niceness: int = 0) -> ProcessPoolExecutor:
    # Spawned, since forking a process that has threads can deadlock.
    return ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _follow_parent, (niceness,))


def _follow_parent(niceness: int) -> None:
    if sys.platform != "win32":
        os.setpgid(0, 0)  # out of reach of Ctrl-C: the parent decides when its workers end
        os.nice(niceness)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
