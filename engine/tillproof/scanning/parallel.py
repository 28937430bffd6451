"""`--jobs`: each worker has a shop and a Postgres of its own, and plays runs just ahead of the search.

The search still takes their results in its own order, so it tries the same runs as it would alone.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing.util import Finalize

import structlog

from tillproof.core.runs import Run, RunRequest
from tillproof.errors import Undecided
from tillproof.execution import build, environment
from tillproof.execution.runner import RunResult, ShopRunner
from tillproof.execution.shop_run import RunSettings
from tillproof.hosting.watching import Watch
from tillproof.machine import workers
from tillproof.scanning.confirmation import Suspect, confirmed
from tillproof.scanning.options import Options
from tillproof.scanning.sweeping import steadily
from tillproof.targets.load import Target
from tillproof.targets.patches import Patch

log = structlog.get_logger()

_runners: list[ShopRunner] = []
"""In a worker: its one shop, once it has been started."""


@dataclass(frozen=True)
class _Setup:
    """All that a worker needs to start a shop like ours."""

    target: Target
    changes: tuple[Patch, ...]
    sandbox: str
    settings: RunSettings
    watch: Watch | None


class _Workers:
    def __init__(self, pool: ProcessPoolExecutor, setup: _Setup, refused_hosts: set[str]) -> None:
        self._pool, self._setup, self._refused_hosts = pool, setup, refused_hosts
        self._started: dict[RunRequest, Future[tuple[RunResult, set[str]]]] = {}

    def play(self, requests: Sequence[RunRequest], must_depart: bool) -> RunResult:
        try:
            for request in requests:
                if request not in self._started:
                    self._started[request] = self._pool.submit(_play, self._setup, request, must_depart)
            result, refused = self._started.pop(requests[0]).result()
        except BrokenProcessPool:
            raise Undecided("A worker process was killed. Try fewer --jobs.") from None
        self._refused_hosts |= refused
        return result

    def confirm(self, suspect: Suspect) -> Future[Run | None]:
        try:
            return self._pool.submit(_confirm, self._setup, suspect)
        except BrokenProcessPool as broken:  # the next run will say so
            failed: Future[Run | None] = Future()
            failed.set_exception(broken)
            return failed


@contextmanager
def started(
    target: Target, code: build.Copy, options: Options, watch: Watch | None, like: ShopRunner
) -> Iterator[_Workers | None]:
    """None if there is to be no worker."""
    if options.jobs == 1:
        yield None
        return
    like.cool()
    with workers.pool(options.jobs) as pool:
        setup = _Setup(target, code.changes, options.sandbox, like.settings, watch)
        try:
            yield _Workers(pool, setup, like.services.names.refused)
        except KeyboardInterrupt:
            log.info("notice", text="Stopping, once the runs under way have ended")
            raise


def _play(setup: _Setup, request: RunRequest, must_depart: bool) -> tuple[RunResult, set[str]]:
    runner = _own_runner(setup)
    return steadily(runner, request, must_depart), runner.services.names.refused


def _confirm(setup: _Setup, suspect: Suspect) -> Run | None:
    return confirmed(_own_runner(setup), suspect)


def _own_runner(setup: _Setup) -> ShopRunner:
    if not _runners:
        stack = ExitStack()
        Finalize(None, stack.close, exitpriority=0)
        shop = stack.enter_context(environment.opened(setup.target, setup.sandbox))
        code = build.ready(shop, build.copy(shop, *setup.changes))
        _runners.append(stack.enter_context(shop.runner(code.tree, setup.settings, setup.watch)))
    return _runners[0]
