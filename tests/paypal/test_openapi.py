"""Replies and events against PayPal's published OpenAPI files, which are kept outside this repository."""

import json
import re
from functools import cache

import pytest
from jsonschema import Draft4Validator

from merchant import NOW, ORDERS, UNIT, Merchant, order_of, usd
from support import ROOT
from tillproof.core.cases import CallOutcome
from tillproof.providers.paypal import webhooks

SPECS = ROOT.parent / "shared" / "data" / "paypal-openapi"
FILES = ("checkout_orders_v2", "payments_payment_v2", "notifications_webhooks_v1")
DISPUTES = "customer_disputes_v1"
RESOURCES = {
    "checkout-order": (0, "order"),
    "capture": (1, "capture-2"),
    "refund": (1, "refund"),
    "authorization": (1, "authorization-2"),
}

pytestmark = pytest.mark.skipif(not SPECS.is_dir(), reason="PayPal's OpenAPI files are not beside the checkout")


@cache
def spec(name):
    def loosened(node):
        # The files pin the wording of messages, which real replies do not keep to.
        for key in ("description", "message"):
            if isinstance(node.get(key), dict):
                node[key].pop("enum", None)
        return node

    return json.loads((SPECS / f"{name}.json").read_text(), object_hook=loosened)


def errors(document, schema, body):
    validator = Draft4Validator({"allOf": [schema], "components": document["components"]})
    return [f"{error.json_path}: {error.message[:200]}" for error in validator.iter_errors(body)]


def reply_errors(method, path, status, body):
    for document in map(spec, FILES):
        for template, operations in document["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
                content = operations[method.lower()]["responses"][str(status)].get("content")
                return errors(document, content["application/json"]["schema"], body) if body is not None else []
    return [f"{path} is in no file"]


def troubles(shop):
    whole = {"prefer": "return=representation"}
    for succeed in (True, False):
        order, capture = shop.captured(order_of(custom_id="7", invoice_id=f"paid-{succeed}"))
        shop.paypal.pend_refunds()
        part = {"amount": usd("1.00"), "invoice_id": order}
        for request_id in ("a", "a", "b"):
            shop.call("POST", f"{capture}/refund", part, ends=False, paypal_request_id=request_id, **whole)
        shop.paypal.end_refunds(succeed, NOW)
        shop.paypal.open_dispute(order, NOW)
        shop.call("POST", f"{capture}/refund")
        shop.paypal.end_dispute(order, succeed, NOW)
        shop.call("GET", f"{ORDERS}/{order}")
    order, authorization = shop.approved(), shop.authorized()[1]
    shop.call("PATCH", f"{ORDERS}/{order}", [{"op": "replace", "path": f"{UNIT}/amount", "value": usd("99.00")}])
    shop.call("POST", f"{ORDERS}/{order}/capture")
    shop.paypal.pay_as_stranger(order, NOW)
    shop.paypal.expire(NOW)
    for path in (f"{ORDERS}/{order}", authorization):
        shop.call("POST", f"{path}/capture")


def later_life(shop):
    whole = {"prefer": "return=representation"}
    for outcome in (CallOutcome.DECLINE, CallOutcome.PENDING, CallOutcome.DECLINED_CAPTURE):
        order = shop.approved()
        shop.call("PATCH", f"{ORDERS}/{order}", [{"op": "add", "path": f"{UNIT}/custom_id", "value": "9"}])
        shop.paypal.arrange(outcome)
        shop.call("POST", f"{ORDERS}/{order}/capture")
    for action in ("void", "capture"):
        order, authorization = shop.authorized()
        shop.call("GET", authorization)
        made = shop.call("POST", f"{authorization}/{action}", **whole)[1]["id"]
        shop.call("POST", f"{authorization}/{action}")
    for body in ({"amount": usd("1.00")}, {"amount": usd("99.00")}, {}, {}):
        status, refund = shop.call("POST", f"/v2/payments/captures/{made}/refund", body, **whole)
        shop.call("GET", f"/v2/payments/refunds/{refund['id']}" if status == 201 else f"{ORDERS}/{order}")


@pytest.fixture(scope="module")
def shop():
    shop = Merchant()
    item = {"name": "Book", "quantity": 2, "unit_amount": usd(5)}
    rich = order_of(
        amount={**usd(10), "breakdown": {"item_total": usd(10)}}, items=[item], custom_id="7", invoice_id="A"
    )
    for body in (order_of(), rich, {**order_of(), "payment_source": {"paypal": {}}}):
        for prefer in ("return=minimal", "return=representation"):
            order = shop.call("POST", ORDERS, body, prefer=prefer)[1]["id"]
            shop.call("POST", f"{ORDERS}/{order}/capture")
            shop.paypal.approve(order, "buyer@example.com", NOW)
            for request_id in ("a", "a", "b"):
                shop.call("GET", f"{ORDERS}/{order}")
                shop.call("POST", f"{ORDERS}/{order}/capture", prefer=prefer, paypal_request_id=request_id)
    for body in (b"{", {}, order_of("1.001")):
        shop.call("POST", ORDERS, body)
    shop.call("GET", f"{ORDERS}/UNKNOWN")
    shop.call("GET", f"/v2/payments/captures/{shop.paypal.payments()[0].captures[0].id}")
    later_life(shop)
    troubles(shop)
    notice = shop.paypal.notices()[0]
    shop.verify(shop.paypal.delivery(notice, "/", NOW.time))
    shop.call("POST", f"/v1/notifications/webhooks-events/{notice.id}/resend")
    return shop


def test_replies(shop):
    assert {status for _, _, status, _ in shop.log} >= {200, 201, 202, 400, 404, 409, 422}
    assert [(entry[:3], problem) for entry in shop.log for problem in reply_errors(*entry)] == []
    # The schemas require almost nothing, so an empty reply would pass them.
    for _, path, status, body in shop.log:
        needed = {"name", "message", "debug_id", "details"} if status >= 400 else {"id", "links"}
        assert body is None or "verify" in path or needed <= set(body)


def test_events(shop):
    events = [json.loads(notice.body) for notice in shop.paypal.notices()]
    assert {event["event_type"] for event in events} == set(webhooks.TYPES)
    for event in events:
        assert errors(spec(FILES[2]), {"$ref": "#/components/schemas/event"}, event) == []
        if event.get("resource_type") in RESOURCES:
            file, name = RESOURCES[event["resource_type"]]
            assert errors(spec(FILES[file]), {"$ref": f"#/components/schemas/{name}"}, event["resource"]) == []


@pytest.mark.skipif(
    not (SPECS / f"{DISPUTES}.json").is_file(), reason="PayPal's file on disputes is not with the others"
)
def test_disputes(shop):
    disputes = [event["resource"] for event in shop.events() if event.get("resource_type") == "dispute"]
    for dispute in disputes:
        # The file wants an item in it, but the list is empty in real events.
        assert dispute["disputed_transactions"][0].pop("items") == []
    assert [errors(spec(DISPUTES), {"$ref": "#/components/schemas/dispute"}, one) for one in disputes] == [[]] * 4


def test_the_check_can_fail():
    assert reply_errors("GET", f"{ORDERS}/X", 200, {"status": "PAID"})
