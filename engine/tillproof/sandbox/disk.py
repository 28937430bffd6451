"""Caps what is written to some folders. Quotas need privileges, so the folders are measured."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

_LEAST_BYTES = 4096
"""For each entry, so that empty files count too."""
_SECONDS_BETWEEN_WALKS = 30


class Cap:
    """Walking a tree is slow and asking for free space is not. So it walks once enough space has gone to matter."""

    def __init__(
        self, what: str, folders: Sequence[Path], limit_mb: int, processes: Callable[[], Iterable[Path]] = tuple
    ) -> None:
        self._why = f"{what} took more than {limit_mb} MB of disk (limits.disk_mb)"
        self._folders, self._processes, self._limit = folders, processes, limit_mb << 20
        # Where there are no overlays, a folder begins as a whole copy of the shop.
        self._since = time.time() - 1
        self._free = self._room()
        self._could_be = 0
        self._walked = time.monotonic()

    def __call__(self) -> str | None:
        was, self._free = self._free, self._room()
        self._could_be += max(was - self._free, 0)
        # Another program that frees space could hide the shop's writes.
        if self._could_be <= self._limit and time.monotonic() < self._walked + _SECONDS_BETWEEN_WALKS:
            return None
        self._could_be = self._measure()
        self._walked = time.monotonic()
        return self._why if self._could_be > self._limit else None

    def _room(self) -> int:
        try:
            found = os.statvfs(self._folders[0])
        except OSError:
            return 0
        return found.f_bfree * found.f_frsize + found.f_ffree * _LEAST_BYTES

    def _measure(self) -> int:
        entries = chain(_entries(self._folders), _deleted(self._processes()))
        new = {(entry.st_dev, entry.st_ino): entry.st_blocks for entry in entries if entry.st_ctime >= self._since}
        return sum(max(blocks * 512, _LEAST_BYTES) for blocks in new.values())


def _entries(folders: Sequence[Path]) -> Iterator[os.stat_result]:
    left = [str(folder) for folder in folders]
    while left:
        with suppress(OSError), os.scandir(left.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    yield (found := entry.stat(follow_symlinks=False))
                    if stat.S_ISDIR(found.st_mode):
                        left.append(entry.path)


def _deleted(processes: Iterable[Path]) -> Iterator[os.stat_result]:
    """A file that is still open keeps its space, as temporary files and rotated logs do."""
    for process in processes:
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    if stat.S_ISREG((found := descriptor.stat()).st_mode) and not found.st_nlink:
                        yield found
