"""Stripe, for the registry."""

from dataclasses import asdict
from importlib.resources import files

from tillproof.providers.conformance.checks import LiveAccess
from tillproof.providers.definition import Definition, Pages, Signs
from tillproof.providers.stripe.conformance.suite import require_test_key, suite
from tillproof.providers.stripe.provider import DIALECT, Stripe, simulator
from tillproof.providers.stripe.table import StripeAccount

DEFINITION = Definition(
    title=Stripe.name,
    dialect=DIALECT,
    settings=lambda table, sends_method: asdict(table.settings(sends_method)),
    simulator=simulator,
    suite=suite,
    live=LiveAccess(("https://api.stripe.com",), "stripe.webhook_secret", require_test_key),
    signs=Signs(
        variables={
            r"\w*STRIPE\w*(HOOK|ENDPOINT|SIGNING|_WH_?)\w*(SEC|SECRET|KEY)\w*": "{stripe.webhook_secret}",
            r"\w*STRIPE\w*(PUBLISHABLE|PUBLIC)\w*": "{stripe.publishable_key}",
            r"\w*STRIPE\w*(SECRET|KEY|SECRET_KEY_\w+)": "{stripe.secret_key}",
        },
        domains=r"stripe\.(com|network)",
        payment_id=r"\b(?:cs_(?:test|live)|pi|seti|sub)_[A-Za-z0-9]+",
        subscribes=r"""mode['"]?\s*(?:[:=]|=>)\s*['"]subscription|[sS]ubscriptions?(?:\.|->|::)create\b""",
        price_id=r"\bprice_(?=[A-Za-z]*\d)[A-Za-z0-9]{14,}\b",
    ),
    pages=Pages(("checkout.stripe.com", "js.stripe.com"), r"js\.stripe\.com", files(__package__) / "browser.js"),
    simulates_subscriptions=True,
    table=StripeAccount,
    trust_stores={
        "python": ".venv/lib/*/site-packages/stripe/data/ca-certificates.crt",
        "php": "**/data/ca-certificates.crt",
    },
)
