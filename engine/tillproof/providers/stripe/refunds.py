"""Refunds, which may be pending for a while and then fail."""

from tillproof.core.cases import Event
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Account, Intent, Record, Refund
from tillproof.services.http.interface import Moment


class Refunds:
    def __init__(self, account: Account, events: Events) -> None:
        self.first_status = "succeeded"
        """Of one that is made now."""
        self._account, self._events = account, events

    def create(self, intent: Intent, params: Params, moment: Moment) -> Refund:
        charge = intent.paid_charge
        left = charge.captured - charge.refunded if charge else 0
        amount = params.integer("amount", left, least=1)
        params.text("reason", "duplicate", "fraudulent", "requested_by_customer")
        given = {"metadata": params.metadata(), **params.echoed("reason", "instructions_email")}
        if charge is None:
            raise Refusal(f"{intent.id} does not have a successful charge to refund.", was_executed=True)
        if charge.dispute and charge.dispute.status != "won":
            message = f"Charge {charge.id} has been charged back; cannot issue a refund."
            raise Refusal(message, was_executed=True, code="charge_disputed")
        if not left:
            message = f"Charge {charge.id} has already been refunded."
            raise Refusal(message, was_executed=True, code="charge_already_refunded")
        if amount > left:
            raise Refusal(
                "Refund amount is greater than unrefunded amount on charge", was_executed=True, param="amount"
            )
        refund = Refund(self._account.new_id("re"), moment, charge, amount, given, self.first_status)
        charge.refunds.append(self._account.add(refund))
        self._events.emit(Event.REFUNDED, intent, moment, {"refund.created": refund, "charge.refunded": charge})
        return refund

    def pending(self) -> list[Refund]:
        return [refund for refund in self._account.every(Refund) if refund.status == "pending"]

    def end(self, succeed: bool, moment: Moment) -> None:
        self.first_status = "succeeded"
        for refund in self.pending():
            self.conclude(refund, succeed, moment)

    def conclude(self, refund: Refund, succeed: bool, moment: Moment) -> None:
        """No event carries the charge, though a failure lowers its `amount_refunded`."""
        refund.status = "succeeded" if succeed else "failed"
        about: dict[str, Record | None] = {
            "charge.refund.updated": refund,
            "refund.updated": refund,
            "refund.failed": None if succeed else refund,
        }
        self._events.emit(None, refund.charge.intent, moment, about)
