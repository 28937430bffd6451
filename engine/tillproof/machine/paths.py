"""Where bundled files, the cache and scratch space live."""

import fcntl
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tillproof.errors import MachineUnfit

SCRATCH_REMEDY = "set TMPDIR to a folder on another disk"
CACHE_REMEDY = "set TILLPROOF_CACHE to a folder on another disk"

_PACKAGE = Path(__file__).resolve().parent.parent
_SCRATCH_PREFIX = "tillproof-"
_OWNER_LOCK = "owner.lock"
_LEAST_FREE_MB, _LEAST_FREE_FILES = 32, 100
"""Not zero, since a program that meets a full disk often takes back what it wrote."""


def bundled(*parts: str) -> Path:
    """A path under adapters/, fixtures/, proto/ or sandboxes/, in a wheel or a checkout."""
    packed = _PACKAGE / "_bundled"
    return (packed if packed.is_dir() else _PACKAGE.parent.parent).joinpath(*parts)


def cache(*parts: str) -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tillproof"
    return Path(os.environ.get("TILLPROOF_CACHE") or default).resolve().joinpath(*parts)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Excludes other engines. The kernel drops the lock if we die."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def scratch() -> Iterator[Path]:
    """A private folder, removed on the way out, or by the next engine if this one is killed."""
    _sweep()
    parent = Path(tempfile.gettempdir())
    require_room(parent, SCRATCH_REMEDY)
    folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX)).resolve()
    try:
        with needing_room(parent, SCRATCH_REMEDY), locked(folder / "starting.lock"):
            # Renamed once held, so that a sweep never finds it free.
            (folder / "starting.lock").rename(folder / _OWNER_LOCK)
            yield folder
    finally:
        _remove_scratch(folder)


def require_room(folder: Path, remedy: str) -> None:
    disk = os.statvfs(folder)
    lacks_space = disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE_MB << 20
    if lacks_space or (disk.f_files and disk.f_favail < _LEAST_FREE_FILES):
        raise MachineUnfit(f"The disk that holds {folder} is full, or nearly. Make room there, or {remedy}.")


@contextmanager
def needing_room(folder: Path, remedy: str) -> Iterator[None]:
    """A full disk shows as all kinds of errors, some of which look like the shop's."""
    require_room(folder, remedy)
    try:
        yield
    except Exception:
        require_room(folder, remedy)
        raise


def remove(folder: Path) -> None:
    """Removes a tree, even one whose folders a shop or overlayfs made unreadable. Follows no link."""
    if folder.is_symlink():
        folder.unlink()
        return
    try:
        _remove(folder)
    except RecursionError:  # nested more deeply than Python can walk
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], capture_output=True, check=False)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(stat.S_IRWXU)
                with suppress(OSError):
                    child.rmdir()  # Docker's overlays leave an empty one of root's
    shutil.rmtree(folder, ignore_errors=True)


def _sweep() -> None:
    for lock in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*/{_OWNER_LOCK}"):
        with suppress(OSError):
            if lock.parent.lstat().st_uid == os.geteuid() and not lock.parent.is_symlink():
                with lock.open() as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove_scratch(lock.parent)


def _remove_scratch(folder: Path) -> None:
    """Its lock goes last, so that a sweep finds the rest if we are killed here."""
    for inner in folder.glob("*/"):
        remove(inner)
    remove(folder)
