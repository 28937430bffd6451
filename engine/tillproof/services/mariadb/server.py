"""A private MariaDB, in a sandbox of its own. Only the engine can see its socket."""

import secrets
import select
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pymysql
from pymysql import converters
from pymysql.constants import CLIENT

from tillproof.errors import MachineUnfit, Undecided
from tillproof.machine import paths
from tillproof.machine.cache import key_of
from tillproof.sandbox import copies
from tillproof.sandbox.interface import FAKETIME, Box, Mount, Runtime, Sandbox, Spec
from tillproof.sandbox.output import Tail, run

ADMIN = "root"
SHOP = "shop"
"""The shop's user and database. It has no rights elsewhere, so it can neither touch our records nor any file."""
OBSERVER = "tillproof"
"""The user that runs the target's SQL, and the database of our records."""
TESTER = "tester"
"""Exists only while an exported test is being tried."""
PORT = 3306
ITS_NAME = f"In SQL, the shop's database is called `{SHOP}`: give the shop {{db.name}}, or leave the name out."

_START_SECONDS = 120
# Where the server was only unpacked, its messages and scripts are not under /usr.
_FIND_SERVER = 'base=$(dirname "$(dirname "$(PATH=$PATH:/usr/sbin command -v mariadbd)")");'
_FILES = (
    "--datadir=/db/data",
    "--innodb-log-file-size=8M",
    "--innodb-data-file-path=ibdata1:4M:autoextend",
    "--innodb-undo-tablespaces=0",
    "--innodb-use-native-aio=0",
    "--innodb-buffer-pool-size=64M",
)
_SETTINGS = (
    "--skip-networking",
    "--skip-ssl",
    "--socket=/db/socket",
    "--init-file=/etc/accounts.sql",
    "--character-set-server=utf8mb4",
    "--collation-server=utf8mb4_general_ci",
    "--max-allowed-packet=256M",
    "--max-connections=200",
    "--local-infile=0",
    # As MySQL has it. From 11.6, MariaDB would refuse a lock on a row that changed after the snapshot.
    "--loose-innodb-snapshot-isolation=0",
    "--debug-no-sync",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=0",
    "--innodb-buffer-pool-load-at-startup=0",
    # These would change plans, or end a wait or a connection, at moments that no seed decides.
    "--innodb-stats-auto-recalc=0",
    "--innodb-lock-wait-timeout=100000",
    "--wait-timeout=31536000",
    "--interactive-timeout=31536000",
)


