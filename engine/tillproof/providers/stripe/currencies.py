"""Stripe's minor units, which are not always ISO's."""

import re
from decimal import Decimal

from tillproof.core.money import Money
from tillproof.providers.stripe.errors import Refusal

_PLACES = {
    **dict.fromkeys(["bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga", "pyg", "rwf", "vnd", "vuv"], 0),
    **dict.fromkeys(["xaf", "xof", "xpf"], 0),
    **dict.fromkeys(["bhd", "jod", "kwd", "omr", "tnd"], 3),
}
_WHOLE_UNITS_ONLY = ("isk", "ugx")
_LEAST = {"usd": 50, "eur": 50, "gbp": 30, "jpy": 50}


def code(given: str | None) -> str:
    if not re.fullmatch(r"[A-Za-z]{3}", given or ""):
        raise Refusal(f"Invalid currency: {given}.", param="currency")
    return str(given).lower()


def chargeable(amount: int, currency: str) -> int:
    if amount < _LEAST.get(currency, 1):
        raise Refusal("The amount is below the least that can be charged.", code="amount_too_small", param="amount")
    if currency in _WHOLE_UNITS_ONLY and amount % 100:
        raise Refusal(f"Amounts in {currency} must be divisible by 100.", param="amount")
    return amount


def money(amount: int, currency: str) -> Money:
    return Money.of(Decimal(amount).scaleb(-_PLACES.get(currency, 2)), currency.upper())


def amount_of(given: Money) -> int:
    return int(Decimal(given.decimal).scaleb(_PLACES.get(given.currency.lower(), 2)))
