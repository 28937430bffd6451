"""PayPal's rules. Two orders are approved: most checks are about the first, and the second is authorized."""

import base64
import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from uuid import uuid4

from tillproof.errors import BadInput
from tillproof.net.messages import Headers, Request
from tillproof.providers.conformance.checks import Check, Counterpart, NotRun, body_of, same
from tillproof.providers.interface import Json

_ORDERS = "/v2/checkout/orders"
_UNIT = "/purchase_units/@reference_id=='default'"
_SIGNED = ("auth_algo", "cert_url", "transmission_id", "transmission_sig", "transmission_time")
_BACK = {"return_url": "https://example.com/approved", "cancel_url": "https://example.com/cancelled"}


def suite(counterpart: Counterpart) -> Iterator[Check]:
    probes = _Probes(counterpart)
    yield Check("A create that repeats a request id gives the first order", "200, the same order", probes.same_create)
    yield Check("A create with another request id makes another order", "201, another order", probes.other_create)
    yield Check("An order cannot be captured before its approval", "422 ORDER_NOT_APPROVED", probes.early_capture)
    yield Check("After a 4xx, the same request id runs again", "201", probes.second_try, is_verified=False)
    yield Check("The minimal reply to a capture holds the capture", "COMPLETED", probes.minimal_reply)
    yield Check("A capture that repeats a request id takes nothing more", "200, 1 capture", probes.same_capture)
    yield Check("A capture with another request id is refused", "422 ORDER_ALREADY_CAPTURED", probes.other_capture)
    yield Check("A refund's total accumulates", "2.00 of 3.00", probes.refund_total)
    yield Check(
        "A refund id reused with another body gives the first refund", "the same refund", probes.reused_refund, False
    )
    yield Check("A refund cannot reuse a refund's invoice id", "422 DUPLICATE_INVOICE_ID", probes.refund_invoice)
    yield Check("A refund may reuse its capture's invoice id", "201", probes.capture_invoice, is_verified=False)
    yield Check("An order that awaits its payer can be patched", "204", probes.early_patch, is_verified=False)
    yield Check("An order to authorize has a link named so", "authorize", probes.authorize_link, is_verified=False)
    yield Check('Yen may be written as "100.00"', "201", probes.yen, is_verified=False)
    yield Check("Unpaid orders may share an invoice id", "201", probes.shared_invoice, is_verified=False)
    yield Check("A delivery's signature verifies", "200 SUCCESS", lambda: probes.verified(probes.sent.body))
    yield Check("An altered event does not", "200 FAILURE", probes.altered)
    yield Check("Values are compared, not bytes", "200 SUCCESS", probes.reencoded, is_verified=False)
    yield Check("A resend keeps its event id", "202, the same id", probes.resent)
    yield Check(
        "An amount raised after approval needs the buyer again",
        "204, then 422 PAYER_ACTION_REQUIRED, payer-action",
        probes.overcharge,
    )
    yield Check("That refusal leaves the order approved", "APPROVED", probes.after_overcharge, is_verified=False)
    yield Check("An authorization lasts 29 days", "29 days", probes.authorization_life)
    yield Check("Its captures cannot share a named invoice id", "201, 422 DUPLICATE_INVOICE_ID", probes.held_invoice)


def _usd(value: str) -> Json:
    return {"currency_code": "USD", "value": value}


def _order(value: str = "10.00", currency: str = "USD", intent: str = "CAPTURE", **unit: str) -> Json:
    return {"intent": intent, "purchase_units": [{"amount": {"currency_code": currency, "value": value}, **unit}]}


