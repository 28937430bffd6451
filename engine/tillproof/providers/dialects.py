"""The providers that a target file can name."""

from tillproof.providers.paypal import provider as paypal
from tillproof.providers.stripe import provider as stripe

DIALECTS = {"paypal": paypal.DIALECT, "stripe": stripe.DIALECT}


def credentials_of(provider: str) -> list[str]:
    """The placeholders with which a shop logs in."""
    return [
        f"{{{name}}}" for name in DIALECTS[provider].settings if "webhook" not in name and "publishable" not in name
    ]
