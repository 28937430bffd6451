"""The one phase with a network: installing dependencies, once, into the cache."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from tillproof.errors import BadInput, ShopBroken
from tillproof.machine import paths, touches
from tillproof.machine.cache import Entry, key_of
from tillproof.sandbox import copies, listings, online
from tillproof.sandbox.interface import DOWNLOADS, VENV, Limits, Runtime, Sandbox, Spec, Tree
from tillproof.sandbox.output import run

log = structlog.get_logger()

NEW_VENV = f'"$TILLPROOF_PYTHON" -m venv {VENV}'

_PACKAGES = (VENV, "node_modules")
_FILES, _TOUCHED, _LISTED = "files", "touched.json", "listed.json"


@dataclass(frozen=True)
class Stage:
    name: str
    commands: Sequence[str]
    folder: Path = Path()
    files: Sequence[Path] = ()
    """Those in `folder` that the commands get a copy of."""
    earlier: Entry | None = None
    """An install whose packages they get too."""
    limits: Limits = field(default_factory=Limits)
    habits: listings.Habits | None = None
    """Where they are not known, any file that comes or goes may matter."""


def install(sandbox: Sandbox, runtime: Runtime, stage: Stage) -> Entry:
    """Runs the commands, unless they have run on files that differ only where they did not look."""
    plain = (name for name in sorted(stage.files) if _is_plain(stage.folder / name))
    digests = {str(name): digest_of(stage.folder, [name]) for name in plain}
    outline = [_outline(stage.folder, name) for name in sorted(stage.files) if not _is_free(stage, name)]
    free = {str(name): _free_outline(stage.folder, name) for name in sorted(stage.files) if _is_free(stage, name)}
    setting = tuple(stage.commands), sandbox.fingerprint(runtime), stage.earlier and stage.earlier.edition
    family = f"install-{key_of(outline, setting)}"

    def fits(entry: Path) -> bool:
        touched, (old, looked_into) = (json.loads((entry / name).read_text()) for name in (_TOUCHED, _LISTED))
        is_same = all(digests.get(name) == digest for name, digest in touched.items())
        return is_same and listings.can_become(old, free, looked_into, entry / _FILES)

    def make(entry: Path) -> None:
        if stage.commands and (alike := sandbox.cache.find(family, fits)):
            touched, (old, looked_into) = (json.loads((alike / name).read_text()) for name in (_TOUCHED, _LISTED))
            copies.copy(alike / _FILES, entry / _FILES, shares=True)
            listings.remove(old.keys() - free.keys(), entry / _FILES)
            others = sorted(map(Path, (digests.keys() - touched.keys()) | (free.keys() - old.keys())))
            _fill(sandbox, stage.folder, others, digests, entry / _FILES)
        else:
            seen = _afresh(sandbox, runtime, stage, digests, entry / _FILES)
            touched = {name: digest for name, digest in digests.items() if name in seen}
            looked_into = stage.habits.looked_into(seen - touched.keys(), touched) if stage.habits else []
        (entry / _LISTED).write_text(json.dumps([free, looked_into]))
        (entry / _TOUCHED).write_text(json.dumps(touched))

    made = sandbox.cache.made_once(f"{family}-{key_of(digests, *free.items())}", make)
    return Entry(made.folder / _FILES, made.edition)


def digest_of(root: Path, files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        path = root / name
        content = _content(path)
        digest.update(repr((str(name), path.lstat().st_mode & 0o170100, len(content))).encode() + content)
    return digest.hexdigest()


def copy_files(folder: Path, files: Iterable[Path], into: Path) -> None:
    for name in files:
        source, copy = folder / name, into / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            copy.unlink(missing_ok=True)
            copy.symlink_to(source.readlink())
        elif source.is_dir():
            copy.mkdir(exist_ok=True)
        else:
            copy.unlink(missing_ok=True)  # another install may share it
            shutil.copyfile(source, copy)
            copy.chmod(0o755 if source.stat().st_mode & 0o100 else 0o644)


def _content(path: Path) -> bytes:
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return b"" if path.is_dir() else path.read_bytes()


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _outline(folder: Path, name: Path) -> tuple[object, ...]:
    """What a command may ask of a file without opening it: that it is there, can be run, is empty, or is a link."""
    path = folder / name
    found = path.lstat()
    return str(name), found.st_mode & 0o170100, found.st_size > 0 if _is_plain(path) else _content(path)


def _is_free(stage: Stage, name: Path) -> bool:
    """It may come and go, if the commands did not look into its folder."""
    return stage.habits is not None and name not in stage.habits.sought and not (stage.folder / name).is_symlink()


def _free_outline(folder: Path, name: Path) -> str:
    return f"{'f' if _is_plain(folder / name) else 'd'} {_outline(folder, name)[1:]}"


def _fill(sandbox: Sandbox, folder: Path, files: Sequence[Path], digests: Mapping[str, str], into: Path) -> None:
    copy_files(folder, files, into)
    for name in files:
        # Or the cache would keep one version under the key of another.
        if str(name) in digests and digest_of(into, [name]) != digests[str(name)]:
            raise BadInput(f"{folder / name} changed while it was being copied. Try again.")
    sandbox.hand_over(into)


def _afresh(sandbox: Sandbox, runtime: Runtime, stage: Stage, digests: Mapping[str, str], into: Path) -> set[str]:
    """Gives the files and folders that the result may depend on."""
    into.mkdir()
    _fill(sandbox, stage.folder, stage.files, digests, into)
    for packages in (stage.earlier.folder / name for name in _PACKAGES) if stage.earlier else ():
        if packages.exists():
            copies.copy(packages, into, shares=not stage.commands)
    if not stage.commands:
        return set()
    env, mounts = online.settings(runtime)
    prelude = online.NODE_HEADERS if runtime is Runtime.NODE else ""
    folders = [str(name) for name in stage.files if _is_free(stage, name) and str(name) not in digests]
    with touches.noted(into, [*digests, *folders]) as touched:
        for command in stage.commands:
            log.info("progress", doing=f"Installing {stage.name} (once): {command}")
            spec = Spec(
                ("sh", "-c", prelude + command), env, runtime, Tree((into,)), mounts, online=True, limits=stage.limits
            )
            if (finished := run(sandbox, spec)).code:
                raise ShopBroken(f"Installing {stage.name} failed: `{command}` {finished.how}.", finished.log)
    paths.remove(into / DOWNLOADS)
    return touched
