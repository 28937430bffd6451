"""Coupons, promotion codes, and orders that cost nothing."""

from random import Random

import pytest
from pydantic import ValidationError

from merchant import NOW
from stripe_merchant import CHECKOUT, SESSIONS, StripeMerchant
from tillproof.core.cases import CallOutcome, Event
from tillproof.providers.stripe.table import StripeAccount

COUPONS = {"TENTH": {"percent_off": 10}, "ALL": {"percent_off": 100}, "FIVE": {"amount_off": 500, "currency": "usd"}}
CODES = {"promo_1": {"code": "Welcome", "coupon": "TENTH", "max_redemptions": 1}}
WELCOME = {"discounts[0][promotion_code]": "promo_1"}


@pytest.fixture
def shop():
    return StripeMerchant(coupons=COUPONS, promotion_codes=CODES, prices={"mug": {"amount": 5, "currency": "usd"}})


@pytest.mark.parametrize("form", [{"discounts[0][coupon]": "ALL"}, {"line_items[0][price_data][unit_amount]": 0}])
def test_an_order_that_costs_nothing_completes_with_no_intent(shop, form):
    name = shop.ok("POST", SESSIONS, CHECKOUT | form)["id"]
    assert (shop.applied.says_paid, shop.stripe.payments()[0].captures) == (False, ())
    shop.stripe.approve(name, "buyer@example.com", shop.wait(1), CallOutcome.PENDING)
    session = shop.ok("GET", f"{SESSIONS}/{name}")
    assert (session["payment_status"], session["payment_intent"], shop.applied.says_paid) == (
        "no_payment_required",
        None,
        True,
    )
    (capture,), habits = shop.stripe.payments()[0].captures, shop.stripe.habits(name)
    assert (capture.amount.minor, capture.at, shop.types()) == (0, shop.now.at, ["checkout.session.completed"])
    assert (habits.events, habits.can_pend) == ({("checkout.session.completed", Event.CAPTURED)}, False)


def test_before_2023_08_16_an_order_must_cost_something(shop):
    form = CHECKOUT | {"discounts[0][coupon]": "ALL"}
    assert shop.code("POST", SESSIONS, form, stripe_version="2022-11-15") == (400, "amount_too_small")


@pytest.mark.parametrize(("coupon", "shares"), [("TENTH", [250, 2]), ("FIVE", [497, 3])])
def test_a_discount_is_shared_among_the_items(shop, coupon, shares):
    session = shop.checkout(
        **{"discounts[0][coupon]": coupon, "line_items[1][price]": "mug", "line_items[1][quantity]": 3}
    )
    shown = shop.ok("GET", f"{SESSIONS}/{session['id']}?expand[]=line_items&expand[]=total_details.breakdown")
    assert [item["amount_discount"] for item in shown["line_items"]["data"]] == shares
    (taken,) = shown["total_details"]["breakdown"]["discounts"]
    assert (taken["amount"], taken["discount"]["source"]["coupon"]) == (sum(shares), coupon)
    assert (shown["amount_subtotal"], shop.stripe.payments()[0].taken.minor) == (2515, 2515 - sum(shares))


def test_a_sum_that_depends_on_where_it_is_rounded_is_an_assumption(shop):
    mugs = {f"line_items[{n}][{key}]": value for n in (1, 2) for key, value in (("price", "mug"), ("quantity", 1))}
    shop.checkout(**{"discounts[0][coupon]": "TENTH"})
    assert shop.applied.assumes is None
    shop.checkout(**{"discounts[0][coupon]": "TENTH"}, **mugs)
    assert "rounded" in shop.applied.assumes


