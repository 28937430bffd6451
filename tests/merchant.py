"""A client of the PayPal simulator that needs no sockets."""

import json

from tillproof.net.authority import Authority
from tillproof.net.messages import Request
from tillproof.providers.paypal import api
from tillproof.providers.paypal.provider import simulator
from tillproof.providers.paypal.table import PayPalAccount
from tillproof.services.http.interface import Moment

NOW = Moment(1_800_000_000_000, 0, "buyer")
ORDERS = "/v2/checkout/orders"
UNIT = "/purchase_units/@reference_id=='default'"


def usd(value):
    return {"currency_code": "USD", "value": value}


def order_of(value="25.99", intent="CAPTURE", **unit):
    return {"intent": intent, "purchase_units": [{"amount": usd(value), **unit}]}


class Merchant:
    def __init__(self, **account):
        self.paypal = simulator(PayPalAccount(**account).model_dump(), Authority())
        self.log = []
        self.now = NOW

    def call(self, method, path, body=None, *, ends=True, **headers):
        headers = {"authorization": f"Bearer {api.TOKEN}", "host": "api-m.sandbox.paypal.com", **headers}
        named = tuple((name.replace("_", "-"), value) for name, value in headers.items())
        raw = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        self.applied = self.paypal.apply(Request(method, path, named, raw), self.now)
        if ends:
            self.applied.end()
        reply = json.loads(self.applied.response.body or "null")
        self.log.append((method, path, self.applied.response.status, reply))
        return self.applied.response.status, reply

    def wait(self, hours):
        self.now = Moment(self.now.time + round(hours * 3_600_000), self.now.at + 1, self.now.buyer)

    def events(self, since=0):
        return [json.loads(notice.body) for notice in self.paypal.notices()[since:]]

    def issue(self, *arguments, **headers):
        status, reply = self.call(*arguments, **headers)
        return status, reply["details"][0]["issue"]

    def approved(self, body=None):
        order = self.call("POST", ORDERS, body or order_of())[1]["id"]
        self.paypal.approve(order, "buyer@example.com", self.now)
        return order

    def captured(self, body=None):
        """The order, and its capture's path."""
        order = self.approved(body)
        (made,) = self.call("POST", f"{ORDERS}/{order}/capture")[1]["purchase_units"][0]["payments"]["captures"]
        return order, f"/v2/payments/captures/{made['id']}"

    def authorized(self, **unit):
        """The order, and its authorization's path."""
        order = self.approved(order_of(intent="AUTHORIZE", **unit))
        (made,) = self.call("POST", f"{ORDERS}/{order}/authorize")[1]["purchase_units"][0]["payments"]["authorizations"]
        return order, f"/v2/payments/authorizations/{made['id']}"

    def verify(self, request, **changes):
        names = ("auth_algo", "cert_url", "transmission_id", "transmission_sig", "transmission_time")
        body = {name: request.header(f"paypal-{name.replace('_', '-')}") for name in names}
        body |= {
            "webhook_id": self.paypal.dialect.settings["paypal.webhook_id"],
            "webhook_event": json.loads(request.body),
        }
        return self.call("POST", "/v1/notifications/verify-webhook-signature", body | changes)
