"""Checkout Sessions. What one does for a subscription is in billing/checkout.py."""

from tillproof.core.cases import CallOutcome, Event
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import catalogue, checkout_page, currencies, discounts, objects
from tillproof.providers.stripe.billing import terms
from tillproof.providers.stripe.billing.checkout import Checkout
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.parameters.simulated import SHOWN_BY_A_SESSION
from tillproof.providers.stripe.records import Account, Session
from tillproof.providers.stripe.settings import Settings
from tillproof.services.http.interface import Moment

# Its metadata is not among them.
_FOR_THE_INTENT = (
    *("allowed_payment_method_types", "excluded_payment_method_types", "payment_method_types"),
    *("customer", "payment_method_configuration", "payment_method_options"),
)
_ONLY_IN = {
    "payment": ("payment_intent_data", "shipping_options"),
    "setup": ("setup_intent_data",),
    "subscription": ("subscription_data",),
}
_SHORTEST, _LONGEST = 30 * 60, 24 * 3600
_LEEWAY = 60
"""Shops ask for exactly the shortest or longest life, and some time passes before we hear."""


class Sessions:
    def __init__(self, account: Account, events: Events, intents: Intents, checkout: Checkout) -> None:
        self._account, self._events, self._intents, self._checkout = account, events, intents, checkout

    def create(self, params: Params, version: str, moment: Moment, *, is_strangers: bool = False) -> Session:
        params = _with_line_items(params)
        mode = _mode(params)
        given = self._given(params, moment)
        items = [self._item(item, moment) for item in params.tables("line_items")]
        currency = items[0]["currency"] if items else currencies.code(params.text("currency") or "usd")
        if mode == "payment" and any(item["price"]["recurring"] for item in items):
            raise Refusal("You specified `payment` mode but passed a recurring price.", param="line_items")
        offered = self._checkout.offer(params, items, version, moment) if mode == "subscription" else None
        if any(item["currency"] != currency for item in items):
            raise Refusal("All line items must have one currency.", param="line_items")
        if currencies.code(params.text("currency") or currency) != currency:
            raise NotSimulated("a Checkout Session in another currency than its prices")
        discount = discounts.apply(self._account, params, items)
        shipping = given["shipping_cost"]["amount_total"] if given["shipping_cost"] else 0
        total = sum(item["amount_total"] for item in items) + shipping
        if not is_strangers and (total or (mode == "payment" and version < objects.FREE_ORDERS_FROM)):
            currencies.chargeable(total, currency)

        data, updates = params.table("payment_intent_data"), params.table("customer_update")
        saves = tuple(key for key in updates.form if updates.text(key, "auto", "never") == "auto")
        data = Params(data.form | {key: params.form[key] for key in _FOR_THE_INTENT if key in params}, data.path)
        intent = self._intents.draft(data, total, currency, version, moment)
        name = self._account.new_id("cs_test", 58)
        if not (params.text("ui_mode") or "hosted").startswith("hosted"):
            given["client_secret"] = self._account.new_id(f"{name}_secret")
        intent.is_strangers = is_strangers
        intent.session = self._account.add(Session(name, moment, intent, items, given, discount, saves, mode=mode))
        if offered:
            intent.session.subscription, offered.payment = offered, name
        elif mode == "setup":
            self._checkout.add_setup(intent.session, params, moment)
        elif version < objects.LATE_INTENTS_FROM:
            self._intents.reveal(intent, moment)
        return intent.session

    def pay(self, session: Session, email: str, outcome: CallOutcome, moment: Moment) -> None:
        """The buyer's doing, on Stripe's own page. Where nothing is owed, nothing can be declined."""
        if session.status != "open":
            return
        checkout_page.fill_in(self._account, session, email, moment)
        if session.mode != "payment":
            self._checkout.pay(session, outcome, moment)
        elif session.intent.amount:
            self._intents.attempt(session.intent, outcome, moment)
        else:
            session.status, session.given_away = "complete", moment
            self._events.emit(Event.CAPTURED, session.intent, moment, {"checkout.session.completed": session})

    def expire(self, session: Session, moment: Moment) -> None:
        if session.status != "open":
            message = f"Only an open Checkout Session can be expired. This one has a status of `{session.status}`."
            raise Refusal(message, was_executed=True)
        session.status = "expired"
        if session.intent.is_open:
            self._intents.cancel(session.intent, "automatic", moment)
        recovery = (session.given.get("after_expiration") or {}).get("recovery")
        if isinstance(recovery, dict) and recovery.get("enabled"):
            recovery["url"] = f"https://buy.stripe.com/r/{session.id}"
        self._events.emit(None, session.intent, moment, {"checkout.session.expired": session})

    def _given(self, params: Params, moment: Moment) -> Json:
        now = moment.time // 1000
        expires = params.integer("expires_at", now + _LONGEST)
        if not _SHORTEST - _LEEWAY <= expires - now <= _LONGEST + _LEEWAY:
            raise Refusal("expires_at must be between 30 minutes and 24 hours away.", param="expires_at")
        return {
            **params.echoed(*SHOWN_BY_A_SESSION.split()),
            **self._shipping(params, moment),
            **_automatic_tax(params, self._account.settings),
            "custom_fields": checkout_page.blank_fields(params),
            "expires_at": expires,
            "metadata": params.metadata(),
        }

    def _shipping(self, params: Params, moment: Moment) -> Json:
        """The buyer takes the first option."""
        options = []
        for option in params.tables("shipping_options"):
            rate = catalogue.shipping_rate(self._account, option.table("shipping_rate_data"), moment)
            options.append({"shipping_amount": rate.fields["fixed_amount"]["amount"], "shipping_rate": rate.id})
        if not options:
            return {"shipping_cost": None, "shipping_options": []}
        amounts = dict.fromkeys(("amount_subtotal", "amount_total"), options[0]["shipping_amount"])
        cost = {**amounts, "amount_tax": 0, "shipping_rate": options[0]["shipping_rate"]}
        return {"shipping_cost": cost, "shipping_options": options}

    def _item(self, item: Params, moment: Moment) -> Json:
        item.require("quantity")
        price = terms.price(self._account, item, moment)
        quantity = item.integer("quantity", least=1)
        return {
            "id": self._account.new_id("li"),
            "object": "item",
            "adjustable_quantity": None,
            **item.echoed("adjustable_quantity"),
            **dict.fromkeys(("amount_discount", "amount_tax"), 0),
            **dict.fromkeys(("amount_subtotal", "amount_total"), price.fields["unit_amount"] * quantity),
            "currency": price.fields["currency"],
            "description": self._account.entry("product", price.fields["product"]).fields["name"],
            "metadata": item.metadata(),
            "price": {"id": price.id, **price.fields},
            "quantity": quantity,
        }


