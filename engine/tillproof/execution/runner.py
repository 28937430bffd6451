"""A shop started cold on a fresh database, in which runs are then played one after another."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Protocol

import structlog

from tillproof.core import invariants
from tillproof.core.cases import Case, CaseKey
from tillproof.core.measure import Measure, Stock
from tillproof.core.runs import Run, RunRequest
from tillproof.core.schedules import Schedule
from tillproof.errors import Explained, MachineUnfit, ShopBroken, Undecided
from tillproof.execution import troubles
from tillproof.execution.services import Services
from tillproof.execution.shop_run import RunSettings, ShopRun
from tillproof.execution.troubles import Trouble
from tillproof.hosting.clock import opening_time
from tillproof.sandbox.interface import Lost
from tillproof.scenarios.trials import FIRST_PURCHASE
from tillproof.search.reduction import Reduction
from tillproof.search.traces import Trace
from tillproof.steps.app import App
from tillproof.steps.clock import DAY
from tillproof.targets.schema import TargetFile

log = structlog.get_logger()

LEAKS = "Each such purchase leaves one more transaction open. The shop may leak connections until it hangs."
_LEAK_PROBES = 4
_LONGEST_LIFE = 7 * 365 * DAY
"""Of a warm shop. Renewals add up to years, and from 2038 a time no longer fits a column of 32 bits."""


@dataclass(frozen=True)
class RunResult:
    run: Run
    trace: Trace
    was_cold: bool
    error: Explained | None = None
    """What cut the run short. It is also among the history's gaps."""
    problem: str | None = None
    """What went wrong in the buyer's last flow."""
    failures: tuple[str, ...] = ()
    """Requests and jobs that failed outright."""
    log: str = ""
    troubles: tuple[Trouble, ...] = ()
    """Only in a trial."""
    came_back: bool = False
    """The buyer pressed pay, or followed a return URL."""
    named_payment: bool = False
    """And that request carried the payment's id."""
    turned_away: bool = False
    """The shop would not sell to one of the buyers."""
    stock: tuple[Stock, ...] = ()
    """What it lowered, if it was the first purchase."""


class Runner(Protocol):
    """What searching, shrinking, replaying and attacking need."""

    def play(self, case: Case, seed: int, schedule: Schedule | None = None) -> RunResult: ...

    def cool(self) -> None:
        """The next run starts on fresh processes, files and database."""


