"""As much of Stripe's API as a purchase needs, where the buyer confirms a PaymentIntent or pays a Checkout Session."""

import hmac
import json
import time
from typing import Any
from urllib.parse import parse_qsl

Json = dict[str, Any]

SECRET = "whsec_stub"
UNPAID = "requires_payment_method"


class Provider:
    hosts = ("api.stripe.com",)

    def __init__(self) -> None:
        self.settings = {
            "stripe.secret_key": "sk_test_stub",
            "stripe.publishable_key": "pk_test_stub",
            "stripe.webhook_secret": SECRET,
        }
        self.outcome = ""
        """How the next payment goes: `decline`, `pending` or `declined_capture`."""
        self.payments: list[Json] = []
        self.events: list[Json] = []

    def answer(self, method: str, target: str, headers: Any, body: str) -> tuple[int, Json]:
        path, _, query = target.partition("?")
        kind, name, action, *_ = [*path.replace("/checkout", "").split("/")[2:], "", ""]
        if kind == "customers":
            return 200, {"id": "cus_1", "object": "list" if method == "GET" and not name else "customer", "data": []}
        is_new = method == "POST" and not name
        payment = (
            self.create(kind, dict(parse_qsl(body)), headers.get("idempotency-key")) if is_new else self.find(name)
        )
        if payment is None:
            return 404, {"error": {"type": "invalid_request_error", "code": "resource_missing"}}
        intent, session = payment["intent"], payment["session"]
        if action in ("expire", "cancel"):
            if intent["status"] != UNPAID:
                return 400, {"error": {"type": "invalid_request_error"}}
            intent["status"] = "canceled"
            session |= {"status": "expired"} if session else {}
        expanded = {"payment_intent": intent} if "payment_intent" in query else {}
        return 200, session | expanded if kind == "sessions" else intent

    def create(self, kind: str, form: dict[str, str], key: str | None) -> Json:
        def under(name: str) -> Json:
            return {field[len(name) + 1 : -1]: value for field, value in form.items() if field.startswith(f"{name}[")}

        if earlier := [payment for payment in self.payments if key and payment["key"] == key]:
            return earlier[0]
        number = len(self.payments) + 1
        items = [field.removesuffix("[quantity]") for field in form if field.endswith("][quantity]")]
        prices = (int(form[f"{item}[quantity]"]) * int(form[f"{item}[price_data][unit_amount]"]) for item in items)
        amount = int(form.get("amount", 0)) + sum(prices)
        currency = (form.get("currency") or form["line_items[0][price_data][currency]"]).lower()
        intent = {
            "id": f"pi_{number}", "object": "payment_intent", "client_secret": f"pi_{number}_secret", "status": UNPAID,
            "amount": amount, "currency": currency,
            "metadata": under("payment_intent_data[metadata]" if kind == "sessions" else "metadata"),
        }  # fmt: skip
        session = {
            "id": f"cs_{number}", "object": "checkout.session", "url": f"https://checkout.stripe.com/c/pay/cs_{number}",
            "status": "open", "payment_status": "unpaid", "payment_intent": intent["id"], "amount_total": amount,
            "currency": currency, "metadata": under("metadata"),
            "client_reference_id": form.get("client_reference_id"), "success_url": form.get("success_url"),
        }  # fmt: skip
        self.payments.append(
            {"intent": intent, "session": session if kind == "sessions" else {}, "key": key, "charged": 0}
        )
        return self.payments[-1]

    def become(self, payment: Json, status: str, news: str = "") -> None:
        """`news` is the session's event."""
        intent, session = payment["intent"], payment["session"]
        intent["status"] = status
        payment["charged"] = intent["amount_received"] = intent["amount"] if status == "succeeded" else 0
        self.emit(f"payment_intent.{'payment_failed' if status == UNPAID else status}", intent)
        if session and news:
            session |= {"status": "complete", "payment_status": "paid" if payment["charged"] else "unpaid"}
            self.emit(f"checkout.session.{news}", session)

    def emit(self, name: str, about: Json) -> None:
        event = {"id": f"evt_{len(self.events) + 1}", "object": "event", "type": name, "data": {"object": about}}
        self.events.append({"type": name, "body": json.dumps(event)})

    def approve(self) -> None:
        payment, outcome, self.outcome = self.payments[-1], self.outcome, ""
        if payment["intent"]["status"] == UNPAID and outcome == "decline":
            self.become(payment, UNPAID)
        elif payment["intent"]["status"] == UNPAID:
            self.become(payment, "processing" if outcome else "succeeded", "completed")
        if outcome == "declined_capture":
            self.resolve(False)

    def resolve(self, completes: bool) -> None:
        """Ends each pending payment."""
        status, news = ("succeeded", "succeeded") if completes else (UNPAID, "failed")
        for payment in self.payments:
            if payment["intent"]["status"] == "processing":
                self.become(payment, status, f"async_payment_{news}")

    def find(self, name: str | None) -> Json | None:
        return next((p for p in self.payments if name and name in (p["intent"]["id"], p["session"].get("id"))), None)

    def charges(self) -> list[Json]:
        return [payment for payment in self.payments if payment["charged"]]

    def values(self) -> Json:
        intent, session = self.payments[-1]["intent"], self.payments[-1]["session"]
        return {"payment.id": (session or intent)["id"], "payment.client_secret": intent["client_secret"]}

    def return_url(self) -> str:
        session = self.payments[-1]["session"]
        return str(session.get("success_url") or "").replace("{CHECKOUT_SESSION_ID}", session.get("id", ""))

    def sign(self, body: str) -> dict[str, str]:
        now = int(time.time())
        return {
            "Stripe-Signature": f"t={now},v1={hmac.digest(SECRET.encode(), f'{now}.{body}'.encode(), 'sha256').hex()}"
        }
