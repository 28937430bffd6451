import pytest

from merchant import NOW, ORDERS, UNIT, Merchant, usd
from tillproof.core.cases import CallOutcome


@pytest.fixture
def shop():
    return Merchant()


def capture(shop, order, outcome=CallOutcome.OK):
    shop.paypal.arrange(outcome)
    return shop.call("POST", f"{ORDERS}/{order}/capture")[1]["purchase_units"][0]["payments"]["captures"][0]


def events(shop):
    return [notice.type.rpartition(".")[2] for notice in shop.paypal.notices()[1:]]


def test_a_declined_instrument_leaves_the_order_to_be_tried_again(shop):
    order = shop.approved()
    shop.paypal.arrange(CallOutcome.DECLINE)
    assert shop.issue("POST", f"{ORDERS}/{order}/capture") == (422, "INSTRUMENT_DECLINED")
    assert capture(shop, order)["status"] == "COMPLETED"


@pytest.mark.parametrize(("completes", "last"), [(True, ["COMPLETED"]), (False, ["DENIED", "DECLINED"])])
def test_a_pending_capture_is_no_money_until_it_completes(shop, completes, last):
    made = capture(shop, shop.approved(), CallOutcome.PENDING)
    assert (made["status"], shop.applied.says_paid, shop.paypal.payments()[0].captures) == ("PENDING", False, ())
    assert shop.issue("POST", f"/v2/payments/captures/{made['id']}/refund") == (422, "PENDING_CAPTURE")
    assert shop.paypal.has_pending()
    shop.paypal.resolve(completes, NOW)
    assert not shop.paypal.has_pending()
    assert (bool(shop.paypal.payments()[0].captures), events(shop)) == (completes, ["PENDING", *last])


def test_a_declined_capture_comes_inside_a_completed_order(shop):
    assert capture(shop, shop.approved(), CallOutcome.DECLINED_CAPTURE)["status"] == "DECLINED"
    assert (shop.log[-1][2], shop.log[-1][3]["status"], shop.applied.took_money) == (201, "COMPLETED", False)


def test_a_patch_changes_what_is_captured(shop):
    order = shop.approved()
    change = ("PATCH", f"{ORDERS}/{order}", [{"op": "replace", "path": f"{UNIT}/amount", "value": usd("77.97")}])
    assert shop.call(*change) == (204, None)
    assert capture(shop, order)["amount"] == usd("77.97")
    assert shop.issue(*change) == (422, "ORDER_ALREADY_COMPLETED")


def test_authorise_then_capture(shop):
    order, authorization = shop.authorized()
    assert shop.issue("POST", f"{ORDERS}/{order}/capture") == (422, "ACTION_DOES_NOT_MATCH_INTENT")
    assert shop.issue("POST", f"{authorization}/capture", {"amount": usd("30.00")})[1] == "MAX_CAPTURE_AMOUNT_EXCEEDED"
    for body, status in (({"amount": usd("10.00")}, "PARTIALLY_CAPTURED"), ({}, "CAPTURED")):
        shop.call("POST", f"{authorization}/capture", body)
        assert shop.call("GET", authorization)[1]["status"] == status
    assert shop.issue("POST", f"{authorization}/capture")[1] == "AUTHORIZATION_ALREADY_CAPTURED"
    assert shop.issue("POST", f"{authorization}/void")[1] == "PREVIOUSLY_CAPTURED"
    assert str(shop.paypal.payments()[0].taken) == "25.99 USD"


def test_refunds_keep_a_running_total(shop):
    refund = ("POST", f"/v2/payments/captures/{capture(shop, shop.approved())['id']}/refund")
    first = shop.call(*refund, {"amount": usd("5.00")}, paypal_request_id="a")
    assert (shop.call(*refund, {"amount": usd("5.00")}, paypal_request_id="a"), shop.applied.assumes) == (first, None)
    assert shop.call(*refund, {"amount": usd("6.00")}, paypal_request_id="a") == first
    assert shop.applied.assumes
    assert shop.issue(*refund, {"amount": usd("21.00")}) == (422, "REFUND_AMOUNT_EXCEEDED")
    rest = shop.call(*refund, prefer="return=representation")[1]
    assert (rest["amount"], rest["seller_payable_breakdown"]["total_refunded_amount"]) == (usd("20.99"), usd("25.99"))
    assert shop.applied.says_refunded
    assert shop.issue(*refund) == (422, "CAPTURE_FULLY_REFUNDED")
    assert events(shop) == ["COMPLETED", "REFUNDED", "REFUNDED"]
