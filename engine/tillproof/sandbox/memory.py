"""Caps a sandbox's memory as a whole. RLIMIT_DATA caps only each process, and cgroups need privileges."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_EVERY_SECONDS = 0.25
_PAGE = os.sysconf("SC_PAGE_SIZE")


class MemoryGuard:
    def __init__(self, procfs: Path, limit_mb: int, kill: Callable[[], None]) -> None:
        self.overrun: str | None = None
        self._procfs = procfs
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(limit_mb, kill), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self, limit_mb: int, kill: Callable[[], None]) -> None:
        while not self._stopped.wait(_EVERY_SECONDS):
            if self._private_bytes() > limit_mb << 20:
                self.overrun = f"it used more than {limit_mb} MB of memory (limits.memory_mb)"
                kill()
                return

    def _private_bytes(self) -> int:
        pages = 0
        with suppress(OSError):
            # Until the sandbox has its own root, the path leads to the host's processes.
            if self._procfs.stat().st_dev == Path("/proc").stat().st_dev:
                return 0
            for process in self._procfs.iterdir():
                if process.name.isdigit():
                    with suppress(OSError, ValueError):
                        _, resident, shared = map(int, (process / "statm").read_bytes().split()[:3])
                        pages += resident - shared
        return pages * _PAGE
