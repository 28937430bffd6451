"""Runs one of `build`, `migrate` and `setup`, or takes what it left from the cache.

What is kept is encrypted with a digest of all that went into it. So only someone who has the shop's secret files,
its `env` and its patches can read it.
"""

import hashlib
import mmap
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import structlog

from tillproof.execution.environment import Environment
from tillproof.machine import paths, seals
from tillproof.machine.cache import key_of
from tillproof.sandbox.changes import Changes
from tillproof.sandbox.interface import Tree

log = structlog.get_logger()

_INDEX = "index"
"""Names an entry's other files. Without it, the entry only says that the phase cannot be kept."""
_OUR_CODE = ("execution/build.py", "execution/phases.py", "hosting/**/*.py", "sandbox/**/*.py", "targets/patches.py")
_OUR_DATABASES = tuple(f"services/*/{name}.py" for name in ("database", "dumps", "scripts", "server"))


@dataclass(frozen=True)
class Phase:
    doing: str
    inputs: tuple[object, ...]
    """All that its result depends on, but for what every phase has: `env`, the limits and tillproof itself."""
    run: Callable[[], bool]
    """Gives False if it did something that neither the files nor the database hold."""
    tree: Tree | None = None
    """Where the files that it writes are to be."""
    has_database: bool = False


@dataclass(frozen=True)
class Result:
    is_kept: bool
    edition: str
    """Names this very result, since a phase that is run again may give another."""


def once(environment: Environment, phase: Phase) -> Result:
    program = environment.program
    inputs = phase.doing, phase.inputs, program.env, program.hosts, program.limits, _our_code()
    key = hashlib.sha256(ascii(inputs).encode()).digest()
    (plain := environment.new_folder()).mkdir()
    environment.sandbox.hand_over(plain)
    changes = Changes(environment.sandbox, phase.tree, program.limits, plain) if phase.tree else None
    has_run = False

    def make(into: Path) -> None:
        nonlocal has_run
        has_run = True
        if _run_and_save(environment, phase, changes, plain):
            _seal(plain, key, into)
        environment.database.require()  # what was made while the database or the disk was failing must not be kept

    try:
        entry = environment.sandbox.cache.made_once(f"phase-{key_of(key)}", make)
        if has_run:
            is_kept = (entry.folder / _INDEX).exists()
        elif is_kept := _unseal(entry.folder, key, plain) and _restore(environment, phase, changes, plain):
            log.info("progress", doing=f"{phase.doing}: taken from the cache")
        else:
            phase.run()
    finally:
        paths.remove(plain)
    return Result(is_kept, entry.edition if is_kept else uuid.uuid4().hex)


def _run_and_save(environment: Environment, phase: Phase, changes: Changes | None, plain: Path) -> bool:
    before = changes.listing() if changes else None
    return (
        phase.run()
        and (changes is None or changes.save(before))
        # This goes on from the dump, so that the first scan is like the later ones.
        and (not phase.has_database or _save_data(environment, plain))
        and not any(_has_our_authority(environment, file) for file in plain.iterdir())
    )


def _save_data(environment: Environment, plain: Path) -> bool:
    if environment.redis:
        environment.redis.save(plain)
    return environment.database.save(plain)


def _has_our_authority(environment: Environment, file: Path) -> bool:
    """Each command makes a certificate authority of its own, so a copy of this one would be of no use to the next."""
    signature = environment.authority_pem.splitlines()[-3]
    with file.open("rb") as opened:
        if not file.stat().st_size:
            return False
        with mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(signature) >= 0


def _restore(environment: Environment, phase: Phase, changes: Changes | None, plain: Path) -> bool:
    environment.sandbox.hand_over(plain)
    if phase.has_database and not environment.database.load(plain):
        return False
    if phase.has_database and environment.redis:
        environment.redis.load(plain)
    if changes:
        changes.redo()
    return True


def _seal(plain: Path, key: bytes, into: Path) -> None:
    (plain / _INDEX).write_text(" ".join(file.name for file in plain.iterdir()))
    for file in plain.iterdir():
        seals.seal(file, key, into / file.name)


def _unseal(entry: Path, key: bytes, plain: Path) -> bool:
    def unsealed(name: str) -> bool:
        return (entry / name).exists() and seals.unseal(entry / name, key, plain / name)

    return unsealed(_INDEX) and all(map(unsealed, (plain / _INDEX).read_text().split()))


@cache
def _our_code() -> str:
    """What decides the files, programs and database that a phase meets, and how its result is kept."""
    files = [file for pattern in (*_OUR_CODE, *_OUR_DATABASES) for file in Path(__file__).parents[1].glob(pattern)]
    files += [*paths.bundled("adapters").glob("*/host/*.*"), *paths.bundled("sandboxes").glob("*.toml")]
    files += filter(Path.is_file, paths.bundled("adapters", "node", "next").rglob("*"))
    return key_of(*sorted(file.read_bytes() for file in files))
