"""What the conformance suite does not probe: calls in flight, delayed and manual payments, and Checkout's sums."""

from random import Random

import pytest

from merchant import NOW
from stripe_merchant import CHECKOUT, INTENTS, PAID, SALE, SESSIONS, StripeMerchant
from tillproof.core.cases import CallOutcome, Event


@pytest.fixture
def shop():
    return StripeMerchant()


def test_a_key_whose_call_is_still_running_conflicts_and_that_is_not_stored(shop):
    first = shop.ok("POST", INTENTS, PAID, idempotency_key="k", ends=False)
    running = shop.applied
    assert shop.code("POST", INTENTS, PAID, idempotency_key="k") == (409, "idempotency_key_in_use")
    running.end()
    assert shop.ok("POST", INTENTS, PAID, idempotency_key="k") == first
    assert (shop.applied.says_paid, shop.applied.took_money, len(shop.stripe.payments())) == (True, False, 1)


def test_a_500_after_the_money_moved_is_replayed_and_tells_nothing(shop):
    shop.ok("POST", INTENTS, PAID, idempotency_key="k")
    error = shop.applied.fail()
    assert (error.status, error.header("stripe-should-retry")) == (500, "false")
    assert shop.code("POST", INTENTS, PAID, idempotency_key="k") == (500, "api_error")
    again = shop.applied
    assert (again.response.header("idempotent-replayed"), again.says_paid, again.payment) == ("true", False, None)
    assert [len(payment.captures) for payment in shop.stripe.payments()] == [1]


def test_a_key_is_forgotten_after_a_day(shop):
    first = shop.ok("POST", INTENTS, PAID, idempotency_key="k")["id"]
    shop.wait(24 * 60 - 1)
    assert shop.ok("POST", INTENTS, PAID, idempotency_key="k")["id"] == first
    shop.wait(1)
    assert (shop.ok("POST", INTENTS, PAID, idempotency_key="k")["id"] != first, shop.applied.took_money) == (True, True)


def test_the_cards_own_capture_method_makes_a_session_only_authorize(shop):
    session = shop.checkout(**{"payment_method_options[card][capture_method]": "manual"})
    assert (session["payment_status"], shop.stripe.habits(session["id"]).approval_expires) == ("unpaid", True)
    shop.ok("POST", f"{INTENTS}/{session['payment_intent']}/capture", {"metadata[parcel]": "7"})
    assert shop.events("payment_intent.succeeded")[0]["data"]["object"]["metadata"] == {"parcel": "7"}


def test_capture_method_can_be_given_as_late_as_the_confirm(shop):
    path = f"{INTENTS}/{shop.ok('POST', INTENTS, SALE)['id']}/confirm"
    assert shop.ok("POST", path, {"payment_method": "pm_card_visa", "capture_method": "manual"})["amount_capturable"]


def test_a_method_kept_for_later_is_the_customers(shop):
    customer = shop.ok("POST", "/v1/customers")["id"]
    intent = shop.ok("POST", INTENTS, PAID | {"customer": customer, "setup_future_usage": "off_session"})
    listed = shop.ok("GET", f"/v1/payment_methods?customer={customer}")["data"]
    assert [method["id"] for method in listed] == [intent["payment_method"]]


def test_a_replay_is_the_old_reply_and_not_the_present_state(shop):
    intent = shop.ok("POST", INTENTS, SALE, idempotency_key="k")["id"]
    shop.stripe.approve(intent, "buyer@example.com", NOW)
    assert shop.ok("POST", INTENTS, SALE, idempotency_key="k")["status"] == "requires_payment_method"
    assert not shop.applied.says_paid


def test_an_intent_does_not_show_its_refunds_unless_the_charge_is_expanded(shop):
    intent = shop.ok("POST", INTENTS, PAID)["id"]
    shop.stripe.refund(intent, 2599, NOW)
    assert (shop.ok("GET", f"{INTENTS}/{intent}")["status"], shop.applied.says_refunded) == ("succeeded", False)
    charge = shop.ok("GET", f"{INTENTS}/{intent}?expand[]=latest_charge.refunds")["latest_charge"]
    assert ([refund["amount"] for refund in charge["refunds"]["data"]], shop.applied.says_refunded) == ([2599], True)


@pytest.mark.parametrize(("completes", "ending"), [(True, "succeeded"), (False, "failed")])
def test_a_delayed_payment_completes_its_session_unpaid(shop, completes, ending):
    session = shop.checkout(CallOutcome.PENDING, **{"allowed_payment_method_types[0]": "sepa_debit"})
    assert (session["status"], session["payment_status"], shop.stripe.has_pending()) == ("complete", "unpaid", True)
    shop.stripe.resolve(completes, NOW)
    assert shop.types("checkout.session.") == ["completed", f"async_payment_{ending}"]
    assert shop.events("checkout")[0]["data"]["object"]["payment_status"] == "unpaid"
    assert bool(shop.stripe.payments()[0].captures) == completes


