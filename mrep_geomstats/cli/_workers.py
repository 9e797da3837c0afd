"""Worker processes that start as copies of the command, and so import nothing again.

joblib's own workers each spend about two seconds on imports, and keep their own copy of the
libraries in memory. Copying a process is safe only on Linux, and only before any work has
started threads, which the command can ensure and a library cannot.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from joblib import ParallelBackendBase, parallel_config


class _Backend(ParallelBackendBase):
    """Lets joblib send its tasks to an executor."""

    supports_retrieve_callback = True

    def __init__(self, executor: ProcessPoolExecutor) -> None:
        super().__init__()
        self._executor = executor

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return n_jobs or 1

    def submit(self, func: Callable[[], Any], callback: Callable[[Future], None]) -> Future:
        future = self._executor.submit(func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future) -> Any:
        return future.result()


def _follow_parent() -> None:
    """Leave Ctrl-C to the command, and end when it does, even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def forked(n_jobs: int) -> Iterator[None]:
    """Run joblib's tasks on copies of this process, if that is safe. Import the library first."""
    if n_jobs == 1 or sys.platform != "linux" or threading.active_count() > 1:
        yield
        return
    executor = ProcessPoolExecutor(n_jobs, multiprocessing.get_context("fork"), _follow_parent)
    try:
        executor.submit(int).result()  # the first task starts all the workers
        with parallel_config(_Backend(executor)):
            yield
    finally:
        executor.shutdown(cancel_futures=True)
