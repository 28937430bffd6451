"""Forms, versions, signatures, and the shapes of objects."""

import hashlib
import hmac
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from merchant import NOW
from stripe_merchant import CHECKOUT, INTENTS, PAID, SALE, SESSIONS, StripeMerchant
from support import ROOT
from tillproof.core.cases import Event
from tillproof.providers.stripe import events, forms
from tillproof.providers.stripe.provider import DIALECT

FIXTURES = ROOT.parent / "shared" / "data" / "stripe-openapi" / "fixtures3.json"


def test_brackets_make_tables_and_lists():
    params = forms.Params(forms.decode("a%5Bb%5D[0][c]=1&expand[]=x&expand[]=y&metadata[0]=true&s=a+%C3%A9"))
    assert [item.integer("c") for item in params.table("a").tables("b")] == [1]
    assert (params.texts("expand"), params.metadata(), params.text("s")) == (["x", "y"], {"0": "true"}, "a é")


@given(
    st.sampled_from([(INTENTS, PAID), (SESSIONS, CHECKOUT), ("/v1/refunds", {}), ("/v1/customers", {})]),
    st.dictionaries(
        st.tuples(
            st.sampled_from([*PAID, *CHECKOUT, "metadata", "expand", "customer", "shipping", "ui_mode", "line_items"]),
            st.sampled_from(["", "[]", "[0]", "[a][b]", "]["]),
        ).map("".join),
        st.sampled_from(["", "0", "-1", "true", "é", "9" * 30]),
        max_size=3,
    ),
)
def test_no_form_breaks_the_simulator(call, changes):
    assert StripeMerchant().call("POST", call[0], call[1] | changes)[0] in (200, 400, 501)


def test_an_old_version_has_its_intent_at_once_and_its_balance_transaction_in_the_reply():
    shop = StripeMerchant()
    assert shop.ok("POST", SESSIONS, CHECKOUT, stripe_version="2020-08-27")["payment_intent"]
    form = PAID | {"expand[]": "latest_charge"}
    old, new = (shop.ok("POST", INTENTS, form, stripe_version=v)["latest_charge"] for v in ("2022-08-01", "2024-04-10"))
    assert [("refunds" in charge, bool(charge["balance_transaction"])) for charge in (old, new)] == [
        (True, True),
        (False, False),
    ]
    assert [event["data"]["object"]["id"] for event in shop.events("charge.updated")] == [new["id"]]


@pytest.mark.parametrize(("version", "types"), [("2024-06-20", []), ("2024-10-28.acacia", ["created"])])
def test_events_have_the_accounts_version(version, types):
    shop = StripeMerchant(api_version=version)
    shop.ok(
        "POST", "/v1/refunds", {"payment_intent": shop.ok("POST", INTENTS, PAID)["id"]}, stripe_version="2026-09-30"
    )
    assert (shop.types("refund."), {event["api_version"] for event in shop.events()}) == (types, {version})


def passes(request, secret=events.SECRET):
    parts = [part.split("=") for part in (request.header("stripe-signature") or "t=0").split(",")]
    digest = hmac.new(secret.encode(), f"{parts[0][1]}.".encode() + request.body, hashlib.sha256).hexdigest()
    return ["v1", digest] in parts and abs(int(parts[0][1]) - NOW.time / 1000) <= 300


@pytest.mark.parametrize("rotating", [False, True])
def test_the_old_secret_signs_only_during_a_rotation(rotating):
    shop = StripeMerchant(rotating_secret=rotating)
    shop.ok("POST", INTENTS, SALE)
    request = shop.stripe.delivery(shop.stripe.notices()[0], "/hook", NOW.time)
    assert (passes(request), passes(request, events.OLD_SECRET)) == (True, rotating)


@pytest.mark.parametrize("how", DIALECT.forgeries)
def test_a_forgery_says_paid_fails_the_check_and_changes_nothing(how):
    shop = StripeMerchant()
    session = shop.ok("POST", SESSIONS, CHECKOUT)
    forged = shop.stripe.forgeries(session["id"], Event.CAPTURED, how, "/hook", NOW.time)
    assert json.loads(forged[-1][1].body)["data"]["object"]["payment_status"] == "paid"
    assert [passes(request) for _, request in forged] == [False] * 3
    assert (shop.ok("GET", f"{SESSIONS}/{session['id']}"), shop.events()) == (session, [])


@pytest.mark.skipif(not FIXTURES.is_file(), reason="Stripe's fixtures are not beside the checkout")
def test_objects_have_the_fields_of_stripes_fixtures():
    shop = StripeMerchant()
    session = shop.checkout(customer_creation="always")
    refund = shop.ok("POST", "/v1/refunds", {"payment_intent": session["payment_intent"]})
    linked = ("customer", "payment_method", "balance_transaction", "payment_intent")
    paths = "&".join(f"expand[]={name}" for name in ("refunds", *linked))
    charge = shop.ok("GET", f"/v1/charges/{refund['charge']}?{paths}")
    (item,) = shop.ok("GET", f"{SESSIONS}/{session['id']}/line_items?expand[]=data.price.product")["data"]
    shop.stripe.open_dispute(session["id"], NOW)
    coupon = shop.ok("POST", "/v1/coupons", {"percent_off": 10})
    code = shop.ok("POST", "/v1/promotion_codes", {"promotion[type]": "coupon", "promotion[coupon]": coupon["id"]})
    shop.ok("POST", "/v1/webhook_endpoints", {"url": "https://shop.example/hook", "enabled_events[0]": "*"})
    listed = [shop.ok("GET", f"/v1/{kind}")["data"][0] for kind in ("disputes", "webhook_endpoints")]
    inner = [coupon, code, *listed] + [charge[name] for name in linked]
    published = json.loads(FIXTURES.read_text())["resources"]
    for shown in (session, refund, charge, *inner, item, item["price"], item["price"]["product"], shop.events()[0]):
        sample = published[shown["object"]]
        assert set(shown) == set(sample), shown["object"]
        for name, value in shown.items():
            is_expanded = isinstance(value, dict) and "id" in value
            assert None in (value, sample[name]) or is_expanded or type(value) is type(sample[name]), name


def test_a_balance_transaction_is_also_served_under_its_older_path():
    shop = StripeMerchant()
    charge = shop.ok("POST", INTENTS, PAID | {"expand[]": "latest_charge"}, stripe_version="2022-08-01")[
        "latest_charge"
    ]
    name = charge["balance_transaction"]
    assert shop.ok("GET", f"/v1/balance/history/{name}") == shop.ok("GET", f"/v1/balance_transactions/{name}")
