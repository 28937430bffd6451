"""Looks into Postgres after each commit, and ties what it finds to the statements that did it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tillproof.core.history import Effect, Snapshot, Touch
from tillproof.execution.journal import Journal
from tillproof.services.http.suppliers import Suppliers
from tillproof.services.mail.sink import Mail
from tillproof.services.postgres import statements
from tillproof.services.postgres.observer import Insert, Observer
from tillproof.services.postgres.session import Statement
from tillproof.targets import schema

_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE")


class Recorder:
    def __init__(
        self, observer: Observer, journal: Journal, suppliers: Suppliers, effects: tuple[schema.Effect, ...]
    ) -> None:
        self.snapshots: list[Snapshot] = []
        self.removed: set[str] = set()
        self._observer, self._journal, self._rules = observer, journal, effects
        self._suppliers = suppliers
        self._inserts: dict[int, Effect | None] = {}
        self._directions: dict[str, int] = {}
        self._statements_seen = 0
        self._writes_seen = 0
        self._is_behind = False

    @property
    def changes(self) -> int:
        """Grows whenever something that an invariant looks at happens."""
        outside = sum(self._journal.board.steps[call.at].lasting for call in self._journal.calls)
        return (
            len(self.snapshots)
            + len(self._inserts)
            + len(self._journal.mails)
            + len(self._suppliers.supplied)
            + outside
        )

    def observe(self) -> None:
        fresh = self._journal.statements[self._statements_seen :]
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
            self._journal.board.mark_lasting(self._journal.board.now)
            self._read(committers)

    def look(self) -> None:
        """For commits that were no steps."""
        self._writes_seen = self._observer.writes()
        self._read(set())

    def finish(self) -> None:
        self._read(set())
        if self._is_behind:
            self._journal.board.gap("The orders could not be read at the end, since the shop keeps their table locked.")

    def effects(self, emails: Mapping[str, str]) -> tuple[Effect, ...]:
        """`emails` maps each buyer's address to the buyer."""
        mails = [
            Effect(
                rule.name, mail.at, mail.at, buyer=_addressee(mail, emails), is_to_buyer=bool(_addressee(mail, emails))
            )
            for mail in self._journal.mails
            for rule in self._rules
            if rule.mail and rule.mail.subject in mail.subject and _is_for(mail, rule, self._journal.mails, emails)
        ]
        calls = [Effect(call.effect, call.at, call.at, call.order) for call in self._suppliers.supplied]
        alone = next(iter(emails.values())) if len(emails) == 1 else None
        found = (effect for effect in (*self._inserts.values(), *mails, *calls) if effect)
        owned = (replace(effect, buyer=alone) if effect.is_loose else effect for effect in found)
        return tuple(sorted(owned, key=lambda effect: (effect.at, effect.by, effect.name)))

    def touches(self) -> Iterator[Touch]:
        orders = {(order.id, order.payment) for snapshot in self.snapshots for order in snapshot.orders}
        for statement in self._journal.statements:
            if self._names_orders(statement) and not any(word.startswith("ERROR") for word in statement.outcomes):
                # A literal 1 is far more often a LIMIT or a flag than the first order's id.
                values = statement.values | (statements.literals(statement.sql) - {"1"})
                for order in sorted({order for order, payment in orders if order in values or payment in values}):
                    yield Touch(statement.actor, order, statement.answered_at)

    def _read(self, committers: set[int]) -> None:
        now = self._journal.board.now
        orders = self._observer.orders()
        self._is_behind = orders is None
        if orders is not None and orders != (self.snapshots[-1].orders if self.snapshots else ()):
            self.snapshots.append(Snapshot(now, self._order_writer(committers), orders))
        for insert in self._observer.inserts():
            if insert.is_removal:
                self.removed.add(insert.effect)
            elif insert.id not in self._inserts:
                # The first change is the sale's. One the other way, such as restocking, fulfils nothing.
                fulfils = self._directions.setdefault(insert.effect, insert.direction) == insert.direction
                effect = Effect(insert.effect, now, self._inserter(insert), insert.order, size=insert.size)
                self._inserts[insert.id] = effect if fulfils else None

    def _order_writer(self, committers: set[int]) -> int:
        for statement in reversed(self._journal.statements):
            wrote = any(word.startswith(_WRITES) and not word.endswith(" 0") for word in statement.outcomes)
            if self.snapshots and statement.ends_transaction and statement.answered_at <= self.snapshots[-1].at:
                committers = committers - {statement.backend}  # what came before was in an earlier snapshot
            if statement.backend in committers and wrote and self._names_orders(statement):
                return statement.at
        return self._journal.board.now

    def _inserter(self, insert: Insert) -> int:
        own = (s for s in reversed(self._journal.statements) if s.backend == insert.backend and insert.query in s.sql)
        return next((statement.at for statement in own), self._journal.board.now)

    def _names_orders(self, statement: Statement) -> bool:
        return not self._observer.order_tables.isdisjoint(statements.names(statement.sql))


def _addressee(mail: Mail, emails: Mapping[str, str]) -> str | None:
    return next((emails[address.lower()] for address in mail.recipients if address.lower() in emails), None)


def _is_for(mail: Mail, rule: schema.Effect, mails: list[Mail], emails: Mapping[str, str]) -> bool:
    """Where buyers get this mail, a copy to the merchant is not a second one."""
    assert rule.mail
    to_buyers = any(_addressee(other, emails) for other in mails if rule.mail.subject in other.subject)
    return _addressee(mail, emails) is not None or not to_buyers
