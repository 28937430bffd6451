"""Asks the kernel which files a command has opened, moved, linked or removed, from whatever sandbox."""

import ctypes
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

_ATTRIB, _OPEN, _DELETE_SELF, _MOVE_SELF, _ONESHOT = 0x4, 0x20, 0x400, 0x800, 0x8000_0000
_FIRST_TOUCH = ctypes.c_uint32(_ATTRIB | _OPEN | _DELETE_SELF | _MOVE_SELF | _ONESHOT)


@contextmanager
def noted(folder: Path, names: Collection[str]) -> Iterator[set[str]]:
    """Gives a set, which at the end holds each of those files that may have been touched inside.

    A file's inotify watch ends at the first touch. So no event is read and none can be lost, and a file that could
    not be watched counts as touched.
    """
    libc, touched = ctypes.CDLL(None), set(names)
    inotify = libc.inotify_init1(os.O_CLOEXEC)
    try:
        places = {name: _place(folder / name) for name in names}
        watches = {name: libc.inotify_add_watch(inotify, os.fsencode(folder / name), _FIRST_TOUCH) for name in names}
        yield touched
        untouched = {name for name, watch in watches.items() if libc.inotify_rm_watch(inotify, watch) == 0}
        if untouched != touched:  # or perhaps this file system tells of nothing
            touched -= {name for name in untouched if _place(folder / name) == places[name]}
    finally:
        if inotify >= 0:
            os.close(inotify)


def _place(file: Path) -> tuple[str, int, int] | None:
    """A file's watch knows nothing of what is done to the folders above it."""
    try:
        return os.path.realpath(file), file.lstat().st_ino, file.parent.stat().st_mode & stat.S_IRWXU
    except OSError:
        return None
