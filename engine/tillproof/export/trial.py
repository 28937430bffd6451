"""Runs an exported test as its maintainer would: in a sandbox that has the shop and its database, and no adapter."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tillproof.export.languages import FOLDER, MARKER, Test
from tillproof.machine import paths, programs
from tillproof.sandbox import installs
from tillproof.sandbox.interface import SHOP, VENV, Limits, Mount, Runtime, Sandbox, Spec, Tree
from tillproof.sandbox.output import run
from tillproof.services.mariadb import server as mariadb
from tillproof.services.mariadb.database import MariaDBDatabase
from tillproof.services.postgres import server as postgres
from tillproof.services.postgres.database import server_of
from tillproof.services.sql.database import Database

_TOOLS = "/opt/test-tools"
_SERVER = "/run/database"
_SECONDS = 900
_INSTALL = {
    Runtime.PYTHON: (
        installs.NEW_VENV,
        f"pip install -q --target tools pytest==9.* 'psycopg[binary]==3.*' pymysql==1.* && rm -r {VENV}",
    ),
    Runtime.NODE: ("npm install --silent --ignore-scripts --prefix tools pg@8 mysql2@3",),
}
_LOOK_UP = {Runtime.PYTHON: {"PYTHONPATH": _TOOLS}, Runtime.NODE: {"NODE_PATH": f"{_TOOLS}/node_modules"}}


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    BROKE = "broke"
    """It ended in some other way than by one of its assertions."""


@dataclass(frozen=True)
class Login:
    """How a test reaches the database server, where it makes a database of its own."""

    socket: Mount
    env: Mapping[str, str]


def admitted(database: Database) -> Login:
    server = database.server if isinstance(database, MariaDBDatabase) else server_of(database)
    server.admit_tester()
    socket = Mount(Path(server.socket), f"{_SERVER}/{Path(server.socket).name}", writable=True)
    if isinstance(server, mariadb.MariaDB):
        return Login(socket, {"MYSQL_HOST": socket.at, "MYSQL_USER": mariadb.TESTER, "MYSQL_PWD": mariadb.TESTER})
    return Login(socket, {"PGHOST": _SERVER, "PGUSER": postgres.TESTER})


@dataclass(frozen=True)
class SandboxedTests:
    sandbox: Sandbox
    runtime: Runtime
    login: Login
    limits: Limits

    def run(self, test: Test, tree: Tree, scratch: Path) -> tuple[Result, str]:
        """On a copy of the tree, so that no run leaves anything for the next."""
        mounts = [self.login.socket, *self._tools()]
        env = {**self.login.env, **_LOOK_UP.get(self.runtime, {})}
        env |= {variable.name: variable.value for variable in test.variables}
        files = {f"{SHOP}/{FOLDER}/{name}": text.encode() for name, text in test.files.items()}
        # The word is looked for here, since only the end of a log is kept.
        script = f"timeout {_SECONDS} {test.command} >/tmp/log 2>&1 && exit; "
        script += 'cat /tmp/log; grep -qE "$0" /tmp/log && exit 1; exit 2'
        argv = ("sh", "-c", script, rf"(AssertionError[^,]*: |error: .|^ *){MARKER}")
        copy = self.sandbox.branch(tree, scratch)
        finished = run(self.sandbox, Spec(argv, env, self.runtime, copy, tuple(mounts), files, limits=self.limits))
        paths.remove(scratch)
        return {0: Result.PASSED, 1: Result.FAILED}.get(finished.code, Result.BROKE), finished.log

    def _tools(self) -> list[Mount]:
        if self.runtime is Runtime.PHP:
            programs.need(programs.PHPUNIT)
            return []
        tools = installs.install(self.sandbox, self.runtime, installs.Stage("the test runner", _INSTALL[self.runtime]))
        return [Mount(tools.folder / "tools", _TOOLS)]
