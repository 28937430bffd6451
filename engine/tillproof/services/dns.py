"""A name server that knows no names. It is asked for whatever /etc/hosts lacks, so it sees each refused host."""

import socket
from contextlib import suppress

from tillproof.net.loop import Loop

_HEADER = 12
_NO_SUCH_NAME = b"\x81\x83\x00\x01\x00\x00\x00\x00\x00\x00"
_MOST_NAMES = 50


def refuse_names(loop: Loop, listener: socket.socket, asked: set[str]) -> None:
    def answer() -> None:
        with suppress(OSError, IndexError):
            query, sender = listener.recvfrom(512)
            labels, at = [], _HEADER
            while size := query[at]:
                labels.append(query[at + 1 : at + 1 + size].decode(errors="replace"))
                at += 1 + size
            if len(asked) < _MOST_NAMES:
                asked.add(".".join(labels))
            listener.sendto(query[:2] + _NO_SUCH_NAME + query[_HEADER : at + 5], sender)

    loop.watch(listener, answer)
    listener.bind(("127.0.0.1", 53))
    listener.setblocking(False)
