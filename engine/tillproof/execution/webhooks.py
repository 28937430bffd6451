"""Delivers webhooks, real and forged. A real one comes back until the shop acknowledges it."""

from collections.abc import Generator
from dataclasses import replace

from tillproof.core.actors import Actor
from tillproof.core.cases import Event, Forgery
from tillproof.core.history import Delivery
from tillproof.net.messages import Request
from tillproof.providers.interface import Notice, Provider
from tillproof.steps.clients import Ask, Heard, Script
from tillproof.steps.clock import Clock
from tillproof.targets.schema import TargetFile


class WebhookSender:
    def __init__(self, spec: TargetFile, provider: Provider, clock: Clock, deliveries: list[Delivery]) -> None:
        self._webhook, self._is_sent = spec.webhook, spec.is_sent
        self._provider, self._clock, self._deliveries = provider, clock, deliveries
        self._acknowledged: set[int] = set()

    def find(self, kind: Event | None, payments: list[str], nth: int) -> list[int]:
        """The numbers of the events that tell of the nth happening of that kind, or with 0 of the latest."""
        batches: dict[int, list[int]] = {}
        for number, notice in self._subscribed():
            if notice.kind is kind and notice.payment in payments:
                batches.setdefault(number if notice.batch is None else notice.batch, []).append(number)
        return list(batches.values())[nth - 1] if len(batches) >= max(nth, 1) else []

    def latest(self, event_type: str, payments: list[str]) -> list[int]:
        return [n for n, notice in self._subscribed() if notice.type == event_type and notice.payment in payments][-1:]

    def waiting(self) -> list[int]:
        return [number for number, _ in self._subscribed() if number not in self._acknowledged]

    def deliver(self, numbers: list[int], actor: Actor, retries: int = 0, *, anew: bool = False) -> Script:
        assert self._webhook
        for number in numbers:
            notice = self._provider.notices()[number]
            notice = self._provider.reissued(notice) if anew else notice
            for _ in range(1 + retries):
                request = self._provider.delivery(notice, self._webhook.path, self._clock.now)
                if (yield from self._send(actor, notice, request, None)).acknowledged:
                    self._acknowledged.add(number)
                    break

    def forge(self, kind: Event, how: Forgery, payment: str, actor: Actor) -> Script:
        assert self._webhook
        forged = self._provider.forgeries(payment, kind, how, self._webhook.path, self._clock.now)
        # A forger is bound by no subscription, but a shop would not know the other types.
        for notice, request in [pair for pair in forged if self._is_sent(pair[0].type)] or forged:
            yield from self._send(actor, notice, request, how.value)

    def _subscribed(self) -> list[tuple[int, Notice]]:
        return [(n, notice) for n, notice in enumerate(self._provider.notices()) if self._is_sent(notice.type)]

    def _send(
        self, actor: Actor, notice: Notice, request: Request, forgery: str | None
    ) -> Generator[Ask, Heard, Delivery]:
        assert self._webhook
        request = replace(request, headers=(*request.headers, *self._webhook.headers.items()))
        heard = yield Ask(request, f"{notice.type} ({forgery})" if forgery else notice.type)
        status = heard.response.status if heard.response else None
        delivery = Delivery(actor, notice.id, notice.type, notice.payment, heard.asked_at, status, forgery)
        self._deliveries.append(delivery)
        return delivery
