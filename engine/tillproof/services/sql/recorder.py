"""Looks into the database after each commit, and ties what it finds to the statements that did it."""

from collections.abc import Iterator

from tillproof.core.history import Breach, Effect, Snapshot, Touch
from tillproof.core.steps import WRITES
from tillproof.services.interface import Change
from tillproof.services.sql.observer import Observer
from tillproof.services.sql.statement import Statement
from tillproof.services.sql.watchlist import Insert
from tillproof.steps.log import StepLog


class Recorder:
    """One serves one run."""

    def __init__(self, observer: Observer, answered: list[Statement], log: StepLog) -> None:
        self.snapshots: list[Snapshot] = []
        self.removed: set[str] = set()
        self.taken_back: dict[int, str] = {}
        self.breaches: tuple[Breach, ...] = ()
        self.inserts: dict[int, Effect | None] = {}
        """None for a change that fulfils nothing."""
        self._observer, self._answered, self._log = observer, answered, log
        self._directions: dict[str, int] = {}
        self._statements_seen = 0
        self._writes_seen = 0
        self._is_behind = False
        self._changes: dict[int, list[Change] | None] = {0: []}
        """By the number of writes that they come to."""

    def observe(self) -> None:
        fresh = self._answered[self._statements_seen :]
        self._statements_seen += len(fresh)
        committers = {statement.backend for statement in fresh if statement.ends_transaction}
        # A transaction that wrote ends with its write or with a COMMIT, never with a plain read.
        if all(self._observer.only_reads(statement.label) for statement in fresh if statement.ends_transaction):
            committers.clear()
        if not committers and not self._is_behind:
            return
        writes = self._observer.writes()
        if writes != self._writes_seen or self._is_behind:
            self._writes_seen = writes
            self._log.mark_lasting(self._log.now)
            self._read(committers)

    def look(self) -> None:
        """For commits that were no steps."""
        self._writes_seen = self._observer.writes()
        self._read(set())

    def finish(self) -> None:
        self._observer.writes()
        self._read(set())
        if self._is_behind:
            self._log.gap("The orders could not be read at the end, since the shop keeps their table locked.")

    def net_changes(self) -> list[Change] | None:
        if self._writes_seen not in self._changes:
            self._changes = {self._writes_seen: self._observer.net_changes()}
        return self._changes[self._writes_seen]

    def touches(self) -> Iterator[Touch]:
        orders = {(order.id, order.payment) for snapshot in self.snapshots for order in snapshot.orders}
        for statement in self._answered:
            if self._observer.names_orders(statement.sql) and not any(
                word.startswith("ERROR") for word in statement.outcomes
            ):
                # A literal 1 is far more often a LIMIT or a flag than the first order's id.
                values = statement.values | (self._observer.literals(statement.sql) - {"1"})
                for order in sorted({order for order, payment in orders if order in values or payment in values}):
                    yield Touch(statement.actor, order, statement.answered_at)

    def _read(self, committers: set[int]) -> None:
        now = self._log.now
        orders = self._observer.orders()
        broken = self._observer.broken_rules()
        self._is_behind = orders is None or broken is None
        if broken is not None:
            since = {breach.rule: breach.by for breach in self.breaches}
            self.breaches = tuple(Breach(name, row, since.get(name, now)) for name, row in broken.items())
        if orders is not None and orders != (self.snapshots[-1].orders if self.snapshots else ()):
            self.snapshots.append(Snapshot(now, self._order_writer(committers), orders))
        for insert in self._observer.inserts():
            if insert.is_removal:
                self.removed.add(insert.effect)
                self.taken_back[insert.id] = insert.effect
            elif insert.id not in self.inserts:
                # The first change is the sale's. One the other way, such as restocking, fulfils nothing.
                fulfils = self._directions.setdefault(insert.effect, insert.direction) == insert.direction
                effect = Effect(insert.effect, now, self._inserter(insert), insert.order, size=insert.size)
                self.inserts[insert.id] = effect if fulfils else None
                if not fulfils:
                    self.taken_back[insert.id] = insert.effect

    def _order_writer(self, committers: set[int]) -> int:
        for statement in reversed(self._answered):
            wrote = any(word.startswith(WRITES) and not word.endswith(" 0") for word in statement.outcomes)
            if self.snapshots and statement.ends_transaction and statement.answered_at <= self.snapshots[-1].at:
                committers = committers - {statement.backend}  # what came before was in an earlier snapshot
            if statement.backend in committers and wrote and self._observer.names_orders(statement.sql):
                return statement.at
        return self._log.now

    def _inserter(self, insert: Insert) -> int:
        own = (statement for statement in reversed(self._answered) if statement.backend == insert.backend)
        return next((one.at for one in own if self._observer.could_have_made(one, insert)), self._log.now)
