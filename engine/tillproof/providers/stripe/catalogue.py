"""Customers, payment methods, products and prices."""

import re

from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import currencies, objects
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.parts import nulls
from tillproof.providers.stripe.records import Account, Entry
from tillproof.services.http.interface import Moment

_MOST_INTERVALS = {"day": 1095, "week": 156, "month": 36, "year": 3}


def customer(account: Account, params: Params, moment: Moment) -> Entry:
    fields = {
        **nulls("address currency default_source description discount email name phone shipping test_clock"),
        "balance": 0,
        "delinquent": False,
        "invoice_prefix": "A1B2C3D4",
        "invoice_settings": nulls("custom_fields default_payment_method footer rendering_options"),
        "next_invoice_sequence": 1,
        "preferred_locales": [],
        "tax_exempt": "none",
    }
    made = Entry(account.new_id("cus", 14), common("customer", moment) | fields, lasts=not moment.buyer)
    fill(made, params, but=("payment_method",))
    if "payment_method" in params:
        account.entry("payment_method", params.text("payment_method"), "payment_method").fields["customer"] = made.id
    return account.add(made)


def method(account: Account, moment: Moment) -> Entry:
    fields = {
        **nulls("customer customer_account"),
        "allow_redisplay": "unspecified",
        "billing_details": {
            "address": objects.ADDRESS,
            "name": objects.BUYER_NAME,
            **nulls("email phone tax_id"),
        },
        "card": objects.CARD,
        "type": "card",
    }
    return account.add(Entry(account.new_id("pm"), common("payment_method", moment) | fields))


def method_named(account: Account, name: str, moment: Moment) -> Entry:
    """A test card's name makes a new one each time."""
    if not name.startswith("pm_card_"):
        return account.entry("payment_method", name, "payment_method")
    made = method(account, moment)
    account.test_cards[made.id] = name
    return made


def product(account: Account, params: Params, moment: Moment, *, lasts: bool = True) -> Entry:
    params.require("name")
    fields = {
        **nulls("default_price description package_dimensions shippable statement_descriptor tax_code"),
        **nulls("unit_label url"),
        "active": True,
        "images": [],
        "marketing_features": [],
        "type": "service",
        "updated": moment.time // 1000,
    }
    made = Entry(params.text("id") or account.new_id("prod", 14), common("product", moment) | fields, lasts)
    account.add(fill(made, params, but=("default_price_data", "id")))
    if "default_price_data" in params:
        data = params.table("default_price_data")
        made.fields["default_price"] = price(account, Params(data.form | {"product": made.id}, data.path), moment).id
    return made


def price(account: Account, params: Params, moment: Moment, *, lasts: bool = True, name: str = "") -> Entry:
    params.require("currency")
    params.text("billing_scheme", "per_unit")
    currency, amount = currencies.code(params.text("currency")), _unit_amount(params)
    if "product" in params:
        sold = account.entry("product", params.text("product"), params.name("product"))
    else:
        sold = product(account, params.table("product_data"), moment, lasts=lasts)
    fields = {
        **nulls("custom_unit_amount lookup_key nickname recurring tiers_mode transform_quantity"),
        "active": lasts,
        "billing_scheme": "per_unit",
        "currency": currency,
        "product": sold.id,
        "tax_behavior": "unspecified",
        **({"recurring": _recurring(params.table("recurring"))} if "recurring" in params else {}),
        "type": "recurring" if "recurring" in params else "one_time",
        "unit_amount": amount,
        "unit_amount_decimal": str(amount),
    }
    made = Entry(name or account.new_id("price"), common("price", moment) | fields, lasts)
    return account.add(update_price(account, made, params, moment))


def update_price(account: Account, entry: Entry, params: Params, moment: Moment) -> Entry:
    if params.flag("transfer_lookup_key") and (key := params.text("lookup_key")):
        for other in account.entries("price"):
            if other.fields["lookup_key"] == key:
                other.before_change(moment).fields["lookup_key"] = None
    metadata = params.metadata(entry.fields["metadata"])
    entry.fields |= {**params.echoed("active", "lookup_key", "nickname", "tax_behavior"), "metadata": metadata}
    return entry


def shipping_rate(account: Account, params: Params, moment: Moment) -> Entry:
    fixed = params.table("fixed_amount")
    fields = {
        **nulls("delivery_estimate display_name tax_code"),
        "active": False,
        "fixed_amount": {"amount": fixed.integer("amount"), "currency": fixed.text("currency")},
        "tax_behavior": "unspecified",
        "type": "fixed_amount",
    }
    made = Entry(account.new_id("shr"), common("shipping_rate", moment) | fields)
    return account.add(fill(made, params, but=("fixed_amount",)))


def common(kind: str, moment: Moment) -> Json:
    return {"object": kind, "created": moment.time // 1000, "livemode": False, "metadata": {}}


def fill(entry: Entry, params: Params, *, but: tuple[str, ...] = ()) -> Entry:
    """Each parameter becomes the field of its name."""
    entry.fields |= params.as_fields(entry.fields["metadata"], but)
    return entry


def _recurring(params: Params) -> Json:
    params.require("interval")
    if params.text("usage_type", "licensed", "metered") == "metered":
        raise NotSimulated("a metered price")
    interval, count = params.text("interval", *_MOST_INTERVALS), params.integer("interval_count", 1, least=1)
    if count > _MOST_INTERVALS[str(interval)]:
        raise Refusal("A price's interval is at most three years.", param=params.name("interval_count"))
    return {
        "interval": interval,
        "interval_count": count,
        "meter": None,
        "trial_period_days": params.integer("trial_period_days") or None,
        "usage_type": "licensed",
    }


def _unit_amount(params: Params) -> int:
    if (decimal := params.text("unit_amount_decimal")) is None:
        params.require("unit_amount")
        return params.integer("unit_amount")
    if re.fullmatch(r"[0-9]+\.0*[1-9][0-9]*", decimal):
        raise NotSimulated("a price with a fraction of a minor unit")
    return Params({"unit_amount_decimal": re.sub(r"\.0*$", "", decimal)}, params.path).integer("unit_amount_decimal")
