"""For drivers that an adapter cannot write through: a datagram names a connection's next statements."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

_MOST_AT_ONCE = 1000


class Tagged(Protocol):
    backend: int
    """The server's number for the connection."""

    def tag(self, tag: bytes) -> None: ...


def hand_out(receivers: Sequence[socket.socket], sessions: Sequence[Tagged]) -> None:
    """Is called before a statement is read, too. Its tag was sent first, so it is already here."""
    for receiver in receivers:
        with suppress(OSError):
            for _ in range(_MOST_AT_ONCE):
                backend, _space, tag = receiver.recv(1 << 16).partition(b" ")
                for session in sessions:
                    if b"%d" % session.backend == backend:
                        session.tag(tag)
