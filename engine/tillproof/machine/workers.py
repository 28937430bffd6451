"""Worker processes that say nothing, leave Ctrl-C to the engine, and end when it does."""

import ctypes
import os
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context, parent_process

import structlog

_SET_PARENT_DEATH_SIGNAL = 1


@contextmanager
def pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    os.environ["PYTHONSAFEPATH"] = "1"  # or a worker could import a module of the shop in whose folder we run
    executor = ProcessPoolExecutor(jobs, get_context("spawn"), _begin)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def _begin() -> None:
    # Its sandboxes die with it, and the next engine sweeps up its scratch folder.
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if (engine := parent_process()) and not engine.is_alive():
        os._exit(1)  # it was killed while we were starting
    signal.signal(signal.SIGINT, lambda *_: None)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory(), processors=[lambda *_: ""])
