"""A shop's replicas, the engine's servers listening on each one's loopback, and knowing when all of it is still."""

import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from tillproof.errors import Restless
from tillproof.execution.environment import Environment
from tillproof.execution.journal import Journal
from tillproof.hosting.program import SMTP_PORT, Premises
from tillproof.hosting.replica import SHARED, Replica
from tillproof.machine import paths
from tillproof.net.loop import Loop
from tillproof.sandbox.interface import Mount, Tree
from tillproof.services import dns
from tillproof.services.http.server import OutsideServer
from tillproof.services.mail.sink import MailSink
from tillproof.services.postgres import observer, server
from tillproof.services.postgres.gate import Gate
from tillproof.steps.queue import Board

_SHORTEST_NAP, _LONGEST_NAP = 0.00005, 0.02
_LOCK_NAP = 0.0006


class Enclosure:
    def __init__(self, stack: ExitStack, shop: Premises, trees: Sequence[Tree], board: Board) -> None:
        self.loop = loop = stack.enter_context(closing(Loop()))
        self.gate: Gate | None = None
        self.watchdog_seconds = shop.watchdog_seconds
        shared = Mount(shop.new_folder(), SHARED, writable=True)
        shared.source.mkdir()
        shop.sandbox.hand_over(shared.source)
        stack.callback(paths.remove, shared.source)
        self.replicas = [Replica(stack, shop, number, tree, shared, loop, board) for number, tree in enumerate(trees)]

    @property
    def log(self) -> str:
        return str(self.replicas[0].log)

    def await_stillness(self, watchdogs: int = 1) -> None:
        """Returns once nothing can move without us."""
        if not self._rests_within(seconds := watchdogs * self.watchdog_seconds):
            raise self._restless(seconds)

    def await_stillness_or(self, is_wanted: Callable[[], bool]) -> bool:
        """False if something `is_wanted` first."""
        if not (is_still := self._rests_within(self.watchdog_seconds, is_wanted)) and not is_wanted():
            raise self._restless(self.watchdog_seconds)
        return is_still

    def _restless(self, seconds: int) -> Restless:
        limit = f"{seconds} seconds (limits.watchdog_seconds)"
        return Restless(f"The shop did not come to rest within {limit}: {self._mover()}.", self.log)

    def _rests_within(self, seconds: float, unless: Callable[[], bool] = bool) -> bool:
        deadline = time.monotonic() + seconds
        nap = 0.0
        while time.monotonic() < deadline and not unless():
            if self.loop.turn(nap):
                nap = 0
                continue
            is_still = self._is_still(patient=nap > _LOCK_NAP)
            for replica in self.replicas if is_still or nap > _LOCK_NAP else ():
                replica.require_alive()
            if is_still:
                return True
            nap = min(max(nap * 1.5, _SHORTEST_NAP), _LONGEST_NAP)
        return False

    def _is_still(self, *, patient: bool) -> bool:
        # Most statements answer within the first naps, which spares us asking about locks.
        if self.gate and self.gate.is_busy and not (patient and self.gate.only_waits_for_locks()):
            return False
        # The sockets come last: a process may have written to one just before it slept.
        is_asleep = all(replica.stillness.is_still() for replica in self.replicas)
        return is_asleep and not self.loop.turn() and not (self.gate and self.gate.probe_listeners())

    def _mover(self) -> str:
        if self.gate and self.gate.is_busy:
            return "a statement is still running"
        restless = next((replica for replica in self.replicas if not replica.stillness.is_still()), self.replicas[0])
        return f"`{restless.stillness.culprit()}` keeps running, or sleeps on real time"


@contextmanager
def enclosed(
    shop: Environment,
    trees: Sequence[Tree],
    journal: Journal,
    relay: Callable[[Loop, socket.socket], None] | None = None,
) -> Iterator[Enclosure]:
    """A `relay` takes the shop's connections to Postgres in place of the gate."""
    with ExitStack() as stack:
        stack.callback(shop.postgres.disconnect_shop)
        enclosure = Enclosure(stack, shop, trees, journal.board)
        loop, board = enclosure.loop, journal.board
        blockers = partial(observer.blockers, stack.enter_context(shop.postgres.connect(database=server.ADMIN)))
        gate = enclosure.gate = Gate(loop, board, shop.tls, shop.postgres.socket, blockers, journal.statements)
        outside = OutsideServer(loop, board, (shop.provider, shop.suppliers), journal.moment, journal.calls)
        servers: dict[int, Callable[[socket.socket], None]] = {
            server.PORT: partial(relay, loop) if relay else gate.admit,
            SMTP_PORT: MailSink(loop, board, shop.tls, journal.mails).admit,
            443: partial(outside.admit, shop.tls),
            80: partial(outside.admit, None),
        }
        for replica in enclosure.replicas:
            for port, admit in servers.items():
                loop.serve(replica.box.socket(), port, admit)
            gate.take_tags(replica.box.socket(socket.SOCK_DGRAM))
            dns.refuse_names(loop, replica.box.socket(socket.SOCK_DGRAM), journal.refused_hosts)
        yield enclosure
