"""A running shop: which replica serves whom, and starting one, or starting it again."""

import socket
from collections.abc import Callable
from dataclasses import replace
from json import dumps

from tillproof.core.steps import Kind, Step, is_background, root
from tillproof.errors import ShopBroken, Undecided
from tillproof.execution.journal import Journal
from tillproof.hosting.program import SHOP_HOST, SHOP_PORT, Premises
from tillproof.hosting.replica import Replica, mark_of
from tillproof.hosting.replicas import Enclosure
from tillproof.net.http import Exchange
from tillproof.net.messages import TAG_HEADER, Request, Response
from tillproof.steps.clock import MINUTE

GRACE_SECONDS = 3
"""How long to listen, in real time, before believing that a still shop will never move."""

_BOOT_WATCHDOGS = 5
_BOOT_TIME = 5 * MINUTE
_MOST_BOOT_STEPS = 20_000

Arrived = Callable[[Response | None], None]


class Shop:
    def __init__(self, premises: Premises, enclosure: Enclosure, journal: Journal) -> None:
        self.enclosure = enclosure
        self.routes: dict[str, int] = {}
        """Actor to replica, for the run at hand."""
        self._premises, self._journal = premises, journal
        self._refusal = ""
        self._is_asking = False

    def replica_of(self, actor: str) -> Replica:
        replicas = self.enclosure.replicas
        marked = next((replica for replica in replicas[1:] if root(actor).endswith(mark_of(replica.number))), None)
        return marked or replicas[self.routes.get(root(actor), 0) % len(replicas)]

    def crash(self, actor: str) -> None:
        self.kill(self.replica_of(actor))

    def send(self, actor: str, request: Request, observe: Callable[[], None], arrived: Arrived) -> None:
        board = self._journal.board
        tag = dumps({"actor": board.wire_name(actor), "hurried": not board.is_holding})
        host = () if request.header("host") else (("Host", SHOP_HOST),)
        headers = (*host, *request.headers, (TAG_HEADER, tag))
        if connection := self.dial(self.replica_of(actor), observe):
            Exchange(self.enclosure.loop, connection, replace(request, headers=headers), arrived)
        else:
            arrived(None)

    def outcome(self, response: Response | None) -> str:
        """How a history tells of an answer."""
        return str(response.status) if response else "a closed connection"

    def kill(self, replica: Replica) -> None:
        replica.kill()
        self.enclosure.await_stillness()

    def dial(self, replica: Replica, observe: Callable[[], None]) -> socket.socket | None:
        """One that has died is started again first, as its supervisor would."""
        connection = replica.dial()
        if connection is None:
            self._journal.board.record(Step(f"worker:supervisor{mark_of(replica.number)}", Kind.RESTART, "restart"))
            self.kill(replica)  # its children may have outlived it
            self.boot(replica, observe)
        return connection or replica.dial()

    def boot(self, replica: Replica, observe: Callable[[], None] = lambda: None) -> None:
        """Its own steps go ahead, and its timers fire, until it is ready. Everyone else's wait."""
        replica.start("start", self._premises.start)
        clock = self._premises.clock
        deadline = clock.now + _BOOT_TIME
        for _ in range(_MOST_BOOT_STEPS):
            self._drain(replica, observe)
            if self._is_ready(replica, observe):
                return
            report = replica.inspect()
            timer = min(report.timers, key=lambda timer: timer.due, default=None)
            code = report.exits.get("start")
            if not code and timer and timer.due <= deadline:
                clock.advance_to(int(timer.due))
                replica.fire(timer)
            elif code is not None or not self.enclosure.loop.turn(GRACE_SECONDS):
                break
        raise self._will_not_start(replica)

    def _drain(self, replica: Replica, observe: Callable[[], None]) -> None:
        board = self._journal.board
        for _ in range(_MOST_BOOT_STEPS):
            self.enclosure.await_stillness(_BOOT_WATCHDOGS)
            observe()
            waiting = (held for held in board.in_order() if is_background(held.step.actor))
            own = [held for held in waiting if self.replica_of(held.step.actor) is replica or not board.is_holding]
            if not own:
                return
            board.release(own[0])
        raise Undecided("The shop never stops working after it starts.", str(replica.log))

    def _is_ready(self, replica: Replica, observe: Callable[[], None]) -> bool:
        path = self._premises.ready
        connection = replica.dial()
        if connection is None:
            self._refusal = f"nothing listens on port {SHOP_PORT}. Pass the shop {{port}} in `start` or [shop.env]"
            return False
        if path is None or self._is_asking:
            connection.close()
        else:
            self._refusal, self._is_asking = f"GET {path} (shop.ready) gets no answer", True
            request = Request("GET", path, (("Host", SHOP_HOST),))
            Exchange(self.enclosure.loop, connection, request, lambda response: self._note(path, response))
        self._drain(replica, observe)
        return path is None or not self._refusal

    def _note(self, path: str, response: Response | None) -> None:
        self._is_asking = False
        if response:
            self._refusal = "" if response.status < 400 else f"GET {path} (shop.ready) gives {response.status}"

    def _will_not_start(self, replica: Replica) -> Exception:
        if self._journal.board.gaps:
            return Undecided(self._journal.board.gaps[0], str(replica.log))
        code = replica.inspect().exits.get("start")
        why = self._refusal if code is None else f"`{self._premises.start}` exited with code {code}"
        return ShopBroken(f"The shop does not start: {why}.{self._journal.refusals}", str(replica.log))