class Client:
    """A connection of the engine's. Every cell comes as text, bytes or None."""

    def __init__(self, socket: str, user: str, password: str, database: str | None) -> None:
        self._connection = pymysql.connect(
            unix_socket=socket,
            user=user,
            password=password,
            database=database,
            charset="utf8mb4",
            autocommit=True,
            ssl_disabled=True,
            conv={kind: convert for kind, convert in converters.conversions.items() if isinstance(kind, type)},
            client_flag=CLIENT.MULTI_STATEMENTS,
        )
        self.columns: list[str] = []
        """Of the last result."""

    @cached_property
    def id(self) -> int:
        return int(self.rows("select connection_id()")[0][0])

    def rows(self, sql: str, arguments: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        """Of the first statement. Any others are run too."""
        with self._connection.cursor() as cursor:
            cursor.execute(sql, arguments)
            self.columns = [column[0] for column in cursor.description or ()]
            return list(cursor.fetchall())

    def close(self) -> None:
        with suppress(pymysql.Error):
            self._connection.close()


class MariaDB:
    """Its whole state is its folder of data, so a state is kept, and put back, by copying that while it is stopped."""

    def __init__(self, sandbox: Sandbox, folder: Path, clock: Mount) -> None:
        """`clock` is a file that holds how far ahead of real time the server is."""
        self.folder, self.data = folder, folder / "data"
        self.socket = str(folder / "socket")
        self.door = folder.with_name(f"{folder.name}-door") / "mysqld.sock"
        """Where the gate listens for clients that take `localhost` to mean a socket file."""
        self.box: Box | None = None
        self.version = ""
        self._sandbox, self._clock = sandbox, clock
        self._password = secrets.token_hex(16)
        folder.mkdir()
        self.door.parent.mkdir()
        for own in (folder, self.door.parent):
            sandbox.hand_over(own)

    def connect(self, user: str = ADMIN, database: str | None = SHOP) -> Client:
        return Client(self.socket, user, "" if user == SHOP else self._password, database)

    def start_empty(self) -> None:
        self.start_from(_new_data(self._sandbox))

    def start_from(self, data: Path) -> None:
        self.kill()
        paths.remove(self.data)
        copies.copy(data, self.folder)
        self.start()

    def start(self) -> None:
        self.box = self._sandbox.start(self._spec())
        with closing(self._await(self.box)) as admin:
            self.version = admin.rows("select version()")[0][0].partition("-")[0]

    @contextmanager
    def stopped(self) -> Iterator[Path]:
        """Gives its data, with all written out. It stays stopped."""
        if box := self.box:
            with closing(self.connect(database=None)) as admin:
                admin.rows("shutdown")
            tail, deadline = Tail(), time.monotonic() + _START_SECONDS
            while _prints(box, tail):
                if time.monotonic() > deadline:
                    raise Undecided("The private MariaDB does not stop.")
            self.kill()
        yield self.data

    def kill(self) -> None:
        box, self.box = self.box, None
        if box:
            box.close()

    def admit_tester(self) -> None:
        self.start_empty()
        with closing(self.connect()) as admin:
            admin.rows(f"grant all on `payment_test_%`.* to {TESTER}@localhost identified by '{TESTER}'")

    def disconnect_shop(self) -> None:
        """Returns once the shop's threads have gone, and their locks with them. A dead server has none."""
        with suppress(pymysql.OperationalError), closing(self.connect(database=None)) as admin:
            deadline = time.monotonic() + _START_SECONDS
            while admin.rows(f"select 1 from information_schema.processlist where user = '{SHOP}'; kill user {SHOP}"):
                if time.monotonic() > deadline:
                    raise Undecided("One of the shop's MariaDB sessions does not end.")
                time.sleep(0.002)

    def _spec(self) -> Spec:
        accounts = (
            f"create or replace user {SHOP}@localhost",
            f"create database if not exists {SHOP}",
            f"grant all on {SHOP}.* to {SHOP}@localhost",
            f"create or replace user {OBSERVER}@localhost identified by '{self._password}'",
            f"grant select, execute, show view on {SHOP}.* to {OBSERVER}@localhost",
            f"alter user {ADMIN}@localhost identified by '{self._password}'",
        )
        script = f"""{_FIND_SERVER}
            LD_PRELOAD=$0 exec "$base/sbin/mariadbd" --no-defaults --basedir="$base" "$@" 2>/db/log
        """
        return Spec(
            argv=("sh", "-c", script, FAKETIME, *_FILES, *_SETTINGS),
            env={"FAKETIME_TIMESTAMP_FILE": self._clock.at, "FAKETIME_NO_CACHE": "1", "DONT_FAKE_MONOTONIC": "1"},
            runtime=Runtime.MARIADB,
            mounts=(Mount(self.folder, "/db", writable=True), self._clock),
            files={"/etc/accounts.sql": "".join(f"{line};\n" for line in accounts).encode()},
        )

    def _await(self, box: Box) -> Client:
        tail, deadline = Tail(), time.monotonic() + _START_SECONDS
        why = ""
        while time.monotonic() < deadline and _prints(box, tail):
            try:
                return self.connect(database=None)
            except pymysql.OperationalError as error:
                why = str(error)
        log = self.folder / "log"
        printed = "\n".join([str(tail), log.read_text(errors="replace")[-2000:] if log.is_file() else "", why])
        raise MachineUnfit("The private MariaDB did not start.", printed.strip())


def _prints(box: Box, tail: Tail) -> bool:
    """Waits a moment. False once its output has ended, and so has it."""
    watch = select.poll()
    watch.register(box.output)
    return not watch.poll(10) or tail.read(box.output)


def _new_data(sandbox: Sandbox) -> Path:
    """What mariadb-install-db makes, once, since copying it is quicker."""

    def make(folder: Path) -> None:
        sandbox.hand_over(folder)
        script = f'{_FIND_SERVER} "$base/bin/mariadb-install-db" --no-defaults --basedir="$base" "$@"'
        options = ("--force", "--skip-name-resolve", "--skip-test-db", "--auth-root-authentication-method=normal")
        mounts = (Mount(folder, "/db", writable=True),)
        spec = Spec(("sh", "-c", script, "sh", *options, *_FILES), runtime=Runtime.MARIADB, mounts=mounts)
        if (finished := run(sandbox, spec)).code:
            raise MachineUnfit("The private MariaDB could not be made.", finished.log)
        paths.remove(folder / "data" / "sys")  # a hundred views for tuning, which every start would copy

    name = f"mariadb-{key_of(sandbox.fingerprint(Runtime.MARIADB), *_FILES)}"
    return sandbox.cache.made_once(name, make).folder / "data"
