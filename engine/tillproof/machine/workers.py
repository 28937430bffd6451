"""Worker processes that say nothing, leave Ctrl-C to the engine, and end when it does."""

import ctypes
import os
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context, parent_process
from multiprocessing.queues import SimpleQueue

import structlog

_SET_PARENT_DEATH_SIGNAL = 1


@contextmanager
def pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    os.environ["PYTHONSAFEPATH"] = "1"  # or a worker could import a module of the shop in whose folder we run
    context, cores = get_context("spawn"), sorted(os.sched_getaffinity(0))
    shares: SimpleQueue[list[int]] = context.SimpleQueue()
    # A shop and its engine take turns, which is a sixth faster on one core. While a core is spare, they may use it.
    for number in range(jobs):
        shares.put([cores[number]] if jobs == len(cores) else cores)
    executor = ProcessPoolExecutor(jobs, context, _begin, (shares,))
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def _begin(shares: "SimpleQueue[list[int]]") -> None:
    # Its sandboxes die with it, and the next engine sweeps up its scratch folder.
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if (engine := parent_process()) and not engine.is_alive():
        os._exit(1)  # it was killed while we were starting
    os.sched_setaffinity(0, shares.get())
    signal.signal(signal.SIGINT, lambda *_: None)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory(), processors=[lambda *_: ""])
