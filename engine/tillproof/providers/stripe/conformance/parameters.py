"""Which parameters Stripe takes, and the smaller endpoints."""

from collections.abc import Iterator
from functools import cached_property, partial

from tillproof.providers.conformance.checks import Check
from tillproof.providers.interface import Json
from tillproof.providers.stripe.conformance.client import CHECKOUT, INTENTS, PAID, SALE, SESSIONS, Client, said

_OLD = "2024-06-20"


def checks(client: Client) -> Iterator[Check]:
    probes = _Probes(client)
    yield Check(
        "An unknown parameter is refused, nested or not",
        "400 parameter_unknown, then 400 parameter_unknown",
        probes.unknown,
    )
    yield Check(
        "From 2026-09-30 intents refuse payment_method_types",
        "200, then 400 payment_method_types_no_longer_supported",
        probes.intent_types,
    )
    yield Check(
        "Sessions call payment_method_types unknown", "400 parameter_unknown", probes.session_types, is_verified=False
    )
    yield Check("An old version takes a new parameter", "200", probes.new_parameter, is_verified=False)
    yield Check("The card's own capture_method only authorizes", "requires_capture", probes.card_capture)
    yield Check("A capture takes metadata", "on the intent", partial(probes.capture_metadata, "intent"))
    yield Check(
        "A capture's metadata reaches the charge",
        "on the charge",
        partial(probes.capture_metadata, "charge"),
        is_verified=False,
    )
    yield Check("ending_before gives the objects just newer", "the second, more", probes.backwards)
    yield Check("A search gives a search result", "search_result of 0", probes.search)
    yield Check("The key's own account can be read", "account", lambda: str(client.get("/v1/account").get("object")))
    yield Check("A webhook endpoint shows its secret once", "shown, then not shown", probes.endpoint)


class _Probes:
    def __init__(self, client: Client) -> None:
        self._client = client

    def unknown(self) -> str:
        names = ("colour", "automatic_payment_methods[colour]")
        return ", then ".join(said(self._client.call("POST", INTENTS, SALE | {name: "red"})) for name in names)

    def intent_types(self) -> str:
        form = {"amount": "1000", "currency": "usd", "payment_method_types[0]": "card"}
        versions = ("2026-08-26.dahlia", "2026-09-30.endive")
        return ", then ".join(said(self._client.call("POST", INTENTS, form, version=version)) for version in versions)

    def session_types(self) -> str:
        return said(self._client.call("POST", SESSIONS, CHECKOUT | {"payment_method_types[0]": "card"}))

    def new_parameter(self) -> str:
        form = CHECKOUT | {"excluded_payment_method_types[0]": "klarna"}
        return said(self._client.call("POST", SESSIONS, form, version=_OLD))

    @cached_property
    def _authorized(self) -> Json:
        return self._client.post(INTENTS, PAID | {"payment_method_options[card][capture_method]": "manual"})

    @cached_property
    def _captured(self) -> Json:
        form = {"metadata[parcel]": "1", "expand[0]": "latest_charge"}
        return self._client.post(f"{INTENTS}/{self._authorized['id']}/capture", form)

    def card_capture(self) -> str:
        return str(self._authorized["status"])

    def capture_metadata(self, kind: str) -> str:
        shown = self._captured if kind == "intent" else self._captured["latest_charge"]
        return f"{'on' if 'parcel' in shown['metadata'] else 'not on'} the {kind}"

    def backwards(self) -> str:
        first, second, _ = (self._client.post(INTENTS, SALE)["id"] for _ in range(3))
        page = self._client.get(f"{INTENTS}?limit=1&ending_before={first}")
        found = "the second" if [intent["id"] for intent in page["data"]] == [second] else "another"
        return f"{found}, {'more' if page['has_more'] else 'no more'}"

    def search(self) -> str:
        found = self._client.get("/v1/customers/search?query=email%3A%27nobody%40example.invalid%27")
        return f"{found['object']} of {len(found['data'])}"

    def endpoint(self) -> str:
        """It asks for an event that no probe causes, and is deleted at once."""
        form = {"url": "https://example.com/hook", "enabled_events[0]": "payout.failed"}
        made = self._client.post("/v1/webhook_endpoints", form)
        path = f"/v1/webhook_endpoints/{made['id']}"
        read = self._client.get(path)
        self._client.call("DELETE", path)
        return ", then ".join("shown" if "secret" in shown else "not shown" for shown in (made, read))
