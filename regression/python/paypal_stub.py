"""As much of PayPal's Orders API as a purchase needs."""

import json
from typing import Any

Json = dict[str, Any]
Reply = tuple[int, Json | None]


class Provider:
    hosts = ("api-m.paypal.com", "api-m.sandbox.paypal.com", "api.paypal.com", "api.sandbox.paypal.com")

    def __init__(self) -> None:
        self.settings = {"paypal.client_id": "id", "paypal.client_secret": "secret", "paypal.webhook_id": "webhook"}
        self.outcome = ""
        """How the next capture goes: `decline`, `pending` or `declined_capture`."""
        self.payments: list[Json] = []
        self.events: list[Json] = []

    def answer(self, method: str, target: str, headers: Any, body: str) -> Reply:
        path, key = target.partition("?")[0].rstrip("/"), headers.get("paypal-request-id")
        name, action, *_ = [*path.split("/")[4:], "", ""]
        if path == "/v1/oauth2/token":
            return 200, {"access_token": "token", "token_type": "Bearer", "expires_in": 32400}
        if path.endswith("/verify-webhook-signature"):
            return 200, {"verification_status": "SUCCESS"}
        if path == "/v2/checkout/orders":
            return 201, self.create(json.loads(body), key)["order"]
        if (payment := self.find(name)) is None:
            return 404, {"name": "RESOURCE_NOT_FOUND", "details": [{"issue": "INVALID_RESOURCE_ID"}]}
        if action == "capture":
            return self.capture(payment, key)
        return (204, None) if method == "PATCH" else (200, payment["capture" if "captures" in path else "order"])

    def create(self, asked: Json, key: str | None) -> Json:
        if earlier := [payment for payment in self.payments if key and payment["made_with"] == key]:
            return earlier[0]
        name = f"ORDER{len(self.payments) + 1}"
        links = [
            {"rel": rel, "href": f"https://www.paypal.com/checkoutnow?token={name}"}
            for rel in ("approve", "payer-action")
        ]
        context = asked.get("application_context") or asked.get("payment_source", {}).get("paypal", {}).get(
            "experience_context", {}
        )
        order = {
            "id": name,
            "intent": asked["intent"],
            "status": "CREATED",
            "purchase_units": asked["purchase_units"],
            "links": links,
        }
        self.payments.append(
            {"order": order, "capture": {}, "back": context.get("return_url"), "made_with": key, "charged": 0}
        )
        return self.payments[-1]

    def capture(self, payment: Json, key: str | None) -> Reply:
        def refuse(issue: str) -> Reply:
            return 422, {"name": "UNPROCESSABLE_ENTITY", "details": [{"issue": issue}]}

        order = payment["order"]
        if order["status"] == "COMPLETED":
            return (200, order) if key and key == payment["key"] else refuse("ORDER_ALREADY_CAPTURED")
        if order["status"] != "APPROVED":
            return refuse("ORDER_NOT_APPROVED")
        outcome, self.outcome = self.outcome, ""
        if outcome == "decline":
            return refuse("INSTRUMENT_DECLINED")
        unit = order["purchase_units"][0]
        capture = {name: unit[name] for name in ("amount", "custom_id", "invoice_id") if name in unit}
        capture |= {"id": f"CAPTURE-{order['id']}", "supplementary_data": {"related_ids": {"order_id": order["id"]}}}
        payment |= {"key": key, "capture": capture}
        order["status"], unit["payments"] = "COMPLETED", {"captures": [capture]}
        self.become(payment, {"": "COMPLETED", "pending": "PENDING"}.get(outcome, "DECLINED"))
        return 201, order

    def become(self, payment: Json, status: str) -> None:
        payment["capture"]["status"] = status
        payment["charged"] = float(payment["capture"]["amount"]["value"]) if status == "COMPLETED" else 0
        for name in ("DENIED", status) if status == "DECLINED" else (status,):
            self.emit(f"PAYMENT.CAPTURE.{name}", payment["capture"])

    def emit(self, name: str, resource: Json) -> None:
        event = {"id": f"WH-{len(self.events) + 1}", "event_type": name, "resource": resource}
        self.events.append({"type": name, "body": json.dumps(event)})

    def approve(self) -> None:
        if "payer" not in (order := self.payments[-1]["order"]):
            order |= {"status": "APPROVED", "payer": {"payer_id": "PAYER1", "email_address": "buyer@example.com"}}
            self.emit("CHECKOUT.ORDER.APPROVED", order)

    def resolve(self, completes: bool) -> None:
        """Ends each pending capture."""
        for payment in self.payments:
            if payment["capture"].get("status") == "PENDING":
                self.become(payment, "COMPLETED" if completes else "DECLINED")

    def find(self, name: str | None) -> Json | None:
        return next((p for p in self.payments if name and name in (p["order"]["id"], p["capture"].get("id"))), None)

    def charges(self) -> list[Json]:
        return [payment for payment in self.payments if payment["charged"]]

    def values(self) -> Json:
        return {"payment.id": self.payments[-1]["order"]["id"], "payment.payer_id": "PAYER1"}

    def return_url(self) -> str | None:
        back, name = self.payments[-1]["back"], self.payments[-1]["order"]["id"]
        return f"{back}{'&' if '?' in back else '?'}token={name}&PayerID=PAYER1" if back else None

    def sign(self, body: str) -> dict[str, str]:
        names = ("Transmission-Id", "Transmission-Time", "Transmission-Sig", "Cert-Url", "Auth-Algo")
        return {f"PayPal-{name}": "stub" for name in names}
