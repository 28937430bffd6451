"""A shop with no preload, gate, observer or virtual clock, and a buyer who just sends requests."""

import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from tillproof.core import flows
from tillproof.core.actors import Actor
from tillproof.core.cases import CallOutcome
from tillproof.errors import ShopBroken
from tillproof.execution.buyer import Buyer
from tillproof.execution.environment import Environment
from tillproof.execution.services import Services
from tillproof.execution.transcript import Transcript
from tillproof.execution.webhooks import WebhookSender
from tillproof.hosting.program import SHOP_HOST
from tillproof.hosting.replicas import Replicas
from tillproof.net.http import Exchange
from tillproof.net.loop import Link, Loop, Network
from tillproof.net.messages import Request, Response
from tillproof.sandbox.interface import Tree
from tillproof.services.interface import Service
from tillproof.services.mariadb.database import MariaDBDatabase
from tillproof.services.mariadb.server import SHOP, MariaDB
from tillproof.services.postgres.database import server_of
from tillproof.services.postgres.server import Postgres
from tillproof.steps.clients import Ask, Heard, Script

_TURN_SECONDS = 0.05
_TRIES = 3


class PlainShop:
    def __init__(self, shop: Environment, replicas: Replicas, services: Services) -> None:
        self.requests = 0
        """In the last purchase."""
        self.spoilt: list[str] = []
        """Why each purchase that had to be made again failed."""
        self._shop, self._replicas, self._services = shop, replicas, services
        self._replica = replicas.all[0]
        self._replica.start("start", shop.program.start, controlled=False)
        for _ in self._turns():
            if self._replica.is_listening():
                break

    def purchase(self, seed: int) -> None:
        """The requests of the `happy-path` scenario. With nothing held, a shop's own races can spoil one."""
        for number in range(_TRIES):
            if (problem := self._try(seed * _TRIES + number)) is None:
                return
            self.spoilt.append(problem)
        raise ShopBroken(f"A plain purchase did not go through: {self.spoilt[-1]}", self._replicas.log)

    def _try(self, seed: int) -> str | None:
        spec, services, transcript = self._shop.target.spec, self._services, Transcript()
        self._shop.clock.restart_at_real_time()
        services.provider.begin_run(Random(seed))
        services.outside.reset()
        self.requests = 0
        buyer = Buyer(Actor("buyer#1"), Random(seed), spec, services, transcript, variant="")
        webhooks = WebhookSender(spec, services.provider, services.clock, transcript.deliveries)
        for script in (buyer.follow(flows.CART, Actor("cart#1")), buyer.begin(Actor("begin#1"))):
            self._follow(script)
            if buyer.problem:
                return buyer.problem
        buyer.approve(CallOutcome.OK)
        self._follow(buyer.pay(Actor("pay#1")))
        if waiting := webhooks.waiting():
            self._follow(webhooks.deliver(waiting, Actor("webhook#1")))
        return None if buyer.was_told_paid and not webhooks.waiting() else buyer.problem or "it did not end paid"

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
        Exchange(self._replicas.loop, connection, replace(request, headers=(*host, *request.headers)), arrived.append)
        return next(arrived[0] for _ in self._turns() if arrived)

    def _turns(self) -> Iterator[None]:
        deadline = time.monotonic() + self._shop.program.watchdog_seconds
        while time.monotonic() < deadline:
            self._replicas.loop.turn(_TURN_SECONDS)
            while self._services.queue.held:
                self._services.queue.release(self._services.queue.held[0])
            yield
        raise ShopBroken("The plain shop does not answer.", self._replicas.log)


@contextmanager
def started(shop: Environment, tree: Tree) -> Iterator[PlainShop]:
    services, own = shop.new_services(), shop.sandbox.branch(tree, shop.new_folder())
    services.store.restore()
    server = shop.database.server if isinstance(shop.database, MariaDBDatabase) else server_of(shop.database)
    if isinstance(server, MariaDB):
        with closing(server.connect()) as admin:  # with no gate, the shop's own password arrives
            admin.rows(f"alter user {SHOP}@localhost identified by %s", [services.placeholders["db.password"]])
    ungated = (_Relay(server, int(services.placeholders["db.port"])), services.mail, services.outside, services.names)
    with services.queue.unrecorded(), closing(Replicas(shop, shop.program, [own], services.queue, ungated)) as replicas:
        yield PlainShop(shop, replicas, services)


@dataclass
class _Pipe:
    into: Link | None = None

    def received(self, data: bytes) -> None:
        if self.into:
            self.into.send(data)

    def closed(self) -> None:
        if self.into:
            self.into.close()


@dataclass(frozen=True)
class _Relay(Service):
    """The sandbox has no other way to the database. The bytes are passed on unread."""

    server: Postgres | MariaDB
    port: int

    def start(self, network: Network) -> None:
        network.serve(self.port, partial(self._admit, network.loop))

    def stop(self) -> None:
        self.server.disconnect_shop()

    def _admit(self, loop: Loop, connection: socket.socket) -> None:
        server = socket.socket(socket.AF_UNIX)
        server.connect(self.server.socket)
        back = _Pipe()
        back.into = Link(loop, connection, _Pipe(Link(loop, server, back)))
