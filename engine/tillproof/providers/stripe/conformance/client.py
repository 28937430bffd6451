"""How the probes call Stripe."""

from urllib.parse import urlencode
from uuid import uuid4

from tillproof.errors import BadInput
from tillproof.net.messages import Request, Response
from tillproof.providers.conformance.checks import Counterpart, body_of
from tillproof.providers.interface import Json
from tillproof.providers.stripe.settings import LATEST_VERSION

INTENTS, SESSIONS = "/v1/payment_intents", "/v1/checkout/sessions"
SALE = {
    "amount": "1000",
    "currency": "usd",
    "automatic_payment_methods[enabled]": "true",
    "automatic_payment_methods[allow_redirects]": "never",
}
PAID = {**SALE, "confirm": "true", "payment_method": "pm_card_visa"}
CHECKOUT = {
    "mode": "payment",
    "success_url": "https://example.com/paid",
    "metadata[own]": "session",
    "line_items[0][quantity]": "1",
    "line_items[0][price_data][currency]": "usd",
    "line_items[0][price_data][unit_amount]": "1000",
    "line_items[0][price_data][product_data][name]": "A test",
}


def said(reply: Response) -> str:
    error = body_of(reply).get("error", {})
    return f"{reply.status} {error.get('code') or error.get('type', '')}".strip()


class Client:
    def __init__(self, counterpart: Counterpart) -> None:
        self.other, self._run = counterpart, uuid4().hex
        if (reply := self.call("GET", "/v1/customers?limit=1")).status != 200:
            raise BadInput(f"Stripe refused the key ({said(reply)}). Use a secret key from test mode.")

    def call(
        self, method: str, path: str, form: dict[str, str] | None = None, key: str = "", version: str = LATEST_VERSION
    ) -> Response:
        headers = (
            ("Authorization", f"Bearer {self.other.keys['stripe.secret_key']}"),
            ("Content-Type", "application/x-www-form-urlencoded"),
            ("Stripe-Version", version),
            *([("Idempotency-Key", f"{self._run}-{key}")] if key else []),
        )
        return self.other.call(Request(method, path, headers, urlencode(form or {}).encode()))

    def post(self, path: str, form: dict[str, str]) -> Json:
        return body_of(self.call("POST", path, form))

    def get(self, path: str) -> Json:
        return body_of(self.call("GET", path))

    def completed(self, session: Json) -> Json:
        """Once the buyer has been through its page."""
        path = f"{SESSIONS}/{session['id']}?expand[]=payment_intent"
        self.other.approve(session["id"], session["url"], lambda: self.get(path).get("status") == "complete")
        return self.get(path)
