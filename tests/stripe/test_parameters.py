"""Every parameter is acted on, refused as Stripe refuses it, or named as a gap."""

import io
import re
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stripe_merchant import CHECKOUT, INTENTS, SALE, SESSIONS, StripeMerchant
from tillproof.providers.stripe.parameters import generate
from tillproof.providers.stripe.parameters.published import NEWEST, PUBLISHED
from tillproof.providers.stripe.parameters.simulated import SIMULATED
from tillproof.providers.stripe.settings import LATEST_VERSION

CARDS = {"payment_method_types[0]": "card"}


@pytest.fixture
def shop():
    return StripeMerchant()


def published(operation):
    """Each name, as a form would have it."""
    holders, names = [], []
    for word in re.findall(r"[\[\]]|[^\s\[\]]+", re.sub(r"<[\d-]+", "", PUBLISHED[operation])):
        if word == "[":
            holders.append(names[-1])
        elif word == "]":
            holders.pop()
        else:
            names.append(f"{holders[-1]}[{word}]" if holders else word)
    return names


def test_the_published_names_cover_all_that_is_simulated():
    missing = {(name, key) for name, keys in SIMULATED.items() for key in set(keys.split()) - set(published(name))}
    assert (missing, set(PUBLISHED), LATEST_VERSION[:10]) == (set(), set(SIMULATED), NEWEST)


@pytest.mark.parametrize(
    "name", ["colour", "line_items[0][price_data][product_data][colour]", "automatic_tax[colour]", "mode2[a]"]
)
def test_an_unknown_parameter_is_refused_by_its_name_and_its_key_stays_free(shop, name):
    status, body = shop.call("POST", SESSIONS, CHECKOUT | {name: "red"}, idempotency_key="k")
    assert (status, body["error"]["code"], shop.stripe.payments()) == (400, "parameter_unknown", ())
    assert body["error"]["param"] == name.removesuffix("[a]")
    assert shop.ok("POST", SESSIONS, CHECKOUT, idempotency_key="k")["status"] == "open"


def test_a_query_is_checked_too(shop):
    assert shop.code("GET", f"{INTENTS}?metadata[order]=1") == (400, "parameter_unknown")


@pytest.mark.parametrize("version", ["2026-09-30.preview", "2024-06-20; a_beta=v1", "2018-02-28", "2099-01-01.next"])
def test_nothing_is_refused_in_a_version_whose_names_are_not_at_hand(shop, version):
    assert shop.call("POST", INTENTS, SALE | {"colour": "red"}, stripe_version=version)[0] == 501


@pytest.mark.parametrize(
    ("account", "header", "is_refused"),
    [
        (None, None, False),
        (None, "2026-08-26.dahlia", False),
        (None, "2026-09-30.endive", True),
        ("2026-12-16.endive", None, True),
        ("2026-12-16.endive", "2024-06-20", False),
    ],
)
def test_a_removed_parameter_is_refused_only_where_the_version_is_known(account, header, is_refused):
    shop, headers = StripeMerchant(api_version=account), {"stripe_version": header} if header else {}
    replies = [
        shop.call("POST", path, form | CARDS, **headers)[1] for path, form in ((INTENTS, SALE), (SESSIONS, CHECKOUT))
    ]
    refusals = ["payment_method_types_no_longer_supported", "parameter_unknown"]
    assert [reply.get("error", {}).get("code") for reply in replies] == (refusals if is_refused else [None, None])


@pytest.mark.parametrize(
    ("path", "form", "name"),
    [
        (
            SESSIONS,
            CHECKOUT | {"automatic_tax[enabled]": "true", "automatic_tax[liability][type]": "self"},
            "liability",
        ),
        (SESSIONS, CHECKOUT | {"automatic_tax[enabled]": "true"}, "automatic_tax"),
        (SESSIONS, CHECKOUT | {"line_items[0][tax_rates][0]": "txr_1"}, "line_items[0][tax_rates]"),
        (SESSIONS, CHECKOUT | {"payment_intent_data[application_fee_amount]": 5}, "application_fee_amount"),
        (SESSIONS, CHECKOUT | {"mode": "subscription", "subscription_data[on_behalf_of]": "acct_1"}, "on_behalf_of"),
        (INTENTS, SALE | {"transfer_data[destination]": "acct_1"}, "transfer_data"),
        (INTENTS, SALE | {"level3[merchant_reference]": "1"}, "level3"),
        (INTENTS, SALE | {"payment_method_options[card][request_overcapture]": "if_available"}, "overcapture"),
        ("/v1/prices", {"currency": "usd", "unit_amount_decimal": "0.5", "product_data[name]": "Tea"}, "fraction"),
    ],
)
def test_a_real_parameter_that_is_not_simulated_is_a_gap(shop, path, form, name):
    assert (shop.call("POST", path, form)[0], name in shop.applied.lacks) == (501, True)


