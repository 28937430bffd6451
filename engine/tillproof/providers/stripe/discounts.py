"""What a coupon takes off a Checkout Session, and how often it may."""

from fractions import Fraction

from tillproof.providers.interface import Json
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Account, Charge, Coupon, Discount, Offer, PromotionCode, Session
from tillproof.services.http.interface import Moment

_ROUNDING = "a percentage off is rounded on each line item"


def recount(account: Account, moment: Moment) -> None:
    """Counted afresh, since a coupon may outlive a run and its redemptions must not."""
    for offer in account.every(Offer):
        completed = (session for session in account.every(Session) if session.status == "complete")
        offer.redeemed = sum(bool(session.discount and offer in session.discount.offers) for session in completed)
        deadline = offer.fields.get("redeem_by") or offer.fields.get("expires_at")
        offer.is_late = deadline is not None and deadline < moment.time // 1000


def apply(account: Account, params: Params, items: list[Json]) -> Discount | None:
    """Lowers the items' totals by the session's one discount."""
    asked = [table for table in params.tables("discounts") if "coupon" in table or "promotion_code" in table]
    if not asked:
        return None
    if "allow_promotion_codes" in params:
        message = "You may only specify one of these parameters: allow_promotion_codes, discounts."
        raise Refusal(message, param="allow_promotion_codes")
    if len(asked) > 1:
        raise Refusal("A Checkout Session takes at most one discount.", param="discounts")
    kind = "coupon" if "coupon" in asked[0] else "promotion_code"
    param = asked[0].name(kind)
    offer = account.entry(kind, asked[0].text(kind), param)
    code = offer if isinstance(offer, PromotionCode) else None
    coupon = code.coupon if code else offer
    assert isinstance(coupon, Coupon)
    if not coupon.is_valid:
        raise Refusal(f"Coupon {coupon.id} can no longer be applied.", code="coupon_expired", param=param)
    if code and (objection := _objection(account, code, params.text("customer"), items)):
        raise Refusal(f"This promotion code cannot be redeemed because {objection}.", param=param)
    if coupon.fields["amount_off"] and coupon.fields["currency"] != items[0]["currency"]:
        raise Refusal("The coupon is in another currency than the line items.", param=param)

    covered = [item for item in items if not coupon.products or item["price"]["product"] in coupon.products]
    amounts = [item["amount_subtotal"] for item in covered]
    shares = _shares(coupon, amounts)
    for item, share in zip(covered, shares, strict=True):
        item["amount_discount"], item["amount_total"] = share, item["amount_subtotal"] - share
    is_arguable = [sum(shares)] != _shares(coupon, [sum(amounts)])
    return Discount(account.new_id("di"), coupon, code, assumes=_ROUNDING if is_arguable else None)


def _objection(account: Account, code: PromotionCode, customer: str | None, items: list[Json]) -> str | None:
    limits = code.fields["restrictions"]
    if not code.is_active:
        return "it is not active"
    if code.fields["customer"] not in (None, customer):
        return "it is for another customer"
    if sum(item["amount_subtotal"] for item in items) < (limits["minimum_amount"] or 0):
        return "the order is below its minimum amount"
    payers = (charge.given.get("customer") for charge in account.every(Charge) if charge.captured)
    if limits["first_time_transaction"] and customer and customer in payers:
        return "the associated customer has prior transactions"
    return None


def _shares(coupon: Coupon, amounts: list[int]) -> list[int]:
    if percent := coupon.fields["percent_off"]:
        return [int(amount * Fraction(str(percent)) / 100 + Fraction(1, 2)) for amount in amounts]
    shares, rest = [], sum(amounts)
    left = min(coupon.fields["amount_off"], rest)
    for amount in amounts:
        shares.append(left * amount // rest if rest else 0)
        left, rest = left - shares[-1], rest - amount
    return shares
