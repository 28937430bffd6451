"""Lists, search, the dashboard's catalogue, and the merchant's own account."""

import pytest

from stripe_merchant import INTENTS, SALE, StripeMerchant
from tillproof.providers.stripe import events


@pytest.fixture
def shop():
    return StripeMerchant()


def test_a_list_pages_both_ways(shop):
    made = [shop.ok("POST", INTENTS, SALE)["id"] for _ in range(5)]

    def page(**cursor):
        listed = shop.ok("GET", INTENTS, {"limit": 2, **cursor})
        return [made.index(intent["id"]) for intent in listed["data"]], listed["has_more"]

    assert (page(), page(starting_after=made[2])) == (([4, 3], True), ([1, 0], False))
    assert (page(ending_before=made[0]), page(ending_before=made[2])) == (([2, 1], True), ([4, 3], False))


def test_events_are_filtered_by_a_pattern_and_by_time(shop):
    shop.checkout()
    later = shop.wait(1).time // 1000
    shop.ok("POST", INTENTS, SALE)
    for query, count in (("type=payment_intent.*", 3), (f"created[gte]={later}", 1), (f"created={later}", 1)):
        assert len(shop.ok("GET", f"/v1/events?{query}")["data"]) == count


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("prices/price_1", 404),
        ("products/prod_1", 404),
        ("coupons/A", 404),
        ("prices?lookup_keys[]=mug", 200),
        ("promotion_codes?code=A", 200),
    ],
)
def test_what_the_dashboard_may_hold_is_a_gap_until_the_target_rules_it_out(shop, path, status):
    assert (shop.call("GET", f"/v1/{path}")[0], "whole_catalogue" in shop.applied.lacks) == (501, True)
    assert StripeMerchant(whole_catalogue=True).call("GET", f"/v1/{path}")[0] == status


def test_a_lookup_key_finds_a_declared_price_until_it_is_transferred():
    shop = StripeMerchant(prices={"price_1": {"amount": 700, "currency": "usd", "lookup_key": "mug"}})
    (old,) = shop.ok("GET", "/v1/prices?lookup_keys[]=mug&active=true")["data"]
    form = {"currency": "usd", "unit_amount": 800, "product": old["product"], "lookup_key": "mug"}
    shop.ok("POST", "/v1/prices", form | {"transfer_lookup_key": "true"})
    assert [price["unit_amount"] for price in shop.ok("GET", "/v1/prices?lookup_keys[]=mug")["data"]] == [800]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("email:'ANN@example.com'", ["Ann"]),
        ('name:"Bo O\'Neil" AND email~"example"', ["Bo O'Neil"]),
        ("name:'Bo O\\'Neil' email:'ann@example.com'", []),
        ("metadata['user']:'7' OR name~'Neil'", ["Bo O'Neil", "Ann"]),
        ("-metadata['user']:null", ["Ann"]),
        ("created<5", []),
    ],
)
def test_customers_are_searched(shop, query, names):
    shop.ok("POST", "/v1/customers", {"name": "Ann", "email": "ann@example.com", "metadata[user]": 7})
    shop.ok("POST", "/v1/customers", {"name": "Bo O'Neil", "email": "bo@example.com"})
    assert [found["name"] for found in shop.ok("GET", "/v1/customers/search", {"query": query})["data"]] == names


def test_a_search_has_pages_and_one_that_is_not_understood_is_a_gap(shop):
    made = [shop.ok("POST", "/v1/customers")["id"] for _ in range(2)]
    form = {"query": "created>0", "limit": 1}
    last = shop.ok(
        "GET", "/v1/customers/search", form | {"page": shop.ok("GET", "/v1/customers/search", form)["next_page"]}
    )
    assert (last["data"][0]["id"], last["has_more"]) == (made[0], False)
    assert shop.call("GET", "/v1/customers/search", {"query": "balance>0"})[0] == 501


def test_an_endpoint_gets_the_signing_secret_and_events_in_its_version(shop):
    form = {"url": "https://shop.example/hook", "enabled_events[0]": "*", "api_version": "2024-06-20"}
    made = shop.ok("POST", "/v1/webhook_endpoints", form)
    assert (made["secret"], made["enabled_events"]) == (events.SECRET, ["*"])
    shop.ok("POST", INTENTS, SALE)
    assert shop.ok("POST", f"/v1/webhook_endpoints/{made['id']}", {"disabled": "true"})["status"] == "disabled"
    shop.ok("DELETE", f"/v1/webhook_endpoints/{made['id']}")
    shop.ok("POST", INTENTS, SALE)
    assert [event["api_version"] == "2024-06-20" for event in shop.events()] == [True, False]
    assert shop.ok("GET", "/v1/webhook_endpoints")["data"] == []


def test_the_merchants_account_can_take_payments_and_no_other_is_known(shop):
    assert (shop.ok("GET", "/v1/account")["charges_enabled"], shop.call("GET", "/v1/accounts/acct_1")[0]) == (True, 501)
