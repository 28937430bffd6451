"""Postgres, for as long as a command lasts."""

import ssl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tillproof.sandbox.interface import Mount, Runtime, Sandbox
from tillproof.services.postgres import dumps, scripts, writes
from tillproof.services.postgres.health import Health, watched
from tillproof.services.postgres.server import Postgres, running
from tillproof.services.postgres.store import PostgresStore
from tillproof.services.sql.database import Database
from tillproof.services.sql.watchlist import Watchlist
from tillproof.steps.queue import StepQueue


@dataclass(frozen=True)
class PostgresDatabase(Database):
    sandbox: Sandbox
    server: Postgres
    health: Health

    def store(self, queue: StepQueue, tls: ssl.SSLContext, watchlist: Watchlist) -> PostgresStore:
        return PostgresStore(self.server, self.health, queue, tls, watchlist)

    @property
    def fingerprint(self) -> str:
        return self.sandbox.fingerprint(Runtime.POSTGRES)

    def empty(self) -> None:
        self.server.empty()

    def run_script(self, name: str, text: str) -> None:
        scripts.run(self.server, name, text)

    def save(self, folder: Path) -> bool:
        return dumps.save(self.sandbox, self.server, folder)

    def load(self, folder: Path) -> bool:
        return dumps.load(self.sandbox, self.server, folder)

    def keep_as_starting_state(self) -> None:
        self.server.keep_as_starting_state()

    def spread_ids(self) -> None:
        writes.spread_ids(self.server)

    def require(self) -> None:
        self.health.require()

    def excusing(self) -> AbstractContextManager[None]:
        return self.health.excusing()


@contextmanager
def opened(sandbox: Sandbox, folder: Path, clock: Mount, disk_mb: int) -> Iterator[PostgresDatabase]:
    with running(sandbox, folder, clock) as server, watched(server, disk_mb) as health:
        yield PostgresDatabase(sandbox, server, health)


def server_of(database: Database) -> Postgres:
    """For a caller that has chosen a shop on Postgres."""
    assert isinstance(database, PostgresDatabase)
    return database.server
