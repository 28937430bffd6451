"""Looks at the file whenever the shop is still, and puts what was committed down to the actor that has just moved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tillproof.core.actors import Actor
from tillproof.core.history import Breach, Effect, Order, Snapshot
from tillproof.core.measure import Stock
from tillproof.core.steps import Kind, Step
from tillproof.errors import ShopBroken, Undecided
from tillproof.services.sql import stock
from tillproof.services.sql.watchlist import Watchlist, orders_in, shown
from tillproof.services.sqlite.server import Locked, Server
from tillproof.steps.queue import StepQueue

_MOST_ORDERS = 200_000
_OUTSIDE_THE_SHOP = (Kind.ACT, Kind.ANSWER)


def orders(server: Server, watchlist: Watchlist, starting: frozenset[Order]) -> tuple[Sequence[str], tuple[Order, ...]]:
    """The query's columns, and the rows that are new or changed."""
    columns, rows = server.ask("select", "observe.orders", watchlist.orders, _MOST_ORDERS)
    if len(rows) == _MOST_ORDERS:
        raise ShopBroken(f"observe.orders gives {_MOST_ORDERS:,} rows or more. Leave out the old ones with a WHERE.")
    columns = [column.lower() for column in columns]
    return columns, orders_in(columns, rows, starting)


def broken_rules(server: Server, watchlist: Watchlist) -> Iterator[tuple[str, str]]:
    """Each with its first row."""
    for name, query in watchlist.rules.items():
        columns, rows = server.ask("select", f"observe.rules `{name}`", query, 1)
        yield from ((name, shown(columns, row)) for row in rows)


class Recorder:
    """One serves one run."""

    def __init__(self, server: Server, watchlist: Watchlist, starting: frozenset[Order], queue: StepQueue) -> None:
        self.snapshots: list[Snapshot] = []
        self.effects: list[Effect] = []
        self.removed: set[str] = set()
        self.taken_back: list[str] = []
        self.breaches: tuple[Breach, ...] = ()
        self.written: set[str] = set()
        self.is_redefined = False
        self.holder: Actor | None = None
        """Whose work has left the file locked."""
        self._server, self._watchlist, self._starting, self._queue = server, watchlist, starting, queue
        self._directions: dict[str, int] = {}
        self._falls: dict[str, list[tuple[float, float]]] = {}
        self._unread: list[Any] = []
        """Commits of a time when nothing was being recorded."""

    def before(self, step: Step) -> None:
        """SQLite waits for a lock in real time and then gives up, which would look like the shop's own failure."""
        if self.holder and step.actor.root != self.holder and step.kind not in _OUTSIDE_THE_SHOP:
            raise Undecided(
                "The shop keeps its SQLite file locked across an outside call, or after its answer, while another "
                "request or job could run. That one would wait in real time, which tillproof cannot order. "
                "Commit and close cursors first, or scan the shop on Postgres or MariaDB."
            )

    def observe(self) -> None:
        mover = self._queue.actor_named(self._queue.inferred_tag().actor)
        try:
            news = self._server.ask("news")
        except Locked:
            raise Undecided(
                "The shop keeps its SQLite file locked against readers, so it cannot be observed."
            ) from None
        if news.get("is_tampered"):
            raise Undecided(
                "The shop replaced its SQLite file, or dropped the triggers that observe it, while it was serving. "
                "Make its tables in shop.setup."
            )
        self.holder = (self.holder or mover.root) if news["is_locked"] else None
        if commit := news.get("commit"):
            self._unread.append(commit)
            self.written.update(commit["tables"])
            self.is_redefined |= commit["is_redefined"]
            if self._queue.is_recording:
                self._note(mover, commit["tables"])
                self.read()

    def read(self) -> None:
        commits, self._unread, now = self._unread, [], self._queue.log.now
        since = {breach.rule: breach.by for breach in self.breaches}
        broken = broken_rules(self._server, self._watchlist)
        self.breaches = tuple(Breach(name, row, since.get(name, now)) for name, row in broken)
        _, found = orders(self._server, self._watchlist, self._starting)
        if found != (self.snapshots[-1].orders if self.snapshots else ()):
            self.snapshots.append(Snapshot(now, now, found))
        for commit in commits:
            for number, order, was, became, is_removal in commit["effects"]:
                watched = self._watchlist.tables[number]
                if is_removal:
                    self.removed.add(watched.name)
                    self.taken_back.append(watched.name)
                else:
                    self._take(Effect(watched.name, now, now, order or (watched.order and "null")), was, became)

    def lowered(self) -> Iterator[Stock]:
        for effect, falls in self._falls.items():
            yield from stock.lowered(effect, falls)

    def _note(self, mover: Actor, tables: Sequence[str]) -> None:
        """All the commits since the last step stand in the log as one statement, which was never held."""
        log = self._queue.log
        # A table that the run has made has no triggers, so any commit may have written it.
        if tables or self.is_redefined:
            if log.steps and log.steps[-1].kind not in (*_OUTSIDE_THE_SHOP, Kind.CALL):
                log.mark_lasting(log.now)  # the search puts its crashes around these
            label = f"COMMIT -- {', '.join(tables)}" if tables else "COMMIT"
            log.steps.append(Step(mover, Kind.STATEMENT, label, tables=tuple(tables), lasting=True))

    def _take(self, effect: Effect, was: object, became: object) -> None:
        direction = 1
        if isinstance(was, int | float) and isinstance(became, int | float):
            effect, direction = replace(effect, size=float(became - was)), -1 if became < was else 1
            if became < was:
                self._falls.setdefault(effect.name, []).append((float(was), float(became)))
        elif isinstance(was, str) and isinstance(became, str) and became < was:
            direction = -1
        # The first change is the sale's. One the other way, such as restocking, fulfils nothing.
        if self._directions.setdefault(effect.name, direction) == direction:
            self.effects.append(effect)
        else:
            self.taken_back.append(effect.name)
