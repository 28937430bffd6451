"""Delivers webhooks, real and forged. A real one comes back until the shop acknowledges it."""

from fnmatch import fnmatchcase

from tillproof.core.history import Delivery
from tillproof.core.scenarios import Abilities, Event, Forge
from tillproof.net.messages import Request
from tillproof.providers.interface import Notice
from tillproof.runner.callers import Ask, Script
from tillproof.runner.journal import Journal
from tillproof.runner.workshop import Workshop
from tillproof.targets.schema import Webhook


def abilities(workshop: Workshop) -> Abilities:
    webhook = workshop.target.spec.webhook
    events = frozenset(kind for kind, name in workshop.provider.event_types.items() if _takes(webhook, name))
    return Abilities(webhook is not None, events)


class Courier:
    def __init__(self, workshop: Workshop, journal: Journal) -> None:
        self._provider, self._clock, self._journal = workshop.provider, workshop.clock, journal
        self._webhook = workshop.target.spec.webhook
        self._acknowledged: set[int] = set()

    def latest(self, kind: Event, payment: str | None) -> int | None:
        notices = enumerate(self._provider.notices())
        return max((n for n, notice in notices if notice.kind is kind and notice.payment == payment), default=None)

    def waiting(self) -> list[int]:
        notices = enumerate(self._provider.notices())
        return [n for n, notice in notices if n not in self._acknowledged and _takes(self._webhook, notice.type)]

    def deliver(self, number: int, actor: str) -> Script:
        assert self._webhook
        notice = self._provider.notices()[number]
        yield from self._send(actor, notice, self._provider.delivery(notice, self._webhook.path, self._clock.now), None)
        if self._journal.deliveries[-1].acknowledged:
            self._acknowledged.add(number)

    def forge(self, forge: Forge, payment: str, actor: str) -> Script:
        assert self._webhook
        forged = self._provider.forgery(payment, forge.event, forge.forgery, self._webhook.path, self._clock.now)
        yield from self._send(actor, *forged, forge.forgery.value)

    def _send(self, actor: str, notice: Notice, request: Request, forgery: str | None) -> Script:
        heard = yield Ask(request, f"{notice.type} ({forgery})" if forgery else notice.type)
        status = heard.response.status if heard.response else None
        self._journal.deliveries.append(
            Delivery(actor, notice.id, notice.type, notice.payment, heard.asked_at, status, forgery)
        )


def _takes(webhook: Webhook | None, event_type: str) -> bool:
    return webhook is not None and any(fnmatchcase(event_type, glob) for glob in webhook.events)
