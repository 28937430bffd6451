"""Takes buyers through those parts of a checkout at which nobody races them."""

from functools import partial

from tillproof.core import flows
from tillproof.core.cases import CallOutcome, Case, FlowName
from tillproof.core.measure import Measure
from tillproof.errors import ShopBroken
from tillproof.execution.buyer import Buyer
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.services import Services
from tillproof.execution.transcript import Transcript
from tillproof.steps.clients import Client
from tillproof.steps.pace import Pace

NO_LAST_ITEM = "The stock could not be set to one purchase's worth."
_ENDINGS = {
    CallOutcome.PENDING: ", and it was left pending",
    **dict.fromkeys((CallOutcome.DECLINE, CallOutcome.DECLINED_CAPTURE), ", and was declined"),
}


class Checkout:
    def __init__(
        self,
        case: Case,
        measure: Measure,
        buyers: list[Buyer],
        scheduler: Pace,
        services: Services,
        faults: ScriptedFaults,
        transcript: Transcript,
    ) -> None:
        self.buyers = buyers
        self.is_contested = len(buyers) > 1 and measure.is_limited
        self._case, self._stock = case, measure.stock
        self._scheduler, self._faults, self._transcript = scheduler, faults, transcript
        self._queue, self._provider = services.queue, services.provider
        self._store, self._names = services.store, services.names

    def lead_up(self) -> None:
        """Each buyer in turn fills a cart and begins a payment, but for those who come late."""
        case = self._case
        if case.is_last_item:
            # Some may be in rows that the purchase itself makes, such as a new buyer's wallet.
            if not [stock for stock in self._stock if self._store.leave_one(stock)]:
                self._transcript.missed.append(NO_LAST_ITEM)
            self._store.look()
        for buyer in self.buyers[: case.buyers - case.late_buyers]:
            self.ensure_begun(buyer)
        if self._captures():
            raise ShopBroken("flow.begin took the money, where nothing is searched. Move that request to flow.pay.")

    def ensure_cart(self, buyer: Buyer) -> None:
        """A buyer whose request lost a race tries once more, alone."""
        if not buyer.has_cart and not buyer.was_turned_away:
            self._scheduler.run(Client(flows.CART.role, buyer.fill_cart))
            self._turn_away_or_raise(buyer)

    def ensure_begun(self, buyer: Buyer) -> None:
        self.ensure_cart(buyer)
        if buyer.has_begun or buyer.was_turned_away:
            return
        if self._case.changes_cart_first:
            self._scheduler.run(Client(flows.CHANGE_CART.role, partial(buyer.follow, flows.CHANGE_CART)))
        begins = [flow for flow in self._transcript.flows if (flow.flow, flow.buyer) == (FlowName.BEGIN, buyer.name)]
        # One that was accepted and gave no payment may have placed a free order.
        if not any(flow.status and flow.status < 400 for flow in begins):
            self._scheduler.run(Client(flows.BEGIN.role, buyer.begin))
        self._turn_away_or_raise(buyer)

    def _turn_away_or_raise(self, buyer: Buyer) -> None:
        """The shop sells the target's own cart to a lone buyer, so to refuse any other is its own choice."""
        buyer.was_turned_away = bool(buyer.problem)
        case = self._case
        if not buyer.problem or buyer.is_repeat or case.is_last_item:
            return
        may_refuse = buyer is not self.buyers[0] or case.changes_cart_first or case.late_buyers > 1 or case.variant
        last = next(flow for flow in reversed(self._transcript.flows) if flow.buyer == buyer.name)
        if not (may_refuse and last.is_refused):
            raise ShopBroken(f"{buyer.problem.rstrip('.')}.{self._names.hint}")

    def approve(self, buyer: Buyer) -> None:
        outcome, provider = self._faults.for_approval(), self._provider
        self._queue.note(f"The buyer {provider.approval} at {provider.name}{_ENDINGS.get(outcome, '')}", buyer.name)
        buyer.approve(outcome)

    def review(self, buyer: Buyer) -> None:
        """On the way to a press of pay. Cases of its own race and strike it, so here its statements are not held."""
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
            self._pay(buyer)

    def sign_in(self, buyer: Buyer) -> None:
        if buyer.was_away and buyer.can_sign_in:
            buyer.was_away = False
            self._scheduler.run(Client(flows.SIGN_IN.role, partial(buyer.follow, flows.SIGN_IN)))
            if buyer.problem and not self._scheduler.has_struck:
                self._transcript.missed.append(f"{buyer.problem.rstrip('.')}.")

    def doubt_lost_login(self, buyer: Buyer) -> None:
        """A request that was turned away for its login has not reached the code that it was to try."""
        own = [flow for flow in self._transcript.flows if flow.buyer == buyer.name]
        if buyer.was_away and own and own[-1].status == 401:
            told = f"Weeks after the purchase, flow.{own[-1].flow} was answered 401"
            self._transcript.missed.append(f"{told}. If the buyer's login has run out by then, add [[flow.sign_in]].")

    def pay_for_new_plan(self, buyer: Buyer) -> None:
        """If the shop has begun a payment since the one that the buyer made."""
        names = [payment.id for payment in buyer.payments]
        later = buyer.payments[names.index(buyer.payment) + 1 :] if buyer.payment in names else []
        if later and not later[-1].captures:
            buyer.want_more()
            buyer.take_up(later[-1].id)
            self._pay(buyer)

    def _pay(self, buyer: Buyer) -> None:
        self.approve(buyer)
        self.review(buyer)
        self._scheduler.run(Client(flows.PAY.role, buyer.pay))

    def _could_be_refused(self, buyer: Buyer) -> bool:
        own = {payment.id for payment in buyer.payments}
        has_news = any(delivery.payment in own for delivery in self._transcript.deliveries)
        has_fault = self._faults.has_struck or any(step.fault for step in self._queue.log.steps)
        return not buyer.has_approved or buyer.has_strayed or buyer.has_pressed or has_news or has_fault

    def _captures(self) -> int:
        """A trial may begin before the buyer has done anything."""
        return sum(one.amount.minor > 0 for payment in self._provider.payments() for one in payment.captures)
