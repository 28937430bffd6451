"""The providers that a target file can name."""

from tillproof.providers.paypal import provider as paypal
from tillproof.providers.stripe import provider as stripe

DIALECTS = {"paypal": paypal.DIALECT, "stripe": stripe.DIALECT}
