"""Reads the shop's orders, and counts its effects by triggers."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from tillproof.core.history import Breach, Effect, Order, Snapshot, Touch
from tillproof.core.measure import Stock
from tillproof.core.steps import Step
from tillproof.errors import ShopBroken
from tillproof.services.interface import OrderRecords, Service
from tillproof.services.sql.watchlist import orders_in, shown
from tillproof.standin.databases import EFFECTS, Database, Refused
from tillproof.steps.queue import StepQueue


class Books(Service):
    """As much of a `Store` as one run needs."""

    def __init__(self, database: Database, observe: Any, queue: StepQueue) -> None:
        self._database, self._observe, self._queue = database, observe, queue
        self._watched = [effect for effect in observe.effects if effect.table]
        self._unwatched = dict(enumerate(self._watched))
        self._starting: frozenset[Order] | None = None
        self._seen: set[str] = set()
        self.reset()

    def reset(self) -> None:
        self._snapshots: list[Snapshot] = []
        self._touches: list[Touch] = []
        self._breaches: dict[str, Breach] = {}
        self._effects: list[Effect] = []
        self._directions: dict[str, bool] = {}
        self._removed: list[str] = []
        self._taken_back: list[str] = []

    def begin(self) -> None:
        """What the shop holds now is no part of the run."""
        if self._starting is None:
            self._database.make_effects_table()
        self._watch()
        self._starting = frozenset(self._orders(frozenset()))
        self._pass_over_effects()

    def look(self, by: int | None = None) -> None:
        """`by` is the statement that has just been answered."""
        if self._starting is None:
            return
        log, before = self._queue.log, self.changes
        by = log.now if by is None else by
        with suppress(Refused):  # a step that is held may have a table locked
            self._read(by)
        if self.changes != before:
            log.mark_lasting(by)

    def finish(self) -> None:
        self._read(self._queue.log.now)
        for effect in self._unwatched.values():
            raise ShopBroken(f"The table {effect.table}, of the effect `{effect.name}`, cannot be watched.")

    def note_answer(self, at: int) -> None:
        step = self._queue.log.steps[at]
        if not step.is_for_redis and not step.label.lower().startswith(("select", "begin", "set ")):
            self.look(at)
        if step.label.lower().startswith("commit"):
            self._queue.log.mark_lasting(at)
        if self._snapshots and any(table in step.label.lower() for table in self._observe.order_tables):
            self._touches += [Touch(step.actor, one.id, self._queue.log.now) for one in self._snapshots[-1].orders]

    def has_waiter(self) -> bool:
        return self._database.has_waiter()

    def leave_one(self, stock: Stock) -> bool:
        effect = next(effect for effect in self._watched if effect.name == stock.effect)
        table, column = self._database.table(effect.table), self._database.quoted(effect.column)
        at_level = f"{column} = {stock.level} OR {column} <= {stock.worth}"  # an earlier play may have lowered it
        found = self._database.rows(f"SELECT 1 AS one FROM {table} WHERE {at_level}")
        self._database.rows(f"UPDATE {table} SET {column} = {stock.worth} WHERE {at_level}")
        self._pass_over_effects()
        return bool(found)

    @property
    def changes(self) -> int:
        return len(self._snapshots) + len(self._seen)

    def effects(self, buyers: Mapping[str, str]) -> Iterable[Effect]:
        return self._effects

    def records(self) -> OrderRecords:
        breaches = tuple(self._breaches.values())
        return OrderRecords(tuple(self._snapshots), tuple(self._removed), breaches, tuple(self._taken_back))

    def touches(self) -> tuple[Touch, ...]:
        return tuple(self._touches)

    def tables_of(self, step: Step) -> tuple[str, ...]:
        return ()

    def _pass_over_effects(self) -> None:
        self._seen |= {str(row["id"]) for row in self._database.rows(f"SELECT id FROM {EFFECTS}")}

    def _watch(self) -> None:
        """Some shops make a table only when they first need it."""
        for number, effect in list(self._unwatched.items()):
            with suppress(Refused):
                self._database.watch(number, effect)
                del self._unwatched[number]

    def _orders(self, starting: frozenset[Order]) -> tuple[Order, ...]:
        rows = self._database.rows(self._observe.orders)
        return orders_in(list(rows[0]), (list(row.values()) for row in rows), starting) if rows else ()

    def _read(self, by: int) -> None:
        self._watch()
        orders = self._orders(self._starting or frozenset())
        if orders != (self._snapshots[-1].orders if self._snapshots else ()):
            self._snapshots.append(Snapshot(self._queue.log.now, by, orders))
        for row in self._database.rows(f"SELECT * FROM {EFFECTS} ORDER BY id"):
            if str(row["id"]) not in self._seen:
                self._seen.add(str(row["id"]))
                self._count(row, by)
        for rule in self._observe.rules:
            self._breaches.pop(rule.name, None)
            for row in self._database.rows(rule.never)[:1]:
                self._breaches[rule.name] = Breach(rule.name, shown(list(row), list(row.values())), by)

    def _count(self, row: Mapping[str, Any], by: int) -> None:
        effect, was, became = self._watched[int(row["effect"])], row["was"], row["became"]
        if effect.column and was == became:
            return
        size, rose = None, was is None or became is None or became > was
        with suppress(TypeError, ValueError):
            size = round(float(became) - float(was), 9)
            rose = size > 0
        if row["event"] == "DELETE":
            self._removed.append(effect.name)
        # The first change is the sale's. One the other way, such as restocking, fulfils nothing.
        if row["event"] == "DELETE" or self._directions.setdefault(effect.name, rose) != rose:
            self._taken_back.append(effect.name)
        else:
            order = row["order_id"] or (effect.order and "null")
            self._effects.append(Effect(effect.name, self._queue.log.now, by, order, size=size))
