"""The services that one shop has around it, as its target file asks for them."""

import json
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tillproof.core.steps import REDIS, Step
from tillproof.hosting.program import SHOP_PORT, SHOP_URL
from tillproof.net.messages import Request
from tillproof.providers.interface import Provider
from tillproof.services.dns import NameServer
from tillproof.services.http.interface import Responder
from tillproof.services.http.server import OutsideServer
from tillproof.services.http.suppliers import Endpoint, Suppliers
from tillproof.services.interface import Change, Service, Store
from tillproof.services.mail.sink import MailSink, Wanted
from tillproof.steps.clock import Clock
from tillproof.steps.queue import StepQueue
from tillproof.targets.schema import TargetFile


class Outside(OutsideServer):
    was_called = False

    def receive(self, responder: Responder, request: Request) -> None:
        self.was_called = True
        super().receive(responder, request)


@dataclass(frozen=True)
class Services:
    queue: StepQueue
    clock: Clock
    provider: Provider
    store: Store
    mail: MailSink
    outside: Outside
    names: NameServer
    port: int = SHOP_PORT
    redis: Service | None = None
    url: str = SHOP_URL

    @classmethod
    def of(
        cls, spec: TargetFile, queue: StepQueue, clock: Clock, tls: ssl.SSLContext, provider: Provider, store: Store
    ) -> "Services":
        mails = {one.name: Wanted(one.mail.subject, one.mail.contains) for one in spec.observe.effects if one.mail}
        outside = Outside(queue, clock, tls, provider, Suppliers(list(supplier_endpoints(spec))))
        return cls(queue, clock, provider, store, MailSink(queue, tls, mails), outside, NameServer(), spec.shop.port)

    @property
    def all(self) -> tuple[Service, ...]:
        return self.store, *filter(None, [self.redis]), self.mail, self.outside, self.names

    @property
    def placeholders(self) -> Mapping[str, str]:
        values = {"port": str(self.port), "shop.url": self.url, **self.provider.dialect.settings}
        for service in self.all:
            values.update(service.placeholders)
        return values

    def written(self) -> frozenset[str]:
        return frozenset(name for service in self.all for name in service.written())

    def net_changes(self) -> list[Change] | None:
        found = [service.net_changes() for service in self.all]
        return None if None in found else [change for own in found for change in own or ()]

    def tables_of(self, step: Step) -> tuple[str, ...]:
        """To the shop's own lines, Redis is as one table. So a poller that reads it is woken among its writers."""
        if step.is_for_redis:
            return (REDIS,) if step.stack else ()
        return self.store.tables_of(step)

    def changes(self) -> int:
        return sum(service.changes for service in self.all)


def supplier_endpoints(spec: TargetFile) -> Iterator[Endpoint]:
    for effect in spec.observe.effects:
        if http := effect.http:
            reply = json.dumps(http.reply).encode()
            yield Endpoint(
                effect.name, http.host, http.method, http.path, http.status, reply, http.key_header, effect.order
            )
