"""Carries out a case's actions."""

from collections.abc import Callable
from functools import partial

from tillproof.core import flows
from tillproof.core.actors import Actor
from tillproof.core.cases import Action, FlowName, Groups, Verb
from tillproof.core.flows import ROLES
from tillproof.core.money import Money
from tillproof.execution.buyer import Buyer
from tillproof.execution.checkout import Checkout
from tillproof.execution.provider_side import ProviderSide
from tillproof.steps.clients import Client, Script
from tillproof.steps.clock import HOUR, MINUTE
from tillproof.steps.queue import StepQueue
from tillproof.steps.scheduler import Scheduler

_ABOUT_ONE_BUYER = (*ROLES, Verb.APPROVE, Verb.PAY_AGAIN, Verb.START_OVER, Verb.PROVIDER_REFUND)
_STRETCHES = (MINUTE, 10 * MINUTE, HOUR)
"""Time passes in growing stretches, so that pollers get turns all along."""


class Actions:
    def __init__(
        self, scheduler: Scheduler, queue: StepQueue, checkout: Checkout, provider: ProviderSide, missed: list[str]
    ) -> None:
        self._scheduler, self._queue, self._checkout, self._provider = scheduler, queue, checkout, provider
        self._missed = missed

    def perform(self, groups: Groups) -> None:
        for group in groups:
            clients = []
            for action in group:
                buyer = self._checkout.buyers[action.buyer]
                if buyer.was_turned_away and action.verb in _ABOUT_ONE_BUYER:
                    continue
                if action.verb not in ROLES:
                    self._do_at_once(action, buyer)
                elif client := self._client(action, buyer):
                    clients.append(client)
            holds = {action.hold.at: partial(self.perform, action.hold.meanwhile) for action in group if action.hold}
            self._scheduler.run(*clients, holds=holds)

    def wait_for(self, has_happened: Callable[[], object], otherwise: str) -> None:
        """A shop may leave the capture to a webhook, a worker or a job. After an added fault it need never come."""
        for span in _STRETCHES:
            for nudge in (self._provider.deliver_waiting, partial(self._scheduler.pass_time, span)):
                if has_happened() or self._scheduler.has_struck:
                    return
                nudge()
        if not has_happened() and not self._scheduler.has_struck:
            self._missed.append(otherwise)

    def _do_at_once(self, action: Action, buyer: Buyer) -> None:
        match action.verb:
            case Verb.APPROVE:
                self._checkout.approve(buyer)
            case Verb.PAY_AGAIN if buyer.would_pay_again:
                self._checkout.start_again(buyer)
            case Verb.START_OVER if buyer.has_cancelled:
                self._checkout.start_again(buyer)
            case Verb.CLEAR | Verb.DENY:
                self._provider.end_pending(completes=action.verb is Verb.CLEAR)
            case Verb.DELIVER_ALL | Verb.DELIVER_BACKWARDS:
                self._provider.deliver_waiting(backwards=action.verb is Verb.DELIVER_BACKWARDS)
            case Verb.WAIT:
                self._queue.note(f"{action.minutes} min passed")
                whole = action.minutes * MINUTE
                for span in (*(span for span in _STRETCHES if span < whole), whole):
                    self._scheduler.pass_time(span)
            case Verb.PROVIDER_REFUND if amount := self._to_refund(action, buyer):
                self._provider.refund(buyer.payment, amount)

    def _client(self, action: Action, buyer: Buyer) -> Client | None:
        script: Callable[[Actor], Script]
        match action.verb:
            case FlowName():
                script = partial(buyer.follow, flows.OPTIONAL[action.verb])
            case Verb.PAY | Verb.PAY_WITHOUT_COOKIES:
                if action.verb is Verb.PAY_WITHOUT_COOKIES:
                    buyer.forget_cookies()
                self._checkout.review(buyer)
                script = partial(buyer.pay, retries=action.retries)
            case Verb.REPEAT:
                script = buyer.repeat
            case Verb.DELIVER:
                return self._delivery(action, buyer)
            case Verb.FORGE if action.event and action.forgery and buyer.payment:
                script = partial(self._provider.webhooks.forge, action.event, action.forgery, buyer.payment)
            case Verb.SHOP_REFUND if amount := self._to_refund(action, buyer):
                script = partial(buyer.be_refunded, amount=amount, retries=action.retries)
            case _:
                return None  # there is no payment to forge an event about, or nothing left to refund
        return Client(ROLES[action.verb], script, action.actor)

    def _delivery(self, action: Action, buyer: Buyer) -> Client:
        webhooks = self._provider.webhooks

        def find() -> list[int]:
            return webhooks.find(action.event, [payment.id for payment in buyer.payments], action.nth)

        def script(actor: Actor) -> Script:
            return webhooks.deliver(find(), actor, action.retries, anew=action.anew)

        if not action.eager:
            self.wait_for(find, f"There was no {action.event} event to deliver.")
        return Client(ROLES[action.verb], script, action.actor, when=lambda: bool(find()))

    def _to_refund(self, action: Action, buyer: Buyer) -> Money | None:
        """At most what is left."""
        self.wait_for(lambda: any(payment.captures for payment in buyer.payments), "There was no capture to refund.")
        payment = next((payment for payment in buyer.payments if payment.id == buyer.payment), None)
        if payment is None:
            return None
        taken = payment.taken
        left = taken.minor - payment.refunded.minor
        is_whole = action.verb is Verb.SHOP_REFUND and not buyer.refunds_parts
        minor = left if is_whole else min(action.minor or taken.minor * action.percent // 100, left)
        return Money(minor, taken.currency) if minor > 0 else None
