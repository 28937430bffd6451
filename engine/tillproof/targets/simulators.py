"""The simulated provider that a target file asks for."""

from tillproof.net.authority import Authority
from tillproof.providers.interface import Provider
from tillproof.providers.paypal.provider import PayPal
from tillproof.providers.stripe.provider import Stripe
from tillproof.providers.stripe.records import LATEST_VERSION, Settings
from tillproof.targets.schema import TargetFile


def provider_for(spec: TargetFile, authority: Authority) -> Provider:
    if spec.provider == "paypal":
        return PayPal(authority)
    given = spec.stripe
    prices = tuple((name, price.amount, price.currency) for name, price in given.prices.items())
    shop_confirms = given.confirmed_by == "shop" or (given.confirmed_by is None and spec.sends_method)
    version = given.api_version or LATEST_VERSION
    return Stripe(Settings(version, prices, given.delayed_methods, given.rotating_secret, shop_confirms))