def test_a_call_for_a_connected_account_is_a_gap(shop):
    assert (shop.call("POST", INTENTS, SALE, stripe_account="acct_1")[0], shop.stripe.payments()) == (501, ())


def test_automatic_tax_adds_nothing_for_an_account_with_no_registration():
    session = StripeMerchant(registered_for_tax=False).checkout(**{"automatic_tax[enabled]": "true"})
    assert (session["automatic_tax"]["enabled"], session["total_details"]["amount_tax"]) == (True, 0)


def test_to_decline_a_feature_needs_no_simulation(shop):
    session = shop.checkout(**{"automatic_tax[enabled]": "false", "invoice_creation[enabled]": "False"})
    assert session["payment_status"] == "paid"
    assert "validate" not in shop.ok("POST", "/v1/customers", {"validate": "false"})


def test_the_look_of_the_page_is_shown_again_and_the_buyer_answers_what_it_asks(shop):
    customer = shop.ok("POST", "/v1/customers", {"email": "known@example.com"})["id"]
    session = shop.checkout(
        **{
            "allow_promotion_codes": "true",
            "custom_text[submit][message]": "true",
            "phone_number_collection[enabled]": "true",
            "consent_collection[terms_of_service]": "required",
            "custom_fields[0][key]": "size",
            "custom_fields[0][type]": "dropdown",
            "custom_fields[0][dropdown][options][0][value]": "small",
            "line_items[0][adjustable_quantity][maximum]": 5,
            "customer": customer,
            "customer_update[name]": "auto",
        }
    )
    assert (session["allow_promotion_codes"], session["custom_text"]["submit"]) == (True, {"message": "true"})
    assert (session["custom_fields"][0]["dropdown"]["value"], session["consent"]["terms_of_service"]) == (
        "small",
        "accepted",
    )
    details = session["customer_details"]
    assert (bool(details["phone"]), details["email"]) == (True, "known@example.com")
    assert shop.ok("GET", f"/v1/customers/{customer}")["name"] == details["name"]
    assert shop.ok("GET", f"{SESSIONS}/{session['id']}/line_items")["data"][0]["adjustable_quantity"] == {"maximum": 5}


BASES = {
    "checkout.session": CHECKOUT,
    "payment_intent": SALE | {"confirm": "true", "payment_method": "pm_card_visa"},
    "customer": {},
    "coupon": {"percent_off": 10},
    "price": {"currency": "usd", "unit_amount": 5, "product_data[name]": "Tea"},
    "product": {"name": "Tea"},
    "webhook_endpoint": {"url": "https://shop.example", "enabled_events[0]": "*"},
}
NAMES = {
    kind: [name for name in published(f"{kind} create") if name.split("[")[0] in SIMULATED[f"{kind} create"].split()]
    for kind in BASES
}


@settings(deadline=None)
@given(st.sampled_from(list(BASES)), st.data())
def test_no_value_of_a_real_parameter_breaks_the_simulator(kind, data):
    names = st.tuples(st.sampled_from(NAMES[kind]), st.sampled_from(["", "", "[0]"])).map("".join)
    changes = data.draw(st.dictionaries(names, st.sampled_from(["", "1", "true", "manual", "é"]), max_size=3))
    shop, path = StripeMerchant(), f"/v1/{kind.replace('.', '/')}s"
    status, made = shop.call("POST", path, BASES[kind] | changes)
    if status == 200 and kind == "checkout.session":
        shop.stripe.habits(made["id"])
        shop.stripe.expire(shop.now)
    assert (status in (200, 400, 501), shop.call("GET", path)[0] in (200, 501)) == (True, True)


def test_the_generator_follows_types_and_marks_what_a_later_release_drops(tmp_path):
    def release(name, version, fields):
        files = {
            "apiVersion.js": f"export const ApiVersion = '{version}';",
            "shared.d.ts": "export interface Paged { limit?: number; }",
            "resources/Coupons.d.ts": f"""
                export interface CouponCreateParams extends Paged {{ /** A note; with {{ braces. */ {fields} }}
                export declare namespace CouponCreateParams {{ interface Option {{ kind: 'a' | 'b'; }} }}""",
        }
        with tarfile.open(path := tmp_path / f"stripe-{name}.tgz", "w:gz") as archive:
            for file, text in files.items():
                member = tarfile.TarInfo(f"package/cjs/{file}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        return generate.read(path)

    old = release("1.0.0", "2020-01-01", "gone?: Array<CouponCreateParams.Option>;")
    new = release("2.0.0", "2021-01-01.ash", "options?: { [key: string]: CouponCreateParams.Option; };")
    assert '"coupon create": """\ngone<2020-01-01[kind] limit options[*[kind]]\n' in generate.module([old, new])
