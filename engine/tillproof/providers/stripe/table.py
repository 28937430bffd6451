"""The [stripe] table of a target file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tillproof.core.validation import Filled, Table, matching
from tillproof.providers.interface import Json
from tillproof.providers.stripe.settings import Settings

_Version = Annotated[str, matching(r"\d{4}-\d\d-\d\d(\.\w+)?", "must be a version such as 2024-06-20")]
_Currency = Annotated[str, matching(r"[A-Za-z]{3}", "must be a currency's code, such as usd")]
_Positive = Annotated[int, Field(gt=0, lt=10**12)]


class Price(Table):
    amount: int = Field(ge=0, lt=10**12)
    currency: _Currency
    lookup_key: Filled | None = None
    interval: Literal["day", "week", "month", "year"] | None = None
    name: Filled | None = None


class Coupon(Table):
    percent_off: float | None = Field(default=None, ge=0.01, le=100)
    amount_off: _Positive | None = None
    currency: _Currency | None = None
    max_redemptions: _Positive | None = None

    @model_validator(mode="after")
    def _takes_one_thing_off(self) -> Self:
        if (self.percent_off is None) == (self.amount_off is None) or (self.amount_off and not self.currency):
            raise ValueError("needs either percent_off, or amount_off and currency")
        return self


class PromotionCode(Table):
    code: Filled
    coupon: Filled
    max_redemptions: _Positive | None = None


class StripeAccount(Table):
    api_version: _Version | None = None
    prices: dict[Filled, Price] = Field(default={})
    coupons: dict[Filled, Coupon] = Field(default={})
    promotion_codes: dict[Filled, PromotionCode] = Field(default={})
    whole_catalogue: bool = False
    delayed_methods: bool = True
    rotating_secret: bool = False
    shared_account: bool = False
    registered_for_tax: bool = True
    confirmed_by: Literal["buyer", "shop"] | None = None
    after_retries: Literal["canceled", "unpaid", "past_due"] = "canceled"

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        ids = [*self.prices, *self.coupons, *self.promotion_codes]
        codes = [promotion.code.lower() for promotion in self.promotion_codes.values()]
        if len(set(ids)) < len(ids) or len(set(codes)) < len(codes):
            raise ValueError("gives one id or code to two things")
        for name, promotion in self.promotion_codes.items():
            if promotion.coupon not in self.coupons:
                raise ValueError(f"has no coupon {promotion.coupon}, which the promotion code {name} names")
        return self

    def settings(self, sends_method: bool) -> Settings:
        return Settings(
            named_version=self.api_version,
            prices={name: _price_form(name, price) for name, price in self.prices.items()},
            coupons={name: _form(coupon) for name, coupon in self.coupons.items()},
            promotion_codes={name: _form(promotion) for name, promotion in self.promotion_codes.items()},
            whole_catalogue=self.whole_catalogue,
            delayed_methods=self.delayed_methods,
            rotating_secret=self.rotating_secret,
            shared_account=self.shared_account,
            registered_for_tax=self.registered_for_tax,
            after_retries=self.after_retries,
            shop_confirms=self.confirmed_by == "shop" if self.confirmed_by else sends_method,
        )


def _form(table: Table) -> Json:
    return {key: str(value) for key, value in table.model_dump(exclude_none=True).items()}


def _price_form(name: str, price: Price) -> Json:
    form = _form(price)
    recurring = {"recurring": {"interval": form.pop("interval")}} if price.interval else {}
    return {"unit_amount": form.pop("amount"), "product_data": {"name": form.pop("name", name)}, **recurring, **form}
