"""Every check, in order."""

from collections.abc import Iterator, Mapping

from tillproof.errors import BadInput
from tillproof.providers.conformance.checks import Check, Counterpart
from tillproof.providers.stripe.conformance import afterwards, discounts, parameters, payments, subscriptions
from tillproof.providers.stripe.conformance.client import Client


def suite(counterpart: Counterpart) -> Iterator[Check]:
    client = Client(counterpart)
    for topic in (payments, parameters, discounts, afterwards, subscriptions):
        yield from topic.checks(client)


def require_test_key(keys: Mapping[str, str]) -> None:
    if not keys["stripe.secret_key"].startswith(("sk_test_", "rk_test_")):
        raise BadInput(
            "STRIPE_SECRET_KEY is not a test key, so it was not used. It must start with sk_test_ or rk_test_."
        )
