"""Shops with a last item, a coupon and other carts: what they do for buyers in turn is the limit for buyers at once."""

import json
import tomllib
from pathlib import Path

import pytest

from memory import shops
from memory.hosting import paypal, read, runner_of, write
from memory.searches import ids
from tillproof.commands.replay import play_attack, replay
from tillproof.core.proof import Evidence, decide
from tillproof.errors import ShopBroken
from tillproof.scanning import searching
from tillproof.scanning.options import Options
from tillproof.storage import attacks
from tillproof.targets.schema import Effect, TargetFile

FILE = tomllib.loads(Path(__file__).with_name("tillproof.toml").read_text())
FILE["flow"]["begin"]["json"] = {"coupon": "{coupon}"}
FILE["observe"]["refunded"] = "refunded"
SPEC = TargetFile.model_validate(
    FILE | {"values": {"coupon": ""}, "variants": [{"name": "coupon", "values": {"coupon": "ONCE"}}]}
)


STOCK = Effect(name="stock", table="stock", column="level")
WITH_STOCK = SPEC.model_copy(
    update={"observe": SPEC.observe.model_copy(update={"effects": (*SPEC.observe.effects, STOCK)})}
)


def scan(shop, scenario, original=None):
    options, spec = Options("quick", 1, (scenario,)), WITH_STOCK if scenario == "last-item" else SPEC
    return searching.search(runner_of(shop, searching.settings_for(spec, options, original), spec), options, original)


class TakesBackOrders(shops.Correct):
    async def fulfil(self, payment):
        def sell(tables):
            if shops.mark_paid(tables, payment):
                tables["licences"].append(payment)
                tables["stock"][0] -= 1

        await write("orders licences stock", sell)


class ChecksTooEarly(TakesBackOrders):
    async def begin(self, body):
        is_left = await read("stock", lambda tables: tables["stock"][0] > 0)
        return await super().begin(body) if is_left else (409, "sold out")


class Reserves(shops.Correct):
    async def begin(self, body):
        def take(tables):
            is_left = tables["stock"][0] > 0
            tables["stock"][0] -= is_left
            return is_left

        return await super().begin(body) if await write("stock", take) else (409, "sold out")


class KeepsTheMoneyWhenSoldOut(TakesBackOrders):
    async def fulfil(self, payment):
        if await read("stock", lambda tables: tables["stock"][0] > 0):
            await super().fulfil(payment)


class FailsEveryLaterBuyer(shops.Correct):
    async def begin(self, body):
        return (500, "oops") if await read("licences", lambda tables: tables["licences"]) else await super().begin(body)


class SpendsTheCouponAtOnce(shops.Correct):
    async def begin(self, body):
        is_cheaper = body["coupon"] and await self.may_use_the_coupon()
        unit = {"amount": {"currency_code": "USD", "value": "20.00" if is_cheaper else "25.99"}}
        _, order = await paypal("POST", shops.ORDERS, {"intent": "CAPTURE", "purchase_units": [unit]})
        row = {"payment": order["id"], "status": "open", "cents": 2000 if is_cheaper else 2599}
        await write("orders", lambda tables: tables["orders"].append(row))
        return 200, order["id"]

    async def may_use_the_coupon(self):
        return await write("uses", lambda tables: not tables["uses"] and not tables["uses"].append("ONCE"))


class CountsOnlyPaidUses(SpendsTheCouponAtOnce):
    async def may_use_the_coupon(self):
        return await read("orders", lambda tables: all(order["status"] != "paid" for order in tables["orders"]))


class KnowsNoCoupons(shops.Correct):
    async def begin(self, body):
        return (500, "what?") if body["coupon"] else await super().begin(body)


@pytest.mark.parametrize(
    ("shop", "scenario"),
    [(TakesBackOrders, "last-item"), (Reserves, "last-item"), (SpendsTheCouponAtOnce, "two-buyers")],
)
def test_a_shop_that_does_at_once_what_it_does_in_turn_passes(shop, scenario):
    search = scan(shop, scenario)
    assert (search.outcome, search.bound.scenarios) == ("PASS", (scenario,))
    assert next(check.status for check in search.checks if check.invariant == "I11") == "held"


@pytest.mark.parametrize(("shop", "scenario"), [(ChecksTooEarly, "last-item"), (CountsOnlyPaidUses, "two-buyers")])
def test_a_limit_that_holds_only_in_turn_is_found_and_replays_as_a_finding_and_as_an_attack(shop, scenario):
    search = scan(shop, scenario)
    assert (ids(search), search.unknown) == ({f"{scenario}/I11"}, ())
    run = search.findings[0].run
    again = replay(runner := runner_of(shop, spec=WITH_STOCK if scenario == "last-item" else SPEC), run, "I11")
    assert (again.outcome, again.divergence) == ("FAIL", None)
    attack = attacks.parse(SPEC, json.dumps(attacks.of_run(run, "again")), "it")
    assert play_attack(runner, attack)[0] == "confirmed"


@pytest.mark.parametrize(("patched", "status"), [(Reserves, "PROVEN"), (TakesBackOrders, "REJECTED")])
def test_to_hold_the_item_is_a_fix_and_to_drop_the_limit_is_not(patched, status):
    original = scan(ChecksTooEarly, "last-item")
    assert decide(Evidence(("*",), original, scan(patched, "last-item", original))).status == status


def test_money_that_is_kept_for_an_item_that_is_gone_is_found():
    assert "last-item/I6" in ids(scan(KeepsTheMoneyWhenSoldOut, "last-item"))


def test_an_error_for_a_buyer_who_comes_again_is_no_pass():
    search = scan(FailsEveryLaterBuyer, "repeat-buyer")
    assert (search.outcome, "cannot buy again" in search.unknown[0].why) == ("UNKNOWN", True)


def test_a_variant_that_cannot_be_bought_is_named_and_is_no_pass():
    search = scan(KnowsNoCoupons, "happy-path")
    assert search.outcome == "UNKNOWN"
    assert "The variant `coupon` was never seen to work" in search.unknown[0].why


def test_a_patch_that_breaks_a_variant_is_refused():
    with pytest.raises(ShopBroken, match="stops a variant from selling"):
        scan(KnowsNoCoupons, "happy-path", scan(shops.Correct, "happy-path"))
