"""A shop started cold on a fresh database, in which runs are then played one after another."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Protocol

import structlog

from tillproof.core import invariants
from tillproof.core.cases import Case
from tillproof.core.runs import Run
from tillproof.core.scenarios import PURCHASE, Abilities
from tillproof.core.search.schedules import Schedule, Trace
from tillproof.core.steps import Kind
from tillproof.database.observer import Observer, WatchedTable, observing
from tillproof.errors import Explained, MachineUnfit, Undecided
from tillproof.machine import paths
from tillproof.runner.choice_points import Reduction
from tillproof.runner.clock import opening_time
from tillproof.runner.enclosure import enclosed
from tillproof.runner.journal import Journal
from tillproof.runner.play import Play
from tillproof.runner.scheduler import Scheduler
from tillproof.runner.shop import Shop
from tillproof.runner.workshop import Workshop
from tillproof.sandbox.interface import Lost, Tree

log = structlog.get_logger()


@dataclass(frozen=True)
class Played:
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


class Playable(Protocol):
    """What searching, shrinking, replaying and attacking need."""

    def play(self, case: Case, seed: int, schedule: Schedule | None = None) -> Played: ...

    def cool(self) -> None: ...


class World:
    def __init__(
        self,
        workshop: Workshop,
        tree: Tree,
        replicas: int = 1,
        reduction: Reduction = Reduction.THINNED,
        *,
        salt: str = "",
        scheduling: type[Scheduler] = Scheduler,
    ) -> None:
        self.journal = Journal(workshop.clock, salt)
        self.replicas = replicas
        self._reduction, self._scheduling = reduction, scheduling
        self._workshop, self._tree = workshop, tree
        self._stack = ExitStack()
        self._live: tuple[Shop, Observer] | None = None
        self._has_refund_column = self._remembers_its_tables = False

    def play(self, case: Case, seed: int, schedule: Schedule | None = None) -> Played:
        warm = self._live
        played = self._play(case, seed, schedule)
        if warm and warm[1].may_differ_from_cold(self.journal.statements):
            self.cool()
            played = self._play(case, seed, schedule)
            self._remembers_its_tables |= bool(self._live and self._live[1].has_new_objects)
        if self._remembers_its_tables and self._live and self._live[1].has_new_objects:
            self.cool()  # the next warm run would only be thrown away
        return played

    def _play(self, case: Case, seed: int, schedule: Schedule | None) -> Played:
        schedule = schedule or case.schedule
        was_cold = self._live is None
        shop, observer = self._live = self._live or self._start()
        play = Play(
            self._workshop, shop, self.journal, observer, case, schedule, seed, self._reduction, self._scheduling
        )
        error, trace = None, Trace(())
        # As it was at the first error, before settling has pushed that out.
        logs: list[str] = []
        play.stage.buyers[0].on_error = lambda: logs.append(shop.enclosure.log)
        try:
            with self._workshop.health.required():
                observer.reset()
                play.perform()
                trace = play.trace()
                if (case, schedule) == (PURCHASE, PURCHASE.schedule) and play.history().captured:
                    observer.require_effect_tables()
        except (Lost, MachineUnfit):
            self.cool()
            raise
        except Explained as stopped:
            error = stopped
            self.journal.board.gap(stopped.message)
        history, stage = play.history(), play.stage
        run = Run(case, seed, schedule, history, invariants.judge(history), self.replicas)
        failures = (*stage.buyers[0].errors, *stage.failed_jobs)
        played = Played(
            run,
            trace,
            was_cold,
            error,
            stage.buyers[0].problem,
            failures,
            (*logs, shop.enclosure.log)[0],
            stage.buyers[0].has_pressed,
        )
        gate = shop.enclosure.gate
        if error or history.hung or self.journal.board.held or (gate and gate.holds_a_transaction):
            self.cool()  # what it left half done must not leak into the next run
        return played

    def abilities(self, purchase: Played) -> Abilities:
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
        )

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
