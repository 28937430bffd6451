import base64
import json
import zlib
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from merchant import NOW, ORDERS, Merchant
from tillproof.core.cases import Event, Forgery
from tillproof.net.messages import Request


@pytest.fixture
def shop():
    merchant = Merchant()
    merchant.order = merchant.approved()
    return merchant


def certificate_of(shop, request):
    url = urlsplit(request.header("paypal-cert-url"))
    assert url.hostname in shop.paypal.hosts
    pem = shop.paypal.apply(Request("GET", url.path, (("Host", url.hostname),)), NOW).response.body
    return x509.load_pem_x509_certificate(pem)


def check_offline(shop, request):
    """As a careless shop would, from whatever certificate the delivery names."""
    certificate = certificate_of(shop, request)
    assert certificate.subject.rfc4514_string().endswith(".paypal.com")
    sent = [request.header(f"paypal-transmission-{part}") for part in ("id", "time")]
    message = "|".join([*sent, shop.paypal.dialect.settings["paypal.webhook_id"], str(zlib.crc32(request.body))])
    signature = base64.b64decode(request.header("paypal-transmission-sig"))
    certificate.public_key().verify(signature, message.encode(), padding.PKCS1v15(), hashes.SHA256())


def test_real_events_verify_both_ways(shop):
    shop.call("POST", f"{ORDERS}/{shop.order}/capture")
    assert [notice.type for notice in shop.paypal.notices()] == ["CHECKOUT.ORDER.APPROVED", "PAYMENT.CAPTURE.COMPLETED"]
    for notice in shop.paypal.notices():
        request = shop.paypal.delivery(notice, "/hook", NOW.time)
        check_offline(shop, request)
        assert shop.verify(request) == (200, {"verification_status": "SUCCESS"})


def test_another_webhook_id_or_reordered_keys_fail(shop):
    request = shop.paypal.delivery(shop.paypal.notices()[0], "/hook", NOW.time)
    for change in ({"webhook_id": "OTHER"}, {"webhook_event": dict(sorted(json.loads(request.body).items()))}):
        assert shop.verify(request, **change) == (200, {"verification_status": "FAILURE"})


@pytest.mark.parametrize("how", [Forgery.WRONG_KEY, Forgery.ALTERED])
def test_forgeries_fail_both_ways_and_change_nothing(shop, how):
    ((_, request),) = shop.paypal.forgeries(shop.order, Event.CAPTURED, how, "/hook", NOW.time)
    assert json.loads(request.body)["resource"]["supplementary_data"]["related_ids"]["order_id"] == shop.order
    assert shop.verify(request) == (200, {"verification_status": "FAILURE"})
    with pytest.raises(InvalidSignature):
        check_offline(shop, request)
    assert (shop.paypal.payments()[0].captures, len(shop.paypal.notices())) == ((), 1)


def test_a_forgers_own_certificate_fools_only_a_shop_that_trusts_any_url(shop):
    ((_, request),) = shop.paypal.forgeries(shop.order, Event.CAPTURED, Forgery.OWN_CERTIFICATE, "/hook", NOW.time)
    check_offline(shop, request)
    url = urlsplit(request.header("paypal-cert-url"))
    assert (url.hostname.startswith("api.sandbox.paypal.com"), url.hostname.endswith(".example")) == (True, True)
    real = certificate_of(shop, shop.paypal.delivery(shop.paypal.notices()[0], "/hook", NOW.time))
    assert certificate_of(shop, request).issuer == real.subject != real.issuer
    assert shop.verify(request) == (200, {"verification_status": "FAILURE"})
    assert (shop.call("GET", url.path)[0], shop.applied.lacks) == (404, None)
    assert shop.call("GET", f"{ORDERS}/{shop.order}", host=url.hostname)[0] == 404


def test_a_resend_keeps_the_event_id(shop):
    (notice,) = shop.paypal.notices()
    assert shop.call("POST", f"/v1/notifications/webhooks-events/{notice.id}/resend")[0] == 202
    assert [sent.id for sent in shop.paypal.notices()] == [notice.id] * 2
