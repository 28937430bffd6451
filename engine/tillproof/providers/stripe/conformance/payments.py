"""Stripe's rules. Test cards pay for all but one Checkout Session."""

import hashlib
import hmac
from collections.abc import Iterator, Mapping
from functools import cached_property
from urllib.parse import urlencode
from uuid import uuid4

from tillproof.errors import BadInput
from tillproof.net.messages import Request, Response
from tillproof.providers.conformance.checks import Check, Counterpart, NotRun, body_of, same
from tillproof.providers.interface import Json
from tillproof.providers.stripe.records import LATEST_VERSION

_INTENTS, _SESSIONS = "/v1/payment_intents", "/v1/checkout/sessions"
_SALE = {
    "amount": "1000",
    "currency": "usd",
    "automatic_payment_methods[enabled]": "true",
    "automatic_payment_methods[allow_redirects]": "never",
}
_PAID = {**_SALE, "confirm": "true", "payment_method": "pm_card_visa"}
_CHECKOUT = {
    "mode": "payment",
    "success_url": "https://example.com/paid",
    "metadata[own]": "session",
    "line_items[0][quantity]": "1",
    "line_items[0][price_data][currency]": "usd",
    "line_items[0][price_data][unit_amount]": "1000",
    "line_items[0][price_data][product_data][name]": "A test",
}


def suite(counterpart: Counterpart) -> Iterator[Check]:
    probes = _Probes(counterpart)
    yield Check("A repeated key gives the stored reply", "200, the same intent, replayed", probes.same_key)
    yield Check("Another key pays again", "200, another intent", probes.other_key)
    yield Check("A key with other parameters is refused", "400 idempotency_error", probes.other_parameters)
    yield Check("A decline is stored too", "402 card_declined, replayed, requires_payment_method", probes.decline)
    yield Check("A mistake in the parameters is not", "400 parameter_missing, then 200", probes.mistake)
    yield Check("A paid intent cannot be confirmed again", "400 payment_intent_unexpected_state", probes.reconfirm)
    yield Check("A payment method with no customer pays once", "400 invalid_request_error", probes.used_method)
    yield Check("A charge's refunds are a running total", "300 of 1000, succeeded, not refunded", probes.refund_total)
    yield Check("Too large a refund has no code", "400 invalid_request_error", lambda: probes.refund(amount="5000"))
    yield Check("Nothing is left after a full refund", "400 charge_already_refunded", probes.nothing_left)
    yield Check("Before 2022-11-15 an intent lists its charges", "listed, then not listed", probes.old_charges)
    yield Check("payment_method_types is still accepted", "200", probes.method_types, is_verified=False)
    yield Check("Three-decimal amounts may end in any digit", "200", probes.dinars, is_verified=False)
    yield Check("Events are never expanded", "not expanded", probes.unexpanded, is_verified=False)
    yield Check("An open session has no intent yet", "open, unpaid, no intent", probes.open_session)
    yield Check("A session's metadata does not reach its intent", "complete, paid, no metadata", probes.paid_session)
    yield Check("A delivery's signature verifies", "verifies", lambda: probes.verified(probes.sent.body))
    yield Check("A forged event does not, and is unknown", "does not verify, 404 resource_missing", probes.forged)
    yield Check("A resend keeps its event id", "the same id", probes.resent)


def require_test_key(keys: Mapping[str, str]) -> None:
    if not keys["stripe.secret_key"].startswith(("sk_test_", "rk_test_")):
        raise BadInput(
            "STRIPE_SECRET_KEY is not a test key, so it was not used. It must start with sk_test_ or rk_test_."
        )


def _said(reply: Response) -> str:
    error = body_of(reply).get("error", {})
    return f"{reply.status} {error.get('code') or error.get('type', '')}".strip()


def _replayed(reply: Response) -> str:
    return "replayed" if reply.header("idempotent-replayed") == "true" else "not replayed"


