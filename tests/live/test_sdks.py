"""PayPal's own SDKs, in the sandbox, at PayPal's host names over TLS."""

import shutil
import sys
from pathlib import Path

import pytest

from support import SHOPS, bench
from tillproof.providers.interface import Moment
from tillproof.sandbox import installs

PYTHON = Path(sys.executable)
SDKS = {
    "sdk-node": ("npm ci --ignore-scripts", "node buy.js"),
    "sdk-python": (
        f"{PYTHON} -m pip install -q --cert ${{SSL_CERT_FILE:-/etc/ssl/certs}} --target lib paypal-server-sdk==2.4.0",
        f"PYTHONPATH=lib {PYTHON} buy.py",
    ),
}


@pytest.mark.parametrize("name", SDKS)
def test_an_official_sdk_completes_a_purchase(name, lab, monkeypatch):
    install, buy = SDKS[name]
    shown = (*installs.tools(), PYTHON, PYTHON.resolve())
    monkeypatch.setattr(installs, "tools", lambda: shown)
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
