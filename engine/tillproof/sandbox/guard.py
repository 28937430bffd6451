"""Watches the limits that the kernel cannot keep for us without privileges, and kills what breaks one."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from tillproof.sandbox import disk, memory
from tillproof.sandbox.interface import Spec

_EVERY_SECONDS = 0.25

Check = Callable[[], str | None]
"""Says which limit is broken, if any."""


class Guard:
    def __init__(self, checks: Sequence[Check], kill: Callable[[], None]) -> None:
        self.overrun: str | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(checks, kill), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self, checks: Sequence[Check], kill: Callable[[], None]) -> None:
        while not self._stopped.wait(_EVERY_SECONDS):
            if overrun := next(filter(None, (check() for check in checks)), None):
                self.overrun = overrun
                kill()
                return


def of_box(spec: Spec, procfs: Path, kill: Callable[[], None]) -> Guard:
    limits = spec.limits

    def processes() -> list[Path]:
        try:
            # Until the sandbox has its own root, the path leads to the host's processes.
            if procfs.stat().st_dev == Path("/proc").stat().st_dev:
                return []
            return [process for process in procfs.iterdir() if process.name.isdigit()]
        except OSError:
            return []

    checks = [memory.cap(processes, limits.memory_mb)]
    if spec.is_served:
        checks.append(memory.cap_on_engine(limits.memory_mb))
    if spec.tree:
        folders = [spec.tree.layers[-1], *(mount.source for mount in spec.mounts if mount.writable)]
        checks.append(disk.Cap("its files", folders, limits.disk_mb, processes))
    return Guard(checks, kill)