@pytest.mark.parametrize(
    ("settings", "form"),
    [
        ({}, {"payment_method_types[0]": "card"}),
        ({}, {"allowed_payment_method_types[0]": "ideal", "allowed_payment_method_types[1]": "klarna"}),
        ({}, {"excluded_payment_method_types[0]": "sepa_debit"}),
        ({"delayed_methods": False}, {}),
    ],
)
def test_a_shop_that_takes_only_instant_methods_is_never_left_pending(settings, form):
    shop = StripeMerchant(**settings)
    session = shop.checkout(CallOutcome.PENDING, **form)
    habits = shop.stripe.habits(session["id"])
    assert (session["payment_status"], habits.can_pend) == ("paid", False)
    assert Event.PENDING not in dict(habits.events).values()


def test_a_declined_buyer_may_try_the_same_session_again_but_not_once_it_has_expired(shop):
    session = shop.checkout(CallOutcome.DECLINE)
    assert (session["status"], shop.types("checkout")) == ("open", [])
    assert shop.call("POST", f"{INTENTS}/{session['payment_intent']}/cancel")[0] == 400
    assert shop.ok("POST", f"{SESSIONS}/{session['id']}/expire")["url"] is None
    shop.stripe.approve(session["id"], "buyer@example.com", NOW)
    assert (shop.stripe.payments()[0].captures, shop.types("checkout.session.")) == ((), ["expired"])


def test_a_manual_capture_takes_the_money_once(shop):
    intent = shop.ok("POST", INTENTS, PAID | {"capture_method": "manual"})
    assert (intent["status"], intent["amount_capturable"], shop.applied.says_paid) == ("requires_capture", 2599, False)
    path = f"{INTENTS}/{intent['id']}/capture"
    assert shop.ok("POST", path, {"amount_to_capture": 2000})["amount_received"] == 2000
    assert (shop.code("POST", path), shop.applied.says_paid) == ((400, "payment_intent_unexpected_state"), True)
    assert shop.types("payment_intent.") == ["created", "amount_capturable_updated", "succeeded"]


def test_a_session_sums_its_items_and_shipping_and_knows_its_way_back():
    shop = StripeMerchant(prices={"price_mug": {"amount": 700, "currency": "usd"}})
    more = {"line_items[1][price]": "price_mug", "line_items[1][quantity]": 3}
    session = shop.checkout(**more, **{"shipping_options[0][shipping_rate_data][fixed_amount][amount]": 400})
    assert (session["amount_subtotal"], str(shop.stripe.payments()[0].taken)) == (4600, "50.00 USD")
    cost = shop.ok("GET", f"{SESSIONS}/{session['id']}?expand[]=shipping_cost.shipping_rate")["shipping_cost"]
    assert (cost["amount_total"], cost["shipping_rate"]["fixed_amount"]["amount"]) == (400, 400)
    assert shop.stripe.way_back(session["id"]).url == f"https://shop.example/back?s={session['id']}"
    listed = shop.ok("GET", f"{SESSIONS}?expand[]=data.line_items&payment_intent={session['payment_intent']}")
    assert [item["description"] for item in listed["data"][0]["line_items"]["data"]] == ["Tea", "price_mug"]


@pytest.mark.parametrize("form", [{"line_items[0][price]": "price_1"}, {"discounts[0][coupon]": "x"}])
def test_what_is_not_simulated_is_a_gap_and_no_refusal(shop, form):
    assert (shop.call("POST", SESSIONS, CHECKOUT | form)[0], bool(shop.applied.lacks)) == (501, True)


@pytest.mark.parametrize(
    ("amount", "currency", "taken"),
    [
        (500, "jpy", "500 JPY"),
        (500, "isk", "5 ISK"),
        (500, "ugx", "5 UGX"),
        (500, "mga", "500.00 MGA"),
        (5120, "kwd", "5.120 KWD"),
        (1045, "huf", "10.45 HUF"),
    ],
)
def test_minor_units_go_by_currency(shop, amount, currency, taken):
    intent = shop.ok("POST", INTENTS, PAID | {"amount": amount, "currency": currency})["id"]
    (payment,) = shop.stripe.payments()
    shop.stripe.refund(intent, payment.taken.minor, NOW)
    assert (str(payment.taken), shop.events("refund")[0]["data"]["object"]["amount"]) == (taken, amount)


def test_a_seeded_price_outlives_the_run_and_a_buyers_customer_does_not(shop):
    price = shop.ok("POST", "/v1/prices", {"unit_amount": 5, "currency": "usd", "product_data[name]": "Tea"})["id"]
    shop.ok("POST", "/v1/customers", {"email": "a@example.com"})
    assert [len(shop.ok("GET", f"/v1/customers?email={who}@example.com")["data"]) for who in "ab"] == [1, 0]
    shop.stripe.begin_run(Random(1))
    assert (shop.ok("GET", f"/v1/prices/{price}")["unit_amount"], shop.ok("GET", "/v1/customers")["data"]) == (5, [])
