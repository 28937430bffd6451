"""Passes a connection of the shop's on to a server, and makes each statement a step."""

import socket
from collections import deque
from collections.abc import Callable
from functools import partial

from tillproof.core.steps import Fault, Kind
from tillproof.net.loop import Link, Loop, Side
from tillproof.standin.databases import Address
from tillproof.standin.wires import Piece, Wire
from tillproof.steps.log import UNRECORDED
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.tags import Tag


def dial(address: Address) -> socket.socket:
    if not isinstance(address, str):
        return socket.create_connection(address)
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    return connection


def forward(loop: Loop, address: Address, connection: socket.socket) -> None:
    """With no steps."""
    try:
        far = Link(loop, dial(address), Side(lambda data: near.send(data), lambda: near.close()))
    except OSError:
        connection.close()
    else:
        near: Link = Link(loop, connection, Side(far.send, far.close))


class Relay:
    def __init__(
        self,
        loop: Loop,
        queue: StepQueue,
        address: Address,
        wire: Wire,
        actor: Callable[[], str],
        answered: Callable[[int], None],
        connection: socket.socket,
    ) -> None:
        self._queue, self._wire, self._actor, self._answered = queue, wire, actor, answered
        self._pieces: deque[Piece] = deque()
        self._held: Held | None = None
        self._unanswered = UNRECORDED
        self._shop = Link(loop, connection, Side(self._from_shop, self._close))
        self._server = Link(loop, dial(address), Side(self._from_server, self._close))

    def _from_shop(self, data: bytes) -> None:
        self._pieces.extend(self._wire.from_shop(data))
        self._advance()

    def _advance(self) -> None:
        while self._pieces and not self._held:
            piece = self._pieces.popleft()
            if label := " ".join(piece.statement.split()):
                self._held = self._queue.hold(Tag(self._actor()), Kind.STATEMENT, label, partial(self._send, piece))
            else:
                self._server.send(piece.raw)
                self._shop.send(piece.reply)

    def _send(self, piece: Piece, at: int) -> None:
        fails = self._queue.log.fault_at(at) is Fault.FAILED_STATEMENT
        self._server.send(self._wire.failing(piece) if fails else piece.raw)
        self._held, self._unanswered = None, UNRECORDED if fails else at
        self._advance()

    def _from_server(self, data: bytes) -> None:
        at, self._unanswered = self._unanswered, UNRECORDED
        if 0 <= at < len(self._queue.log.steps):  # it may have been sent in an earlier play
            self._answered(at)
        self._shop.send(self._wire.from_server(data))

    def _close(self) -> None:
        self._queue.withdraw(self._held)
        self._shop.close()
        self._server.close()
