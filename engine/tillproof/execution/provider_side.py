"""What the provider does unasked by the shop: it sends webhooks, ends pending captures, and makes refunds."""

from collections.abc import Callable
from functools import partial

from tillproof.core.money import Money
from tillproof.execution.webhooks import WebhookSender
from tillproof.providers.interface import Provider
from tillproof.services.http.interface import Moment
from tillproof.steps.clients import Client
from tillproof.steps.queue import StepQueue
from tillproof.steps.scheduler import Scheduler

_MOST_DELIVERIES = 50


class ProviderSide:
    """Each change is noted first, so that the money moves at a step."""

    def __init__(
        self,
        provider: Provider,
        webhooks: WebhookSender,
        scheduler: Scheduler,
        queue: StepQueue,
        moment: Callable[[], Moment],
    ) -> None:
        self.webhooks = webhooks
        self._provider, self._scheduler, self._queue, self._moment = provider, scheduler, queue, moment

    def deliver_waiting(self, *, backwards: bool = False) -> None:
        tried: set[int] = set()
        while (waiting := [n for n in self.webhooks.waiting() if n not in tried]) and len(tried) < _MOST_DELIVERIES:
            tried.add(number := waiting[-1 if backwards else 0])
            self._scheduler.run(Client("webhook", partial(self.webhooks.deliver, [number])))

    def end_pending(self, *, completes: bool) -> None:
        if self._provider.has_pending():
            self._queue.note(f"The pending capture {'completed' if completes else 'was denied'}")
            self._provider.resolve(completes, self._moment())

    def refund(self, payment: str, amount: Money) -> None:
        self._queue.note(f"The merchant refunded {amount} at {self._provider.name}")
        self._provider.refund(payment, amount.minor, self._moment())
