"""PayPal's own SDKs, in the sandbox, at PayPal's host names over TLS."""

import shutil

import pytest

from support import SHOPS, bench
from tillproof.providers.interface import Moment

SDKS = {
    "sdk-node": ("node", "npm ci --ignore-scripts", "node buy.js"),
    "sdk-python": ("python", "pip install -q paypal-server-sdk==2.4.0", "python buy.py"),
}


@pytest.mark.parametrize("name", SDKS)
def test_an_official_sdk_completes_a_purchase(name, lab):
    adapter, install, buy = SDKS[name]
    lab.edit('"node"', f'"{adapter}"')
    shutil.copytree(SHOPS / name, lab.folder / name)
    lab.edit(
        '[shop]\ninstall = ["npm ci --ignore-scripts"]', f'[source]\npath = "{name}"\n[shop]\ninstall = ["{install}"]'
    )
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
