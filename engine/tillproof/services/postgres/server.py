"""A private Postgres, in a sandbox of its own. Only the engine can see its socket."""

import secrets
import select
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg import sql
from psycopg.rows import TupleRow

from tillproof.errors import MachineUnfit, Undecided
from tillproof.machine.cache import key_of
from tillproof.sandbox import copies
from tillproof.sandbox.interface import FAKETIME, Box, Lost, Mount, Runtime, Sandbox, Spec
from tillproof.sandbox.output import Tail, run

ADMIN = "postgres"
SHOP = "shop"
"""The shop's role and database. It is no superuser, so it can neither touch our records nor run programs."""
OBSERVER = "tillproof"
TESTER = "tester"
"""Exists only while an exported test is being tried."""
PORT = 5432

_TEMPLATE = "starting_state"
_START_SECONDS = 120
_SETTINGS = {
    "listen_addresses": "",
    "unix_socket_directories": "/pg",
    "hba_file": "/etc/pg_hba.conf",
    "fsync": "off",
    "max_wal_size": "1GB",
    "wal_init_zero": "off",
    "full_page_writes": "off",
    "jit": "off",
    "max_connections": "200",
    "timezone": "UTC",
    # It takes locks, and changes plans, at moments that no seed decides.
    "autovacuum": "off",
    # So that the victim is always the statement that closes the cycle.
    "deadlock_timeout": "1ms",
    "log_min_messages": "fatal",
    "log_min_error_statement": "panic",
}
_ACCESS = f"local {SHOP} {SHOP} trust\nlocal all {TESTER} trust\nlocal all {ADMIN},{OBSERVER} password\n"

Connection = psycopg.Connection[TupleRow]


@dataclass(frozen=True)
class Postgres:
    folder: Path
    password: str

    @property
    def socket(self) -> str:
        return str(self.folder / f".s.PGSQL.{PORT}")

    def connect(self, role: str = ADMIN, database: str = SHOP) -> Connection:
        # Spelt out, so that the user's own PG* variables cannot send us to another server.
        return psycopg.connect(
            host=str(self.folder),
            hostaddr="",
            port=PORT,
            user=role,
            password=self.password,
            dbname=database,
            options="",
            client_encoding="UTF8",
            autocommit=True,
        )

    def empty(self) -> None:
        self._run(f"drop database if exists {SHOP} with (force)", f"create database {SHOP} owner {SHOP}")

    def admit_tester(self) -> None:
        self._run(f"create role {TESTER} login createdb")

    def keep_as_starting_state(self) -> None:
        self.disconnect_shop()
        self._run(f"drop database if exists {_TEMPLATE}", f"alter database {SHOP} rename to {_TEMPLATE}")

    def restore_starting_state(self) -> None:
        self._run(
            f"drop database if exists {SHOP} with (force)",
            f"create database {SHOP} template {_TEMPLATE} owner {SHOP}",
            # A template does not pass on what ALTER DATABASE has set.
            f"""insert into pg_db_role_setting
                select new.oid, setrole, setconfig from pg_db_role_setting, pg_database old, pg_database new
                where setdatabase = old.oid and old.datname = '{_TEMPLATE}' and new.datname = '{SHOP}'""",
        )

    def disconnect_shop(self) -> None:
        """Returns once the shop's backends have gone, and their locks with them. A dead Postgres has none."""
        with suppress(psycopg.OperationalError), self.connect(database=ADMIN) as connection:
            ending = "select pg_terminate_backend(pid) from pg_stat_activity where usename = %s"
            deadline = time.monotonic() + _START_SECONDS
            while connection.execute(ending, [SHOP]).fetchall():
                if time.monotonic() > deadline:
                    raise Undecided("One of the shop's Postgres sessions does not end.")
                time.sleep(0.002)

    def _run(self, *statements: str) -> None:
        with self.connect(database=ADMIN) as connection:
            for statement in statements:
                connection.execute(statement)


@contextmanager
def running(sandbox: Sandbox, folder: Path, clock: Mount) -> Iterator[Postgres]:
    """`clock` is a file that holds how far ahead of real time Postgres is."""
    folder.mkdir()
    sandbox.hand_over(folder)
    copies.copy(_cluster(sandbox), folder)
    postgres = Postgres(folder, secrets.token_hex(16))
    with closing(sandbox.start(_spec(postgres, clock))) as box:
        try:
            with _await(postgres, box) as connection:
                connection.execute(f"create role {SHOP} login")
                observer = f"create role {OBSERVER} login bypassrls password {{}} in role pg_read_all_data"
                connection.execute(sql.SQL(observer).format(postgres.password))
        except psycopg.OperationalError:
            raise Lost.of("The private Postgres") from None
        yield postgres


def _cluster(sandbox: Sandbox) -> Path:
    """What initdb makes, once, since copying it is quicker."""

    def make(folder: Path) -> None:
        sandbox.hand_over(folder)
        argv = ("initdb", "-D", "/pg/data", "-U", ADMIN, "-E", "UTF8", "--locale=C.UTF-8", "--wal-segsize=1", "-N")
        spec = Spec(argv, runtime=Runtime.POSTGRES, mounts=(Mount(folder, "/pg", writable=True),))
        if (finished := run(sandbox, spec)).code:
            raise MachineUnfit("The private Postgres could not be made.", finished.log)

    return sandbox.cache.made_once(f"cluster-{key_of(sandbox.fingerprint(Runtime.POSTGRES))}", make).folder / "data"


def _spec(postgres: Postgres, clock: Mount) -> Spec:
    script = """
        postgres --single -F -D /pg/data postgres </etc/pg_password >/dev/null &&
        LD_PRELOAD=$0 exec postgres -D /pg/data "$@" 2>/pg/log
    """
    settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
    return Spec(
        argv=("sh", "-c", script, FAKETIME, *settings),
        env={"FAKETIME_TIMESTAMP_FILE": clock.at, "FAKETIME_NO_CACHE": "1", "DONT_FAKE_MONOTONIC": "1"},
        runtime=Runtime.POSTGRES,
        mounts=(Mount(postgres.folder, "/pg", writable=True), clock),
        files={
            "/etc/pg_hba.conf": _ACCESS.encode(),
            "/etc/pg_password": f"alter role {ADMIN} password '{postgres.password}'\n".encode(),
        },
    )


def _await(postgres: Postgres, box: Box) -> Connection:
    tail = Tail()
    watch = select.poll()
    watch.register(box.output)
    deadline = time.monotonic() + _START_SECONDS
    why = ""
    while time.monotonic() < deadline and (not watch.poll(10) or tail.read(box.output)):
        try:
            return postgres.connect(database=ADMIN)
        except psycopg.OperationalError as error:
            why = str(error)
    log = postgres.folder / "log"
    printed = "\n".join([str(tail), log.read_text(errors="replace")[-2000:] if log.is_file() else "", why])
    raise MachineUnfit("The private Postgres did not start.", printed.strip())
