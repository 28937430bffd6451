"""A shop's SQLite file, for as long as a command lasts."""

import shutil
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tillproof.errors import ShopBroken, Undecided
from tillproof.machine import paths
from tillproof.sandbox.interface import Mount, Sandbox
from tillproof.services.sql.database import Database
from tillproof.services.sql.watchlist import Watchlist
from tillproof.services.sqlite.server import Server, running
from tillproof.services.sqlite.store import SqliteStore
from tillproof.steps.queue import StepQueue

_START, _DUMP = "start", "database.sqlite3"


@dataclass(frozen=True)
class SqliteDatabase(Database):
    server: Server

    def store(self, queue: StepQueue, tls: ssl.SSLContext, watchlist: Watchlist) -> SqliteStore:
        return SqliteStore(self.server, self.server.kept / _START, self.required, queue, watchlist)

    @property
    def mounts(self) -> tuple[Mount, ...]:
        return (self.server.mount,)

    @property
    def fingerprint(self) -> str:
        return f"SQLite {self.server.version}"

    def empty(self) -> None:
        self.server.replace(None)

    def run_script(self, name: str, text: str) -> None:
        self.server.ask("run_script", name, text)

    def save(self, folder: Path) -> bool:
        self.server.ask("keep", _DUMP)
        shutil.move(self.server.kept / _DUMP, folder / _DUMP)
        return self.load(folder)

    def load(self, folder: Path) -> bool:
        is_there = (folder / _DUMP).is_file()
        self.server.replace(folder / _DUMP if is_there else None)
        return is_there

    def keep_as_starting_state(self) -> None:
        self.server.ask("keep", _START)

    def spread_ids(self) -> None:
        self.server.ask("spread_ids", _START)

    def require(self) -> None:
        paths.require_room(self.server.kept, paths.SCRATCH_REMEDY)

    @contextmanager
    def excusing(self) -> Iterator[None]:
        try:
            yield
        except (ShopBroken, Undecided):
            self.require()
            raise


@contextmanager
def opened(sandbox: Sandbox, folder: Path) -> Iterator[SqliteDatabase]:
    with running(sandbox, folder) as server:
        yield SqliteDatabase(server)