def test_the_last_redemption_goes_to_whoever_pays_first_and_is_back_in_the_next_run(shop):
    first, second = (shop.ok("POST", SESSIONS, CHECKOUT | WELCOME)["id"] for _ in range(2))
    for session in (second, first):
        shop.stripe.approve(session, "buyer@example.com", NOW)
    assert [payment.taken.minor for payment in shop.stripe.payments()] == [0, 2250]
    assert shop.ok("GET", "/v1/promotion_codes?code=WELCOME&active=true")["data"] == []
    assert shop.call("POST", SESSIONS, CHECKOUT | WELCOME)[0] == 400
    shop.stripe.begin_run(Random(1))
    assert shop.ok("GET", "/v1/promotion_codes?code=WELCOME&active=true")["data"][0]["times_redeemed"] == 0


def test_what_a_buyer_changes_in_the_catalogue_is_undone_for_the_next_run(shop):
    shop.ok("POST", "/v1/promotion_codes/promo_1", {"active": "false"})
    shop.ok("DELETE", "/v1/coupons/FIVE")
    assert (shop.call("POST", SESSIONS, CHECKOUT | WELCOME)[0], shop.call("GET", "/v1/coupons/FIVE")[0]) == (400, 404)
    shop.ok("POST", "/v1/coupons", {"id": "FIVE", "percent_off": 5})
    shop.stripe.begin_run(Random(1))
    assert (shop.checkout(**WELCOME)["amount_total"], shop.ok("GET", "/v1/coupons/FIVE")["amount_off"]) == (2250, 500)


def test_a_coupon_ends_at_its_time_and_its_id_is_taken(shop):
    form = {"id": "SOON", "percent_off": "12.5", "redeem_by": NOW.time // 1000 + 60}
    assert shop.ok("POST", "/v1/coupons", form)["valid"]
    assert shop.code("POST", "/v1/coupons", form) == (400, "resource_already_exists")
    shop.wait(2)
    assert shop.code("POST", SESSIONS, CHECKOUT | {"discounts[0][coupon]": "SOON"}) == (400, "coupon_expired")


def test_a_coupon_for_one_product_leaves_the_others(shop):
    product = shop.ok("GET", "/v1/prices/mug")["product"]
    coupon = shop.ok("POST", "/v1/coupons", {"percent_off": 100, "applies_to[products][0]": product})["id"]
    form = {"discounts[0][coupon]": coupon, "line_items[1][price]": "mug", "line_items[1][quantity]": 1}
    assert shop.checkout(**form)["amount_total"] == 2500


@pytest.mark.parametrize("limit", ["restrictions[minimum_amount]", "restrictions[first_time_transaction]", "customer"])
def test_a_promotion_codes_restrictions_hold(shop, limit):
    regular, other = (shop.ok("POST", "/v1/customers")["id"] for _ in range(2))
    shop.checkout(customer=regular)
    value = {"restrictions[minimum_amount]": 2501, "customer": other}.get(limit, "true")
    code = shop.ok("POST", "/v1/promotion_codes", {"coupon": "TENTH", limit: value})["id"]
    form = CHECKOUT | {"discounts[0][promotion_code]": code}
    assert shop.call("POST", SESSIONS, form | {"customer": regular})[0] == 400
    assert shop.call("POST", SESSIONS, form | {"customer": other, "line_items[0][quantity]": 3})[0] == 200


def test_an_old_version_shows_a_codes_coupon_in_full(shop):
    old, new = (
        shop.ok("GET", "/v1/promotion_codes?coupon=TENTH", stripe_version=v)["data"][0]
        for v in ("2024-06-20", "2025-09-30.clover")
    )
    assert (old["coupon"]["percent_off"], new["promotion"]["coupon"]) == (10, "TENTH")


@pytest.mark.parametrize(
    "table",
    [
        {"coupons": {"A": {}}},
        {"coupons": {"A": {"amount_off": 5}}},
        {"promotion_codes": CODES},
        {"coupons": COUPONS, "promotion_codes": CODES | {"promo_2": {"code": "WELCOME", "coupon": "ALL"}}},
    ],
)
def test_a_declaration_that_stripe_could_not_hold_is_refused(table):
    with pytest.raises(ValidationError):
        StripeAccount(**table)
