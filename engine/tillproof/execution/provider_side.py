"""What the provider does unasked by the shop: it sends webhooks, and tells how pending things have ended."""

from functools import partial

from tillproof.core.money import Money
from tillproof.execution.webhooks import WebhookSender
from tillproof.providers.interface import Provider
from tillproof.services.http.server import OutsideServer
from tillproof.steps.clients import Client
from tillproof.steps.pace import Pace
from tillproof.steps.queue import StepQueue

_MOST_DELIVERIES = 50


class ProviderSide:
    """Each change is noted first, so that the money moves at a step."""

    def __init__(
        self,
        provider: Provider,
        webhooks: WebhookSender,
        scheduler: Pace,
        queue: StepQueue,
        outside: OutsideServer,
    ) -> None:
        self.webhooks = webhooks
        self.pends_refunds = False
        self._provider, self._scheduler, self._queue = provider, scheduler, queue
        self._outside, self._moment = outside, outside.moment

    def deliver_waiting(self, *, backwards: bool = False) -> None:
        tried: set[int] = set()
        while (waiting := [n for n in self.webhooks.waiting() if n not in tried]) and len(tried) < _MOST_DELIVERIES:
            tried.add(number := waiting[-1 if backwards else 0])
            self._scheduler.run(Client("webhook", partial(self.webhooks.deliver, [number])))

    def deliver_what_holds_up_billing(self) -> None:
        for number in self.webhooks.waiting():
            if self._provider.notices()[number].holds_up_billing:
                self._scheduler.run(Client("webhook", partial(self.webhooks.deliver, [number])))

    def end_pending(self, *, completes: bool) -> None:
        if self._provider.has_pending():
            self._queue.note(f"The pending capture {'completed' if completes else 'was denied'}")
            self._provider.resolve(completes, self._moment())

    def refund(self, payment: str, amount: Money) -> None:
        self._queue.note(f"The merchant refunded {amount} at {self._provider.name}")
        self._provider.refund(payment, amount.minor, self._moment())

    def pend_refunds(self) -> None:
        self.pends_refunds = True
        self._provider.pend_refunds()

    def has_pending_refunds(self) -> bool:
        return self._provider.has_pending_refunds()

    def end_refunds(self, *, succeed: bool) -> None:
        if self._provider.has_pending_refunds():
            self._queue.note(f"The pending refund {'succeeded' if succeed else 'failed'}")
        self._provider.end_refunds(succeed, self._moment())
        self.pends_refunds = False

    def open_dispute(self, payment: str) -> None:
        self._queue.note("The buyer disputed the payment")
        self._provider.open_dispute(payment, self._moment())

    def end_dispute(self, payment: str, *, is_won: bool) -> None:
        self._queue.note(f"The merchant {'won' if is_won else 'lost'} the dispute")
        self._provider.end_dispute(payment, is_won, self._moment())

    def refuse_token(self) -> None:
        self._outside.refuses_a_cached_call = True

    def expire(self) -> None:
        self._queue.note(f"What was still open at {self._provider.name} expired")
        self._provider.expire(self._moment())

    def pay_as_stranger(self, like: str) -> None:
        self._queue.note("Somebody paid one cent, with this order's references, in a payment that the shop never made")
        self._provider.pay_as_stranger(like, self._moment())

    def pass_time(self, span: int) -> None:
        """At the shop, and then here."""
        self._scheduler.pass_time(span)
        self._provider.catch_up(self._moment())
