"""Pending refunds, disputes, and payments that the shop did not make."""

import pytest

from merchant import ORDERS, Merchant, order_of, usd
from tillproof.core.cases import Event


@pytest.fixture
def shop():
    return Merchant()


@pytest.mark.parametrize(
    ("succeed", "event_type", "status", "capture_status"),
    [
        (True, "PAYMENT.CAPTURE.REFUNDED", "COMPLETED", "REFUNDED"),
        (False, "PAYMENT.REFUND.FAILED", "FAILED", "COMPLETED"),
    ],
)
def test_a_pending_refund_holds_its_share_until_it_ends(shop, succeed, event_type, status, capture_status):
    _, capture = shop.captured()
    shop.paypal.pend_refunds()
    refund = shop.call("POST", f"{capture}/refund")[1]
    assert (refund["status"], shop.applied.says_refunded, shop.paypal.has_pending_refunds()) == ("PENDING", False, True)
    assert shop.paypal.payments()[0].is_refunded
    assert shop.issue("POST", f"{capture}/refund") == (422, "REFUND_AMOUNT_EXCEEDED")
    assert shop.applied.assumes

    shop.wait(1)
    shop.paypal.end_refunds(succeed, shop.now)
    told = [(notice.type, notice.kind) for notice in shop.paypal.notices()[2:]]
    assert told == [("PAYMENT.REFUND.PENDING", None), (event_type, None)]
    assert shop.call("GET", f"/v2/payments/refunds/{refund['id']}")[1]["status"] == status
    assert (shop.call("GET", capture)[1]["status"], shop.paypal.has_pending_refunds()) == (capture_status, False)
    (payment,) = shop.paypal.payments()
    standing, gone = (payment.refunds, payment.failed_refunds)[:: 1 if succeed else -1]
    assert ([(made.id, made.at) for made in standing], gone) == ([(refund["id"], 0)], ())


def test_a_failed_refund_can_be_made_again_but_not_under_its_request_id(shop):
    refund = ("POST", f"{shop.captured()[1]}/refund")
    shop.paypal.pend_refunds()
    shop.call(*refund, paypal_request_id="a")
    shop.paypal.end_refunds(False, shop.now)
    assert shop.call(*refund, paypal_request_id="a")[1]["status"] == "FAILED"
    again = shop.call(*refund, prefer="return=representation")[1]
    assert (again["status"], again["seller_payable_breakdown"]["total_refunded_amount"]) == ("COMPLETED", usd("25.99"))
    assert shop.paypal.notices()[-1].kind is Event.REFUNDED


def test_an_open_dispute_names_its_capture_and_stops_refunds_until_it_is_won(shop):
    order, capture = shop.captured(order_of(custom_id="7", invoice_id="A"))
    shop.paypal.open_dispute(order, shop.now)
    (opened,) = shop.events(2)
    (about,) = opened["resource"]["disputed_transactions"]
    assert (about["seller_transaction_id"], about["custom"], about["invoice_number"]) == (capture[-17:], "7", "A")
    assert shop.call("GET", f"/v1/customer/disputes/{opened['resource']['dispute_id']}") == (200, opened["resource"])
    assert shop.issue("POST", f"{capture}/refund") == (422, "REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK")
    shop.paypal.refund(order, 100, shop.now)

    shop.paypal.end_dispute(order, True, shop.now)
    (ended,) = shop.events(3)
    assert ended["resource"]["dispute_outcome"] == {"outcome_code": "RESOLVED_SELLER_FAVOUR"}
    dialect = shop.paypal.dialect
    assert (opened["event_type"], ended["event_type"]) == (*dialect.dispute_openings, *dialect.dispute_endings)
    assert (shop.call("POST", f"{capture}/refund")[0], shop.paypal.payments()[0].charged_back_at) == (201, None)


def test_a_lost_dispute_reverses_what_was_not_refunded(shop):
    order, capture = shop.captured()
    shop.paypal.refund(order, 599, shop.now)
    shop.paypal.open_dispute(order, shop.now)
    shop.wait(1)
    shop.paypal.end_dispute(order, False, shop.now)
    reversal, ended = shop.events(4)
    assert (reversal["event_type"], reversal["resource"]["amount"]) == ("PAYMENT.CAPTURE.REVERSED", usd("20.00"))
    assert ended["resource"]["dispute_outcome"]["outcome_code"] == "RESOLVED_BUYER_FAVOUR"
    (payment,) = shop.paypal.payments()
    assert (payment.refunded.minor, payment.charged_back_at) == (599, shop.now.at)
    assert shop.call("GET", capture)[1]["status"] == "REFUNDED"
    assert shop.applied.assumes


@pytest.mark.parametrize(("currency", "least"), [("USD", 0.01), ("JPY", 1), ("HUF", 1)])
def test_a_strangers_payment_is_real_and_none_of_the_shops(shop, currency, least):
    references = {"reference_id": "r", "custom_id": "7", "invoice_id": "A", "description": "A book"}
    order = shop.approved(order_of(amount={"currency_code": currency, "value": "500"}, **references))
    shop.paypal.pay_as_stranger(order, shop.now)
    approved, captured = shop.paypal.notices()[1:]
    assert (approved.kind, captured.kind) == (Event.APPROVED, Event.CAPTURED)
    assert shop.verify(shop.paypal.delivery(captured, "/", 0))[1]["verification_status"] == "SUCCESS"
    (unit,) = shop.call("GET", f"{ORDERS}/{captured.payment}")[1]["purchase_units"]
    assert (references.items() <= unit.items(), float(unit["amount"]["value"])) == (True, least)
    assert (shop.applied.payment, shop.applied.says_paid) == (None, False)
    assert [payment.id for payment in shop.paypal.payments()] == [order]
    assert shop.call("POST", f"{ORDERS}/{order}/capture")[0] == 201
