"""A shop with no preload, gate, observer or virtual clock, and a buyer who just sends requests."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from tillproof.errors import ShopBroken
from tillproof.execution.buyer import Buyer
from tillproof.execution.environment import Environment
from tillproof.execution.journal import Journal
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.webhooks import WebhookSender
from tillproof.hosting.program import SHOP_HOST
from tillproof.hosting.replicas import Enclosure, enclosed
from tillproof.net.http import Exchange
from tillproof.net.loop import Link, Loop
from tillproof.net.messages import Request, Response
from tillproof.sandbox.interface import Tree
from tillproof.scenarios.catalogue import PURCHASE
from tillproof.steps.clients import Ask, Heard, Script

_TURN_SECONDS = 0.05
_TRIES = 3


class PlainShop:
    def __init__(self, shop: Environment, enclosure: Enclosure, journal: Journal) -> None:
        self.requests = 0
        """In the last purchase."""
        self.spoilt: list[str] = []
        """Why each purchase that had to be made again failed."""
        self._shop, self._enclosure, self._journal = shop, enclosure, journal
        self._replica = enclosure.replicas[0]
        self._replica.start("start", shop.start, controlled=False)
        for _ in self._turns():
            if self._replica.is_listening():
                break

    def purchase(self, seed: int) -> None:
        """The requests of the `happy-path` scenario. With nothing held, a shop's own races can spoil one."""
        for number in range(_TRIES):
            if (problem := self._try(seed * _TRIES + number)) is None:
                return
            self.spoilt.append(problem)
        raise ShopBroken(f"A plain purchase did not go through: {self.spoilt[-1]}", self._enclosure.log)

    def _try(self, seed: int) -> str | None:
        shop, journal = self._shop, self._journal
        shop.clock.restart_at_real_time()
        journal.begin_run()
        shop.provider.begin_run(Random(seed))
        shop.suppliers.begin_run()
        self.requests = 0
        buyer, courier = Buyer("buyer#1", Random(seed), shop, journal), WebhookSender(shop, journal)
        for script in (buyer.fill_cart("cart#1"), buyer.begin("begin#1")):
            self._follow(script)
            if buyer.problem:
                return buyer.problem
        buyer.approve(ScriptedFaults(PURCHASE, shop.provider).for_approval())
        self._follow(buyer.pay("pay#1"))
        if waiting := courier.waiting():
            self._follow(courier.deliver(waiting, "webhook#1"))
        return None if buyer.was_told_paid and not courier.waiting() else buyer.problem or "it did not end paid"

    def _follow(self, script: Script) -> None:
        with suppress(StopIteration):
            ask = next(script)
            while isinstance(ask, Ask):
                ask = script.send(Heard(self._send(ask.request), -1, -1))

    def _send(self, request: Request) -> Response | None:
        self.requests += 1
        if (connection := self._replica.dial()) is None:
            return None
        arrived: list[Response | None] = []
        host = () if request.header("host") else (("Host", SHOP_HOST),)
        Exchange(self._enclosure.loop, connection, replace(request, headers=(*host, *request.headers)), arrived.append)
        return next(arrived[0] for _ in self._turns() if arrived)

    def _turns(self) -> Iterator[None]:
        deadline = time.monotonic() + self._shop.watchdog_seconds
        while time.monotonic() < deadline:
            self._enclosure.loop.turn(_TURN_SECONDS)
            while self._journal.board.held:
                self._journal.board.release(self._journal.board.held[0])
            yield
        raise ShopBroken("The plain shop does not answer.", self._enclosure.log)


@contextmanager
def started(shop: Environment, tree: Tree) -> Iterator[PlainShop]:
    shop.postgres.restore_starting_state()
    journal, own = Journal(shop.clock), shop.sandbox.branch(tree, shop.new_folder())
    with enclosed(shop, [own], journal, partial(_relay, shop.postgres.socket)) as enclosure:
        yield PlainShop(shop, enclosure, journal)


@dataclass
class _Pipe:
    into: Link | None = None

    def received(self, data: bytes) -> None:
        if self.into:
            self.into.send(data)

    def closed(self) -> None:
        if self.into:
            self.into.close()


def _relay(postgres: str, loop: Loop, connection: socket.socket) -> None:
    """The sandbox has no other way to Postgres. The bytes are passed on unread."""
    server = socket.socket(socket.AF_UNIX)
    server.connect(postgres)
    back = _Pipe()
    back.into = Link(loop, connection, _Pipe(Link(loop, server, back)))
