"""Subscriptions, as far as they can be seen in a minute. A renewal cannot."""

from collections.abc import Iterator
from functools import cached_property

from tillproof.providers.conformance.checks import Check, body_of
from tillproof.providers.interface import Json
from tillproof.providers.stripe.conformance.client import SESSIONS, Client, said

_SUBSCRIPTIONS = "/v1/subscriptions"
_BEFORE_BASIL = "2024-06-20"


def checks(client: Client) -> Iterator[Check]:
    probes = _Probes(client)
    yield Check("A subscription's first invoice is paid at once", "active, paid, subscription_create", probes.paid)
    yield Check("A paid invoice is told of under both names", "paid, paid", probes.told)
    yield Check("From 2025-03-31 the period is on the items", "on the subscription, then on its item", probes.period)
    yield Check("From 2025-03-31 an invoice has a parent", "subscription, then parent", probes.parent)
    yield Check("A change of plan is prorated in two lines", "subscription_update, a credit, a charge", probes.changed)
    yield Check(
        "A cancellation for the period's end can be undone", "active, ending; active, not ending", probes.undone
    )
    yield Check("A cancellation at once is final", "canceled, 400, not listed", probes.cancelled)
    yield Check("A subscription with no card is refused", "400 resource_missing", probes.no_card)
    yield Check("default_incomplete leaves the invoice open", "incomplete, open", probes.incomplete)
    yield Check("To cancel an incomplete one voids it", "incomplete_expired, void", probes.voided, is_verified=False)
    yield Check("A trial has an invoice for nothing", "trialing, paid 0, asks for a card", probes.trial)
    yield Check("Checkout gives a subscription and no intent", "paid, subscription, invoice", probes.checkout)


class _Probes:
    def __init__(self, client: Client) -> None:
        self._client = client

    def _price(self, amount: int) -> str:
        form = {"currency": "usd", "recurring[interval]": "month", "product_data[name]": "A test"}
        return str(self._client.post("/v1/prices", form | {"unit_amount": str(amount)})["id"])

    def _without_a_card(self, **more: str) -> dict[str, str]:
        customer = self._client.post("/v1/customers", {})["id"]
        return {"customer": customer, "items[0][price]": self._price(1000), "expand[]": "latest_invoice", **more}

    @cached_property
    def _paid(self) -> Json:
        form = self._without_a_card()
        card = self._client.post("/v1/payment_methods/pm_card_visa/attach", {"customer": form["customer"]})["id"]
        return self._client.post(_SUBSCRIPTIONS, form | {"default_payment_method": card})

    @cached_property
    def _incomplete(self) -> Json:
        return self._client.post(_SUBSCRIPTIONS, self._without_a_card(payment_behavior="default_incomplete"))

    @property
    def _path(self) -> str:
        return f"{_SUBSCRIPTIONS}/{self._paid['id']}"

    def _in_both_shapes(self, path: str) -> tuple[Json, Json]:
        return body_of(self._client.call("GET", path, version=_BEFORE_BASIL)), self._client.get(path)

    def paid(self) -> str:
        invoice = self._paid["latest_invoice"]
        return f"{self._paid['status']}, {invoice['status']}, {invoice['billing_reason']}"

    def told(self) -> str:
        def status_in(name: str) -> str:
            def is_wanted(event: Json) -> bool:
                about = event.get("data", {}).get("object", {}).get("id")
                return (event.get("type"), about) == (name, self._paid["latest_invoice"]["id"])

            return str(body_of(self._client.other.delivery(is_wanted))["data"]["object"]["status"])

        return f"{status_in('invoice.paid')}, {status_in('invoice.payment_succeeded')}"

    def period(self) -> str:
        def place(shown: Json) -> str:
            if "current_period_end" in shown:
                return "on the subscription"
            return "on its item" if "current_period_end" in shown["items"]["data"][0] else "nowhere"

        return ", then ".join(map(place, self._in_both_shapes(self._path)))

    def parent(self) -> str:
        shapes = self._in_both_shapes(f"/v1/invoices/{self._paid['latest_invoice']['id']}")
        return ", then ".join("subscription" if "subscription" in one else one["parent"] and "parent" for one in shapes)

    def changed(self) -> str:
        item = {"items[0][id]": self._paid["items"]["data"][0]["id"], "items[0][price]": self._price(3000)}
        form = item | {"proration_behavior": "always_invoice", "expand[]": "latest_invoice"}
        invoice = self._client.post(self._path, form)["latest_invoice"]
        amounts = sorted(line["amount"] for line in invoice["lines"]["data"])
        return ", ".join([invoice["billing_reason"], *("a credit" if one < 0 else "a charge" for one in amounts)])

    def undone(self) -> str:
        replies = (self._client.post(self._path, {"cancel_at_period_end": asked}) for asked in ("true", "false"))
        return "; ".join(f"{one['status']}, {'' if one['cancel_at'] else 'not '}ending" for one in replies)

    def cancelled(self) -> str:
        status = body_of(self._client.call("DELETE", self._path))["status"]
        undoing = self._client.call("POST", self._path, {"cancel_at_period_end": "false"}).status
        listed = self._client.get(f"{_SUBSCRIPTIONS}?customer={self._paid['customer']}")["data"]
        return f"{status}, {undoing}, {'' if listed else 'not '}listed"

    def no_card(self) -> str:
        return said(self._client.call("POST", _SUBSCRIPTIONS, self._without_a_card()))

    def incomplete(self) -> str:
        return f"{self._incomplete['status']}, {self._incomplete['latest_invoice']['status']}"

    def voided(self) -> str:
        ended = body_of(self._client.call("DELETE", f"{_SUBSCRIPTIONS}/{self._incomplete['id']}"))
        invoice = self._client.get(f"/v1/invoices/{ended['latest_invoice']}")
        return f"{ended['status']}, {invoice['status']}"

    def trial(self) -> str:
        trial = self._client.post(_SUBSCRIPTIONS, self._without_a_card(trial_period_days="7"))
        self._client.call("DELETE", f"{_SUBSCRIPTIONS}/{trial['id']}")
        invoice, asks = trial["latest_invoice"], "a card" if trial["pending_setup_intent"] else "nothing"
        return f"{trial['status']}, {invoice['status']} {invoice['amount_paid']}, asks for {asks}"

    def checkout(self) -> str:
        item = {"line_items[0][price]": self._price(1000), "line_items[0][quantity]": "1"}
        form = {"mode": "subscription", "success_url": "https://example.com/paid", **item}
        session = self._client.completed(self._client.post(SESSIONS, form))
        self._client.call("DELETE", f"{_SUBSCRIPTIONS}/{session['subscription']}")
        held = (key for key in ("subscription", "invoice", "payment_intent") if session[key])
        return ", ".join([session["payment_status"], *held])
