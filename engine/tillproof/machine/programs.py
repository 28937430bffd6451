"""Finds the programs that the engine runs: the machine's own first, then those that `setup` installed."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tillproof.errors import MachineUnfit
from tillproof.machine import paths


@dataclass(frozen=True)
class Program:
    name: str
    file: str
    debian: str | None
    conda: str
    oldest: tuple[int, ...] = ()
    beside: tuple[str, ...] = ()
    """Other commands that must be in the same folder."""
    patterns: tuple[str, ...] = ()
    """Where it lives when it is not on the PATH."""


BUBBLEWRAP = Program("bubblewrap", "bwrap", "bubblewrap", "bubblewrap", (0, 8))
# Debian 12's Node is too old, so it always comes from conda-forge.
NODE = Program("Node", "node", None, "nodejs=22", (20,), ("npm",))
POSTGRES = Program(
    "Postgres",
    "postgres",
    "postgresql",
    "postgresql",
    (14,),
    ("initdb",),
    ("usr/lib/postgresql/*/bin/postgres", "usr/pgsql-*/bin/postgres"),
)
FAKETIME = Program(
    "libfaketime",
    "libfaketime.so.1",
    "libfaketime",
    "libfaketime",
    patterns=("usr/lib*/faketime/libfaketime.so.1", "usr/lib/*/faketime/libfaketime.so.1"),
)
GIT = Program("git", "git", "git", "git")
ALL = (BUBBLEWRAP, NODE, POSTGRES, FAKETIME, GIT)


def private_prefix() -> Path:
    return paths.cache("programs")


def find(program: Program) -> Path | None:
    return next((path for path in _candidates(program) if _usable(program, path)), None)


@cache
def need(program: Program) -> Path:
    path = find(program)
    if path is None:
        version = f" {'.'.join(map(str, program.oldest))} or newer" if program.oldest else ""
        raise MachineUnfit(f"{program.name}{version} is not installed. Run `tillproof setup`.")
    return path


def prefix(path: Path) -> Path:
    """The installation that a program or library belongs to, which a sandbox must see in order to run it."""
    return next((folder.parent for folder in path.parents if folder.name in ("bin", "lib", "lib64")), path.parent)


def _candidates(program: Program) -> Iterator[Path]:
    if on_path := shutil.which(program.file):
        yield Path(on_path).resolve()
    yield Path("/usr/bin", program.file).resolve()
    for pattern in program.patterns:
        yield from sorted(Path("/").glob(pattern), reverse=True)
    for folder in ("bin", "lib/faketime"):
        yield private_prefix() / folder / program.file


def _usable(program: Program, path: Path) -> bool:
    home = Path.home().resolve()
    checks: tuple[Callable[[], bool], ...] = (
        path.is_file,
        lambda: all((path.parent / name).exists() for name in program.beside),
        # Showing such an installation to a sandbox would show it the user's own files.
        lambda: program is BUBBLEWRAP or not (home / ".local").is_relative_to(prefix(path)),
        lambda: not program.oldest or _version(path) >= program.oldest,
    )
    return all(check() for check in checks)


def _version(path: Path) -> tuple[int, ...]:
    try:
        printed = subprocess.run([path, "--version"], capture_output=True, text=True, check=False, env={}).stdout
    except OSError:
        return ()
    found = re.search(r"\d+(\.\d+)*", printed)
    return tuple(map(int, found[0].split("."))) if found else ()
