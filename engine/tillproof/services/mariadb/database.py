"""MariaDB, for as long as a command lasts."""

import ssl
import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pymysql

from tillproof.errors import ShopBroken, Undecided
from tillproof.machine import paths
from tillproof.sandbox import disk
from tillproof.sandbox.guard import Guard
from tillproof.sandbox.interface import Lost, Mount, Runtime, Sandbox
from tillproof.services.mariadb import catalog, scripts
from tillproof.services.mariadb.server import SHOP, MariaDB
from tillproof.services.mariadb.store import MariaDBStore
from tillproof.services.sql.database import Database
from tillproof.services.sql.watchlist import Watchlist
from tillproof.steps.queue import StepQueue

_DUMP = "database"


class MariaDBDatabase(Database):
    def __init__(self, sandbox: Sandbox, folder: Path, clock: Mount, disk_mb: int) -> None:
        self.server = MariaDB(sandbox, folder, clock)
        self._sandbox = sandbox
        self._start = folder.with_name(f"{folder.name}-start") / "data"
        self._start.parent.mkdir()
        self._guard = Guard([disk.Cap("its database", [self.server.data], disk_mb)], self._shut_out)

    def close(self) -> None:
        self._guard.stop()
        self.server.kill()

    def store(self, queue: StepQueue, tls: ssl.SSLContext, watchlist: Watchlist) -> MariaDBStore:
        return MariaDBStore(self.server, self, queue, watchlist)

    @property
    def fingerprint(self) -> str:
        return self._sandbox.fingerprint(Runtime.MARIADB)

    @property
    def mounts(self) -> tuple[Mount, ...]:
        return tuple(Mount(self.server.door.parent, at) for at in ("/run/mysqld", "/var/run/mysqld"))

    def empty(self) -> None:
        self.server.start_empty()

    def run_script(self, name: str, text: str) -> None:
        scripts.run(self.server, name, text)

    def save(self, folder: Path) -> bool:
        with self.server.stopped() as data, tarfile.open(folder / _DUMP, "w") as archive:
            archive.add(data, data.name)
        self.server.start()
        return True

    def load(self, folder: Path) -> bool:
        self.server.kill()
        paths.remove(self.server.data)
        with tarfile.open(folder / _DUMP) as archive:
            archive.extractall(self.server.folder, filter="data")
        self._sandbox.hand_over(self.server.data)
        self.server.start()
        return True

    def keep_as_starting_state(self) -> None:
        paths.remove(self._start)
        with self.server.stopped() as data:
            data.rename(self._start)

    def restore_starting_state(self) -> None:
        self.server.start_from(self._start)

    def spread_ids(self) -> None:
        self.restore_starting_state()
        counters = """
            select table_name, auto_increment from information_schema.tables join information_schema.columns
            using (table_schema, table_name)
            where table_schema = database() and extra = 'auto_increment' and data_type in ('int', 'bigint') order by 1
        """
        with closing(self.server.connect(SHOP)) as shop:
            for place, (table, counter) in enumerate(shop.rows(counters)):
                shop.rows(f"alter table {catalog.quoted(table)} auto_increment = {int(counter) + 1000 * (11 + place)}")
        self.keep_as_starting_state()

    def require(self) -> None:
        paths.require_room(self.server.folder.parent, paths.SCRATCH_REMEDY)
        if self._guard.overrun:
            raise Lost(f"The shop was stopped: {self._guard.overrun}.")
        if self.server.box and self.server.box.exit_code() is not None:
            raise Lost.of("The private MariaDB")

    @contextmanager
    def excusing(self) -> Iterator[None]:
        try:
            yield
        except (ShopBroken, Undecided):
            self.require()
            raise
        except (pymysql.OperationalError, pymysql.InterfaceError) as error:
            self.require()
            raise Lost(f"The private MariaDB failed: {error.args[-1]}") from None

    def _shut_out(self) -> None:
        with suppress(pymysql.Error, Undecided), closing(self.server.connect(database=None)) as admin:
            admin.rows(f"alter user {SHOP}@localhost account lock")
            self.server.disconnect_shop()


def opened(sandbox: Sandbox, folder: Path, clock: Mount, disk_mb: int) -> closing[MariaDBDatabase]:
    return closing(MariaDBDatabase(sandbox, folder, clock, disk_mb))
