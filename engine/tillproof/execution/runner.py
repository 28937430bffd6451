"""A shop started cold on a fresh database, in which runs are then played one after another."""

import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Protocol

import structlog

from tillproof.core import invariants
from tillproof.core.cases import Case
from tillproof.core.measure import Measure
from tillproof.core.runs import Run
from tillproof.core.schedules import Schedule, Trace
from tillproof.core.steps import Kind
from tillproof.errors import Explained, MachineUnfit, ShopBroken, Undecided
from tillproof.execution.environment import Environment
from tillproof.execution.journal import Journal
from tillproof.execution.shop_run import ShopRun
from tillproof.hosting.app import Shop
from tillproof.hosting.replicas import enclosed
from tillproof.machine import paths
from tillproof.sandbox.interface import Lost, Tree
from tillproof.scenarios.catalogue import Abilities
from tillproof.scenarios.trials import FIRST_PURCHASE
from tillproof.search.reduction import Reduction
from tillproof.services.postgres.observer import Observer, WatchedTable, observing
from tillproof.steps.clock import opening_time
from tillproof.steps.scheduler import Scheduler

log = structlog.get_logger()

LEAKS = "Each such purchase leaves one more transaction open. The shop may leak connections until it hangs."
_LEAK_PROBES = 4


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
    came_back: bool = False
    """The buyer pressed pay, or followed a return URL."""
    turned_away: bool = False
    """The shop would not sell to one of the buyers."""


class Runner(Protocol):
    """What searching, shrinking, replaying and attacking need."""

    def play(self, case: Case, seed: int, schedule: Schedule | None = None) -> RunResult: ...

    def cool(self) -> None: ...


