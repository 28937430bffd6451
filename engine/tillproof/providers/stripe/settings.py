"""What a merchant would set on Stripe's own pages, and who confirms a payment."""

from collections.abc import Mapping
from dataclasses import dataclass

from tillproof.providers.interface import Json

LATEST_VERSION = "2026-12-16.endive"


@dataclass(frozen=True)
class Settings:
    named_version: str | None
    prices: Mapping[str, Json]
    """By id, the form that would create each. So are the next two."""
    coupons: Mapping[str, Json]
    promotion_codes: Mapping[str, Json]
    whole_catalogue: bool
    """The dashboard has made nothing but those."""
    delayed_methods: bool
    rotating_secret: bool
    shared_account: bool
    shop_confirms: bool
    registered_for_tax: bool
    after_retries: str
    """The status of a subscription whose invoice has failed for the last time."""

    @property
    def api_version(self) -> str:
        return self.named_version or LATEST_VERSION
