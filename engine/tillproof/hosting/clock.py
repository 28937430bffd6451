"""The virtual clock, in the files that the shop and its database read it from."""

import os
import time
from pathlib import Path

from tillproof.sandbox.interface import Mount
from tillproof.steps.clock import DAY, HOUR, SECOND, Clock


class SharedClock(Clock):
    def __init__(self, folder: Path) -> None:
        self.for_shop = Mount(folder / "clock", "/run/tillproof/clock")
        self.for_faketime = Mount(folder / "clock-seconds", "/run/tillproof/clock-seconds")
        self.for_database = Mount(folder / "clock-offset", "/run/tillproof/clock-offset")
        self.for_redis = Mount(folder / "clock-redis", "/run/tillproof/clock-redis")
        mounts = (self.for_shop, self.for_faketime, self.for_database, self.for_redis)
        self._shop, self._faketime, self._database, self._redis = (_create(mount.source) for mount in mounts)
        super().__init__()
        self._offset = -1
        self.restart_at_real_time()

    def restart_at_real_time(self) -> None:
        self.restart(_real())

    def restart(self, now: int) -> None:
        self._offset = -1
        super().restart(now)

    def advance_to(self, now: int) -> None:
        super().advance_to(now)
        # Fixed widths, so that a reader never sees a file cut short.
        os.pwrite(self._shop, b"%016d" % self.now, 0)
        os.pwrite(self._faketime, b"%012d.%03d\n" % divmod(self.now, SECOND), 0)
        # Half a millisecond on, or libfaketime's floating point would lose one now and then.
        os.pwrite(self._redis, b"%012d.%03d5\n" % divmod(self.now, SECOND), 0)
        # The database's clock runs on between our moves, or its own timeouts would never fire. It never goes back.
        offset = max(self.now - _real(), self._offset, 0)
        if offset != self._offset:
            self._offset = offset
            os.pwrite(self._database, b"+%015.3f\n" % (offset / SECOND), 0)

    def close(self) -> None:
        for file in (self._shop, self._faketime, self._database, self._redis):
            os.close(file)


def opening_time() -> int:
    """Always the same time of day, so that a shop's cron jobs meet the same runs in every scan."""
    return ((_real() - 3 * HOUR) // DAY + 1) * DAY + 4 * HOUR


def _real() -> int:
    return time.time_ns() // 1_000_000


def _create(path: Path) -> int:
    file = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.fchmod(file, 0o644)
    return file
