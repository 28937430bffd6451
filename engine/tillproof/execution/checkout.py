"""Takes buyers through those parts of a checkout at which nobody races them."""

from functools import partial

from tillproof.core import flows
from tillproof.core.cases import CallOutcome
from tillproof.errors import ShopBroken
from tillproof.execution.buyer import Buyer
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.services import Services
from tillproof.execution.transcript import Transcript
from tillproof.steps.clients import Client
from tillproof.steps.scheduler import Scheduler

_ENDINGS = {
    CallOutcome.PENDING: ", and it was left pending",
    **dict.fromkeys((CallOutcome.DECLINE, CallOutcome.DECLINED_CAPTURE), ", and was declined"),
}


class Checkout:
    def __init__(
        self,
        buyers: list[Buyer],
        scheduler: Scheduler,
        services: Services,
        faults: ScriptedFaults,
        transcript: Transcript,
    ) -> None:
        self.buyers = buyers
        self._scheduler, self._faults, self._transcript = scheduler, faults, transcript
        self._queue, self._provider = services.queue, services.provider
        self._store, self._names = services.store, services.names

    def lead_up(self, *, changes_cart_first: bool) -> None:
        """Each buyer in turn fills a cart and begins a payment."""
        for buyer in self.buyers:
            # The shop sold to the first buyer, and sells the target's own cart, so a refusal is its own choice.
            may_refuse = buyer is not self.buyers[0] or changes_cart_first
            self._scheduler.run(Client(flows.CART.role, partial(buyer.follow, flows.CART)))
            if not buyer.problem:
                if changes_cart_first:
                    self._scheduler.run(Client(flows.CHANGE_CART.role, partial(buyer.follow, flows.CHANGE_CART)))
                self._scheduler.run(Client(flows.BEGIN.role, buyer.begin))
            if buyer.problem and not (may_refuse and self._transcript.flows[-1].is_refused):
                raise ShopBroken(f"{buyer.problem.rstrip('.')}.{self._names.hint}")
            buyer.was_turned_away = bool(buyer.problem)
        if self._captures():
            raise ShopBroken("flow.begin took the money, where nothing is searched. Move that request to flow.pay.")

    def approve(self, buyer: Buyer) -> None:
        outcome, provider = self._faults.for_approval(), self._provider
        self._queue.note(f"The buyer {provider.approval} at {provider.name}{_ENDINGS.get(outcome, '')}", buyer.name)
        buyer.approve(outcome)

    def review(self, buyer: Buyer) -> None:
        """No money moves here, so it is neither raced nor struck, and its statements are not held."""
        if not buyer.must_review:
            return
        self._queue.note("The buyer came back, and confirmed the order")
        captures = self._captures()
        with self._scheduler.hurrying():
            self._scheduler.run(Client(flows.REVIEW.role, buyer.review))
        if self._captures() > captures:
            raise ShopBroken("flow.review took the money, where nothing is searched. Move that request to flow.pay.")
        self._store.look()
        if buyer.must_review and not self._could_be_refused(buyer):
            self._transcript.missed.append("flow.review was refused, so the buyer never got to press pay.")

    def start_again(self, buyer: Buyer) -> None:
        self._scheduler.run(Client(flows.BEGIN.role, buyer.begin))
        if not buyer.problem:
            self.approve(buyer)
            self.review(buyer)
            self._scheduler.run(Client(flows.PAY.role, buyer.pay))

    def _could_be_refused(self, buyer: Buyer) -> bool:
        own = {payment.id for payment in buyer.payments}
        has_news = any(delivery.payment in own for delivery in self._transcript.deliveries)
        has_fault = self._faults.has_struck or any(step.fault for step in self._queue.log.steps)
        return not buyer.has_approved or buyer.has_strayed or buyer.has_pressed or has_news or has_fault

    def _captures(self) -> int:
        return sum(len(payment.captures) for payment in self._provider.payments())
