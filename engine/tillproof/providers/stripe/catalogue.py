"""Customers, payment methods, products and prices."""

from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import currencies, objects
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Account, Entry
from tillproof.services.http.interface import Moment

_CUSTOMER = ("address", "description", "email", "name", "phone", "shipping")
_PRODUCT = ("description", "images", "name", "tax_code", "unit_label", "url")
_EDITABLE = {"customer": (*_CUSTOMER, "invoice_settings", "preferred_locales"), "product": _PRODUCT}


def customer(account: Account, params: Params, moment: Moment) -> Entry:
    fields = {
        **dict.fromkeys(_CUSTOMER),
        **objects.nulls("currency default_source discount test_clock"),
        "balance": 0,
        "delinquent": False,
        "invoice_prefix": "A1B2C3D4",
        "invoice_settings": objects.nulls("custom_fields default_payment_method footer rendering_options"),
        "next_invoice_sequence": 1,
        "preferred_locales": [],
        "tax_exempt": "none",
    }
    return update(_add(account, "customer", account.new_id("cus", 14), fields, moment, lasts=not moment.buyer), params)


def method(account: Account, moment: Moment) -> Entry:
    fields = {
        **objects.nulls("customer customer_account"),
        "allow_redisplay": "unspecified",
        "billing_details": {
            "address": objects.ADDRESS,
            "name": objects.BUYER_NAME,
            **objects.nulls("email phone tax_id"),
        },
        "card": objects.CARD,
        "type": "card",
    }
    return _add(account, "payment_method", account.new_id("pm"), fields, moment, lasts=False)


def product(account: Account, params: Params, moment: Moment, *, lasts: bool = True) -> Entry:
    params.require("name")
    fields = {
        **dict.fromkeys(_PRODUCT),
        **objects.nulls("default_price package_dimensions shippable statement_descriptor"),
        "active": True,
        "images": [],
        "marketing_features": [],
        "type": "service",
        "updated": moment.time // 1000,
    }
    return update(
        _add(account, "product", params.text("id") or account.new_id("prod", 14), fields, moment, lasts), params
    )


def price(account: Account, params: Params, moment: Moment, *, lasts: bool = True, name: str = "") -> Entry:
    if "recurring" in params:
        raise NotSimulated("a recurring price")
    params.require("currency", "unit_amount_decimal" if "unit_amount_decimal" in params else "unit_amount")
    currency = currencies.code(params.text("currency"))
    amount = params.integer("unit_amount_decimal") or params.integer("unit_amount")
    if "product" in params:
        sold = account.entry("product", params.text("product"), params.name("product"))
    else:
        sold = product(account, params.table("product_data"), moment, lasts=lasts)
    fields = {
        **objects.nulls("custom_unit_amount lookup_key nickname recurring tiers_mode transform_quantity"),
        **params.echoed("lookup_key", "nickname"),
        "active": lasts,
        "billing_scheme": "per_unit",
        "currency": currency,
        "metadata": params.metadata(),
        "product": sold.id,
        "tax_behavior": "unspecified",
        "type": "one_time",
        "unit_amount": amount,
        "unit_amount_decimal": str(amount),
    }
    return _add(account, "price", name or account.new_id("price"), fields, moment, lasts)


def update(entry: Entry, params: Params) -> Entry:
    metadata = params.metadata(entry.fields["metadata"])
    entry.fields |= {**params.echoed(*_EDITABLE.get(entry.fields["object"], ())), "metadata": metadata}
    return entry


def _add(account: Account, kind: str, name: str, fields: Json, moment: Moment, lasts: bool) -> Entry:
    common = {"object": kind, "created": moment.time // 1000, "livemode": False, "metadata": {}}
    return account.add(Entry(name, common | fields, lasts))
