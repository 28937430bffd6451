"""Runs an exported test as its maintainer would: in a sandbox that has the shop and Postgres, and no adapter."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tillproof.export.languages import FOLDER, MARKER, Test
from tillproof.machine import paths, programs
from tillproof.sandbox import installs
from tillproof.sandbox.interface import SHOP, VENV, Limits, Mount, Runtime, Sandbox, Spec, Tree
from tillproof.sandbox.output import run
from tillproof.services.postgres import server

_TOOLS = "/opt/test-tools"
_SECONDS = 900
_INSTALL = {
    Runtime.PYTHON: (
        installs.NEW_VENV,
        f"pip install -q --target tools pytest==9.* 'psycopg[binary]==3.*' && rm -r {VENV}",
    ),
    Runtime.NODE: ("npm install --silent --ignore-scripts --prefix tools pg@8",),
}
_LOOK_UP = {Runtime.PYTHON: {"PYTHONPATH": _TOOLS}, Runtime.NODE: {"NODE_PATH": f"{_TOOLS}/node_modules"}}


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    BROKE = "broke"
    """It ended in some other way than by one of its assertions."""


@dataclass(frozen=True)
class SandboxedTests:
    sandbox: Sandbox
    runtime: Runtime
    postgres: server.Postgres
    limits: Limits

    def run(self, test: Test, tree: Tree, scratch: Path) -> tuple[Result, str]:
        """On a copy of the tree, so that no run leaves anything for the next."""
        socket = Path(self.postgres.socket)
        mounts = [Mount(socket, f"/run/postgres/{socket.name}", writable=True), *self._tools()]
        env = {"PGHOST": "/run/postgres", "PGUSER": server.TESTER, **_LOOK_UP.get(self.runtime, {})}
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
