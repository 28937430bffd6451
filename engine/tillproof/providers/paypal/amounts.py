"""Checks a purchase unit's sums. It is as lenient as PayPal is about how they are written."""

import re
from decimal import Decimal
from typing import Any

from tillproof.core.money import Money
from tillproof.providers.interface import Json
from tillproof.providers.paypal.errors import Refusal

_WHOLE_UNITS_ONLY = ("HUF", "JPY", "TWD")
_SIGNS = {
    **dict.fromkeys(("item_total", "tax_total", "shipping", "handling", "insurance"), 1),
    **dict.fromkeys(("shipping_discount", "discount"), -1),
}


def required(holder: object, key: str, where: str) -> Any:
    if not isinstance(holder, dict):
        raise Refusal("INVALID_PARAMETER_SYNTAX", where or "/")
    if holder.get(key) in (None, "", []):
        raise Refusal("MISSING_REQUIRED_PARAMETER", f"{where}/{key}")
    return holder[key]


def money(amount: object, where: str) -> Money:
    currency, value = str(required(amount, "currency_code", where)).upper(), str(required(amount, "value", where))
    if not re.fullmatch(r"-?([0-9]{1,20}|[0-9]{0,20}\.[0-9]{1,30})", value):
        raise Refusal("INVALID_PARAMETER_SYNTAX", f"{where}/value")
    if not re.fullmatch(r"[A-Z]{3}", currency):
        raise Refusal("INVALID_PARAMETER_SYNTAX", f"{where}/currency_code")
    if len(value.partition(".")[2].rstrip("0")) > (0 if currency in _WHOLE_UNITS_ONLY else 2):
        raise Refusal("DECIMAL_PRECISION", f"{where}/value")
    return Money.of(Decimal(value), currency)


def positive(amount: object, where: str) -> Money:
    found = money(amount, where)
    if found.minor <= 0:
        raise Refusal("CANNOT_BE_ZERO_OR_NEGATIVE", f"{where}/value")
    return found


def asked(body: Json, default: Money, mismatch: str) -> Money:
    """What a capture or a refund is for. `mismatch` is the issue for another currency."""
    amount = positive(body["amount"], "/amount") if body.get("amount") else default
    if amount.currency != default.currency:
        raise Refusal(mismatch)
    return amount


def least(currency: str) -> Money:
    step = Money.of(Decimal(1 if currency in _WHOLE_UNITS_ONLY else "0.01"), currency)
    return max(step, Money(1, currency))


def written(amount: Money) -> Json:
    return {"currency_code": amount.currency, "value": amount.decimal}


def checked_unit(unit: object, where: str) -> Json:
    """The unit as PayPal would store it."""
    total = positive(required(unit, "amount", where), f"{where}/amount")
    assert isinstance(unit, dict)

    def part(amount: object, at: str) -> Money:
        found = money(amount, f"{where}/{at}")
        if found.currency != total.currency:
            raise Refusal("MULTI_CURRENCY_ORDER", f"{where}/{at}/currency_code")
        if found.minor < 0:
            raise Refusal("CANNOT_BE_NEGATIVE", f"{where}/{at}/value")
        return found

    given = unit["amount"].get("breakdown") or {}
    listed = unit.get("items") or []
    if not isinstance(given, dict) or not isinstance(listed, list):
        raise Refusal("INVALID_PARAMETER_SYNTAX", where)
    breakdown = {key: part(given[key], f"amount/breakdown/{key}") for key in _SIGNS if given.get(key)}
    if breakdown and sum(_SIGNS[key] * amount.minor for key, amount in breakdown.items()) != total.minor:
        raise Refusal("AMOUNT_MISMATCH", f"{where}/amount/value")

    items, sums = [], {"unit_amount": 0, "tax": 0}
    for index, item in enumerate(listed):
        quantity = str(required(item, "quantity", f"{where}/items/{index}"))
        required(item, "unit_amount", f"{where}/items/{index}")
        if not re.fullmatch(r"[1-9][0-9]{0,9}", quantity):
            raise Refusal("INVALID_PARAMETER_SYNTAX", f"{where}/items/{index}/quantity")
        prices = {key: part(item[key], f"items/{index}/{key}") for key in sums if item.get(key)}
        for key, price in prices.items():
            sums[key] += price.minor * int(quantity)
        items.append({**item, "quantity": quantity, **{key: written(price) for key, price in prices.items()}})
    if items and "item_total" not in breakdown:
        raise Refusal("ITEM_TOTAL_REQUIRED", f"{where}/amount/breakdown/item_total")
    if items and breakdown["item_total"].minor != sums["unit_amount"]:
        raise Refusal("ITEM_TOTAL_MISMATCH", f"{where}/amount/breakdown/item_total/value")
    if sums["tax"] and "tax_total" in breakdown and breakdown["tax_total"].minor != sums["tax"]:
        raise Refusal("TAX_TOTAL_MISMATCH", f"{where}/amount/breakdown/tax_total/value")

    parts = {"breakdown": {key: written(amount) for key, amount in breakdown.items()}} if breakdown else {}
    references = {
        key: str(unit[key]) for key in ("reference_id", "custom_id", "invoice_id") if unit.get(key) is not None
    }
    kept = {key: value for key, value in unit.items() if value is not None and key not in ("items", "payments")}
    stored = {"reference_id": "default", **kept, **references, "amount": {**written(total), **parts}}
    return {**stored, "items": items} if items else stored
