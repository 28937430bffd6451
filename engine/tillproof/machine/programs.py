"""Finds the programs that the engine runs: the machine's own first, then those that `setup` installed."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

from tillproof.errors import MachineUnfit
from tillproof.machine import packages, paths, versions


@dataclass(frozen=True)
class Program:
    name: str
    file: str
    debian: str | None
    conda: str | None
    oldest: tuple[int, ...] = ()
    beside: tuple[str, ...] = ()
    """Other commands that must be in the same folder."""
    patterns: tuple[str, ...] = ()
    """Where it lives when it is not on the PATH."""
    modules: tuple[str, ...] = ()
    """What `-m` must list."""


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
MARIADB = Program(
    "MariaDB",
    "mariadbd",
    "mariadb-server-core mariadb-client-core",
    None,
    (10, 6),
    patterns=("usr/sbin/mariadbd",),
)
FAKETIME = Program(
    "libfaketime",
    "libfaketime.so.1",
    "libfaketime",
    "libfaketime",
    patterns=("usr/lib*/faketime/libfaketime.so.1", "usr/lib/*/faketime/libfaketime.so.1"),
)
REDIS = Program("Redis", "redis-server", "redis-server", "redis-server", (7,))
GIT = Program("git", "git", "git", "git")
PYTHON = Program("Python", "python3", "python3-venv", "python=3.12", (3, 11))
PHP = Program(
    "PHP",
    "php",
    "php-cli php-curl php-mbstring php-pgsql php-xml",
    "php libcurl",
    (8, 1),
    modules=("curl", "pdo_pgsql", "posix", "tokenizer"),
)
PHP_MYSQL = replace(PHP, name="PHP with mysqli and pdo_mysql", debian="php-mysql", modules=("mysqli", "pdo_mysql"))
PHP_SQLITE = replace(PHP, name="PHP with pdo_sqlite", debian="php-sqlite3", modules=("pdo_sqlite",))
PHP_PROTOBUF = Program(
    "PHP's protobuf library",
    "Message.php",
    "php-google-protobuf",
    None,
    patterns=("usr/share/php/Google/Protobuf/Internal/Message.php",),
)
PHPUNIT = Program("PHPUnit", "phpunit", "phpunit", None)
DEBOOTSTRAP = Program("debootstrap", "debootstrap", "debootstrap", None, patterns=("usr/sbin/debootstrap",))
ESSENTIAL = (BUBBLEWRAP, NODE, PYTHON, POSTGRES, FAKETIME, GIT)
FOR_PHP = (PHP, PHP_PROTOBUF)
OPTIONAL = {
    "PHP shops": FOR_PHP,
    "shops on MySQL": (MARIADB,),
    "PHP shops on MySQL": (PHP_MYSQL,),
    "PHP shops on SQLite": (PHP_SQLITE,),
    "shops that use Redis": (REDIS,),
    "the exported tests of PHP shops": (PHPUNIT,),
}
SET_UP = (*ESSENTIAL, *chain.from_iterable(OPTIONAL.values()))
"""All that `setup` installs."""


def private_prefix() -> Path:
    return paths.cache("programs")


def find(program: Program) -> Path | None:
    return next((path for path in _candidates(program) if _usable(program, path)), None)


def may_install() -> bool:
    """Without being asked to by `setup`. ./run sets this."""
    return bool(os.environ.get("TILLPROOF_INSTALLS"))


@cache
def need(program: Program) -> Path:
    """What is missing is installed first, if that is allowed."""
    path = find(program)
    if path is None and may_install():
        install([program])
        path = find(program)
    if path is None:
        version = f" {'.'.join(map(str, program.oldest))} or newer" if program.oldest else ""
        remedy = "tillproof setup" if program in SET_UP else f"sudo apt-get install {program.debian}"
        raise MachineUnfit(f"{program.name}{version} is not installed. Run `{remedy}`.")
    return path


def install(wanted: Sequence[Program]) -> None:
    """Those that are missing: from Debian as root, else from conda-forge into the cache."""

    def missing() -> list[Program]:
        return [program for program in wanted if find(program) is None]

    with paths.locked(paths.cache("programs.lock")):
        packages.from_debian([name for program in missing() for name in (program.debian or "").split()])
        packages.from_conda([name for program in missing() for name in (program.conda or "").split()], private_prefix())
        # A library that only Debian has is plain files, which need no root.
        packages.unpack(
            [name for p in missing() if p.debian and not p.conda for name in p.debian.split()], private_prefix()
        )
    if left := missing():
        debian = " ".join(program.debian for program in left if program.debian)
        raise MachineUnfit(
            f"Could not install {', '.join(program.name for program in left)}. "
            "Put micromamba or conda on the PATH and try again"
            + (f", or run `sudo apt-get install {debian}`" if debian else "")
            + (". Node must be version 20 or newer, with npm." if NODE in left else ".")
        )


def prefix(path: Path) -> Path:
    """The installation that a program or library belongs to, which a sandbox must see in order to run it."""
    return next(
        (folder.parent for folder in path.parents if folder.name in ("bin", "sbin", "lib", "lib64")), path.parent
    )


def _candidates(program: Program) -> Iterator[Path]:
    if program is PYTHON:
        yield Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info)).resolve()
    if on_path := shutil.which(program.file):
        yield Path(on_path).resolve()
    yield Path("/usr/bin", program.file).resolve()
    for pattern in program.patterns:
        yield from sorted(Path("/").glob(pattern), reverse=True)
        yield from private_prefix().glob(pattern)
    for folder in ("bin", "lib/faketime"):
        yield private_prefix() / folder / program.file


def _usable(program: Program, path: Path) -> bool:
    home = Path.home().resolve()
    return (
        path.is_file()
        and all((path.parent / name).exists() for name in program.beside)
        # Showing such an installation to a sandbox would show it the user's own files.
        and (program is BUBBLEWRAP or not (home / ".local").is_relative_to(prefix(path)))
        and (not program.oldest or version_of(path) >= program.oldest)
        and not lacking_modules(program, path)
    )


def version_of(path: Path) -> versions.Version:
    return versions.found_in(_printed(path, "--version"))


def lacking_modules(program: Program, path: Path) -> list[str]:
    return sorted(set(program.modules) - set(_printed(path, "-m").split())) if program.modules else []


def _printed(path: Path, flag: str) -> str:
    try:
        return subprocess.run([path, flag], capture_output=True, text=True, check=False, env={}).stdout
    except OSError:
        return ""
