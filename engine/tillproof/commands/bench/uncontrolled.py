"""An ordinary stress test: requests go at once, nothing is held or made to fail, and the same invariants judge."""

import time
from collections.abc import Sequence
from itertools import count

from tillproof.commands.bench.subjects import Attempt
from tillproof.core.cases import Case
from tillproof.core.measure import Measure
from tillproof.core.verdicts import Outcome
from tillproof.execution.environment import Environment
from tillproof.execution.shop_run import RunSettings
from tillproof.hosting.app import HostedApp
from tillproof.sandbox.interface import Tree
from tillproof.scenarios.catalogue import PURCHASE
from tillproof.steps.queue import Held
from tillproof.steps.scheduler import Scheduler


class Uncontrolled(Scheduler):
    """Lets each step go as it arrives."""

    def _drain(self) -> None:
        assert isinstance(self._app, HostedApp)
        is_still = False
        while True:
            self._clients.start_those_due()
            arrived = self._arrived()
            for held in arrived:
                self._count_move()
                self._clock.advance_by(1)
                self._queue.release(held)
            if is_still and not arrived:
                return
            is_still = self._app.replicas.await_stillness(unless=lambda: bool(self._arrived()))

    def _arrived(self) -> list[Held]:
        return [held for held in self._queue.held if held.not_before <= self._clock.now]


def stress(shop: Environment, tree: Tree, cases: Sequence[Case], measure: Measure, seconds: float) -> Attempt:
    """Goes round the cases that need no fault, at least once."""
    plain = [case for case in cases if not case.call_outcomes]
    with shop.runner(tree, RunSettings(measure=measure, scheduler=Uncontrolled)) as runner:
        runner.play(PURCHASE, 0)
        began, unknown = time.monotonic(), 0
        for runs in count(1):
            run = runner.play(plain[(runs - 1) % len(plain)], runs).run
            unknown += run.outcome is Outcome.UNKNOWN
            taken = time.monotonic() - began
            if run.failures or (taken >= seconds and runs >= len(plain)):
                break
    return Attempt.of(bool(run.failures), runs, taken, unknown)
