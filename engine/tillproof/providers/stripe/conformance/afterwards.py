"""Refunds that fail, and disputes. Stripe's test cards bring them about, and a webhook says when."""

from collections.abc import Iterator
from functools import cached_property

from tillproof.providers.conformance.checks import Check, body_of
from tillproof.providers.interface import Json
from tillproof.providers.stripe.conformance.client import INTENTS, PAID, Client, said


def checks(client: Client) -> Iterator[Check]:
    probes = _Probes(client)
    yield Check("A failed refund is told of under both names", "failed, failed", probes.told)
    yield Check("A failed refund leaves the charge's total", "0 of 1000, not refunded", probes.total, is_verified=False)
    yield Check(
        "A disputed charge cannot be refunded", "needs_response, disputed, 400 charge_disputed", probes.disputed
    )


class _Probes:
    def __init__(self, client: Client) -> None:
        self._client = client

    def _told(self, name: str, intent: str, status: str) -> Json:
        def is_wanted(event: Json) -> bool:
            about = event.get("data", {}).get("object", {})
            return (event.get("type"), about.get("payment_intent"), about.get("status")) == (name, intent, status)

        return dict(body_of(self._client.other.delivery(is_wanted))["data"]["object"])

    @cached_property
    def _refunded(self) -> str:
        intent = str(self._client.post(INTENTS, PAID | {"payment_method": "pm_card_refundFail"})["id"])
        self._client.post("/v1/refunds", {"payment_intent": intent})
        return intent

    def told(self) -> str:
        names = ("charge.refund.updated", "refund.failed")
        return ", ".join(self._told(name, self._refunded, "failed")["status"] for name in names)

    def total(self) -> str:
        refund = self._told("charge.refund.updated", self._refunded, "failed")
        charge = self._client.get(f"/v1/charges/{refund['charge']}")
        return f"{charge['amount_refunded']} of {charge['amount']}, {'' if charge['refunded'] else 'not '}refunded"

    def disputed(self) -> str:
        intent = self._client.post(INTENTS, PAID | {"payment_method": "pm_card_createDispute"})["id"]
        name = self._told("charge.dispute.created", intent, "needs_response")["id"]
        dispute = self._client.get(f"/v1/disputes/{name}?expand[]=charge")
        refusal = said(self._client.call("POST", "/v1/refunds", {"payment_intent": intent}))
        return f"{dispute['status']}, {'' if dispute['charge']['disputed'] else 'not '}disputed, {refusal}"
