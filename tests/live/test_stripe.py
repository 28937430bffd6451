"""The same scenarios, for each way in which a shop can take money through Stripe."""

import json
import shutil

import pytest

from support import FIXTURES, FOR_SUBSCRIBERS, QUICK, SMALL, Lab, demo_with, only, saved_runs, tillproof

DEMO = FIXTURES / "demo-stripe"
PAY = '[[flow.pay]]\npost = "/pay?payment={payment.id}"\n'


@pytest.fixture
def shop(tmp_path):
    folder = shutil.copytree(SMALL, tmp_path / "shop")
    (folder / "intents.toml").rename(folder / "tillproof.toml")
    return Lab(folder)


def paying_by(shop, way):
    shop.env(WAY=way)
    if way in ("confirm", "at-once"):
        shop.edit("{payment.id}", "{payment.id}&method={payment.method}")
    elif way == "webhook":
        shop.edit(PAY, "")
        shop.edit("[answers]\npaid = { status = 200 }\nnot_paid = { status = 402 }\n", "")
    return shop


NEVER_APPLY = {"cart-changed", "cancel-race", "refund-race", "last-item", "foreign-event", "refund-fails", "dispute"}
NO_RETURN = {
    "race",
    "lost-reply",
    "outage",
    "unpaid-return",
    "sessionless-return",
    "pay-again",
    "swapped-payment",
    "expiry",
}


@pytest.mark.parametrize(
    ("way", "lacking"),
    [
        ("return", {"expiry"}),
        pytest.param("confirm", {"expiry"}, marks=pytest.mark.full),
        pytest.param("authorize", {"pending-capture"}, marks=pytest.mark.full),
        pytest.param("webhook", NO_RETURN, marks=pytest.mark.full),
    ],
)
def test_a_correct_shop_passes_every_scenario_that_applies(shop, way, lacking):
    ran = tillproof("scan", paying_by(shop, way).folder, *QUICK, "--json")
    assert ran.code == 0, ran.stdout
    passed_over = {entry["scenario"] for entry in ran.json["not_applicable"]}
    assert passed_over == {*lacking, *NEVER_APPLY, *FOR_SUBSCRIBERS}


def test_a_key_makes_one_call_that_creates_and_pays_safe_to_repeat_but_not_to_start_again(shop):
    paying_by(shop, "at-once")
    scenarios = ("race", "lost-reply", "declined-capture", "forged-webhook", "unpaid-return", "pay-again")
    assert shop.scan(*scenarios).ids == {"pay-again/I5"}
    outcomes = {step.outcome for run in saved_runs(shop.out) for step in run.history.steps}
    assert {"409 idempotency_key_in_use", "200 requires_action"} <= outcomes


def test_with_no_key_and_a_saved_card_a_lost_reply_charges_twice(shop):
    shop.env(WAY="at-once", KEYLESS="1")
    shop.edit("{payment.id}", "&method=pm_card_visa")
    shop.edit("[shop]\n", '[stripe]\nconfirmed_by = "shop"\n[shop]\n')
    (finding,) = shop.scan("lost-reply").json["findings"]
    assert (finding["id"], finding["locations"][0]["file"]) == ("lost-reply/I5", "intents.js")
    assert tillproof("attack", shop.folder, finding["attack"]).code == 1


def test_money_that_moves_in_begin_is_an_error(shop):
    shop.edit(
        "await stripe('', SALE,",
        "await stripe('', { ...SALE, confirm: true, payment_method: 'pm_card_visa' },",
        "intents.js",
    )
    assert "flow.begin took the money" in shop.scan().stderr


def test_each_provider_has_its_own_placeholders(shop):
    shop.edit("{stripe.secret_key}", "{paypal.client_secret}")
    ran = shop.scan()
    assert (ran.code, "line 14" in ran.stderr) == (2, True)


@pytest.mark.full
def test_the_demos_fix_is_proven_and_its_findings_name_the_calls_into_the_sdk(tmp_path):
    scenarios = only("race", "pending-capture", "refund-race")
    ran = tillproof(
        "prove", DEMO.name, "--patch", DEMO / "patches" / "fix.diff", *QUICK, *scenarios, "--json", "--out", tmp_path
    )
    assert ran.json["status"] == "PROVEN"
    assert {"race/I2", "pending-capture/I1", "refund-race/I8"} <= set(ran.json["fixed"])
    calls = [step for step in saved_runs(tmp_path / "original")[0].history.steps if step.kind == "call"]
    assert [step.stack[0].file for step in calls] == ["src/carts.js", "src/stripe.js"]


@pytest.mark.full
def test_the_corrected_demo_is_clean_at_deep(tmp_path):
    assert tillproof("scan", demo_with(tmp_path, demo=DEMO), "--depth", "deep").code == 0


@pytest.mark.full
def test_evershop_confirms_twice_when_two_deliveries_come_at_once():
    scan = tillproof("scan", "evershop-stripe", *only("duplicate-webhook"), "--json").json
    (finding,) = (finding for finding in scan["findings"] if finding["id"] == "duplicate-webhook/I2")
    assert "at once" in finding["case"]
    assert all(actor in finding["why"] for actor in ("webhook#1", "webhook#2"))


@pytest.mark.full
def test_only_a_clash_of_row_ids_keeps_payload_from_making_a_second_order(tmp_path):
    patch = FIXTURES / "payload" / "patches" / "fresh-item-ids.diff"
    ran = tillproof(
        "prove", "payload", "--patch", patch, *QUICK, *only("race", "declined-capture"), "--json", "--out", tmp_path
    )
    assert (ran.json["status"], "race/I3" in ran.json["introduced"]) == ("REJECTED", True)
    original = json.loads((tmp_path / "original" / "result.json").read_text())
    assert [finding["id"] for finding in original["findings"]] == ran.json["fixed"] == ["declined-capture/I6"]


@pytest.mark.full
def test_gringotts_has_no_finding():
    assert tillproof("scan", "gringotts").code == 0
