"""Orders v2 as a state machine."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import TypeVar

from tillproof.core.cases import CallOutcome
from tillproof.net import reading
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.paypal import amounts, expiry, resources
from tillproof.providers.paypal.disputes import Disputes
from tillproof.providers.paypal.errors import Refusal
from tillproof.providers.paypal.ids import new_id
from tillproof.providers.paypal.invoices import Invoices
from tillproof.providers.paypal.payments import Payments
from tillproof.providers.paypal.records import Authorization, Capture, Dispute, Emit, Order, Refund
from tillproof.providers.paypal.refunds import Refunds
from tillproof.providers.paypal.settings import Settings
from tillproof.services.http.interface import Moment

_ALREADY = {"CAPTURE": "ORDER_ALREADY_CAPTURED", "AUTHORIZE": "ORDER_ALREADY_AUTHORIZED"}
_Part = TypeVar("_Part", Authorization, Capture, Refund, Dispute)


class Orders:
    def __init__(self, random: Random, emit: Emit, account: Settings) -> None:
        self.all: dict[str, Order] = {}
        self._invoices = Invoices(self.all, account.unique_invoices)
        self._ceiling_percent = 100 + account.overcharge_percent
        self.payments = Payments(random, emit, self._invoices)
        self.refunds = Refunds(random, emit, self._invoices)
        self.disputes = Disputes(random, emit, self.refunds)
        self._random = random
        self._emit = emit

    @property
    def shops(self) -> list[Order]:
        """Those that the shop made."""
        return [order for order in self.all.values() if not order.is_strangers]

    def find(self, order_id: str) -> Order:
        if order_id not in self.all:
            raise Refusal("INVALID_RESOURCE_ID")
        return self.all[order_id]

    def find_in(self, part_id: str, parts: Callable[[Order], Sequence[_Part]]) -> tuple[Order, _Part]:
        for order in self.all.values():
            for part in parts(order):
                if part.id == part_id:
                    return order, part
        raise Refusal("INVALID_RESOURCE_ID")

    def create(self, body: Json, sandbox: bool, moment: Moment) -> Order:
        intent, given = amounts.required(body, "intent", ""), amounts.required(body, "purchase_units", "")
        if intent not in ("CAPTURE", "AUTHORIZE"):
            raise Refusal("INVALID_PARAMETER_VALUE", "/intent")
        if not isinstance(given, list):
            raise Refusal("INVALID_PARAMETER_SYNTAX", "/purchase_units")
        units = [amounts.checked_unit(unit, f"/purchase_units/{index}") for index, unit in enumerate(given)]
        if len({unit["amount"]["currency_code"] for unit in units}) > 1:
            raise Refusal("MULTI_CURRENCY_ORDER", "/purchase_units")
        source = _object(body, "payment_source")
        wallet = _object(source, "paypal")
        if other := [key for key in source if key != "paypal"] + [key for key in wallet if key == "vault_id"]:
            raise NotSimulated(f"POST /v2/checkout/orders with the payment source `{other[0]}`")
        context = _object(body, "application_context") | _object(wallet, "experience_context")
        if not reading.is_url(context.get("return_url", "")):
            raise Refusal("INVALID_PARAMETER_SYNTAX", "/application_context/return_url")
        order = Order(
            id=new_id(self._random),
            intent=intent,
            status="PAYER_ACTION_REQUIRED" if source else "CREATED",
            units=units,
            context=context,
            captures_on_approval=body.get("processing_instruction") == "ORDER_COMPLETE_ON_PAYMENT_APPROVAL",
            sandbox=sandbox,
            made=moment,
            updated=moment.time,
        )
        self.all[order.id] = order
        return order

    def approve(self, order: Order, email: str, moment: Moment) -> None:
        """The buyer's doing, on PayPal's own pages."""
        if order.expired or not self._needs_approval(order):
            return
        order.status, order.approved, order.updated = "APPROVED", order.amount, moment.time
        order.payer = order.payer or {
            "name": {"given_name": "Test", "surname": "Buyer"},
            "email_address": email,
            "payer_id": new_id(self._random, 13),
            "address": {"country_code": "US"},
        }
        if order.context.get("shipping_preference") != "NO_SHIPPING":
            place = {"address_line_1": "1 Test Street", "admin_area_2": "San Jose", "admin_area_1": "CA"}
            address = {**place, "postal_code": "95131", "country_code": "US"}
            for unit in order.units:
                unit.setdefault("shipping", {"name": {"full_name": "Test Buyer"}, "address": address})
        self._emit("CHECKOUT.ORDER.APPROVED", order, resources.order(order), moment.time)
        if order.is_taken_on_approval:
            with suppress(Refusal):  # its invoice id was used before, so it stays approved
                self.capture(order, moment)

    def pay_as_stranger(self, like: Order, moment: Moment) -> None:
        copied = {key: value for key, value in like.units[0].items() if key in (*resources.REFERENCES, "description")}
        unit = {**copied, "amount": amounts.written(amounts.least(like.amount.currency))}
        order = self.create({"intent": "CAPTURE", "purchase_units": [unit]}, like.sandbox, moment)
        order.is_strangers = True
        self.approve(order, "stranger@example.com", moment)
        self.capture(order, moment)

    def expire(self, by: float, moment: Moment) -> None:
        expiry.end_what_is_due(self.all.values(), by, moment, self._emit)

    def capture(self, order: Order, moment: Moment) -> None:
        self._complete(order, "CAPTURE", moment)
        for unit in range(len(order.units)):
            made = Capture(new_id(self._random), unit, order.amount_of(unit), moment, "", order.invoice_of(unit))
            self.payments.take(order, made)

    def authorize(self, order: Order, moment: Moment) -> None:
        self._complete(order, "AUTHORIZE", moment)
        for unit in range(len(order.units)):
            order.authorizations.append(
                made := Authorization(new_id(self._random), unit, order.amount_of(unit), moment)
            )
            self._emit("PAYMENT.AUTHORIZATION.CREATED", order, resources.authorization(order, made), moment.time)

    def _needs_approval(self, order: Order) -> bool:
        """It has had none, or a patch has since asked for more than the payer agreed to."""
        if order.approved is None or order.approved.currency != order.amount.currency:
            return True
        return order.amount.minor * 100 > order.approved.minor * self._ceiling_percent

    def _complete(self, order: Order, intent: str, moment: Moment) -> None:
        if order.intent != intent:
            raise Refusal("ACTION_DOES_NOT_MATCH_INTENT")
        if order.status != "APPROVED":
            raise Refusal(_ALREADY[intent] if order.status == "COMPLETED" else "ORDER_NOT_APPROVED")
        if self._needs_approval(order):
            raise Refusal("PAYER_ACTION_REQUIRED", redirect=resources.checkout_url(order))
        for unit in range(len(order.units)):
            self._invoices.check_capture(order, unit)
        if self.payments.outcome is CallOutcome.DECLINE:
            raise Refusal("INSTRUMENT_DECLINED", redirect=resources.checkout_url(order))
        order.status, order.updated = "COMPLETED", moment.time


def _object(holder: Json, key: str) -> Json:
    found = holder.get(key) or {}
    if not isinstance(found, dict):
        raise Refusal("INVALID_PARAMETER_SYNTAX", f"/{key}")
    return {name: value for name, value in found.items() if value is not None}
