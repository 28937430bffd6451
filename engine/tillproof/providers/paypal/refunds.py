"""Refunds as a state machine. One is complete at once, or pends and then completes or fails."""

from random import Random

from tillproof.core.money import Money
from tillproof.providers.interface import Json
from tillproof.providers.paypal import amounts, resources
from tillproof.providers.paypal.errors import Refusal
from tillproof.providers.paypal.ids import new_id
from tillproof.providers.paypal.invoices import Invoices
from tillproof.providers.paypal.records import Capture, Emit, Order, Refund
from tillproof.services.http.interface import Moment

_EVENTS = {
    "PENDING": "PAYMENT.REFUND.PENDING",
    "COMPLETED": "PAYMENT.CAPTURE.REFUNDED",
    "FAILED": "PAYMENT.REFUND.FAILED",
}
# Why a capture in each state refuses.
_REFUSALS = {"PENDING": "PENDING_CAPTURE", "REFUNDED": "CAPTURE_FULLY_REFUNDED", "DECLINED": "REFUND_NOT_ALLOWED"}
_HELD = "a refund of what a pending one holds gets REFUND_AMOUNT_EXCEEDED"


class Refunds:
    def __init__(self, random: Random, emit: Emit, invoices: Invoices) -> None:
        self.pend = False
        """How a refund goes if one is made now."""
        self._random = random
        self._emit = emit
        self._invoices = invoices

    def make(self, order: Order, capture: Capture, body: Json, moment: Moment) -> Refund:
        if capture.is_charged_back:
            raise Refusal("REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK")
        if capture.status in _REFUSALS:
            raise Refusal(_REFUSALS[capture.status])
        amount = amounts.asked(body, Money(capture.left, capture.amount.currency), "REFUND_CAPTURE_CURRENCY_MISMATCH")
        if not 0 < amount.minor <= capture.left:
            would_fit = amount.minor <= capture.amount.minor - capture.given_back
            raise Refusal("REFUND_AMOUNT_EXCEEDED", assumes=_HELD if would_fit else None)
        references = {key: str(body[key]) for key in ("invoice_id", "custom_id", "note_to_payer") if body.get(key)}
        self._invoices.check_refund(order, references.get("invoice_id"))
        capture.refunds.append(refund := Refund(new_id(self._random), amount, moment, references))
        _become(order, capture, refund, "PENDING" if self.pend else "COMPLETED", moment)
        self._emit(_EVENTS[refund.status], order, resources.refund(order, capture, refund), moment.time)
        return refund

    def end(self, order: Order, succeed: bool, moment: Moment) -> None:
        for capture in order.captures:
            for refund in capture.refunds:
                if refund.status == "PENDING":
                    _become(order, capture, refund, "COMPLETED" if succeed else "FAILED", moment)
                    shown = resources.refund(order, capture, refund)
                    self._emit(_EVENTS[refund.status], order, shown, moment.time, has_kind=False)

    def reverse(self, order: Order, capture: Capture, amount: Money, moment: Moment) -> None:
        """PayPal takes the money back, and shows that as a refund."""
        reversal = Refund(new_id(self._random), amount, moment, {"note_to_payer": "Payment reversed"}, is_reversal=True)
        capture.refunds.append(reversal)
        _become(order, capture, reversal, "COMPLETED", moment)
        self._emit("PAYMENT.CAPTURE.REVERSED", order, resources.refund(order, capture, reversal), moment.time)


def _become(order: Order, capture: Capture, refund: Refund, status: str, moment: Moment) -> None:
    """A capture shows only the refunds that completed, so a shop that trusts it never books one that then fails."""
    refund.status, refund.updated, order.updated = status, moment.time, moment.time
    refund.total = capture.given_back
    if capture.given_back:
        capture.status = "REFUNDED" if capture.given_back == capture.amount.minor else "PARTIALLY_REFUNDED"
