"""A store that holds the shop's statements at a gate, and has an observer to read what they did."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Generic, Protocol, TypeVar

from tillproof.core.history import Effect, Touch
from tillproof.core.measure import Stock
from tillproof.search.traces import ANYTHING, Footprint
from tillproof.services.interface import Change, OrderRecords, Store, Write
from tillproof.services.sql.observer import Observer
from tillproof.services.sql.recorder import Recorder
from tillproof.services.sql.statement import Statement
from tillproof.services.sql.watchlist import Watchlist
from tillproof.steps.queue import StepQueue


class Gate(Protocol):
    statements: list[Statement]
    """Those of this run that the server has answered."""

    @property
    def is_busy(self) -> bool: ...

    @property
    def open_transactions(self) -> int: ...

    def only_waits_for_locks(self) -> bool: ...


_Gate = TypeVar("_Gate", bound=Gate)
_Observer = TypeVar("_Observer", bound=Observer)


def login(scheme: str, port: int, name: str) -> dict[str, str]:
    """The placeholders, for a server on which the user, the password and the database have one name."""
    parts = {"db.host": "127.0.0.1", "db.port": str(port), "db.name": name, "db.user": name, "db.password": name}
    return {"db.url": f"{scheme}://{name}:{name}@127.0.0.1:{port}/{name}", **parts}


class GatedStore(Store, Generic[_Gate, _Observer]):
    gate: _Gate
    _observer: _Observer
    """These two are made anew whenever the shop starts cold."""

    def __init__(self, queue: StepQueue, watchlist: Watchlist) -> None:
        self._queue, self._watchlist = queue, watchlist
        self._connections = ExitStack()
        self._recorder: Recorder | None = None
        self._footprints: dict[int, Footprint] = {}

    @abstractmethod
    def _footprints_of_run(self) -> dict[int, Footprint]:
        """By each statement's step."""

    def reset(self) -> None:
        self.gate.statements.clear()
        self._footprints = {}
        self._recorder = Recorder(self._observer, self.gate.statements, self._queue.log)

    def roll_back(self) -> None:
        self._observer.reset()

    @property
    def busy_with(self) -> str:
        return "a statement is still running" if self.gate.is_busy else ""

    def is_blocked(self) -> bool:
        return self.gate.only_waits_for_locks()

    @property
    def open_transactions(self) -> int:
        return self.gate.open_transactions

    def observe(self) -> None:
        if self._recorder:
            self._recorder.observe()

    def look(self) -> None:
        self._run.look()

    def finish(self) -> None:
        self._run.finish()

    @property
    def changes(self) -> int:
        return len(self._run.snapshots) + len(self._run.inserts)

    def effects(self, buyers: Mapping[str, str]) -> Iterator[Effect]:
        return filter(None, self._run.inserts.values())

    def records(self) -> OrderRecords:
        run = self._run
        return OrderRecords(
            tuple(run.snapshots), tuple(sorted(run.removed)), run.breaches, tuple(run.taken_back.values())
        )

    def touches(self) -> tuple[Touch, ...]:
        return tuple(self._run.touches())

    def lowered(self) -> tuple[Stock, ...]:
        return tuple(self._observer.lowered())

    def leave_one(self, stock: Stock) -> bool:
        return self._observer.leave_one(stock)

    def written(self) -> frozenset[str]:
        return self._observer.written()

    def net_changes(self) -> list[Change] | None:
        return self._run.net_changes()

    def writes(self) -> list[Write]:
        return self._observer.rows_written()

    def values_sent_by(self, role: str) -> set[str]:
        own = (statement for statement in self.gate.statements if statement.actor.root.role == role)
        return {value for statement in own for value in (*statement.values, *self._observer.literals(statement.sql))}

    @property
    def shows_refunds(self) -> bool:
        return self._observer.shows_refunds

    @property
    def _run(self) -> Recorder:
        assert self._recorder, "no run has begun"
        return self._recorder

    def _footprint(self, at: int) -> Footprint:
        self._footprints = self._footprints or self._footprints_of_run()
        return self._footprints.get(at, ANYTHING)
