"""The folders that are made once and used by many commands. Those that have not been used for longest are removed.

An entry is a folder under `entries`. Whoever uses it holds a shared lock on its mark, whose time is that of the last
use. Pruning needs that lock alone, and touches no folder that lacks the mark.
"""

import fcntl
import hashlib
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from tillproof.errors import BadInput
from tillproof.machine import paths

_MARK, _CONTENT, _EDITION, _SIZE = ".tillproof-entry", "content", "edition", "size"
_PARTIAL, _MAKING = "partial", "making.lock"
_DEFAULT_MB, _UNUSED_SECONDS = 10_000, 30 * 86_400
_LEAST_BYTES = 1 << 20
"""For each entry, so that their number has a bound too."""


@dataclass(frozen=True)
class Entry:
    folder: Path
    edition: str
    """Differs each time that it is made. Put it in the key of whatever rests on it: a second making may differ."""


def key_of(*inputs: object) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:24]


class Cache:
    """One command's use of the cache. No command removes what this one has been given, until it is closed."""

    def __init__(self) -> None:
        self._top, self._most_bytes = paths.cache("entries"), _most_mb() << 20
        self._held: set[str] = set()
        self._locks = ExitStack()
        self._has_grown = False

    def made_once(self, name: str, make: Callable[[Path], None]) -> Entry:
        """It is never seen half made, by this engine or another."""
        home = self._hold(name)
        if not (home / _CONTENT).is_dir():
            with paths.locked(home / _MAKING):
                if not (home / _CONTENT).is_dir():
                    self._make(home, make)
        return Entry(home / _CONTENT, (home / _EDITION).read_text())

    def find(self, prefix: str, fits: Callable[[Path], bool]) -> Path | None:
        """The folder of an entry whose name begins so, and that fits."""
        for folder in self._top.glob(f"{prefix}*/{_CONTENT}"):
            # Asked again once it is held, since it may have been removed or made anew.
            with suppress(FileNotFoundError):
                if fits(folder) and fits(self._hold(folder.parent.name) / _CONTENT):
                    return folder
        return None

    def measure(self, folder: Path) -> None:
        """Call it after adding to an entry's folder."""
        self._has_grown = True
        (folder.parent / _SIZE).write_text(str(sum(_sizes(folder))))

    def close(self) -> None:
        with self._locks:
            if self._has_grown:
                _prune(self._top, self._most_bytes)

    def _hold(self, name: str) -> Path:
        home = self._top / name
        while name not in self._held:
            self._top.mkdir(parents=True, exist_ok=True)
            with paths.needing_room(self._top, paths.CACHE_REMEDY), suppress(FileNotFoundError):
                with suppress(FileExistsError):
                    home.mkdir()
                mark = self._locks.enter_context((home / _MARK).open("a+"))
                fcntl.flock(mark, fcntl.LOCK_SH)
                if os.path.samestat(os.fstat(mark.fileno()), (home / _MARK).stat()):  # or it was pruned as we waited
                    os.utime(mark.fileno())
                    self._held.add(name)
        return home

    def _make(self, home: Path, make: Callable[[Path], None]) -> None:
        self._has_grown = True
        paths.remove(partial := home / _PARTIAL)
        try:
            with paths.needing_room(self._top, paths.CACHE_REMEDY):
                partial.mkdir()
                make(partial)
                self.measure(partial)
                (home / _EDITION).write_text(uuid.uuid4().hex)
            paths.require_room(self._top, paths.CACHE_REMEDY)  # or an error that `make` ignored would be kept for good
            partial.rename(home / _CONTENT)
        finally:
            paths.remove(partial)


def _most_mb() -> int:
    given = os.environ.get("TILLPROOF_CACHE_MB") or str(_DEFAULT_MB)
    if not re.fullmatch(r"[0-9]{1,12}", given):
        raise BadInput(f"TILLPROOF_CACHE_MB is {given!r}. Set it to a whole number of megabytes, or unset it.")
    return int(given)


def _sizes(folder: Path) -> Iterator[int]:
    left = [str(folder)]
    while left:
        with suppress(OSError), os.scandir(left.pop()) as found:
            for file in found:
                yield file.stat(follow_symlinks=False).st_blocks * 512
                left += [file.path] if file.is_dir(follow_symlinks=False) else []


def _prune(top: Path, most_bytes: int) -> None:
    entries = []
    for mark in top.glob(f"*/{_MARK}"):
        with suppress(OSError):  # another engine may be pruning too
            if not mark.parent.is_symlink():
                entries.append((mark.stat().st_mtime, _size(mark.parent), mark.parent))
    total = sum(size for _, size, _ in entries)
    for used, size, home in sorted(entries):
        if not size or total > most_bytes or used < time.time() - _UNUSED_SECONDS:
            with suppress(OSError):
                _remove_unless_held(home)
                total -= size


def _size(home: Path) -> int:
    """Zero if its making failed, or has not ended."""
    noted = (home / _SIZE).read_text() if (home / _CONTENT).is_dir() else None
    return 0 if noted is None else max(int(noted or 0), _LEAST_BYTES)


def _remove_unless_held(home: Path) -> None:
    with (home / _MARK).open("r+") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(mark.fileno()), (home / _MARK).stat()):
            return  # another engine has pruned it, and this is a new one
        paths.remove(home / _PARTIAL)
        with suppress(FileNotFoundError):
            (home / _CONTENT).rename(home / _PARTIAL)  # so that being killed here leaves no half of it in use
        paths.remove(home / _PARTIAL)
        for name in (_EDITION, _SIZE, _MAKING, _MARK):
            (home / name).unlink(missing_ok=True)
        with suppress(OSError):
            home.rmdir()