class _Probes:
    def __init__(self, counterpart: Counterpart) -> None:
        self._other, self._run = counterpart, uuid4().hex
        if (reply := self._call("GET", "/v1/customers?limit=1")).status != 200:
            raise BadInput(f"Stripe refused the key ({_said(reply)}). Use a secret key from test mode.")

    def _call(
        self, method: str, path: str, form: dict[str, str] | None = None, key: str = "", version: str = LATEST_VERSION
    ) -> Response:
        headers = (
            ("Authorization", f"Bearer {self._other.keys['stripe.secret_key']}"),
            ("Content-Type", "application/x-www-form-urlencoded"),
            ("Stripe-Version", version),
            *([("Idempotency-Key", f"{self._run}-{key}")] if key else []),
        )
        return self._other.call(Request(method, path, headers, urlencode(form or {}).encode()))

    def _pay(self, key: str) -> Response:
        return self._call("POST", _INTENTS, _PAID | {"expand[0]": "latest_charge"}, key)

    @cached_property
    def _first(self) -> Json:
        return body_of(self._pay("pay"))

    @cached_property
    def _session(self) -> Json:
        return body_of(self._call("POST", _SESSIONS, _CHECKOUT))

    def same_key(self) -> str:
        first, again = self._first, self._pay("pay")
        return f"{_said(again)}, {same(first['id'], body_of(again).get('id'))} intent, {_replayed(again)}"

    def other_key(self) -> str:
        other = self._pay("pay-other")
        return f"{_said(other)}, {same(self._first['id'], body_of(other).get('id'))} intent"

    def other_parameters(self) -> str:
        return _said(self._call("POST", _INTENTS, _PAID | {"amount": "2000"}, "pay"))

    def decline(self) -> str:
        form = _PAID | {"payment_method": "pm_card_visa_chargeDeclined"}
        again = [self._call("POST", _INTENTS, form, "decline") for _ in range(2)][-1]
        return f"{_said(again)}, {_replayed(again)}, {body_of(again)['error']['payment_intent']['status']}"

    def mistake(self) -> str:
        return ", then ".join(
            _said(self._call("POST", _INTENTS, form, "mistake")) for form in ({"currency": "usd"}, _SALE)
        )

    def reconfirm(self) -> str:
        return _said(self._call("POST", f"{_INTENTS}/{self._first['id']}/confirm"))

    def used_method(self) -> str:
        return _said(self._call("POST", _INTENTS, _PAID | {"payment_method": self._first["payment_method"]}))

    def refund(self, **form: str) -> str:
        return _said(self._call("POST", "/v1/refunds", {"payment_intent": self._first["id"], **form}))

    def refund_total(self) -> str:
        for amount in ("100", "200"):
            self.refund(amount=amount)
        charge = body_of(self._call("GET", f"/v1/charges/{self._first['latest_charge']['id']}"))
        state = "refunded" if charge["refunded"] else "not refunded"
        return f"{charge['amount_refunded']} of {charge['amount']}, {charge['status']}, {state}"

    def nothing_left(self) -> str:
        self.refund()
        return self.refund()

    def old_charges(self) -> str:
        replies = (
            self._call("GET", f"{_INTENTS}/{self._first['id']}", version=v) for v in ("2022-08-01", "2022-11-15")
        )
        return ", then ".join("listed" if "charges" in body_of(reply) else "not listed" for reply in replies)

    def method_types(self) -> str:
        return _said(
            self._call("POST", _INTENTS, {"amount": "1000", "currency": "usd", "payment_method_types[0]": "card"})
        )

    def dinars(self) -> str:
        return _said(self._call("POST", _INTENTS, _SALE | {"amount": "5124", "currency": "kwd"}))

    def unexpanded(self) -> str:
        events = body_of(self._call("GET", "/v1/events?type=payment_intent.succeeded&limit=50"))["data"]
        for intent in (event["data"]["object"] for event in events):
            if intent["id"] == self._first["id"]:
                return "expanded" if isinstance(intent.get("latest_charge"), dict) else "not expanded"
        raise NotRun("the payment's event was not listed yet")

    def open_session(self) -> str:
        session = self._session
        return f"{session['status']}, {session['payment_status']}, {'an' if session['payment_intent'] else 'no'} intent"

    def paid_session(self) -> str:
        def fetched() -> Json:
            return body_of(self._call("GET", f"{_SESSIONS}/{self._session['id']}?expand[]=payment_intent"))

        self._other.approve(self._session["id"], self._session["url"], lambda: fetched().get("status") == "complete")
        session = fetched()
        copied = "its" if session["payment_intent"]["metadata"] else "no"
        return f"{session['status']}, {session['payment_status']}, {copied} metadata"

    @cached_property
    def sent(self) -> Request:
        return self._other.delivery(self._is_the_payment)

    def _is_the_payment(self, event: Json) -> bool:
        about = event.get("data", {}).get("object", {})
        return bool(event.get("type") == "payment_intent.succeeded" and about.get("id") == self._first["id"])

    def verified(self, event: bytes) -> str:
        parts = [part.split("=", 1) for part in (self.sent.header("stripe-signature") or "").split(",")]
        if not (secret := self._other.keys.get("stripe.webhook_secret")):
            raise NotRun("STRIPE_WEBHOOK_SECRET is not set")
        digest = hmac.new(secret.encode(), f"{dict(parts)['t']}.".encode() + event, hashlib.sha256).hexdigest()
        return "verifies" if ["v1", digest] in parts else "does not verify"

    def forged(self) -> str:
        real = body_of(self.sent)["id"]
        made_up = f"evt_{real[:3:-1]}"
        event = self.sent.body.replace(real.encode(), made_up.encode())
        return f"{self.verified(event)}, {_said(self._call('GET', f'/v1/events/{made_up}'))}"

    def resent(self) -> str:
        first = body_of(self.sent)["id"]
        self._other.resend(first, f"stripe events resend {first}")
        return f"{same(first, body_of(self._other.delivery(self._is_the_payment, 2))['id'])} id"
