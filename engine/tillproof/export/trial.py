"""Runs an exported test as its maintainer would: in a sandbox that has the shop and its database, and no adapter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from tillproof.export.languages import FOLDER, MARKER, Test
from tillproof.machine import paths, programs
from tillproof.sandbox import installs
from tillproof.sandbox.interface import FAKETIME, SHOP, TOOLS_PYTHON, VENV, Limits, Mount, Runtime, Sandbox, Spec, Tree
from tillproof.sandbox.output import run
from tillproof.services.mariadb import server as mariadb
from tillproof.services.mariadb.database import MariaDBDatabase
from tillproof.services.postgres import server as postgres
from tillproof.services.postgres.database import server_of
from tillproof.services.sql.database import Database
from tillproof.services.sqlite.database import SqliteDatabase
from tillproof.standin.main import COULD_NOT_RUN

_TOOLS = "/opt/test-tools"
_SERVER = "/run/database"
_SECONDS = 900
_INSTALL = installs.NEW_VENV, f"pip install -q --target tools pytest==9.* && rm -r {VENV}"
_PYTEST = installs.Stage("the test runner", _INSTALL)
# The word and the stand-in's reason are looked for here, since only the end of a log is kept.
_SCRIPT = f"""
export PAYMENT_TEST_PYTHON="${TOOLS_PYTHON}"
ls /usr/lib*/faketime /usr/lib/*/faketime 2>&1 | grep -q MT || export PAYMENT_TEST_FAKETIME={FAKETIME}
timeout {_SECONDS} $1 >/tmp/log 2>&1 && exit
grep -qE "$0" /tmp/log && cat /tmp/log && exit 1
grep -m1 -A19 "{COULD_NOT_RUN}" /tmp/log || cat /tmp/log; exit 2
"""


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    BROKE = "broke"
    """It ended in some other way than by one of its assertions."""


@dataclass(frozen=True)
class Login:
    """How a test reaches the database server, where it makes a database of its own."""

    mounts: tuple[Mount, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    tools: tuple[Runtime, ...] = ()
    """Those that bring its client."""


def admitted(database: Database) -> Login:
    if isinstance(database, SqliteDatabase):
        return Login()
    server = database.server if isinstance(database, MariaDBDatabase) else server_of(database)
    server.admit_tester()
    socket = Mount(Path(server.socket), f"{_SERVER}/{Path(server.socket).name}", writable=True)
    if isinstance(server, mariadb.MariaDB):
        env = {"MYSQL_HOST": socket.at, "MYSQL_USER": mariadb.TESTER, "MYSQL_PWD": mariadb.TESTER}
        return Login((socket,), env, (Runtime.MARIADB,))
    return Login((socket,), {"PGHOST": _SERVER, "PGUSER": postgres.TESTER}, (Runtime.POSTGRES,))


@dataclass(frozen=True)
class SandboxedTests:
    sandbox: Sandbox
    runtime: Runtime
    login: Login
    limits: Limits
    has_redis: bool
    hosts: tuple[str, ...]
    """They resolve, as on a maintainer's machine, since WordPress looks a host up before it calls it."""

    def run(self, test: Test, tree: Tree, scratch: Path) -> tuple[Result, str]:
        """On a copy of the tree, so that no run leaves anything for the next."""
        mounts = (*self.login.mounts, *self._runner())
        tools = (Runtime.PYTHON, *self.login.tools, *([Runtime.REDIS] if self.has_redis else []))
        env = {**self.login.env, "PYTHONPATH": _TOOLS, **{variable.name: variable.value for variable in test.variables}}
        files = {f"{SHOP}/{FOLDER}/{name}": text.encode() for name, text in test.files.items()}
        argv = ("sh", "-c", _SCRIPT, rf"(AssertionError[^,]*: |error: .|^ *){MARKER}", test.command)
        copy = self.sandbox.branch(tree, scratch)
        spec = Spec(argv, env, self.runtime, copy, mounts, files, self.hosts, limits=self.limits, tools=tools)
        finished = run(self.sandbox, spec)
        paths.remove(scratch)
        return {0: Result.PASSED, 1: Result.FAILED}.get(finished.code, Result.BROKE), finished.log

    def _runner(self) -> list[Mount]:
        if self.runtime is Runtime.PHP:
            programs.need(programs.PHPUNIT)
        if self.runtime is not Runtime.PYTHON:
            return []
        return [Mount(installs.install(self.sandbox, self.runtime, _PYTEST).folder / "tools", _TOOLS)]
