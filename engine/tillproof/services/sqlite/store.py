"""A SQLite file as a shop's store. Nothing stands between the two, so all that is known is what was committed."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tillproof.core.history import Effect, Order, Touch
from tillproof.core.measure import Stock
from tillproof.core.steps import Step
from tillproof.errors import ShopBroken
from tillproof.services.interface import OrderRecords, Store, Table, Write
from tillproof.services.sql.watchlist import Watchlist
from tillproof.services.sqlite import recorder
from tillproof.services.sqlite.recorder import Recorder
from tillproof.services.sqlite.server import PATH, Server
from tillproof.steps.queue import StepQueue

_KINDS = {"flag": "bool", "time": "date|time", "number": "int|real|floa|doub|num|dec", "text": "char|clob|text"}
"""By a part of a column's declared type."""


class SqliteStore(Store):
    holds_statements = False

    def __init__(
        self,
        server: Server,
        start: Path,
        checked: Callable[[], AbstractContextManager[None]],
        queue: StepQueue,
        watchlist: Watchlist,
    ) -> None:
        self._server, self._start, self._checked = server, start, checked
        self._queue, self._watchlist = queue, watchlist
        self._starting: frozenset[Order] = frozenset()
        self._recorder: Recorder | None = None
        self._shows_refunds = self._has_lost_objects = False
        queue.before_step = self._before

    @property
    def placeholders(self) -> Mapping[str, str]:
        return {"db.path": PATH, "db.url": f"sqlite:///{PATH}"}

    @property
    def server(self) -> str:
        return "SQLite"  # the version is that of the shop's own library

    def restore(self) -> None:
        self._recorder, self._has_lost_objects = None, False
        self._server.replace(self._start)

    def begin_observing(self, *, takes_shortcuts: bool) -> None:
        self._server.ask("begin", [asdict(table) for table in self._watchlist.tables])
        columns, starting = recorder.orders(self._server, self._watchlist, frozenset())
        self._starting, self._shows_refunds = frozenset(starting), "refunded" in columns
        for name, row in recorder.broken_rules(self._server, self._watchlist):
            raise ShopBroken(f"observe.rules `{name}` returns a row before anybody has bought: {row}")

    def reset(self) -> None:
        self._has_lost_objects |= self.has_new_objects
        self._recorder = Recorder(self._server, self._watchlist, self._starting, self._queue)

    def roll_back(self) -> None:
        self._server.ask("roll_back")

    def checked(self) -> AbstractContextManager[None]:
        return self._checked()

    @property
    def open_transactions(self) -> int:
        return int(bool(self._recorder and self._recorder.holder))

    def observe(self) -> None:
        if self._recorder:
            self._recorder.observe()

    def look(self) -> None:
        self._run.read()

    def finish(self) -> None:
        self._run.observe()
        self._run.read()

    @property
    def changes(self) -> int:
        return len(self._run.snapshots) + len(self._run.effects) + len(self._run.taken_back)

    def effects(self, buyers: Mapping[str, str]) -> Sequence[Effect]:
        return self._run.effects

    def records(self) -> OrderRecords:
        run = self._run
        return OrderRecords(tuple(run.snapshots), tuple(sorted(run.removed)), run.breaches, tuple(run.taken_back))

    def touches(self) -> tuple[Touch, ...]:
        return ()

    def written(self) -> frozenset[str]:
        return frozenset(self._run.written)

    def net_changes(self) -> None:
        """So no runs are merged: with its reads unseen, what a request has learnt is in no state."""

    def tables_of(self, step: Step) -> tuple[str, ...]:
        return step.tables

    @property
    def shows_refunds(self) -> bool:
        return self._shows_refunds

    def lowered(self) -> tuple[Stock, ...]:
        return tuple(self._run.lowered())

    def leave_one(self, stock: Stock) -> bool:
        own = (one for one in self._watchlist.tables if one.name == stock.effect and one.column)
        return any(
            self._server.ask("leave_one", one.table.strip('"'), one.column, stock.level, stock.worth) for one in own
        )

    def writes(self) -> list[Write]:
        return [write for found in self._server.ask("writes") for write in _writes(**found)]

    @property
    def has_new_objects(self) -> bool:
        return bool(self._recorder and self._recorder.is_redefined)

    def may_differ_from_cold(self) -> bool:
        return self._has_lost_objects

    @property
    def _run(self) -> Recorder:
        assert self._recorder, "no run has begun"
        return self._recorder

    def _before(self, step: Step) -> None:
        if self._recorder:
            self._recorder.before(step)


def _writes(table: str, columns: Sequence[Any], refers_to: Mapping[str, str], rows: Sequence[Any]) -> Iterator[Write]:
    kinds = {name: _kind(declared) for name, declared, _ in columns}
    described = Table(table, kinds, tuple(name for name, _, is_key in columns if is_key), refers_to)

    def cells(row: Sequence[object] | None) -> dict[str, str] | None:
        return {name: "" if cell is None else str(cell) for name, cell in zip(kinds, row, strict=True)} if row else None

    return (Write(described, cells(before), cells(after)) for before, after in rows)


def _kind(declared: str) -> str:
    return next((kind for kind, sign in _KINDS.items() if re.search(sign, declared.lower())), "other")
