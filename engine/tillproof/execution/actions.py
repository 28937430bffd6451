"""Carries out a case's actions."""

from collections.abc import Callable
from functools import partial

from tillproof.core import flows
from tillproof.core.actors import Actor
from tillproof.core.cases import SUBSCRIPTION_VERBS, TIME_VERBS, Action, FlowName, Groups, Verb
from tillproof.core.flows import ROLES
from tillproof.core.history import Payment
from tillproof.core.money import Money
from tillproof.execution.buyer import Buyer
from tillproof.execution.checkout import Checkout
from tillproof.execution.provider_side import ProviderSide
from tillproof.execution.subscribing import Subscribing
from tillproof.steps.clients import Client, Script
from tillproof.steps.clock import HOUR, MINUTE
from tillproof.steps.pace import Pace
from tillproof.steps.queue import StepQueue

_ABOUT_ONE_BUYER = (
    *ROLES,
    *(Verb.APPROVE, Verb.PAY_AGAIN, Verb.START_OVER, Verb.PROVIDER_REFUND, Verb.STRANGER_PAYS),
    *(Verb.DISPUTE, Verb.WIN_DISPUTE, Verb.LOSE_DISPUTE, Verb.SUBSCRIBE_AGAIN),
)
_STRETCHES = (MINUTE, 10 * MINUTE, HOUR)
"""Time passes in growing stretches, so that pollers get turns all along."""


