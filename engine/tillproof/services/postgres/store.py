"""Postgres as a shop's store: the gate in front of it, and the observer behind it."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial

from tillproof.core.history import Effect, Touch
from tillproof.core.measure import Stock
from tillproof.core.steps import Kind, Step
from tillproof.net.loop import Network
from tillproof.search.traces import ANYTHING, Footprint
from tillproof.services.interface import Change, OrderRecords, Store, Write
from tillproof.services.postgres import statements
from tillproof.services.postgres.gate import Gate
from tillproof.services.postgres.health import Health
from tillproof.services.postgres.observer import Observer, blockers, observing
from tillproof.services.postgres.recorder import Recorder
from tillproof.services.postgres.server import ADMIN, PORT, SHOP, Postgres
from tillproof.services.sql.watchlist import Watchlist
from tillproof.steps.queue import StepQueue


class PostgresStore(Store):
    gate: Gate
    _observer: Observer
    """These two are made anew whenever the shop starts cold."""

    def __init__(
        self,
        postgres: Postgres,
        health: Health,
        queue: StepQueue,
        tls: ssl.SSLContext,
        watchlist: Watchlist,
    ) -> None:
        self._postgres, self._health, self._queue, self._tls = postgres, health, queue, tls
        self._watchlist = watchlist
        self._connections = ExitStack()
        self._recorder: Recorder | None = None
        self._footprints: dict[int, Footprint] = {}

    @property
    def placeholders(self) -> Mapping[str, str]:
        login = {"db.host": "127.0.0.1", "db.port": str(PORT), "db.name": SHOP, "db.user": SHOP, "db.password": SHOP}
        return {"db.url": f"postgresql://{SHOP}:{SHOP}@127.0.0.1:{PORT}/{SHOP}", **login}

    @property
    def server(self) -> str:
        return self._health.server

    def restore(self) -> None:
        self._postgres.restore_starting_state()

    def start(self, network: Network) -> None:
        self._recorder = None
        waits = partial(blockers, self._connections.enter_context(closing(self._postgres.connect(database=ADMIN))))
        self.gate = Gate(network, self._queue, self._tls, self._postgres.socket, waits, self._footprint)

    def begin_observing(self, *, takes_shortcuts: bool) -> None:
        self._observer = self._connections.enter_context(observing(self._postgres, self._watchlist))
        self._observer.install()
        if takes_shortcuts and not self._observer.minds_backends:
            self.gate.spares.allow()

    def stop(self) -> None:
        self._connections.close()
        self._postgres.disconnect_shop()

    def reset(self) -> None:
        self.gate.statements.clear()
        self._footprints = {}
        self._recorder = Recorder(self._observer, self.gate.statements, self._queue.log)

    def roll_back(self) -> None:
        self._observer.reset()

    def checked(self) -> AbstractContextManager[None]:
        return self._health.required()

    @property
    def busy_with(self) -> str:
        return "a statement is still running" if self.gate.is_busy else ""

    def is_blocked(self) -> bool:
        return self.gate.only_waits_for_locks()

    def probe(self) -> bool:
        return self.gate.probe_listeners()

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
        return {value for statement in own for value in (*statement.values, *statements.literals(statement.sql))}

    def tables_of(self, step: Step) -> tuple[str, ...]:
        is_sql = step.kind in (Kind.STATEMENT, Kind.RESUME)
        return statements.tables(step.label, self._observer.tables) if is_sql else ()

    @property
    def shows_refunds(self) -> bool:
        return self._observer.shows_refunds

    def require_effect_tables(self) -> None:
        self._observer.require_effect_tables()

    @property
    def has_new_objects(self) -> bool:
        return self._observer.has_new_objects

    def may_differ_from_cold(self) -> bool:
        return self._observer.may_differ_from_cold(self.gate.statements)

    @property
    def _run(self) -> Recorder:
        assert self._recorder, "no run has begun"
        return self._recorder

    def _footprint(self, at: int) -> Footprint:
        self._footprints = self._footprints or self._observer.footprints(self.gate.statements)
        return self._footprints.get(at, ANYTHING)
