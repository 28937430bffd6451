"""MariaDB as a shop's store: the gate in front of it, and the observer behind it."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, closing
from typing import Protocol

from tillproof.core.steps import WRITES, Kind, Step
from tillproof.net.loop import Network
from tillproof.search.traces import Footprint
from tillproof.services.mariadb import footprints, statements
from tillproof.services.mariadb.gate import Gate
from tillproof.services.mariadb.observer import Observer, observing
from tillproof.services.mariadb.server import PORT, SHOP, MariaDB
from tillproof.services.mariadb.waits import Waits
from tillproof.services.sql.statement import Statement
from tillproof.services.sql.store import GatedStore, login
from tillproof.services.sql.watchlist import Watchlist
from tillproof.steps.queue import StepQueue


class Keeper(Protocol):
    """The part of the database that outlasts a shop."""

    def restore_starting_state(self) -> None: ...

    def required(self) -> AbstractContextManager[None]: ...


class MariaDBStore(GatedStore[Gate, Observer]):
    def __init__(self, server: MariaDB, keeper: Keeper, queue: StepQueue, watchlist: Watchlist) -> None:
        super().__init__(queue, watchlist)
        self._server, self._keeper = server, keeper
        self._statements_seen = 0
        self._could_not_roll_back = False

    @property
    def placeholders(self) -> Mapping[str, str]:
        return login("mysql", PORT, SHOP)

    @property
    def server(self) -> str:
        return f"MariaDB {self._server.version}"

    def restore(self) -> None:
        self._keeper.restore_starting_state()

    def start(self, network: Network) -> None:
        assert self._server.box, "the server is not running"
        self._recorder = None
        admin = self._connections.enter_context(closing(self._server.connect(database=None)))
        waits = Waits(admin, self._server.box.processes())
        self.gate = Gate(network, self._queue, self._server, waits, self._footprint)

    def begin_observing(self, *, takes_shortcuts: bool) -> None:
        self._observer = self._connections.enter_context(observing(self._server, self._watchlist))

    def stop(self) -> None:
        self._connections.close()
        self._server.disconnect_shop()

    def reset(self) -> None:
        super().reset()
        self._statements_seen = 0

    def roll_back(self) -> None:
        self._could_not_roll_back = self._observer.is_changed
        super().roll_back()

    def checked(self) -> AbstractContextManager[None]:
        return self._keeper.required()

    def observe(self) -> None:
        if self._recorder:
            fresh = self.gate.statements[self._statements_seen :]
            self._statements_seen += len(fresh)
            if not all(_is_about_rows(statement.label) for statement in fresh):
                self._check_definitions()
            for statement in filter(self._hides_steps, fresh):
                label = statement.label[:80]
                self._queue.log.missed.append(
                    f"`{label}` runs several statements, which tillproof cannot come between."
                )
        super().observe()

    def look(self) -> None:
        self._check_definitions()
        super().look()

    def tables_of(self, step: Step) -> tuple[str, ...]:
        is_sql = step.kind in (Kind.STATEMENT, Kind.RESUME)
        return statements.tables(step.label, self._observer.tables) if is_sql else ()

    def may_differ_from_cold(self) -> bool:
        return self._could_not_roll_back

    def _hides_steps(self, statement: Statement) -> bool:
        """In production, another request can come between a read and a write that are one step here."""
        label, outcomes = statement.label, statement.outcomes
        if not self._observer.catalog.writing_routines.isdisjoint(statements.names(label)):
            return True
        is_several = not statements.verb(label) and "select" in statements.names(label)
        return is_several and any(outcome.startswith(WRITES) for outcome in outcomes)

    def _check_definitions(self) -> None:
        if why := self._observer.check_definitions():
            self._queue.log.gap(why)

    def _footprints_of_run(self) -> dict[int, Footprint]:
        if self._observer.is_changed:
            return {}
        catalog, is_serializable = self._observer.catalog, self.gate.is_serializable
        return footprints.of_run(self.gate.statements, catalog, is_serializable=is_serializable)


def _is_about_rows(label: str) -> bool:
    """So it defined nothing: no function or trigger can."""
    return statements.is_query(label) or statements.changes_rows(label) or statements.only_brackets(label)
