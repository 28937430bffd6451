"""The shop's only way to MariaDB. It holds each statement until the scheduler releases it."""

import socket
from collections.abc import Callable

from tillproof.net.loop import Network
from tillproof.search.traces import Footprint
from tillproof.services.mariadb.server import PORT, MariaDB
from tillproof.services.mariadb.session import Session, Shared
from tillproof.services.mariadb.waits import Waits
from tillproof.services.sql import tags
from tillproof.steps.queue import StepQueue


class Gate:
    def __init__(
        self,
        network: Network,
        queue: StepQueue,
        server: MariaDB,
        waits: Waits,
        footprint: Callable[[int], Footprint],
    ) -> None:
        self._shared = Shared(network.loop, queue, server.socket, self._read_tags, footprint)
        self._sessions, self.statements = self._shared.sessions, self._shared.statements
        self._waits = waits
        network.serve(PORT, self._admit)
        server.door.unlink(missing_ok=True)
        network.loop.serve_at(socket.socket(socket.AF_UNIX), str(server.door), self._admit)
        server.door.chmod(0o666)
        self._tag_sockets = network.receive_datagrams(PORT, lambda _: self._read_tags())

    @property
    def is_busy(self) -> bool:
        return any(session.is_busy for session in self._sessions)

    @property
    def open_transactions(self) -> int:
        return sum(not session.is_idle for session in self._sessions)

    @property
    def is_serializable(self) -> bool:
        return self._shared.is_serializable

    def only_waits_for_locks(self) -> bool:
        """True if every unanswered statement waits for a lock that only a held step can free."""
        busy = [session for session in self._sessions if session.is_busy]
        flights = {session.backend: session.flight for session in busy if session.flight}
        if len(flights) < len(busy) or not self._waits.are_all_blocked(flights):
            return False
        for session in busy:
            session.note_waiting()
        return True

    def _admit(self, connection: socket.socket) -> None:
        server = socket.socket(socket.AF_UNIX)
        if server.connect_ex(self._shared.server_socket):
            server.close()
            connection.close()
            self._shared.queue.log.gap("MariaDB stopped taking connections.")
        else:
            self._sessions.append(Session(self._shared, connection, server))

    def _read_tags(self) -> None:
        tags.hand_out(self._tag_sockets, self._sessions)
