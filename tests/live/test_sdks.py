"""The providers' own SDKs, in the sandbox, at their real host names over TLS."""

import shutil
import time
from base64 import b64encode
from dataclasses import replace

import pytest

from support import SHOPS, bench
from tillproof.core.cases import Event
from tillproof.services.http.interface import Moment
from tillproof.steps.clock import HOUR

SDKS = {
    "sdk-node": ("node", "npm ci --ignore-scripts", "node buy.js"),
    "sdk-python": ("python", "pip install -q paypal-server-sdk==2.4.0", "python buy.py"),
}


def hosting(lab, name, adapter, install, buy):
    lab.edit('"node"', f'"{adapter}"')
    shutil.copytree(SHOPS / name, lab.folder / name)
    lab.edit(
        '[shop]\ninstall = ["npm ci --ignore-scripts"]', f'[source]\npath = "{name}"\n[shop]\ninstall = ["{install}"]'
    )
    return buy


@pytest.mark.parametrize("name", SDKS)
def test_an_official_sdk_completes_a_purchase(name, lab):
    buy = hosting(lab, name, *SDKS[name])
    lab.env(ID="{paypal.client_id}", SECRET="{paypal.client_secret}")
    with bench(lab.folder) as (shop, run):
        assert run(f"{buy} create") == ["created CREATED"]
        (payment,) = shop.provider.payments()
        shop.provider.approve(payment.id, "buyer@example.com", Moment(shop.clock.now, 0))
        assert run(f"{buy} capture {payment.id}") == [
            "fetched APPROVED",
            "captured COMPLETED 25.99",
            "replayed 200",
            "refused ORDER_ALREADY_CAPTURED",
        ]
        assert [str(capture.amount) for capture in shop.provider.payments()[0].captures] == ["25.99 USD"]


STRIPE_SDKS = {
    "sdk-stripe-node": ("node", "npm ci --ignore-scripts", "node buy.js"),
    "sdk-stripe-python": ("python", "pip install -q stripe==17.2.0", "python buy.py"),
}


def hosting_stripes(lab, name):
    buy = hosting(lab, name, *STRIPE_SDKS[name])
    lab.edit('provider = "paypal"', 'provider = "stripe"\nstripe.rotating_secret = true')
    lab.edit('PAYPAL_LOGIN = "{paypal.client_id}:{paypal.client_secret}"', "")
    lab.env(KEY="{stripe.secret_key}", SECRET="{stripe.old_webhook_secret}")
    return buy


@pytest.mark.parametrize("name", STRIPE_SDKS)
def test_stripes_sdk_lives_through_a_subscription(name, lab, monkeypatch):
    buy = hosting_stripes(lab, name)
    with bench(lab.folder) as (shop, run):
        billing, apply, now = shop.provider.billing, shop.provider.apply, Moment(shop.clock.now, 0)
        monkeypatch.setattr(shop.provider, "apply", lambda request, _: apply(request, now))

        def after_the_period():
            return replace(now, time=billing.period_end() + 2 * HOUR)

        assert run(f"{buy} subscribe") == ["trialing"]
        now = after_the_period()
        assert run(f"{buy} manage upgrade") == ["active 900 0"]
        billing.set_card(now.buyer, False, now)
        now = after_the_period()
        assert run(f"{buy} manage look") == ["past_due 0 900 0"]
        billing.set_card(now.buyer, True, now)
        assert run(f"{buy} manage pay") + run(f"{buy} manage cancel") == ["active 2900 900 0"] * 2
        now = after_the_period()
        assert run(f"{buy} manage look") == ["canceled 2900 900 0"]


@pytest.mark.parametrize("name", STRIPE_SDKS)
def test_stripes_sdk_pays_retries_refunds_and_verifies(name, lab, monkeypatch):
    buy = hosting_stripes(lab, name)
    with bench(lab.folder) as (shop, run):
        stripe, apply = shop.provider, shop.provider.apply

        def errs_once_it_has_the_money(request, moment):
            applied = apply(request, moment)
            return replace(applied, response=stripe.error(500)) if applied.took_money else applied

        monkeypatch.setattr(stripe, "apply", errs_once_it_has_the_money)
        assert run(f"{buy} pay") == ["paid succeeded true", "declined requires_payment_method", "refunded 599"]
        (paid,) = (payment for payment in stripe.payments() if payment.captures)
        assert (str(paid.taken), str(paid.refunded)) == ("25.99 USD", "5.99 USD")

        now = time.time_ns() // 1_000_000
        forged = [stripe.forgeries(paid.id, Event.CAPTURED, how, "/", now)[0][1] for how in stripe.dialect.forgeries]
        late, real = (stripe.delivery(stripe.notices()[-1], "/", when) for when in (now - 400_000, now))
        sent = (f"{r.header('stripe-signature') or ''}:{b64encode(r.body).decode()}" for r in (*forged, late, real))
        assert run(f"{buy} verify {' '.join(sent)}") == ["refused"] * 5 + ["charge.refunded"]
