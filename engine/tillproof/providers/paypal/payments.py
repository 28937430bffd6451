"""Payments v2 as a state machine: captures and authorizations."""

from random import Random

from tillproof.core.cases import CallOutcome
from tillproof.core.money import Money
from tillproof.providers.interface import Json
from tillproof.providers.paypal import amounts, resources
from tillproof.providers.paypal.errors import Refusal
from tillproof.providers.paypal.ids import new_id
from tillproof.providers.paypal.invoices import Invoices
from tillproof.providers.paypal.records import Authorization, Capture, Emit, Order
from tillproof.services.http.interface import Moment

_FIRST_STATUS = {CallOutcome.PENDING: "PENDING", CallOutcome.DECLINED_CAPTURE: "DECLINED"}
# PayPal's documentation has both names for a declined capture, and shops handle one or the other.
_EVENTS = {"COMPLETED": ("COMPLETED",), "PENDING": ("PENDING",), "DECLINED": ("DENIED", "DECLINED")}
_CEILING_PERCENT = 115

# Why a thing in each state refuses.
_CAPTURE_REFUSALS = {"CAPTURED": "AUTHORIZATION_ALREADY_CAPTURED", "VOIDED": "AUTHORIZATION_VOIDED"}
_VOID_REFUSALS = {"CAPTURED": "PREVIOUSLY_CAPTURED", "VOIDED": "PREVIOUSLY_VOIDED"}


class Payments:
    def __init__(self, random: Random, emit: Emit, invoices: Invoices) -> None:
        self.outcome = CallOutcome.OK
        """How a capture goes if one is made now."""
        self._random = random
        self._emit = emit
        self._invoices = invoices

    def take(self, order: Order, capture: Capture) -> None:
        order.captures.append(capture)
        self._become(order, capture, _FIRST_STATUS.get(self.outcome, "COMPLETED"), capture.made)

    def resolve(self, order: Order, completes: bool, moment: Moment) -> None:
        for capture in order.captures:
            if capture.status == "PENDING":
                self._become(order, capture, "COMPLETED" if completes else "DECLINED", moment)

    def capture(self, order: Order, authorization: Authorization, body: Json, moment: Moment) -> Capture:
        if authorization.expired:
            raise Refusal("AUTHORIZATION_EXPIRED")
        if authorization.status in _CAPTURE_REFUSALS:
            raise Refusal(_CAPTURE_REFUSALS[authorization.status])
        own = (made for made in order.captures if made.authorization is authorization and made.status != "DECLINED")
        before = sum(made.amount.minor for made in own)
        rest = Money(authorization.amount.minor - before, authorization.amount.currency)
        amount = amounts.asked(body, rest, "AUTH_CAPTURE_CURRENCY_MISMATCH")
        if (before + amount.minor) * 100 > authorization.amount.minor * _CEILING_PERCENT:
            raise Refusal("MAX_CAPTURE_AMOUNT_EXCEEDED")
        named = str(body["invoice_id"]) if body.get("invoice_id") else None
        self._invoices.check_capture(order, authorization.unit, named)
        if self.outcome is CallOutcome.DECLINE:
            raise Refusal("TRANSACTION_REFUSED")
        is_final = body.get("final_capture") is True
        invoice = named or order.invoice_of(authorization.unit)
        capture = Capture(
            new_id(self._random), authorization.unit, amount, moment, "", invoice, authorization, is_final
        )
        self.take(order, capture)
        if capture.status != "DECLINED":
            authorization.status = "CAPTURED" if is_final or amount >= rest else "PARTIALLY_CAPTURED"
        return capture

    def void(self, order: Order, authorization: Authorization, moment: Moment) -> None:
        if authorization.status in _VOID_REFUSALS:
            raise Refusal(_VOID_REFUSALS[authorization.status])
        authorization.status, order.updated = "VOIDED", moment.time
        self._emit("PAYMENT.AUTHORIZATION.VOIDED", order, resources.authorization(order, authorization), moment.time)

    def _become(self, order: Order, capture: Capture, status: str, moment: Moment) -> None:
        capture.status, order.updated = status, moment.time
        capture.completed = moment if status == "COMPLETED" else None
        for name in _EVENTS[status]:
            self._emit(f"PAYMENT.CAPTURE.{name}", order, resources.capture(order, capture), moment.time)
