"""Checkout Sessions, for one-off payments."""

from tillproof.core.cases import CallOutcome
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import catalogue, currencies, objects
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.intents import Intents, method_types
from tillproof.providers.stripe.records import Account, Session
from tillproof.services.http.interface import Moment

_ECHOED = (
    *("billing_address_collection", "cancel_url", "client_reference_id", "customer", "customer_creation"),
    *("customer_email", "locale", "return_url", "shipping_address_collection", "submit_type", "success_url", "ui_mode"),
)
_SHORTEST, _LONGEST = 30 * 60, 24 * 3600
_LEEWAY = 60
"""Shops ask for exactly the shortest or longest life, and some time passes before we hear."""


class Sessions:
    def __init__(self, account: Account, events: Events, intents: Intents) -> None:
        self._account, self._events, self._intents = account, events, intents

    def create(self, params: Params, version: str, moment: Moment, *, is_strangers: bool = False) -> Session:
        if (mode := params.text("mode", "payment", "setup", "subscription")) not in (None, "payment"):
            raise NotSimulated(f"a Checkout Session in {mode} mode")
        if "discounts" in params:
            raise NotSimulated("a Checkout Session with discounts")
        params.require("mode", "line_items")
        now = moment.time // 1000
        expires = params.integer("expires_at", now + _LONGEST)
        if not _SHORTEST - _LEEWAY <= expires - now <= _LONGEST + _LEEWAY:
            raise Refusal("expires_at must be between 30 minutes and 24 hours away.", param="expires_at")
        given = {**params.echoed(*_ECHOED), "metadata": params.metadata(), "expires_at": expires}
        items = [self._item(item, moment) for item in params.tables("line_items")]
        if len({item["currency"] for item in items}) > 1:
            raise Refusal("All line items must have one currency.", param="line_items")
        total = sum(item["amount_total"] for item in items) + _shipping(params)
        if not total:
            raise NotSimulated("a Checkout Session that costs nothing")
        if not is_strangers:
            currencies.chargeable(total, items[0]["currency"])

        # Of the session's own fields, metadata included, only the customer reaches its intent.
        data = params.table("payment_intent_data")
        data = Params(data.form | {"customer": params.text("customer") or ""}, data.path)
        intent = self._intents.draft(data, total, items[0]["currency"], version, moment)
        intent.method_types, intent.is_strangers = method_types(params), is_strangers
        name = self._account.new_id("cs_test", 58)
        if not (params.text("ui_mode") or "hosted").startswith("hosted"):
            given["client_secret"] = self._account.new_id(f"{name}_secret")
        intent.session = self._account.add(Session(name, moment, intent, items, given))
        if version < objects.LATE_INTENTS_FROM:
            self._intents.reveal(intent, moment)
        return intent.session

    def pay(self, session: Session, email: str, outcome: CallOutcome, moment: Moment) -> None:
        """The buyer's doing, on Stripe's own page."""
        if session.status != "open":
            return
        given = session.given
        details = {
            "address": objects.ADDRESS,
            "email": given.get("customer_email") or email,
            "name": objects.BUYER_NAME,
        }
        rest = objects.nulls("business_name individual_name phone")
        given["customer_details"] = {**details, **rest, "tax_exempt": "none", "tax_ids": []}
        if given.get("shipping_address_collection"):
            given["shipping_details"] = {"address": objects.ADDRESS, "name": objects.BUYER_NAME}
            given["collected_information"] = {"shipping_details": given["shipping_details"]}
        if given.get("customer_creation") == "always" and not given.get("customer"):
            customer = catalogue.customer(self._account, Params({"email": details["email"]}), moment)
            given["customer"] = session.intent.given["customer"] = customer.id
        self._intents.attempt(session.intent, outcome, moment)

    def expire(self, session: Session, moment: Moment) -> None:
        if session.status != "open":
            message = f"Only an open Checkout Session can be expired. This one has a status of `{session.status}`."
            raise Refusal(message, was_executed=True)
        session.status = "expired"
        self._intents.cancel(session.intent, "automatic", moment)
        self._events.emit(None, session.intent, moment, {"checkout.session.expired": session})

    def _item(self, item: Params, moment: Moment) -> Json:
        if "tax_rates" in item or "dynamic_tax_rates" in item:
            raise NotSimulated("a line item with tax rates")
        item.require("quantity")
        if (name := item.text("price")) and name not in self._account.records:
            raise NotSimulated(f"the price {name[:80]} (add it to [stripe.prices] in the target file)")
        data = item.table("price_data")
        price = (
            self._account.entry("price", name, item.name("price"))
            if name
            else catalogue.price(self._account, data, moment, lasts=False)
        )
        quantity = item.integer("quantity", least=1)
        return {
            "id": self._account.new_id("li"),
            "object": "item",
            "adjustable_quantity": None,
            **dict.fromkeys(("amount_discount", "amount_tax"), 0),
            **dict.fromkeys(("amount_subtotal", "amount_total"), price.fields["unit_amount"] * quantity),
            "currency": price.fields["currency"],
            "description": self._account.entry("product", price.fields["product"]).fields["name"],
            "metadata": item.metadata(),
            "price": {"id": price.id, **price.fields},
            "quantity": quantity,
        }


def _shipping(params: Params) -> int:
    """The buyer takes the first option."""
    for option in params.tables("shipping_options")[:1]:
        if "shipping_rate" in option:
            raise NotSimulated("a stored shipping rate")
        return option.table("shipping_rate_data").table("fixed_amount").integer("amount")
    return 0