class ShopRunner:
    def __init__(
        self,
        workshop: Environment,
        tree: Tree,
        replicas: int = 1,
        reduction: Reduction = Reduction.THINNED,
        *,
        salt: str = "",
        scheduling: type[Scheduler] = Scheduler,
    ) -> None:
        self.journal = Journal(workshop.clock, salt)
        self.replicas = replicas
        """A change takes effect at the next cold start."""
        self.measure = Measure()
        self._reduction, self._scheduling = reduction, scheduling
        self._workshop, self._tree = workshop, tree
        self._stack = ExitStack()
        self._live: tuple[Shop, Observer] | None = None
        self._has_refund_column = self._remembers_its_tables = False
        self._leaky: dict[tuple[str, str], bool] = {}

    def play(self, case: Case, seed: int, schedule: Schedule | None = None) -> RunResult:
        warm = self._live
        played = self._play(case, seed, schedule)
        if warm and warm[1].may_differ_from_cold(self.journal.statements):
            self.cool()
            played = self._play(case, seed, schedule)
            self._remembers_its_tables |= bool(self._live and self._live[1].has_new_objects)
        if self._remembers_its_tables and self._live and self._live[1].has_new_objects:
            self.cool()  # the next warm run would only be thrown away
        return played

    def _play(self, case: Case, seed: int, schedule: Schedule | None) -> RunResult:
        schedule = schedule or case.schedule
        was_cold = self._live is None
        shop, observer = self._live = self._live or self._start()
        play = self._new_play(case, seed, schedule)
        error, trace = None, Trace(())
        # As it was at the first error, before settling has pushed that out.
        logs: list[str] = []
        play.stage.buyers[0].on_error = lambda: logs.append(shop.enclosure.log)
        try:
            with self._workshop.health.required():
                observer.reset()
                play.perform()
                trace = play.trace()
                if case is FIRST_PURCHASE and play.history().captured:
                    observer.require_effect_tables()
        except (Lost, MachineUnfit):
            self.cool()
            raise
        except Explained as stopped:
            error = stopped
            self.journal.board.gap(stopped.message)
        history, stage, gate = play.history(), play.stage, shop.enclosure.gate
        left_open = gate.open_transactions if gate else 0
        is_plain = not (error or history.hung or history.faults or self.journal.board.held)
        if left_open and is_plain:
            key = case.scenario, case.name
            if key not in self._leaky:
                self._leaky[key] = any(self._leaky.values()) or self._leaks(case, seed, schedule, left_open)
                self.cool()
                return self._play(case, seed, schedule)
            if self._leaky[key]:
                history = replace(history, missed=(*history.missed, LEAKS))
        run = Run(case, seed, schedule, history, invariants.judge(history), self.replicas)
        failures = (*stage.buyers[0].errors, *stage.failed_jobs)
        played = RunResult(
            run,
            trace,
            was_cold,
            error,
            stage.buyers[0].problem,
            failures,
            (*logs, shop.enclosure.log)[0],
            stage.buyers[0].has_pressed,
            any(buyer.was_turned_away for buyer in stage.buyers[1:]),
        )
        if error or history.hung or self.journal.board.held or left_open:
            self.cool()  # what it left half done must not leak into the next run
        return played

    def _new_play(self, case: Case, seed: int, schedule: Schedule) -> ShopRun:
        assert self._live
        shop, observer = self._live
        how = (self._reduction, self._scheduling, self.measure)
        return ShopRun(self._workshop, shop, self.journal, observer, case, schedule, seed, *how)

    def _leaks(self, case: Case, seed: int, schedule: Schedule, left_open: int) -> bool:
        """A thread may keep a transaction for its next request. If each purchase leaves one more, the pool runs dry."""
        gate = self._live and self._live[0].enclosure.gate
        assert gate
        for _ in range(_LEAK_PROBES):
            play = self._new_play(case, seed, schedule)
            with suppress(ShopBroken, Undecided):
                play.perform()
            if play.history().hung:
                return True
            if gate.open_transactions <= left_open:
                return False
            left_open = gate.open_transactions
        return True

    def abilities(self, purchase: RunResult) -> Abilities:
        """`purchase` must be the last run that was played, and have taken money."""
        spec, provider, history = self._workshop.target.spec, self._workshop.provider, purchase.run.history
        habits = provider.habits(history.captured[0].id)
        approval = next(at for at, step in enumerate(history.steps) if step.actor == history.buyers[0].name)
        captures = (re.escape(history.steps[call.at].label) for call in history.calls if call.took_money)
        later_calls = (step for step in history.steps[approval:] if step.kind is Kind.CALL)
        return Abilities(
            has_webhook=spec.webhook is not None,
            events=frozenset(kind for name, kind in habits.events if spec.is_sent(name)),
            flows=frozenset(name for name, requests in spec.flow if requests),
            has_jobs=bool(spec.shop.jobs),
            shows_refunds=self._has_refund_column or bool(spec.observe.refunded),
            capture_call=next(captures, None),
            decided_by=habits.decided_by,
            can_pend=habits.can_pend,
            reissues=habits.reissues,
            forgeries=provider.dialect.forgeries,
            begins=any(call.at < approval for call in history.calls),
            returns=purchase.came_back,
            calls_provider=any(step.label.partition(" ")[2].startswith("/") for step in later_calls),
            replicas=self.replicas,
        )

    def take_after(self, run: Run) -> None:
        """The next run starts cold, on as many replicas as that one, and is judged by its measure."""
        self.cool()
        self.replicas, self.measure = run.replicas, run.history.rules.measure

    def cool(self) -> None:
        """The next run starts on fresh processes, files and database."""
        self._live = None
        self._stack.close()

    close = cool

    def _start(self) -> tuple[Shop, Observer]:
        log.info("progress", doing="Starting the shop")
        workshop, board = self._workshop, self.journal.board
        observe = workshop.target.spec.observe
        watched = [WatchedTable(e.name, e.table, e.where, e.order, e.column) for e in observe.effects if e.table]
        self.cool()
        self.journal.begin_run()
        self.journal.played.clear()
        board.held.clear()
        board.is_holding = False
        workshop.clock.restart(opening_time())
        folder = workshop.new_folder()
        self._stack.callback(paths.remove, folder)
        trees = [workshop.sandbox.branch(self._tree, folder / str(number)) for number in range(self.replicas)]
        with self._workshop.health.required():
            workshop.postgres.restore_starting_state()
            shop = Shop(workshop, self._stack.enter_context(enclosed(workshop, trees, self.journal)), self.journal)
            for replica in shop.enclosure.replicas:
                shop.boot(replica)
            if board.gaps:
                raise Undecided(board.gaps[0])
            observer = self._stack.enter_context(observing(workshop.postgres, observe.orders, watched))
            observer.install()
        self._has_refund_column = observer.shows_refunds
        if shop.enclosure.gate and not observer.minds_backends and self._reduction is not Reduction.NONE:
            shop.enclosure.gate.spares.allow()
        board.is_holding = True
        return shop, observer
