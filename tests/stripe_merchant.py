"""A client of the Stripe simulator that needs no sockets."""

import json
from dataclasses import replace
from urllib.parse import urlencode

from merchant import NOW
from tillproof.core.cases import CallOutcome
from tillproof.net.messages import Request
from tillproof.providers.stripe import api
from tillproof.providers.stripe.provider import Stripe
from tillproof.providers.stripe.table import StripeAccount

INTENTS, SESSIONS = "/v1/payment_intents", "/v1/checkout/sessions"
SALE = {"amount": 2599, "currency": "usd"}
PAID = {**SALE, "confirm": "true", "payment_method": "pm_card_visa"}
CHECKOUT = {
    "mode": "payment",
    "success_url": "https://shop.example/back?s={CHECKOUT_SESSION_ID}",
    "line_items[0][quantity]": 2,
    "line_items[0][price_data][currency]": "usd",
    "line_items[0][price_data][unit_amount]": 1250,
    "line_items[0][price_data][product_data][name]": "Tea",
}


class StripeMerchant:
    def __init__(self, **settings):
        self.stripe = Stripe(StripeAccount(**settings).settings(sends_method=False))
        self.now = NOW

    def wait(self, minutes):
        self.now = replace(self.now, time=self.now.time + minutes * 60_000, at=self.now.at + 1)
        return self.now

    def call(self, method, path, form=None, *, ends=True, **headers):
        headers = {"authorization": f"Bearer {api.SECRET_KEY}", **headers}
        named = tuple((name.replace("_", "-"), value) for name, value in headers.items())
        self.applied = self.stripe.apply(Request(method, path, named, urlencode(form or {}).encode()), self.now)
        if ends:
            self.applied.end()
        return self.applied.response.status, json.loads(self.applied.response.body)

    def ok(self, *arguments, **options):
        status, body = self.call(*arguments, **options)
        assert status == 200, body
        return body

    def code(self, *arguments, **options):
        status, body = self.call(*arguments, **options)
        return status, body["error"].get("code") or body["error"]["type"]

    def checkout(self, outcome=CallOutcome.OK, **form):
        session = self.ok("POST", SESSIONS, CHECKOUT | form)["id"]
        self.stripe.approve(session, "buyer@example.com", self.now, outcome)
        return self.ok("GET", f"{SESSIONS}/{session}")

    def events(self, prefix=""):
        return [json.loads(notice.body) for notice in self.stripe.notices() if notice.type.startswith(prefix)]

    def types(self, prefix=""):
        return [event["type"].removeprefix(prefix) for event in self.events(prefix)]
