"""A shop started cold on a fresh database, in which runs are then played one after another."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psycopg
import structlog

from tillproof.core.history import History
from tillproof.core.scenarios import Case
from tillproof.database.observer import Observer, WatchedTable, observing
from tillproof.errors import Explained, Undecided
from tillproof.machine import paths
from tillproof.runner.clock import opening_time
from tillproof.runner.journal import Journal
from tillproof.runner.play import Play
from tillproof.runner.shop import Shop
from tillproof.runner.workshop import Workshop
from tillproof.sandbox.interface import Tree

log = structlog.get_logger()


@dataclass(frozen=True)
class Played:
    history: History
    error: Explained | None
    """What cut the run short. It is also among the history's gaps."""
    problem: str | None
    """What went wrong in the buyer's last flow."""
    failures: tuple[str, ...]
    """Requests and jobs that failed outright."""
    log: str


class World:
    def __init__(self, workshop: Workshop, tree: Tree) -> None:
        self.journal = Journal(workshop.clock)
        self._workshop, self._tree = workshop, tree
        self._stack = ExitStack()
        self._live: tuple[Shop, Observer] | None = None

    def play(self, case: Case, seed: int) -> Played:
        shop, observer = self._live = self._live or self._start()
        play = Play(self._workshop, shop, self.journal, observer, case, seed)
        error = None
        try:
            with _postgres_alive():
                observer.reset()
                play.perform()
        except Explained as stopped:
            error = stopped
            self.journal.board.gap(stopped.message)
        failures = (*play.buyer.errors, *play.failed_jobs)
        played = Played(play.history(), error, play.buyer.problem, failures, str(shop.enclosure.log))
        if error or shop.enclosure.holds_a_transaction:
            self.cool()  # what it left half done must not leak into the next run
        return played

    def cool(self) -> None:
        """The next run starts on fresh processes, files and database."""
        self._live = None
        self._stack.close()

    def _start(self) -> tuple[Shop, Observer]:
        log.info("progress", doing="Starting the shop")
        workshop, board = self._workshop, self.journal.board
        observe = workshop.target.spec.observe
        watched = [WatchedTable(e.name, e.table, e.where, e.order) for e in observe.effects if e.table and e.order]
        self.cool()
        self.journal.begin_run()
        board.held.clear()
        board.is_holding = False
        workshop.clock.restart(opening_time())
        folder = workshop.new_folder()
        self._stack.callback(paths.remove, folder)
        shop = Shop(workshop, workshop.sandbox.branch(self._tree, folder), self.journal)
        self._stack.callback(shop.close)
        with _postgres_alive():
            workshop.postgres.restore_starting_state()
            shop.boot()
            if board.gaps:
                raise Undecided(board.gaps[0])
            observer = self._stack.enter_context(observing(workshop.postgres, observe.orders, watched))
            observer.install()
        board.is_holding = True
        return shop, observer


@contextmanager
def _postgres_alive() -> Iterator[None]:
    try:
        yield
    except psycopg.OperationalError as error:
        raise Undecided(f"The private Postgres failed: {str(error).splitlines()[0]}") from None
