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
from tillproof.machine import touches
from tillproof.machine.cache import Entry, key_of
from tillproof.sandbox import copies, online
from tillproof.sandbox.interface import VENV, Limits, Runtime, Sandbox, Spec, Tree
from tillproof.sandbox.output import run

log = structlog.get_logger()

NEW_VENV = f'"$TILLPROOF_PYTHON" -m venv {VENV}'

_PACKAGES = (VENV, "node_modules")
_FILES, _TOUCHED = "files", "touched.json"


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


def install(sandbox: Sandbox, runtime: Runtime, stage: Stage) -> Entry:
    """Runs the commands, unless they have run on files that differ only inside those which they left untouched."""
    plain = (name for name in sorted(stage.files) if _is_plain(stage.folder / name))
    digests = {str(name): digest_of(stage.folder, [name]) for name in plain}
    outline = [_outline(stage.folder, name) for name in sorted(stage.files)]
    setting = tuple(stage.commands), sandbox.fingerprint(runtime), stage.earlier and stage.earlier.edition
    family = f"install-{key_of(outline, setting)}"

    def fits(entry: Path) -> bool:
        return all(digests[name] == digest for name, digest in json.loads((entry / _TOUCHED).read_text()).items())

    def make(entry: Path) -> None:
        if stage.commands and (alike := sandbox.cache.find(family, fits)):
            touched = json.loads((alike / _TOUCHED).read_text())
            copies.copy(alike / _FILES, entry / _FILES, shares=True)
            others = [Path(name) for name in digests if name not in touched]
            _fill(sandbox, stage.folder, others, digests, entry / _FILES)
        else:
            touched = {name: digests[name] for name in _afresh(sandbox, runtime, stage, digests, entry / _FILES)}
        (entry / _TOUCHED).write_text(json.dumps(touched))

    made = sandbox.cache.made_once(f"{family}-{key_of(digests)}", make)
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


def _fill(sandbox: Sandbox, folder: Path, files: Sequence[Path], digests: Mapping[str, str], into: Path) -> None:
    copy_files(folder, files, into)
    for name in files:
        # Or the cache would keep one version under the key of another.
        if str(name) in digests and digest_of(into, [name]) != digests[str(name)]:
            raise BadInput(f"{folder / name} changed while it was being copied. Try again.")
    sandbox.hand_over(into)


def _afresh(sandbox: Sandbox, runtime: Runtime, stage: Stage, digests: Mapping[str, str], into: Path) -> set[str]:
    """Gives the files that the result may depend on."""
    into.mkdir()
    _fill(sandbox, stage.folder, stage.files, digests, into)
    for packages in (stage.earlier.folder / name for name in _PACKAGES) if stage.earlier else ():
        if packages.exists():
            copies.copy(packages, into, shares=not stage.commands)
    if not stage.commands:
        return set()
    env, mounts = online.settings(runtime)
    with touches.noted(into, digests) as touched:
        for command in stage.commands:
            log.info("progress", doing=f"Installing {stage.name} (once): {command}")
            spec = Spec(("sh", "-c", command), env, runtime, Tree((into,)), mounts, online=True, limits=stage.limits)
            if (finished := run(sandbox, spec)).code:
                raise ShopBroken(f"Installing {stage.name} failed: `{command}` {finished.how}.", finished.log)
    return touched
