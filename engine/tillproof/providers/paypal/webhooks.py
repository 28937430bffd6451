"""Events, their signed deliveries, and checking a delivery on a shop's behalf."""

import json
from dataclasses import replace
from random import Random

from tillproof.core.cases import Event
from tillproof.net.messages import Headers
from tillproof.providers.interface import Json, Notice
from tillproof.providers.paypal import amounts, resources
from tillproof.providers.paypal.errors import Refusal
from tillproof.providers.paypal.ids import new_hex, new_id, timestamp
from tillproof.providers.paypal.records import Order
from tillproof.providers.paypal.signing import CERTIFICATES, Signer

WEBHOOK_ID = "8PT597110X687430L"
CERTIFICATE = "CERT-360caa42-fca2a594-a5cafa77"
ALGORITHM = "SHA256withRSA"

# Event type: what scenarios call it, its resource's type, and its summary.
TYPES: dict[str, tuple[Event | None, str | None, str]] = {
    "CHECKOUT.ORDER.APPROVED": (Event.APPROVED, "checkout-order", "An order has been approved by buyer"),
    "PAYMENT.CAPTURE.COMPLETED": (Event.CAPTURED, "capture", "Payment completed"),
    "PAYMENT.CAPTURE.PENDING": (Event.PENDING, "capture", "Payment pending"),
    "PAYMENT.CAPTURE.DENIED": (Event.DENIED, "capture", "A payment capture was denied"),
    "PAYMENT.CAPTURE.DECLINED": (Event.DENIED, "capture", "A payment capture was declined"),
    "PAYMENT.CAPTURE.REFUNDED": (Event.REFUNDED, "refund", "A payment capture was refunded"),
    "PAYMENT.AUTHORIZATION.CREATED": (None, "authorization", "A payment authorization was created"),
    "PAYMENT.AUTHORIZATION.VOIDED": (None, "authorization", "A payment authorization was voided"),
    "CHECKOUT.PAYMENT-APPROVAL.REVERSED": (None, None, "An approved payment was not captured in time"),
    "PAYMENT.REFUND.PENDING": (None, "refund", "A refund is pending"),
    "PAYMENT.REFUND.FAILED": (None, "refund", "A refund failed"),
    "PAYMENT.CAPTURE.REVERSED": (None, "refund", "A payment capture was reversed"),
    "CUSTOMER.DISPUTE.CREATED": (None, "dispute", "A dispute was opened"),
    "CUSTOMER.DISPUTE.RESOLVED": (None, "dispute", "A dispute was resolved"),
}

_UNVERSIONED = (None, "dispute")
_VERIFIED_HEADERS = ("transmission_id", "transmission_time", "transmission_sig", "cert_url", "auth_algo")


class Webhooks:
    def __init__(self, random: Random, signer: Signer) -> None:
        self.notices: list[Notice] = []
        self._random = random
        self._signer = signer
        self._signed: dict[tuple[str, ...], bytes] = {}

    def emit(self, event_type: str, order: Order, resource: Json, time: int, *, has_kind: bool = True) -> None:
        notice = self.compose(event_type, order, resource, time)
        self.notices.append(notice if has_kind else replace(notice, kind=None))

    def compose(self, event_type: str, order: Order, resource: Json, time: int) -> Notice:
        kind, resource_type, summary = TYPES[event_type]
        event_id = f"WH-{new_id(self._random)}-{new_id(self._random)}"
        own = f"{resources.origin(order.sandbox)}/v1/notifications/webhooks-events/{event_id}"
        envelope = {
            "id": event_id,
            "event_version": "1.0",
            "create_time": timestamp(time),
            **({"resource_type": resource_type} if resource_type else {}),
            **({} if resource_type in _UNVERSIONED else {"resource_version": "2.0"}),
            "event_type": event_type,
            "summary": summary,
            "resource": resource,
            "links": [resources.link(own, "self"), resources.link(f"{own}/resend", "resend", "POST")],
        }
        body = json.dumps(envelope, separators=(",", ":"), ensure_ascii=False).encode(errors="replace")
        return Notice(event_id, event_type, kind, order.id, body)

    def find(self, event_id: str) -> Notice:
        for notice in self.notices:
            if notice.id == event_id:
                return notice
        raise Refusal("INVALID_RESOURCE_ID")

    def signature(self, body: bytes, sandbox: bool, time: int, forger: Signer | None = None, url: str = "") -> Headers:
        transmission = "-".join(new_hex(self._random, length) for length in (8, 4, 4, 4, 12))
        values = (
            transmission,
            timestamp(time),
            (forger or self._signer).sign(transmission, timestamp(time), WEBHOOK_ID, body),
            url or f"{resources.origin(sandbox)}{CERTIFICATES}{CERTIFICATE}",
            ALGORITHM,
        )
        if forger is None:
            self._signed[values] = body
        names = (f"PAYPAL-{name.replace('_', '-').upper()}" for name in _VERIFIED_HEADERS)
        return (*zip(names, values, strict=True), ("PAYPAL-AUTH-VERSION", "v2"))

    def verify(self, request: Json) -> bool:
        """Compares values in key order, not bytes, since shops that work with real PayPal re-encode the event."""
        values = tuple(str(amounts.required(request, name, "")) for name in _VERIFIED_HEADERS)
        webhook, event = amounts.required(request, "webhook_id", ""), amounts.required(request, "webhook_event", "")
        body = self._signed.get(values)
        return body is not None and webhook == WEBHOOK_ID and json.dumps(json.loads(body)) == json.dumps(event)
