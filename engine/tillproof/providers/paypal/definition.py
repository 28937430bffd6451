"""PayPal, for the registry."""

from importlib.resources import files

from tillproof.providers.conformance.checks import LiveAccess
from tillproof.providers.definition import Definition, Pages, Signs
from tillproof.providers.paypal import conformance
from tillproof.providers.paypal.provider import DIALECT, PayPal, simulator
from tillproof.providers.paypal.table import PayPalAccount

DEFINITION = Definition(
    title=PayPal.name,
    dialect=DIALECT,
    settings=lambda table, sends_method: table.model_dump(),
    simulator=simulator,
    suite=conformance.suite,
    live=LiveAccess(("https://api-m.sandbox.paypal.com", "https://api.sandbox.paypal.com"), "paypal.webhook_id"),
    signs=Signs(
        variables={
            r"\w*PAYPAL\w*WEBHOOK_ID": "{paypal.webhook_id}",
            r"\w*PAYPAL\w*SECRET\w*": "{paypal.client_secret}",
            r"\w*PAYPAL\w*CLIENT(_?ID)?": "{paypal.client_id}",
        },
        domains=r"paypal(objects)?\.(com|network)",
        payment_id=r"(?<![A-Za-z0-9])(?=[A-Z]*\d)[A-Z0-9]{17}(?![A-Za-z0-9])",
        subscribes=r"billing/subscriptions|actions\.subscription\.create|SubscriptionsController",
    ),
    pages=Pages(("www.sandbox.paypal.com", "www.paypal.com"), r"/sdk/js", files(__package__) / "browser.js"),
    table=PayPalAccount,
)
