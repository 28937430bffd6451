"""Checkout's sums: shipping, coupons, and an order that costs nothing."""

from collections.abc import Iterator
from functools import cached_property

from tillproof.providers.conformance.checks import Check
from tillproof.providers.interface import Json
from tillproof.providers.stripe.conformance.client import CHECKOUT, SESSIONS, Client, said

_RATE = "shipping_options[0][shipping_rate_data]"
_SHIPPING = {
    f"{_RATE}[type]": "fixed_amount",
    f"{_RATE}[display_name]": "Post",
    f"{_RATE}[fixed_amount][amount]": "400",
    f"{_RATE}[fixed_amount][currency]": "usd",
}


def checks(client: Client) -> Iterator[Check]:
    probes = _Probes(client)
    yield Check("A coupon lowers the items and not the shipping", "1000 - 300 + 400 = 1100", probes.sums)
    yield Check("A percentage is rounded on each line item", "202 off", probes.rounding, is_verified=False)
    yield Check("A discount excludes allow_promotion_codes", "400 invalid_request_error", probes.both)
    yield Check("From 2025-09-30 a promotion code nests its coupon", "400 parameter_unknown, then 200", probes.nested)
    yield Check("An open session redeems nothing", "unpaid, redeemed 0 times", probes.opened, is_verified=False)
    yield Check("An order that costs nothing has no intent", "complete, no_payment_required, no intent", probes.free)
    yield Check(
        "A completed session redeems its coupon",
        "redeemed 1 times, 400 coupon_expired",
        probes.used_up,
        is_verified=False,
    )


class _Probes:
    def __init__(self, client: Client) -> None:
        self._client = client

    def _coupon(self, **form: str) -> str:
        return str(self._client.post("/v1/coupons", form)["id"])

    def _with(self, coupon: str) -> dict[str, str]:
        return CHECKOUT | {"discounts[0][coupon]": coupon}

    @cached_property
    def _tenth(self) -> str:
        return self._coupon(percent_off="10")

    @cached_property
    def _gift(self) -> str:
        return self._coupon(percent_off="100", max_redemptions="1")

    @cached_property
    def _free(self) -> Json:
        return self._client.post(SESSIONS, self._with(self._gift))

    def _redeemed(self) -> str:
        return f"redeemed {self._client.get(f'/v1/coupons/{self._gift}')['times_redeemed']} times"

    def sums(self) -> str:
        session = self._client.post(SESSIONS, self._with(self._coupon(amount_off="300", currency="usd")) | _SHIPPING)
        off, shipping = session["total_details"]["amount_discount"], session["shipping_cost"]["amount_total"]
        return f"{session['amount_subtotal']} - {off} + {shipping} = {session['amount_total']}"

    def rounding(self) -> str:
        form = self._with(self._tenth) | {"line_items[0][price_data][unit_amount]": "1006"}
        form |= {key.replace("line_items[0]", "line_items[1]"): value for key, value in form.items()}
        return f"{self._client.post(SESSIONS, form)['total_details']['amount_discount']} off"

    def both(self) -> str:
        return said(self._client.call("POST", SESSIONS, self._with(self._tenth) | {"allow_promotion_codes": "true"}))

    def nested(self) -> str:
        forms = ({"coupon": self._tenth}, {"promotion[type]": "coupon", "promotion[coupon]": self._tenth})
        return ", then ".join(said(self._client.call("POST", "/v1/promotion_codes", form)) for form in forms)

    def opened(self) -> str:
        return f"{self._free['payment_status']}, {self._redeemed()}"

    def free(self) -> str:
        session = self._client.completed(self._free)
        return f"{session['status']}, {session['payment_status']}, {'an' if session['payment_intent'] else 'no'} intent"

    def used_up(self) -> str:
        return f"{self._redeemed()}, {said(self._client.call('POST', SESSIONS, self._with(self._gift)))}"
