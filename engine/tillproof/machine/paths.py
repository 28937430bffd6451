"""Where bundled files, the cache and scratch space live."""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_SCRATCH_PREFIX = "tillproof-"
_OWNER_LOCK = "owner.lock"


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
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    """A folder in the cache. It is never seen half made, by this engine or another."""
    with locked(folder.with_name(f"{folder.name}.lock")):
        if not folder.is_dir():
            partial = folder.with_name(f"{folder.name}.partial")
            remove(partial)
            try:
                partial.mkdir()
                make(partial)
                partial.rename(folder)
            finally:
                remove(partial)
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    """A private folder, removed on the way out, or by the next engine if this one is killed."""
    _sweep()
    folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX)).resolve()
    try:
        with locked(folder / "starting.lock"):
            # Renamed once held, so that a sweep never finds it free.
            (folder / "starting.lock").rename(folder / _OWNER_LOCK)
            yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    """Removes a tree, even one whose folders a shop or overlayfs made unreadable."""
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
                    remove(lock.parent)