class ShopRunner:
    def __init__(
        self,
        spec: TargetFile,
        services: Services,
        started: Callable[[int], AbstractContextManager[App]],
        settings: RunSettings,
    ) -> None:
        """`started` gives the shop on that many replicas, with the services around it."""
        self.spec, self.services = spec, services
        self.at_end: Callable[[ShopRun], None] = lambda _: None
        """Is given each run while its database is still there."""
        self._store, self._queue = services.store, services.queue
        self._started, self._settings = started, settings
        self._stack = ExitStack()
        self._app: App | None = None
        self._repeats: Counter[tuple[int, CaseKey, Schedule]] = Counter()
        self._leaky: dict[CaseKey, bool] = {}
        self._remembers_its_tables = False

    @property
    def settings(self) -> RunSettings:
        return self._settings

    def judge_by(self, measure: Measure) -> None:
        self._settings = replace(self._settings, measure=measure)

    def restart_on(self, replicas: int) -> None:
        self.cool()
        self._settings = replace(self._settings, replicas=replicas)

    def take_after(self, run: Run) -> None:
        self.restart_on(run.replicas)
        self.judge_by(run.history.rules.measure)

    def play(self, case: Case, seed: int, schedule: Schedule | None = None) -> RunResult:
        request = RunRequest(case, seed, schedule or case.schedule)
        if self.services.clock.now > opening_time() + _LONGEST_LIFE:
            self.cool()
        result = self._play(request)
        if not result.was_cold and self._store.may_differ_from_cold():
            self.cool()
            result = self._play(request)
            self._remembers_its_tables |= self._app is not None and self._store.has_new_objects
        if self._remembers_its_tables and self._store.has_new_objects:
            self.cool()  # the next warm run would only be thrown away
        return result

    def left_open(self) -> App:
        """The shop, started afresh, for somebody to use as they like until `cool`."""
        self._app = self._start()
        return self._app

    def cool(self) -> None:
        self._app = None
        self._stack.close()

    close = cool

    def _play(self, request: RunRequest) -> RunResult:
        was_cold = self._app is None
        app = self._app = self._app or self._start()
        run = self._new_run(app, request)
        trace, error = self._perform(run, request.case)
        history, left_open = run.history(), self._store.open_transactions
        broke_off = bool(error or history.hung or self._queue.held)

        if left_open and not broke_off and not history.faults:
            if request.case.key not in self._leaky:
                self._leaky[request.case.key] = any(self._leaky.values()) or self._leaks(app, request)
                self.cool()
                return self._play(request)
            if self._leaky[request.case.key]:
                history = replace(history, missed=(*history.missed, LEAKS))

        verdicts, is_trial = invariants.judge(history), request.seed == 0
        self.at_end(run)
        result = RunResult(
            Run(request.case, request.seed, request.schedule, history, verdicts, self._settings.replicas),
            trace,
            was_cold,
            error,
            problem=run.buyers[0].problem,
            failures=run.failures,
            log=app.log,
            troubles=troubles.in_run(run.clients.overheard, self.services.outside.overheard) if is_trial else (),
            came_back=run.buyers[0].has_pressed,
            named_payment=run.buyers[0].has_named_payment,
            stock=self._store.lowered() if request.case is FIRST_PURCHASE and not error else (),
            turned_away=_is_sold_out(request.case, run),
        )
        if broke_off or left_open:
            self.cool()  # what it left half done must not leak into the next run
        return result

    def _new_run(self, app: App, request: RunRequest) -> ShopRun:
        key = request.seed, request.case.key, request.schedule
        self._repeats[key] += 1
        return ShopRun(request, self.spec, app, self.services, self._settings, self._repeats[key] - 1)

    def _perform(self, run: ShopRun, case: Case) -> tuple[Trace, Explained | None]:
        try:
            with self._store.checked():
                for service in self.services.all:
                    service.roll_back()
                run.perform()
                trace = run.trace()
                if case is FIRST_PURCHASE and run.history().captured:
                    self._store.require_effect_tables()
        except (Lost, MachineUnfit):
            self.cool()
            raise
        except Explained as error:
            self._queue.log.gap(error.message)
            return Trace(()), error
        return trace, None

    def _leaks(self, app: App, request: RunRequest) -> bool:
        """A thread may keep a transaction for its next request. If each purchase leaves one more, the pool runs dry."""
        for _ in range(_LEAK_PROBES):
            left_open = self._store.open_transactions
            run = self._new_run(app, request)
            with suppress(ShopBroken, Undecided):
                run.perform()
            if run.history().hung:
                return True
            if self._store.open_transactions <= left_open:
                return False
        return True

    def _start(self) -> App:
        log.info("progress", doing="Starting the shop")
        self.cool()
        self._repeats.clear()
        self._queue.begin_cold()
        self.services.clock.restart(opening_time())
        with self._store.checked(), self._queue.unrecorded():
            for service in self.services.all:
                service.restore()
            app = self._stack.enter_context(self._started(self._settings.replicas))
            if self._queue.log.gaps:
                raise Undecided(self._queue.log.gaps[0])
            for service in self.services.all:
                service.begin_observing(takes_shortcuts=self._settings.reduction is not Reduction.NONE)
        return app


def _is_sold_out(case: Case, run: ShopRun) -> bool:
    """Where the case did not mean it to be."""
    is_plain = not (case.is_last_item or case.variant or case.late_buyers)
    return any(buyer.was_turned_away and (is_plain or buyer.is_repeat) for buyer in run.buyers[1:])
