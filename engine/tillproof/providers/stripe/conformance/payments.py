"""Idempotency keys, payments, refunds and the signing of webhooks."""

import hashlib
import hmac
from collections.abc import Iterator
from functools import cached_property

from tillproof.net.messages import Request, Response
from tillproof.providers.conformance.checks import Check, NotRun, body_of, same
from tillproof.providers.interface import Json
from tillproof.providers.stripe.conformance.client import CHECKOUT, INTENTS, PAID, SALE, SESSIONS, Client, said


def checks(client: Client) -> Iterator[Check]:
    probes = _Probes(client)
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
    yield Check("Three-decimal amounts may end in any digit", "200", probes.dinars, is_verified=False)
    yield Check("Events are never expanded", "not expanded", probes.unexpanded, is_verified=False)
    yield Check("An open session has no intent yet", "open, unpaid, no intent", probes.open_session)
    yield Check("A session's metadata does not reach its intent", "complete, paid, no metadata", probes.paid_session)
    yield Check("A delivery's signature verifies", "verifies", lambda: probes.verified(probes.sent.body))
    yield Check("A forged event does not, and is unknown", "does not verify, 404 resource_missing", probes.forged)
    yield Check("A resend keeps its event id", "the same id", probes.resent)


def _replayed(reply: Response) -> str:
    return "replayed" if reply.header("idempotent-replayed") == "true" else "not replayed"


class _Probes:
    def __init__(self, client: Client) -> None:
        self._client = client

    def _pay(self, key: str) -> Response:
        return self._client.call("POST", INTENTS, PAID | {"expand[0]": "latest_charge"}, key)

    @cached_property
    def _first(self) -> Json:
        return body_of(self._pay("pay"))

    @cached_property
    def _session(self) -> Json:
        return body_of(self._client.call("POST", SESSIONS, CHECKOUT))

    def same_key(self) -> str:
        first, again = self._first, self._pay("pay")
        return f"{said(again)}, {same(first['id'], body_of(again).get('id'))} intent, {_replayed(again)}"

    def other_key(self) -> str:
        other = self._pay("pay-other")
        return f"{said(other)}, {same(self._first['id'], body_of(other).get('id'))} intent"

    def other_parameters(self) -> str:
        return said(self._client.call("POST", INTENTS, PAID | {"amount": "2000"}, "pay"))

    def decline(self) -> str:
        form = PAID | {"payment_method": "pm_card_visa_chargeDeclined"}
        again = [self._client.call("POST", INTENTS, form, "decline") for _ in range(2)][-1]
        return f"{said(again)}, {_replayed(again)}, {body_of(again)['error']['payment_intent']['status']}"

    def mistake(self) -> str:
        return ", then ".join(
            said(self._client.call("POST", INTENTS, form, "mistake")) for form in ({"currency": "usd"}, SALE)
        )

    def reconfirm(self) -> str:
        return said(self._client.call("POST", f"{INTENTS}/{self._first['id']}/confirm"))

    def used_method(self) -> str:
        return said(self._client.call("POST", INTENTS, PAID | {"payment_method": self._first["payment_method"]}))

    def refund(self, **form: str) -> str:
        return said(self._client.call("POST", "/v1/refunds", {"payment_intent": self._first["id"], **form}))

    def refund_total(self) -> str:
        for amount in ("100", "200"):
            self.refund(amount=amount)
        charge = body_of(self._client.call("GET", f"/v1/charges/{self._first['latest_charge']['id']}"))
        state = "refunded" if charge["refunded"] else "not refunded"
        return f"{charge['amount_refunded']} of {charge['amount']}, {charge['status']}, {state}"

    def nothing_left(self) -> str:
        self.refund()
        return self.refund()

    def old_charges(self) -> str:
        replies = (
            self._client.call("GET", f"{INTENTS}/{self._first['id']}", version=v) for v in ("2022-08-01", "2022-11-15")
        )
        return ", then ".join("listed" if "charges" in body_of(reply) else "not listed" for reply in replies)

    def dinars(self) -> str:
        return said(self._client.call("POST", INTENTS, SALE | {"amount": "5124", "currency": "kwd"}))

    def unexpanded(self) -> str:
        events = body_of(self._client.call("GET", "/v1/events?type=payment_intent.succeeded&limit=50"))["data"]
        for intent in (event["data"]["object"] for event in events):
            if intent["id"] == self._first["id"]:
                return "expanded" if isinstance(intent.get("latest_charge"), dict) else "not expanded"
        raise NotRun("the payment's event was not listed yet")

    def open_session(self) -> str:
        session = self._session
        return f"{session['status']}, {session['payment_status']}, {'an' if session['payment_intent'] else 'no'} intent"

    def paid_session(self) -> str:
        session = self._client.completed(self._session)
        copied = "its" if session["payment_intent"]["metadata"] else "no"
        return f"{session['status']}, {session['payment_status']}, {copied} metadata"

    @cached_property
    def sent(self) -> Request:
        return self._client.other.delivery(self._is_the_payment)

    def _is_the_payment(self, event: Json) -> bool:
        about = event.get("data", {}).get("object", {})
        return bool(event.get("type") == "payment_intent.succeeded" and about.get("id") == self._first["id"])

    def verified(self, event: bytes) -> str:
        parts = [part.split("=", 1) for part in (self.sent.header("stripe-signature") or "").split(",")]
        if not (secret := self._client.other.keys.get("stripe.webhook_secret")):
            raise NotRun("STRIPE_WEBHOOK_SECRET is not set")
        digest = hmac.new(secret.encode(), f"{dict(parts)['t']}.".encode() + event, hashlib.sha256).hexdigest()
        return "verifies" if ["v1", digest] in parts else "does not verify"

    def forged(self) -> str:
        real = body_of(self.sent)["id"]
        made_up = f"evt_{real[:3:-1]}"
        event = self.sent.body.replace(real.encode(), made_up.encode())
        return f"{self.verified(event)}, {said(self._client.call('GET', f'/v1/events/{made_up}'))}"

    def resent(self) -> str:
        first = body_of(self.sent)["id"]
        self._client.other.resend(first, f"stripe events resend {first}")
        return f"{same(first, body_of(self._client.other.delivery(self._is_the_payment, 2))['id'])} id"
