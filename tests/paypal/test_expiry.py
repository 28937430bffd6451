import pytest

from merchant import ORDERS, Merchant, order_of, usd
from tillproof.core.cases import Event


@pytest.fixture
def shop():
    return Merchant()


def test_an_order_that_nobody_approves_vanishes_without_an_event(shop):
    order = shop.call("POST", ORDERS, order_of())[1]["id"]
    shop.wait((shop.paypal.habits(order).lifetime - 1) / 60)
    assert shop.call("GET", f"{ORDERS}/{order}")[0] == 200
    shop.wait(1 / 60)
    shop.paypal.approve(order, "buyer@example.com", shop.now)
    for method, action in (("GET", ""), ("PATCH", ""), ("POST", "/capture"), ("POST", "/authorize")):
        assert shop.issue(method, f"{ORDERS}/{order}{action}") == (404, "INVALID_RESOURCE_ID")
    assert (shop.events(), shop.paypal.payments()[0].expired_at) == ([], shop.now.at)


def test_an_approval_lasts_three_hours_more_and_is_reversed_once(shop):
    order = shop.call("POST", ORDERS, order_of(custom_id="7"))[1]["id"]
    shop.wait(2)
    shop.paypal.approve(order, "buyer@example.com", shop.now)
    shop.wait(2)
    assert shop.call("GET", f"{ORDERS}/{order}")[1]["status"] == "APPROVED"
    for _ in range(2):
        shop.wait(1)
        shop.paypal.catch_up(shop.now)
    (event,) = shop.events(1)
    assert (event["event_type"], event["resource"]["order_id"]) == ("CHECKOUT.PAYMENT-APPROVAL.REVERSED", order)
    assert event["resource"]["purchase_units"] == [{"reference_id": "default", "custom_id": "7"}]
    assert (shop.paypal.habits(order).approval_expires, shop.paypal.notices()[1].kind) == (True, None)


def test_an_authorization_is_voided_after_29_days(shop):
    _, authorization = shop.authorized()
    shop.wait(29 * 24 - 1)
    assert shop.call("GET", authorization)[1]["status"] == "CREATED"
    shop.wait(1)
    assert shop.issue("POST", f"{authorization}/capture") == (422, "AUTHORIZATION_EXPIRED")
    (event,) = shop.events(2)
    assert (event["event_type"], event["resource"]["status"]) == ("PAYMENT.AUTHORIZATION.VOIDED", "VOIDED")
    assert shop.paypal.payments()[0].expired_at == shop.now.at


def test_expiring_at_once_spares_what_is_paid_or_voided(shop):
    shop.captured()
    shop.call("POST", f"{shop.authorized()[1]}/void")
    shop.approved()
    shop.authorized()
    shop.paypal.expire(shop.now)
    assert [payment.expired_at for payment in shop.paypal.payments()] == [None, None, 0, 0]


def test_the_engine_can_still_use_an_expired_order(shop):
    order = shop.approved()
    shop.paypal.expire(shop.now)
    shop.paypal.refund(order, 100, shop.now)
    assert shop.paypal.way_back(order).values == shop.paypal.approve(order, "buyer@example.com", shop.now)
    assert shop.verify(shop.paypal.delivery(shop.paypal.notices()[-1], "/", 0))[1]["verification_status"] == "SUCCESS"
    for kind in set(Event) - {Event.CHANGED, Event.ENDED}:  # those are of subscriptions
        ((notice, _),) = shop.paypal.forgeries(order, kind, shop.paypal.dialect.forgeries[0], "/", shop.now.time)
        assert (notice.kind, notice.payment) == (kind, order)


def test_an_orders_request_id_is_forgotten_after_six_hours(shop):
    capture = ("POST", f"{ORDERS}/{shop.approved()}/capture")
    statuses = []
    for hours in (0, 5, 1):
        shop.wait(hours)
        statuses.append(shop.call(*capture, paypal_request_id="a")[0])
    assert statuses == [201, 200, 422]


def test_a_refunds_request_id_is_forgotten_after_45_days(shop):
    _, capture = shop.captured()
    counts = []
    for days in (0, 44, 1):
        shop.wait(days * 24)
        shop.call("POST", f"{capture}/refund", {"amount": usd("1.00")}, paypal_request_id="a")
        counts.append(len(shop.paypal.payments()[0].refunds))
    assert counts == [1, 1, 2]


def test_the_request_id_of_an_expired_order_is_assumed_to_be_free(shop):
    first = shop.call("POST", ORDERS, order_of(), paypal_request_id="a")[1]["id"]
    shop.wait(4)
    assert shop.call("POST", ORDERS, order_of(), paypal_request_id="a")[1]["id"] != first
    assert "expired" in shop.applied.assumes
