"""The [stripe] table of a target file."""

from typing import Annotated, Literal

from pydantic import Field

from tillproof.core.validation import Filled, Table, matching
from tillproof.providers.stripe.records import LATEST_VERSION, Settings

_Version = Annotated[str, matching(r"\d{4}-\d\d-\d\d(\.\w+)?", "must be a version such as 2024-06-20")]


class Price(Table):
    amount: int = Field(ge=0, lt=10**12)
    currency: Annotated[str, matching(r"[A-Za-z]{3}", "must be a currency's code, such as usd")]


class StripeAccount(Table):
    api_version: _Version | None = None
    prices: dict[Filled, Price] = Field(default={})
    delayed_methods: bool = True
    rotating_secret: bool = False
    shared_account: bool = False
    confirmed_by: Literal["buyer", "shop"] | None = None

    def settings(self, sends_method: bool) -> Settings:
        prices = tuple((name, price.amount, price.currency) for name, price in self.prices.items())
        shop_confirms = self.confirmed_by == "shop" if self.confirmed_by else sends_method
        version = self.api_version or LATEST_VERSION
        return Settings(version, prices, self.delayed_methods, self.rotating_secret, shop_confirms, self.shared_account)
