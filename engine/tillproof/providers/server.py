"""Serves a provider over TLS. A call is two steps, applying it and replying, so that a reply can be stale or lost."""

import socket
import ssl
from collections.abc import Callable
from dataclasses import replace

from tillproof.core.history import Call
from tillproof.core.steps import Fault, Kind
from tillproof.net.board import Board, Held, Tag
from tillproof.net.http import Served
from tillproof.net.loop import Loop
from tillproof.net.messages import TAG_HEADER, Request, route_of
from tillproof.providers.interface import Applied, Moment, Provider


class ProviderServer:
    def __init__(
        self,
        loop: Loop,
        board: Board,
        tls: ssl.SSLContext,
        provider: Provider,
        moment: Callable[[str], Moment],
        calls: list[Call],
    ) -> None:
        """`moment` is given the actor that is calling."""
        self._calls = calls
        self._loop, self._board, self._tls = loop, board, tls
        self._provider = provider
        self._moment = moment

    def admit(self, connection: socket.socket) -> None:
        Served(self._loop, connection, self._tls, self._arrive)

    def _arrive(self, served: Served, request: Request) -> None:
        tag = Tag.parse(request.header(TAG_HEADER) or "")
        if self._provider.is_housekeeping(request) or not self._board.is_holding:
            served.respond(self._apply(request, tag).response)
            return
        label = f"{request.method} {route_of(request.target)}"

        def hold(kind: Kind, release: Callable[[int], None]) -> Held:
            held = self._board.hold(tag, kind, label, release)
            served.on_close = lambda: self._board.withdraw(held)
            return held

        def apply(at: int) -> None:
            applied = self._apply(request, tag)
            self._board.conclude(at, applied.outcome)
            index = len(self._calls) if applied.payment else None
            if applied.payment:
                actor = self._board.steps[at].actor
                self._calls.append(Call(actor, applied.payment, at, applied.took_money, applied.says_paid))
            hold(Kind.REPLY, lambda at: reply(applied, index, at)).follows_capture = applied.took_money

        def reply(applied: Applied, index: int | None, at: int) -> None:
            if self._board.fault_at(at) is Fault.LOST_REPLY:
                served.link.close()
                return
            if index is not None:
                self._calls[index] = replace(self._calls[index], replied_at=at)
            served.respond(applied.response)

        hold(Kind.CALL, apply)

    def _apply(self, request: Request, tag: Tag) -> Applied:
        applied = self._provider.apply(request, self._moment(self._board.actor_named(tag.actor)))
        if applied.lacks:
            self._board.gap(f"The shop uses {applied.lacks}, which the {self._provider.name} simulator lacks.")
        return applied
