"""Serves outside hosts. A call is two steps, applying it and replying, so that a reply can be stale, slow or lost."""

import socket
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tillproof.core.history import Call
from tillproof.core.steps import Fault, Kind
from tillproof.errors import Restless
from tillproof.net.http import Served
from tillproof.net.loop import Loop
from tillproof.net.messages import TAG_HEADER, Request
from tillproof.services.http.interface import Applied, Moment, OutsideHost
from tillproof.steps.queue import Board, Held, Tag

SLOW_MS = 95_000
"""Longer than the timeout of any provider's SDK."""

_REFUSALS = {Fault.RATE_LIMIT: 429, Fault.UNAVAILABLE: 503}


@dataclass(frozen=True)
class OutsideServer:
    loop: Loop
    board: Board
    services: Sequence[OutsideHost]
    """The first also takes calls that name no known host."""
    moment: Callable[[str], Moment]
    """Is given the actor that is calling."""
    calls: list[Call]

    def admit(self, tls: ssl.SSLContext | None, connection: socket.socket) -> None:
        Served(self.loop, connection, tls, self._arrive)

    def _arrive(self, served: Served, request: Request) -> None:
        service = next((service for service in self.services if request.host in service.hosts), self.services[0])
        _Call(self, served, request, service)


class _Call:
    def __init__(self, server: OutsideServer, served: Served, request: Request, service: OutsideHost) -> None:
        self._server, self._board = server, server.board
        self._served, self._request, self._service = served, request, service
        self._tag = Tag.parse(request.header(TAG_HEADER) or "")
        self._operation = service.operation(request)
        self._index: int | None = None
        self._end: Callable[[], None] = lambda: None
        if self._operation is None or not self._board.is_holding:
            applied = self._applied()
            applied.end()
            served.respond(applied.response)
        else:
            self._call = self._hold(Kind.CALL, self._apply, (Fault.LOST_REQUEST, *_REFUSALS))

    def _hold(self, kind: Kind, release: Callable[[int], None], faults: tuple[Fault, ...]) -> Held:
        held = self._board.hold(self._tag, kind, self._service.label(self._request), release)
        held.operation, held.faults = self._operation or "", faults
        self._served.on_close = lambda: self._abandon(held)
        return held

    def _abandon(self, held: Held) -> None:
        self._board.withdraw(held)
        self._end()

    def _apply(self, at: int) -> None:
        fault = self._board.fault_at(at)
        if fault is Fault.LOST_REQUEST:
            self._served.link.close()
            return
        if fault is not None:
            self._served.respond(self._service.error(_REFUSALS[fault]))
            return
        applied = self._result = self._applied()
        self._end = applied.end
        self._board.conclude(at, applied.outcome)
        if applied.changed:
            self._board.mark_lasting(at)
        if applied.payment:
            self._index = len(self._server.calls)
            facts = (applied.took_money, applied.says_paid, applied.says_refunded)
            self._server.calls.append(Call(self._board.steps[at].actor, applied.payment, at, *facts))
        # Where a call changed nothing, losing its reply is the same as losing the call.
        faults = (Fault.LOST_REPLY, Fault.SLOW_REPLY, Fault.ERROR_REPLY) if applied.changed else ()
        reply = self._hold(Kind.REPLY, self._reply, faults)
        self._call.is_contested = reply.is_contested = applied.changed or applied.payment is not None

    def _reply(self, at: int) -> None:
        fault = self._board.fault_at(at)
        if fault is not Fault.SLOW_REPLY:
            self._end()
        match fault:
            case Fault.LOST_REPLY:
                self._served.link.close()
            case Fault.ERROR_REPLY:
                self._served.respond(self._service.error(500))
            case Fault.SLOW_REPLY:
                self._hold(Kind.REPLY, self._reply, ()).not_before = self._server.moment("").time + SLOW_MS
            case _:
                if self._index is not None:
                    self._server.calls[self._index] = replace(self._server.calls[self._index], replied_at=at)
                self._served.respond(self._result.response)

    def _applied(self) -> Applied:
        service, moment = self._service, self._server.moment(self._board.actor_named(self._tag.actor))
        try:
            applied = service.apply(self._request, moment)
        except Restless:
            raise
        except Exception as error:  # a shop can send anything, and the other runs still count
            call = service.label(self._request)
            self._board.gap(f"The {service.name} simulator failed on {call}. Please report it: {error!r:.200}")
            return Applied(service.error(500), "500")
        if applied.lacks:
            self._board.gap(f"The shop uses {applied.lacks}, which the {self._service.name} simulator lacks.")
        if applied.assumes:
            self._board.assume(applied.assumes)
        return applied
