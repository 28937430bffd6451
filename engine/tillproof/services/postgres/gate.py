"""The SQL gate: the shop's only way to Postgres. It holds each statement until the scheduler releases it."""

import ssl
from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from tillproof.net.loop import Network
from tillproof.search.traces import Footprint
from tillproof.services.postgres.server import PORT
from tillproof.services.postgres.session import Session, Shared
from tillproof.services.sql import tags
from tillproof.services.sql.statement import Statement
from tillproof.steps.queue import StepQueue

Blockers = Callable[[Sequence[int]], Mapping[int, Sequence[int]]]


class Gate:
    def __init__(
        self,
        network: Network,
        queue: StepQueue,
        tls: ssl.SSLContext,
        server_socket: str,
        blockers: Blockers,
        footprint: Callable[[int], Footprint],
    ) -> None:
        self.statements: list[Statement] = []
        """Those of this run that Postgres has answered."""
        self._blockers = blockers
        shared = Shared(
            network.loop, queue, tls, server_socket, self._answered, self._cancel, self._read_tags, footprint
        )
        self._sessions, self.spares = shared.sessions, shared.spares
        self._probe_is_due = False
        network.serve(PORT, lambda connection: self._sessions.append(Session(shared, connection)))
        self._tag_sockets = network.receive_datagrams(PORT, lambda _: self._read_tags())

    @property
    def is_busy(self) -> bool:
        return any(session.is_busy for session in self._sessions)

    @property
    def open_transactions(self) -> int:
        return sum(not session.is_idle for session in self._sessions)

    def only_waits_for_locks(self) -> bool:
        """True if Postgres says that every unanswered statement waits for a lock that only a held step can free."""
        busy = [session for session in self._sessions if session.is_busy]
        if any(not session.backend or session.is_cancelled for session in busy):
            return False
        waits = self._blockers([session.backend for session in busy])
        ours = {session.backend for session in self._sessions}
        if not all(blockers and ours.issuperset(blockers) for blockers in waits.values()):
            return False
        try:
            TopologicalSorter(waits).prepare()
        except CycleError:
            return False  # Postgres is about to pick a victim
        for session in busy:
            session.note_waiting()
        return True

    def probe_listeners(self) -> bool:
        """False if no commit since the last probe could have sent a notification."""
        due, self._probe_is_due = self._probe_is_due, False
        for session in self._sessions if due else ():
            session.probe()
        return due

    def _read_tags(self) -> None:
        tags.hand_out(self._tag_sockets, self._sessions)

    def _answered(self, statement: Statement) -> None:
        self.statements.append(statement)
        self._probe_is_due |= statement.ends_transaction

    def _cancel(self, backend: int) -> None:
        for session in self._sessions:
            session.is_cancelled |= session.backend == backend and session.is_busy
