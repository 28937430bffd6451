import pytest

from merchant import NOW, ORDERS, UNIT, Merchant, order_of, usd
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


def patched(shop, order, amount):
    return shop.call("PATCH", f"{ORDERS}/{order}", [{"op": "replace", "path": f"{UNIT}/amount", "value": amount}])[0]


def test_a_patch_may_lower_what_is_captured(shop):
    order = shop.approved()
    assert patched(shop, order, usd("20.00")) == 204
    assert capture(shop, order)["amount"] == usd("20.00")
    assert shop.issue("PATCH", f"{ORDERS}/{order}", []) == (422, "ORDER_ALREADY_COMPLETED")


@pytest.mark.parametrize("action", ["capture", "authorize"])
@pytest.mark.parametrize("amount", [usd("26.00"), {"currency_code": "GBP", "value": "25.00"}])
def test_more_than_was_approved_needs_the_buyer_again(shop, action, amount):
    order = shop.approved(order_of(intent=action.upper()))
    way_back = shop.paypal.way_back(order)
    assert patched(shop, order, amount) == 204
    assert shop.issue("POST", f"{ORDERS}/{order}/{action}") == (422, "PAYER_ACTION_REQUIRED")
    assert (shop.log[-1][3]["links"][-1]["rel"], shop.applied.assumes) == ("payer-action", None)
    assert shop.paypal.approve(order, "buyer@example.com", NOW) == way_back.values
    assert shop.call("POST", f"{ORDERS}/{order}/{action}")[0] == 201


@pytest.mark.parametrize(("value", "status"), [("115.00", 201), ("115.01", 422)])
def test_an_account_may_be_allowed_to_overcharge(value, status):
    shop = Merchant(overcharge_percent=15)
    order = shop.approved(order_of("100.00"))
    patched(shop, order, usd(value))
    assert shop.call("POST", f"{ORDERS}/{order}/capture")[0] == status


@pytest.mark.parametrize(("unique", "second"), [(True, "422 DUPLICATE_INVOICE_ID"), (False, "201 COMPLETED")])
def test_an_invoice_id_is_taken_once_in_captures_and_once_in_refunds(unique, second):
    shop = Merchant(unique_invoices=unique)
    held, same = shop.authorized()[1], shop.authorized(invoice_id="A")[1]
    _, first = shop.captured(order_of(invoice_id="A"))
    part = {"amount": usd("1.00"), "invoice_id": "A"}
    assert shop.call("POST", f"{first}/refund", part)[0] == 201
    for path, body in (
        (f"{ORDERS}/{shop.approved(order_of(invoice_id='A'))}/capture", {}),
        (f"{held}/capture", part),
        (f"{same}/capture", {}),
        (f"{first}/refund", part),
    ):
        shop.call("POST", path, body)
        assert shop.applied.outcome == second


def test_partial_captures_share_their_orders_invoice_id_but_not_one_that_they_name(shop):
    path = f"{shop.authorized(invoice_id='A')[1]}/capture"
    bodies = [{"amount": usd("1.00"), **named} for named in ({}, {}, {"invoice_id": "B"}, {"invoice_id": "B"})]
    replies = [shop.call("POST", path, body, prefer="return=representation") for body in bodies]
    assert [reply.get("invoice_id", status) for status, reply in replies] == ["A", "A", "B", 422]


@pytest.mark.parametrize("action", ["refund", "void", "capture", "create"])
def test_a_twin_conflicts_until_the_first_call_has_its_reply(shop, action):
    path, body = {
        "refund": (f"{shop.captured()[1]}/refund", {}),
        "void": (f"{shop.authorized()[1]}/void", {}),
        "capture": (f"{ORDERS}/{shop.approved()}/capture", {}),
        "create": (ORDERS, order_of()),
    }[action]
    reply = shop.call("POST", path, body, ends=False, paypal_request_id="a")[1]
    first = shop.applied
    if action in ("capture", "create"):
        assert shop.call("POST", path, body, paypal_request_id="a")[1] == reply
    for _ in range(2):
        shop.paypal.arrange(CallOutcome.CONFLICT if action in ("capture", "create") else CallOutcome.OK)
        assert shop.issue("POST", path, body, paypal_request_id="a") == (409, "PREVIOUS_REQUEST_IN_PROGRESS")
    assert (shop.applied.says_paid, bool(shop.applied.assumes)) == (False, action in ("capture", "create"))
    first.end()
    assert (shop.call("POST", path, body, paypal_request_id="a")[1], shop.applied.changed) == (reply, False)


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
