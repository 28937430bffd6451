"""What happens with no call from the shop: expiry, the end of a refund, disputes, and another site's payment."""

import json

import pytest

from merchant import NOW
from stripe_merchant import CHECKOUT, INTENTS, PAID, SALE, SESSIONS, StripeMerchant

DAY = 24 * 60


@pytest.fixture
def shop():
    return StripeMerchant()


@pytest.mark.parametrize(("form", "minutes"), [({}, DAY), ({"expires_at": NOW.time // 1000 + 1800}, 30)])
def test_a_session_expires_at_its_time_and_can_then_not_be_paid(shop, form, minutes):
    session = shop.ok("POST", SESSIONS, CHECKOUT | form)["id"]
    shop.stripe.catch_up(shop.wait(minutes - 1))
    assert (shop.stripe.habits(session).lifetime, shop.types()) == (minutes, [])
    shop.stripe.approve(session, "buyer@example.com", shop.wait(1))
    (payment,), (notice,) = shop.stripe.payments(), shop.stripe.notices()
    assert (payment.captures, payment.expired_at) == ((), shop.now.at)
    assert (notice.type, notice.kind, notice.payment) == ("checkout.session.expired", None, session)


def test_a_session_that_the_shop_closes_has_not_run_out_of_time(shop):
    shop.ok("POST", f"{SESSIONS}/{shop.ok('POST', SESSIONS, CHECKOUT)['id']}/expire")
    shop.stripe.catch_up(shop.wait(2 * DAY))
    assert (shop.stripe.payments()[0].expired_at, shop.types()) == (None, ["checkout.session.expired"])


def test_an_authorization_lasts_seven_days(shop):
    intent = shop.ok("POST", INTENTS, PAID | {"capture_method": "manual"})["id"]
    shop.wait(7 * DAY - 1)
    assert shop.ok("GET", f"{INTENTS}/{intent}")["status"] == "requires_capture"
    shop.wait(1)
    assert shop.code("POST", f"{INTENTS}/{intent}/capture") == (400, "payment_intent_unexpected_state")
    assert shop.types()[-2:] == ["charge.expired", "payment_intent.canceled"]
    assert (shop.events()[-1]["request"]["id"], shop.stripe.habits(intent).approval_expires) == (None, True)


def test_only_what_would_expire_can_be_made_to(shop):
    shop.checkout()
    waiting = shop.ok("POST", INTENTS, SALE)["id"]
    shop.ok("POST", SESSIONS, CHECKOUT)
    shop.checkout(**{"payment_intent_data[capture_method]": "manual"})
    shop.stripe.expire(NOW)
    assert [payment.expired_at for payment in shop.stripe.payments()] == [None, None, NOW.at, NOW.at]
    assert shop.stripe.habits(waiting).lifetime is None


@pytest.mark.parametrize(
    ("version", "succeed", "types"),
    [
        ("2024-06-20", False, ["charge.refund.updated"]),
        ("2024-10-28.acacia", True, ["charge.refund.updated", "refund.updated"]),
        ("2024-10-28.acacia", False, ["charge.refund.updated", "refund.updated", "refund.failed"]),
    ],
)
def test_a_pending_refund_counts_until_it_fails(version, succeed, types):
    shop = StripeMerchant(api_version=version)
    intent = shop.ok("POST", INTENTS, PAID)
    shop.stripe.pend_refunds()
    assert shop.ok("POST", "/v1/refunds", {"payment_intent": intent["id"]})["status"] == "pending"
    assert shop.code("POST", "/v1/refunds", {"payment_intent": intent["id"]}) == (400, "charge_already_refunded")
    assert (shop.stripe.has_pending_refunds(), shop.stripe.payments()[0].is_refunded) == (True, True)
    before = len(shop.events())
    shop.stripe.end_refunds(succeed, shop.wait(1))
    assert [(notice.type, notice.kind) for notice in shop.stripe.notices()[before:]] == [(t, None) for t in types]
    charge, (payment,) = shop.ok("GET", f"/v1/charges/{intent['latest_charge']}"), shop.stripe.payments()
    assert (charge["amount_refunded"], charge["refunded"]) == (2599 * succeed, succeed)
    assert (len(payment.refunds), [one.at for one in payment.failed_refunds]) == ((1, []) if succeed else (0, [NOW.at]))


def test_a_failed_refund_can_be_made_again_and_then_succeeds(shop):
    form = {"payment_intent": shop.ok("POST", INTENTS, PAID)["id"]}
    shop.stripe.pend_refunds()
    shop.ok("POST", "/v1/refunds", form)
    shop.stripe.end_refunds(False, NOW)
    shop.ok("POST", "/v1/refunds", form)
    assert [refund["status"] for refund in shop.ok("GET", "/v1/refunds", form)["data"]] == ["succeeded", "failed"]


@pytest.mark.parametrize("is_won", [True, False])
def test_a_disputed_charge_is_refundable_only_once_the_dispute_is_won(shop, is_won):
    session = shop.checkout()
    form = {"payment_intent": session["payment_intent"]}
    shop.stripe.open_dispute(session["id"], NOW)
    (dispute,) = shop.ok("GET", "/v1/disputes?expand[]=data.charge", form)["data"]
    assert (dispute["amount"], dispute["status"], dispute["charge"]["disputed"]) == (2500, "needs_response", True)
    assert shop.code("POST", "/v1/refunds", form) == (400, "charge_disputed")
    shop.stripe.end_dispute(session["id"], is_won, shop.wait(1))
    assert shop.ok("GET", f"/v1/disputes/{dispute['id']}")["status"] == ("won" if is_won else "lost")
    assert shop.types("charge.dispute.") == ["created", "funds_withdrawn", "closed", *["funds_reinstated"] * is_won]
    assert shop.stripe.payments()[0].charged_back_at == (None if is_won else shop.now.at)
    assert shop.call("POST", "/v1/refunds", form)[0] == (200 if is_won else 400)


def test_a_strangers_session_has_the_shops_references_and_is_none_of_its_payments():
    shop = StripeMerchant(shared_account=True)
    references = {"client_reference_id": "7", "metadata[order]": "8", "payment_intent_data[metadata][order]": "9"}
    own = shop.ok("POST", SESSIONS, CHECKOUT | references)["id"]
    shop.stripe.pay_as_stranger(own, NOW)
    (notice,) = [notice for notice in shop.stripe.notices() if notice.type == "checkout.session.completed"]
    told = json.loads(shop.stripe.delivery(notice, "/hook", NOW.time).body)["data"]["object"]
    assert (told["client_reference_id"], told["metadata"], told["amount_total"]) == ("7", {"order": "8"}, 1)
    intent = shop.ok("GET", f"{INTENTS}/{told['payment_intent']}")
    assert (intent["status"], intent["metadata"], shop.applied.payment) == ("succeeded", {"order": "9"}, None)
    assert [(payment.id, payment.captures) for payment in shop.stripe.payments()] == [(own, ())]
    assert shop.stripe.habits(own).has_strangers


def test_a_strangers_intent_is_captured_even_if_the_shop_only_authorizes(shop):
    own = shop.ok("POST", INTENTS, SALE | {"description": "Order 7", "capture_method": "manual"})["id"]
    shop.stripe.pay_as_stranger(own, NOW)
    told = shop.events("payment_intent.succeeded")[0]["data"]["object"]
    assert (told["description"], told["amount_received"], len(shop.stripe.payments())) == ("Order 7", 1, 1)
    assert not shop.stripe.habits(own).has_strangers
