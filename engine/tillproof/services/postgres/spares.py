"""Backends that the shop has left, cleaned and kept for its next connection, as a session pooler keeps them.

Each jump of the clock empties a shop's pools, and a new backend costs more than all that it is then asked.
"""

import re
from dataclasses import dataclass

from tillproof.net.loop import Link
from tillproof.services.postgres import wire

CLEAN_UP = wire.Message(b"Q", b"DISCARD ALL\0").raw
TELLS_BACKENDS_APART = re.compile(
    # A lease may be held by process id. A setting of the shop's own reads as empty once used, and as null before.
    r"pg_backend_pid|pg_stat_activity|current_setting\s*\((?!'\w+')|show\s+\w+\.|alter\s+(role|user|database)",
    re.IGNORECASE,
)
_MOST = 16


@dataclass(frozen=True)
class Spare:
    opening: bytes
    """The packet that it was opened with, which names the role and the settings."""
    greeting: bytes
    backend: int
    link: Link


class Spares:
    def __init__(self) -> None:
        self._kept: list[Spare] = []
        self._is_allowed = self._is_barred = False

    @property
    def has_room(self) -> bool:
        return self._is_allowed and not self._is_barred and len(self._kept) < _MOST

    def allow(self) -> None:
        self._is_allowed = True

    def heed(self, sql: str) -> None:
        if not self._is_barred and TELLS_BACKENDS_APART.search(sql):
            self._is_barred = True
            while self._kept:
                self._kept.pop().link.close()

    def keep(self, spare: Spare) -> None:
        spare.link.peer = _Idle(spare.link)
        self._kept.append(spare)

    def take(self, opening: bytes) -> Spare | None:
        self._kept = [spare for spare in self._kept if spare.link.is_open]
        found = next((spare for spare in reversed(self._kept) if spare.opening == opening), None)
        if found:
            self._kept.remove(found)
        return found


@dataclass(frozen=True)
class _Idle:
    link: Link

    def received(self, _: bytes) -> None:
        self.link.close()  # all that an idle backend says is that it is ending

    def closed(self) -> None:
        """`take` passes it over."""
