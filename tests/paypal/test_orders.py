import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from merchant import NOW, ORDERS, Merchant, order_of, usd


@pytest.fixture
def shop():
    return Merchant()


def test_tokens(shop):
    login = ":".join(shop.paypal.dialect.settings[f"paypal.client_{part}"] for part in ("id", "secret"))
    basic = f"Basic {base64.b64encode(login.encode()).decode()}"
    _, granted = shop.call("POST", "/v1/oauth2/token?grant_type=client_credentials", authorization=basic)
    assert shop.call("POST", ORDERS, order_of(), authorization=f"Bearer {granted['access_token']}")[0] == 201
    assert shop.call("POST", "/v1/oauth2/token", authorization="Basic eDp5")[1]["error"] == "invalid_client"
    assert shop.call("POST", ORDERS, order_of(), authorization="Bearer stale")[1]["error"] == "invalid_token"


@pytest.mark.parametrize(
    ("query", "body", "kind"),
    [("?response_type=id_token", b"", "id_token"), ("", b"response_type=client_token&intent=sdk_init", "client_token")],
)
def test_a_token_for_the_browser_is_not_simulated(shop, query, body, kind):
    assert shop.call("POST", f"/v1/oauth2/token{query}", b"grant_type=client_credentials&" + body)[0] == 501
    assert kind in shop.applied.lacks


def test_only_an_approved_order_is_captured_and_only_once(shop):
    order = shop.call("POST", ORDERS, order_of())[1]["id"]
    capture = ("POST", f"{ORDERS}/{order}/capture")
    assert shop.issue(*capture) == (422, "ORDER_NOT_APPROVED")
    shop.paypal.approve(order, "buyer@example.com", NOW)
    status, first = shop.call(*capture, paypal_request_id="a")
    assert (status, shop.applied.took_money) == (201, True)
    assert shop.call(*capture, paypal_request_id="a") == (200, first)
    assert (shop.applied.took_money, shop.applied.says_paid) == (False, True)
    for headers in ({"paypal_request_id": "b"}, {}):
        assert shop.issue(*capture, **headers) == (422, "ORDER_ALREADY_CAPTURED")
        assert shop.applied.says_paid
    assert len(shop.paypal.payments()[0].captures) == 1


def test_a_request_id_gives_the_first_order_as_it_is_now(shop):
    first = shop.call("POST", ORDERS, order_of("1.00"), paypal_request_id="a")[1]["id"]
    shop.paypal.approve(first, "buyer@example.com", NOW)
    status, again = shop.call("POST", ORDERS, order_of("9.00"), paypal_request_id="a", prefer="return=representation")
    assert (status, again["id"], again["status"]) == (200, first, "APPROVED")
    assert again["purchase_units"][0]["amount"] == usd("1.00")
    assert shop.call("POST", ORDERS, order_of())[1]["id"] != shop.call("POST", ORDERS, order_of())[1]["id"]


def test_a_wallet_order_asks_for_payer_action_and_returns_with_the_token(shop):
    source = {"paypal": {"experience_context": {"return_url": "https://shop.example/back?cart=7"}}}
    status, order = shop.call("POST", ORDERS, {**order_of(), "payment_source": source})
    assert (status, order["status"], order["links"][1]["rel"]) == (200, "PAYER_ACTION_REQUIRED", "payer-action")
    shop.paypal.approve(order["id"], "buyer@example.com", NOW)
    approval = shop.paypal.way_back(order["id"])
    assert (
        approval.url
        == f"https://shop.example/back?cart=7&token={order['id']}&PayerID={approval.values['payment.payer_id']}"
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"{", (400, "MALFORMED_REQUEST_JSON")),
        ({"intent": "CAPTURE"}, (400, "MISSING_REQUIRED_PARAMETER")),
        (order_of("1,00"), (400, "INVALID_PARAMETER_SYNTAX")),
        (order_of("1.001"), (422, "DECIMAL_PRECISION")),
        (order_of(0.1 + 0.2), (422, "DECIMAL_PRECISION")),
        (order_of("0.00"), (422, "CANNOT_BE_ZERO_OR_NEGATIVE")),
        (order_of(amount={**usd("2"), "breakdown": {"item_total": usd("1")}}), (422, "AMOUNT_MISMATCH")),
        (order_of(items=[{"name": "a", "quantity": 1, "unit_amount": usd("1")}]), (422, "ITEM_TOTAL_REQUIRED")),
    ],
)
def test_refusals(shop, body, expected):
    assert shop.issue("POST", ORDERS, body) == expected


def test_amounts_are_read_leniently(shop):
    order = shop.approved(order_of(amount={"currency_code": "usd", "value": 15.0}))
    assert shop.call("GET", f"{ORDERS}/{order}")[1]["purchase_units"][0]["amount"] == usd("15.00")


def test_what_is_not_simulated_says_so(shop):
    shop.call("GET", "/v1/billing/subscriptions/I-12345678")
    assert shop.applied.lacks == "GET /v1/billing/subscriptions/{id}"
    shop.call("POST", ORDERS, {**order_of(), "payment_source": {"card": {"number": "4111"}}})
    assert "card" in shop.applied.lacks


KEYS = st.sampled_from(["amount", "value", "currency_code", "breakdown", "items", "quantity", "unit_amount", "tax"])
JUNK = st.recursive(
    st.none() | st.integers() | st.sampled_from(["USD", "1.00", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(JUNK, KEYS)
def test_any_purchase_unit_gets_an_answer(junk, key):
    for unit in (junk, {"amount": usd("1"), key: junk}, {"amount": {**usd("1"), key: junk}}):
        assert Merchant().call("POST", ORDERS, {"intent": "CAPTURE", "purchase_units": [unit]})[0] in (201, 400, 422)