def _automatic_tax(params: Params, settings: Settings) -> Json:
    """Stripe Tax adds nothing for an account with no registration. What it would add for another is not simulated."""
    if not params.table("automatic_tax").flag("enabled"):
        return {}
    if settings.registered_for_tax:
        raise NotSimulated(
            "the parameter `automatic_tax` (to scan with no tax added, set stripe.registered_for_tax = false)"
        )
    return {
        "automatic_tax": {"enabled": True, "liability": {"type": "self"}, "provider": "stripe", "status": "complete"}
    }


def _with_line_items(params: Params) -> Params:
    """Before 2022-08-01, a subscription's plans could stand in `subscription_data`, with no `mode`."""
    plans = params.table("subscription_data").tables("items")
    if not plans:
        return params
    if "line_items" in params:
        raise NotSimulated("a Checkout Session with both line_items and subscription_data[items]")
    items = {
        str(n): {"price": one.text("plan"), "quantity": one.text("quantity") or "1"} for n, one in enumerate(plans)
    }
    return Params({"mode": "subscription", **params.form, "line_items": items})


def _mode(params: Params) -> str:
    params.require("mode")
    mode = str(params.text("mode", *_ONLY_IN))
    if mode != "setup":
        params.require("line_items")
    for key in (key for other, keys in _ONLY_IN.items() if other != mode for key in keys if key in params):
        raise Refusal(f"You can not pass `{key}` in `{mode}` mode.", param=key)
    return mode
