"""A name server that knows no names. It is asked for whatever /etc/hosts lacks, so it sees each refused host."""

import socket
from contextlib import suppress

from tillproof.core.wording import listed
from tillproof.net.loop import Network
from tillproof.services.interface import Service

_HEADER = 12
_NO_SUCH_NAME = b"\x81\x83\x00\x01\x00\x00\x00\x00\x00\x00"
_MOST_NAMES = 50


class NameServer(Service):
    def __init__(self) -> None:
        self.refused: set[str] = set()
        """Over all runs."""

    @property
    def hint(self) -> str:
        """A sentence to add to an error, since a host that the sandbox lacks is often its cause."""
        hosts = listed(sorted(self.refused))
        return f" It tried to reach {hosts}, and the sandbox has no network." if hosts else ""

    def start(self, network: Network) -> None:
        network.receive_datagrams(53, self._answer)

    def _answer(self, listener: socket.socket) -> None:
        with suppress(OSError, IndexError):
            query, sender = listener.recvfrom(512)
            labels, at = [], _HEADER
            while size := query[at]:
                labels.append(query[at + 1 : at + 1 + size].decode(errors="replace"))
                at += 1 + size
            if len(self.refused) < _MOST_NAMES:
                self.refused.add(".".join(labels))
            listener.sendto(query[:2] + _NO_SUCH_NAME + query[_HEADER : at + 5], sender)
