"""`--jobs`: each worker has a shop and a Postgres of its own, and plays runs just ahead of the search.

The search still takes their results in its own order, so it tries the same runs as it would alone.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from multiprocessing.util import Finalize

from tillproof.errors import Undecided
from tillproof.execution import build, environment
from tillproof.execution.runner import RunResult, ShopRunner
from tillproof.machine import workers
from tillproof.scanning.sweeping import Job, Options, steadily, world_for
from tillproof.targets.load import Target
from tillproof.targets.patches import Patch

_worlds: list[ShopRunner] = []
"""In a worker: its one shop, once it has been started."""


@dataclass(frozen=True)
class _Order:
    target: Target
    changes: tuple[Patch, ...]
    options: Options


class Workers:
    def __init__(self, pool: ProcessPoolExecutor, order: _Order, refused_hosts: set[str]) -> None:
        self._pool, self._order, self._refused_hosts = pool, order, refused_hosts
        self._started: dict[Job, Future[tuple[RunResult, set[str]]]] = {}

    def play(self, jobs: Sequence[Job]) -> RunResult:
        """Gives the first, and starts on those that follow it."""
        try:
            for job in jobs:
                if job not in self._started:
                    self._started[job] = self._pool.submit(_play, self._order, job)
            played, refused = self._started.pop(jobs[0]).result()
        except BrokenProcessPool:
            raise Undecided("A worker process was killed. Try fewer --jobs.") from None
        self._refused_hosts |= refused
        return played


@contextmanager
def hired(target: Target, code: build.Copy, options: Options, refused_hosts: set[str]) -> Iterator[Workers | None]:
    if options.jobs == 1:
        yield None
        return
    with workers.pool(options.jobs) as pool:
        yield Workers(pool, _Order(target, code.changes, options), refused_hosts)


def _play(order: _Order, job: Job) -> tuple[RunResult, set[str]]:
    if not _worlds:
        stack, options = ExitStack(), order.options
        Finalize(None, stack.close, exitpriority=0)
        shop = stack.enter_context(environment.opened(order.target, options.sandbox))
        code = build.ready(shop, build.copy(shop, *order.changes))
        _worlds.append(stack.enter_context(closing(world_for(shop, code.tree, options))))
    return steadily(_worlds[0], job), _worlds[0].journal.refused_hosts