class Actions:
    def __init__(
        self,
        scheduler: Pace,
        queue: StepQueue,
        checkout: Checkout,
        provider: ProviderSide,
        subscribing: Subscribing | None,
        missed: list[str],
    ) -> None:
        self._scheduler, self._queue, self._checkout, self._provider = scheduler, queue, checkout, provider
        self._subscribing, self._missed = subscribing, missed

    def perform(self, groups: Groups) -> None:
        for group in groups:
            clients = []
            for action in group:
                buyer = self._checkout.buyers[action.buyer]
                if action.verb is Verb.BEGIN:
                    self._checkout.ensure_cart(buyer)
                elif action.verb in _ABOUT_ONE_BUYER and action.verb is not Verb.FILL_CART:
                    self._checkout.ensure_begun(buyer)
                if buyer.was_turned_away and action.verb in _ABOUT_ONE_BUYER:
                    continue
                if action.verb in (*flows.OF_A_SUBSCRIBER, Verb.SUBSCRIBE_AGAIN, Verb.PAY):
                    self._checkout.sign_in(buyer)
                if action.verb not in ROLES:
                    self._do_at_once(action, buyer)
                elif client := self._client(action, buyer):
                    clients.append(client)
            holds = {action.hold.at: partial(self.perform, action.hold.meanwhile) for action in group if action.hold}
            self._scheduler.run(*clients, holds=holds)
            for name, number in dict.fromkeys((action.verb, action.buyer) for action in group):
                if isinstance(name, FlowName) and name in flows.OF_A_SUBSCRIBER:
                    self._go_where_sent(name, self._checkout.buyers[number])

    def _go_where_sent(self, flow: FlowName, buyer: Buyer) -> None:
        """A shop may leave the rest to the provider's portal, or sell the new plan in a checkout of its own."""
        self._checkout.doubt_lost_login(buyer)
        if self._subscribing and buyer.was_heard:
            self._subscribing.follow_to_portal(buyer.name, flow)
            if flow is FlowName.CHANGE_PLAN:
                self._checkout.pay_for_new_plan(buyer)

    def wait_for(self, has_happened: Callable[[], object], otherwise: str) -> None:
        """A shop may leave the capture to a webhook, a worker or a job. After an added fault it need never come."""
        for span in _STRETCHES:
            for nudge in (self._provider.deliver_waiting, partial(self._provider.pass_time, span)):
                if has_happened() or self._scheduler.has_struck:
                    return
                nudge()
        if not has_happened() and not self._scheduler.has_struck:
            self._missed.append(otherwise)

    def _do_at_once(self, action: Action, buyer: Buyer) -> None:
        for one in self._checkout.buyers if action.is_long else ():
            one.has_strayed = True
        match action.verb:
            case Verb() if self._subscribing and action.verb in SUBSCRIPTION_VERBS:
                for one in self._checkout.buyers:
                    one.move_on(is_away=action.verb in TIME_VERBS and action.verb is not Verb.BILL)
                self._subscribing.perform(action.verb, buyer.name)
            case Verb.SUBSCRIBE_AGAIN:
                self._queue.note("The buyer came back to subscribe again")
                buyer.want_more()
                self._checkout.start_again(buyer)
                self._checkout.doubt_lost_login(buyer)
            case Verb.BUY_AGAIN:
                self._queue.note("The buyer came back to buy the same again")
                buyer.become(self._checkout.buyers[0])
                self._checkout.ensure_begun(buyer)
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
                    self._provider.pass_time(span)
            case Verb.PROVIDER_REFUND if amount := self._to_refund(action, buyer):
                self._provider.refund(buyer.payment, amount)
            case Verb.PEND_REFUNDS:
                self._provider.pend_refunds()
            case Verb.CLEAR_REFUNDS | Verb.FAIL_REFUNDS:
                self.wait_for(self._provider.has_pending_refunds, "There was no pending refund to end.")
                self._provider.end_refunds(succeed=action.verb is Verb.CLEAR_REFUNDS)
            case Verb.DISPUTE if payment := self._captured(buyer, "dispute"):
                self._provider.open_dispute(payment.id)
            case Verb.WIN_DISPUTE | Verb.LOSE_DISPUTE if payment := self._captured(buyer, "dispute"):
                self._provider.end_dispute(payment.id, is_won=action.verb is Verb.WIN_DISPUTE)
            case Verb.REFUSE_TOKEN:
                self._provider.refuse_token()
            case Verb.EXPIRE:
                self._provider.expire()
            case Verb.STRANGER_PAYS if buyer.payment:
                self._provider.pay_as_stranger(buyer.payment)

    def _client(self, action: Action, buyer: Buyer) -> Client | None:
        script: Callable[[Actor], Script]
        match action.verb:
            case FlowName():
                script = partial(buyer.follow, flows.OPTIONAL[action.verb])
            case Verb.FILL_CART:
                script = buyer.fill_cart
            case Verb.BEGIN:
                script = buyer.begin
            case Verb.REVIEW:
                script = buyer.review
            case Verb.PAY | Verb.PAY_WITHOUT_COOKIES | Verb.PAY_SWAPPED:
                if action.verb is Verb.PAY_WITHOUT_COOKIES:
                    buyer.forget_cookies()
                if action.verb is Verb.PAY_SWAPPED and buyer.payment:
                    buyer.borrow_payment(self._checkout.buyers[0])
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
            if action.event_type:
                return webhooks.latest(action.event_type, [payment.id for payment in buyer.payments])
            if action.event is None:
                return webhooks.waiting()
            return webhooks.find(action.event, [payment.id for payment in buyer.payments], action.nth)

        def script(actor: Actor) -> Script:
            return webhooks.deliver(find(), actor, action.retries, anew=action.anew)

        def is_settled() -> bool:
            """Of two who want the last item, one may be refused before there is anything to tell of."""
            return bool(find()) or (self._checkout.is_contested and any(b.has_paid for b in self._checkout.buyers))

        if not action.eager:
            self.wait_for(is_settled, f"There was no {action.event_type or action.event} event to deliver.")
        return Client(ROLES[action.verb], script, action.actor, when=lambda: bool(find()))

    def _captured(self, buyer: Buyer, purpose: str) -> Payment | None:
        """The buyer's latest payment, once it has taken money."""
        self.wait_for(lambda: buyer.has_paid, f"There was no capture to {purpose}.")
        return next((one for one in buyer.payments if one.id == buyer.payment and one.captures), None)

    def _to_refund(self, action: Action, buyer: Buyer) -> Money | None:
        """At most what is left."""
        payment = self._captured(buyer, "refund")
        if payment is None:
            return None
        taken = payment.taken
        left = taken.minor - payment.refunded.minor
        is_whole = action.verb is Verb.SHOP_REFUND and not buyer.refunds_parts
        minor = left if is_whole else min(action.minor or taken.minor * action.percent // 100, left)
        return Money(minor, taken.currency) if minor > 0 else None
