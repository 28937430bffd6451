"""Postgres as a shop's store: the gate in front of it, and the observer behind it."""

import ssl
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing
from functools import partial

from tillproof.core.steps import Kind, Step
from tillproof.net.loop import Network
from tillproof.search.traces import Footprint
from tillproof.services.postgres import statements
from tillproof.services.postgres.gate import Gate
from tillproof.services.postgres.health import Health
from tillproof.services.postgres.observer import Observer, blockers, observing
from tillproof.services.postgres.server import ADMIN, PORT, SHOP, Postgres
from tillproof.services.sql.store import GatedStore, login
from tillproof.services.sql.watchlist import Watchlist
from tillproof.steps.queue import StepQueue


class PostgresStore(GatedStore[Gate, Observer]):
    def __init__(
        self,
        postgres: Postgres,
        health: Health,
        queue: StepQueue,
        tls: ssl.SSLContext,
        watchlist: Watchlist,
    ) -> None:
        super().__init__(queue, watchlist)
        self._postgres, self._health, self._tls = postgres, health, tls

    @property
    def placeholders(self) -> Mapping[str, str]:
        return login("postgresql", PORT, SHOP)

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

    def checked(self) -> AbstractContextManager[None]:
        return self._health.required()

    def probe(self) -> bool:
        return self.gate.probe_listeners()

    def tables_of(self, step: Step) -> tuple[str, ...]:
        is_sql = step.kind in (Kind.STATEMENT, Kind.RESUME)
        return statements.tables(step.label, self._observer.tables) if is_sql else ()

    def require_effect_tables(self) -> None:
        self._observer.require_effect_tables()

    @property
    def has_new_objects(self) -> bool:
        return self._observer.has_new_objects

    def may_differ_from_cold(self) -> bool:
        return self._observer.may_differ_from_cold(self.gate.statements)

    def _footprints_of_run(self) -> dict[int, Footprint]:
        return self._observer.footprints(self.gate.statements)
