"""The one phase with a network: installing dependencies, once, into the cache."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import structlog

from tillproof.errors import ShopBroken
from tillproof.machine import paths
from tillproof.sandbox import online
from tillproof.sandbox.interface import VENV, Limits, Runtime, Sandbox, Spec, Tree
from tillproof.sandbox.output import run

log = structlog.get_logger()

NEW_VENV = f'"$TILLPROOF_PYTHON" -m venv {VENV}'


def install(
    sandbox: Sandbox,
    runtime: Runtime,
    name: str,
    digest: str,
    fill: Callable[[Path], None],
    commands: Sequence[str],
    limits: Limits,
) -> Tree:
    """Runs `commands` on the files that `fill` writes, unless the cache has the result for their `digest`."""
    key = hashlib.sha256(repr((digest, tuple(commands), sandbox.fingerprint(runtime))).encode()).hexdigest()[:16]

    def make(folder: Path) -> None:
        fill(folder)
        sandbox.hand_over(folder)
        _run_online(sandbox, runtime, name, Tree((folder,)), commands, limits)

    return Tree((paths.made_once(paths.cache("installs", key), make),))


def digest_of(root: Path, files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        path = root / name
        content = _content(path)
        digest.update(repr((str(name), path.lstat().st_mode & 0o170100, len(content))).encode() + content)
    return digest.hexdigest()


def _content(path: Path) -> bytes:
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return b"" if path.is_dir() else path.read_bytes()


def _run_online(
    sandbox: Sandbox, runtime: Runtime, name: str, tree: Tree, commands: Sequence[str], limits: Limits
) -> None:
    env, mounts = online.settings(runtime) if commands else ({}, ())
    for command in commands:
        log.info("progress", doing=f"Installing {name} (once): {command}")
        spec = Spec(("sh", "-c", command), env, runtime, tree, mounts, online=True, limits=limits)
        finished = run(sandbox, spec)
        if finished.code:
            raise ShopBroken(f"Installing {name} failed: `{command}` {finished.how}.", finished.log)
