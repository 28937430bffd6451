"""Makes coupons, and the promotion codes by which buyers name them."""

import re

from tillproof.providers.interface import NotSimulated
from tillproof.providers.stripe import catalogue, currencies
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.parts import nulls
from tillproof.providers.stripe.records import Account, Coupon, PromotionCode
from tillproof.services.http.interface import Moment


def coupon(account: Account, params: Params, moment: Moment) -> Coupon:
    if ("amount_off" in params) == ("percent_off" in params):
        raise Refusal("A coupon needs exactly one of amount_off and percent_off.")
    if "amount_off" in params:
        params.require("currency")
    percent = params.text("percent_off")
    if percent and not (re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", percent) and 0 < float(percent) <= 100):
        raise Refusal("Invalid percent_off: it must be above 0 and at most 100.", param="percent_off")
    name = params.text("id") or account.new_id("coupon", 8).removeprefix("coupon_")
    held = account.records.get(name)
    if isinstance(held, Coupon) and not held.is_deleted:
        raise Refusal("Coupon already exists.", was_executed=True, code="resource_already_exists")
    if held and not isinstance(held, Coupon):
        raise NotSimulated("a coupon whose id is another object's too")
    fields = {
        **catalogue.common("coupon", moment),
        **{
            key: params.integer(key, least=1) or None
            for key in ("amount_off", "duration_in_months", "max_redemptions", "redeem_by")
        },
        "currency": currencies.code(params.text("currency")) if "currency" in params else None,
        "duration": params.text("duration", "forever", "once", "repeating") or "once",
        "metadata": params.metadata(),
        "name": params.text("name"),
        "percent_off": float(percent) if percent else None,
    }
    products = tuple(params.table("applies_to").texts("products"))
    return account.add(Coupon(name, fields, lasts=not moment.buyer, products=products))


def promotion_code(account: Account, params: Params, moment: Moment, *, name: str = "") -> PromotionCode:
    source = params if "coupon" in params else params.table("promotion")
    source.require("coupon")
    offered = account.entry("coupon", source.text("coupon"), source.name("coupon"))
    assert isinstance(offered, Coupon)
    customer = account.entry("customer", params.text("customer"), "customer").id if "customer" in params else None
    code = params.text("code") or account.new_id("code", 8).removeprefix("code_").upper()
    for other in account.every(PromotionCode):
        is_for_others = customer and other.fields["customer"] not in (None, customer)
        if other.is_active and other.fields["code"].lower() == code.lower() and not is_for_others:
            raise Refusal(f"An active promotion code with `code: {code}` already exists.", was_executed=True)
    limits = params.table("restrictions")
    fields = {
        **catalogue.common("promotion_code", moment),
        **{key: params.integer(key, least=1) or None for key in ("expires_at", "max_redemptions")},
        **nulls("customer_account"),
        "active": "active" not in params or params.flag("active"),
        "code": code,
        "customer": customer,
        "metadata": params.metadata(),
        "restrictions": {
            "first_time_transaction": limits.flag("first_time_transaction"),
            "minimum_amount": limits.integer("minimum_amount") or None,
            "minimum_amount_currency": limits.text("minimum_amount_currency"),
        },
    }
    lasts = offered.lasts and not moment.buyer
    return account.add(PromotionCode(name or account.new_id("promo"), fields, lasts, coupon=offered))