class _Probes:
    def __init__(self, counterpart: Counterpart) -> None:
        self._other, self._run = counterpart, uuid4().hex[:16]
        self._capture_key = "capture"
        self._captured: Json = {}
        self._raised: Json = {}
        login = f"{counterpart.keys['paypal.client_id']}:{counterpart.keys['paypal.client_secret']}"
        headers = (
            ("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}"),
            ("Content-Type", "application/x-www-form-urlencoded"),
        )
        reply = counterpart.call(Request("POST", "/v1/oauth2/token", headers, b"grant_type=client_credentials"))
        if not (token := body_of(reply).get("access_token")):
            raise BadInput(f"PayPal's sandbox refused the keys ({reply.status}). Use those of a sandbox app.")
        self._headers = (("Authorization", f"Bearer {token}"), ("Content-Type", "application/json"))

    def _call(self, method: str, path: str, body: object = b"", key: str = "") -> tuple[str, Json]:
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        keyed: Headers = (("PayPal-Request-Id", f"{self._run}-{key}"),) if key else ()
        if path.endswith("/refund"):
            keyed += (("Prefer", "return=representation"),)
        reply = self._other.call(Request(method, path, (*self._headers, *keyed), raw))
        issues = [detail.get("issue") for detail in body_of(reply).get("details", ())]
        return " ".join(map(str, [reply.status, *issues[:1]])), body_of(reply)

    @cached_property
    def _first(self) -> Json:
        return self._call(
            "POST", _ORDERS, _order(invoice_id=f"{self._run}-first") | {"application_context": _BACK}, "create"
        )[1]

    def _capture(self, key: str) -> tuple[str, Json]:
        return self._call("POST", f"{_ORDERS}/{self._first['id']}/capture", {}, key)

    def _refund(self, value: str, key: str) -> Json:
        return self._call("POST", self._refunds, {"amount": _usd(value)}, key)[1]

    def _status(self, order: Json) -> str:
        return str(self._call("GET", f"{_ORDERS}/{order['id']}")[1].get("status"))

    def _approve(self, order: Json) -> None:
        url = next(link["href"] for link in order["links"] if link["rel"] == "approve")
        self._other.approve(order["id"], url, lambda: self._status(order) == "APPROVED")

    def _invoiced(self, path: str, invoice: str) -> str:
        return self._call("POST", path, {"amount": _usd("0.25"), "invoice_id": f"{self._run}-{invoice}"})[0]

    @property
    def _refunds(self) -> str:
        self._require_capture()
        return f"/v2/payments/captures/{_captures(self._captured)[0]['id']}/refund"

    def same_create(self) -> str:
        first = self._first
        status, again = self._call("POST", _ORDERS, _order("11.00"), "create")
        return f"{status}, {same(first['id'], again.get('id'))} order"

    def other_create(self) -> str:
        status, other = self._call("POST", _ORDERS, _order(), "create-other")
        return f"{status}, {same(self._first['id'], other.get('id'))} order"

    def early_capture(self) -> str:
        return self._capture("capture")[0]

    def second_try(self) -> str:
        self._approve(self._first)
        status, self._captured = self._capture("capture")
        if not status.startswith("20"):
            self._capture_key = "capture-afresh"
            self._captured = self._capture(self._capture_key)[1]
        return status

    def minimal_reply(self) -> str:
        self._require_capture()
        return str(_captures(self._captured)[0]["status"])

    def same_capture(self) -> str:
        self._require_capture()
        status, order = self._capture(self._capture_key)
        return f"{status}, {len(_captures(order))} capture"

    def other_capture(self) -> str:
        self._require_capture()
        return self._capture("capture-other")[0]

    def refund_total(self) -> str:
        self._require_capture()
        self._refund("1.00", "refund-1")
        second = self._refund("2.00", "refund-2")
        return f"{second['amount']['value']} of {second['seller_payable_breakdown']['total_refunded_amount']['value']}"

    def reused_refund(self) -> str:
        self._require_capture()
        first, again = (self._refund(value, "refund-3") for value in ("0.50", "0.75"))
        return f"{same(first['id'], again['id'])} refund" if "id" in again else f"refused: {again.get('name')}"

    def refund_invoice(self) -> str:
        return [self._invoiced(self._refunds, "refund") for _ in range(2)][-1]

    def capture_invoice(self) -> str:
        return self._invoiced(self._refunds, "first")

    def early_patch(self) -> str:
        order = self._call(
            "POST", _ORDERS, _order() | {"payment_source": {"paypal": {"experience_context": _BACK}}}, "wallet"
        )
        change = {"op": "add", "path": f"{_UNIT}/custom_id", "value": "patched"}
        return self._call("PATCH", f"{_ORDERS}/{order[1]['id']}", [change])[0]

    def authorize_link(self) -> str:
        links = self._call("POST", _ORDERS, _order(intent="AUTHORIZE"), "authorize")[1]["links"]
        return ", ".join(link["rel"] for link in links if link["method"] == "POST")

    def yen(self) -> str:
        return self._call("POST", _ORDERS, _order("100.00", "JPY"))[0]

    def shared_invoice(self) -> str:
        return [self._call("POST", _ORDERS, _order(invoice_id=self._run))[0] for _ in range(2)][-1]

    @cached_property
    def sent(self) -> Request:
        self._require_capture()
        return self._other.delivery(self._is_the_capture)

    def _is_the_capture(self, event: Json) -> bool:
        return event.get("event_type") == "PAYMENT.CAPTURE.COMPLETED" and self._first["id"] in json.dumps(event)

    def verified(self, event: bytes) -> str:
        fields = {name: self.sent.header(f"paypal-{name.replace('_', '-')}") for name in _SIGNED}
        if not (webhook := self._other.keys.get("paypal.webhook_id")):
            raise NotRun("PAYPAL_WEBHOOK_ID is not set")
        # The event goes in as the bytes that were given.
        body = json.dumps({**fields, "webhook_id": webhook}).encode()[:-1] + b', "webhook_event": ' + event + b"}"
        status, reply = self._call("POST", "/v1/notifications/verify-webhook-signature", body)
        return f"{status} {reply.get('verification_status')}"

    def altered(self) -> str:
        return self.verified(self.sent.body.replace(b'"10.00"', b'"99.00"'))

    def reencoded(self) -> str:
        return self.verified(json.dumps(body_of(self.sent), indent=1).replace("/", "\\/").encode())

    def resent(self) -> str:
        first = body_of(self.sent)["id"]
        status = self._call("POST", f"/v1/notifications/webhooks-events/{first}/resend", {})[0]
        return f"{status}, {same(first, body_of(self._other.delivery(self._is_the_capture, 2))['id'])} id"

    def _reprice(self, order: Json, value: str) -> str:
        change = {"op": "replace", "path": f"{_UNIT}/amount", "value": _usd(value)}
        return self._call("PATCH", f"{_ORDERS}/{order['id']}", [change])[0]

    def overcharge(self) -> str:
        self._require_capture()  # a user who did not pay for the first is not asked again
        order = self._call("POST", _ORDERS, _order(intent="AUTHORIZE") | {"application_context": _BACK})[1]
        self._approve(order)
        self._raised = order
        patched = self._reprice(order, "500.00")
        status, reply = self._call("POST", f"{_ORDERS}/{order['id']}/authorize", {})
        return f"{patched}, then {status}, {reply['links'][-1]['rel']}"

    def after_overcharge(self) -> str:
        return self._status(self._second)

    @property
    def _second(self) -> Json:
        if not self._raised:
            raise NotRun("the second order was not approved")
        return self._raised

    @cached_property
    def _authorization(self) -> Json:
        self._reprice(self._second, "10.00")
        self._call("POST", f"{_ORDERS}/{self._second['id']}/authorize", {})
        (unit,) = self._call("GET", f"{_ORDERS}/{self._second['id']}")[1]["purchase_units"]
        if "payments" not in unit:
            raise NotRun("the second order could not be authorized")
        return dict(unit["payments"]["authorizations"][0])

    def authorization_life(self) -> str:
        start, end = (datetime.fromisoformat(self._authorization[key]) for key in ("create_time", "expiration_time"))
        return f"{round((end - start) / timedelta(days=1))} days"

    def held_invoice(self) -> str:
        path = f"/v2/payments/authorizations/{self._authorization['id']}/capture"
        return ", ".join(self._invoiced(path, "held") for _ in range(2))

    def _require_capture(self) -> None:
        if not self._captured:
            raise NotRun("the order was not approved")


def _captures(order: Json) -> list[Json]:
    return list(order["purchase_units"][0]["payments"]["captures"])
