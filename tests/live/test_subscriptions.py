"""Whole shops that sell subscriptions. Their mutants are in test_mutants.py."""

import json
import shutil

import pytest

from recordings import recording
from support import FIXTURES, Lab, demo_with, header, saved_runs, tillproof
from tillproof.targets import load

DEMO = FIXTURES / "demo-subscriptions"
DESIGNS = sorted(DEMO.glob("designs/*.diff"))
VARIANT = '[[variants]]\nname = "free trial"\nvalues = { way = "trial" }\n'


def corrected(folder, *diffs):
    shop = Lab(demo_with(folder / "demo", *diffs, demo=DEMO))
    for query in filter(None, (header(diff, "Orders") for diff in diffs)):
        shop.edit(load.load(str(DEMO)).spec.observe.orders, query)
    return shop


def test_a_finding_has_a_timeline_and_its_attack_is_confirmed(tmp_path):
    shop = corrected(tmp_path, DEMO / "mutants" / "old-event-takes-access-away.diff")
    shop.edit(VARIANT, "")
    (finding,) = shop.scan("renewal-fails").json["findings"]
    told = [line.partition(", ")[2] for line in finding["timeline"]]
    assert told.index("Stripe: past_due") < told.index("the shop: no access")
    assert (finding["id"], told[-1]) == ("renewal-fails/I4", "the shop: no access")
    assert tillproof("attack", shop.folder, finding["attack"]).code == 1


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.stem)
def test_a_correct_design_may_treat_a_declined_renewal_as_it_likes(design, tmp_path):
    shop = corrected(tmp_path, design)
    shop.edit(VARIANT, "")
    ran = shop.scan("renewal-fails")
    assert ran.code == 0, ran.stdout


@pytest.mark.full
@pytest.mark.parametrize("design", [(), *zip(DESIGNS)], ids=["reads-again", *(design.stem for design in DESIGNS)])
def test_a_correct_design_passes_at_standard(design, tmp_path):
    ran = tillproof("scan", corrected(tmp_path, *design).folder)
    assert ran.code == 0, ran.stdout


@pytest.mark.full
def test_the_demos_fix_is_proven():
    proof = tillproof("prove", DEMO.name, "--patch", DEMO / "patches" / "fix.diff", "--json").json
    assert proof["status"] == "PROVEN"
    assert {"unsubscribe/I4", "duplicate-webhook/I2", "trial/I5"} <= set(proof["fixed"])


@pytest.mark.full
def test_a_login_that_runs_out_leaves_the_run_undecided(tmp_path):
    shop = corrected(tmp_path)
    shop.edit(VARIANT, "")
    shop.edit("  customer_id text NOT NULL UNIQUE,", JOINED, "shop/schema.sql")
    shop.edit("  if (member.session_id) {", EXPIRES + "  if (member.session_id) {", "shop/src/members.js")
    ran = shop.scan("unsubscribe")
    assert (ran.code, "add [[flow.sign_in]]" in json.dumps(ran.json["unknown"])) == (3, True)


JOINED = "  customer_id text NOT NULL UNIQUE,\n  joined timestamptz NOT NULL DEFAULT now(),"
EXPIRES = "  if (Date.now() - member.joined > 6e8) throw Object.assign(new Error('Log in'), { status: 401 });\n"

SELLS_PACKS = """
members.post('/:id/pack', async (request, response) => {
  const price_data = { currency: 'usd', unit_amount: 500, product_data: { name: 'Minutes' } };
  const session = await stripe.checkout.sessions.create({
    mode: 'payment', line_items: [{ price_data, quantity: 1 }],
  });
  response.redirect(303, session.url);
});

// No card"""
BOOKS_PACKS = """    case 'checkout.session.completed':
    case 'checkout.session.async_payment_succeeded':
      if (event.data.object.mode !== 'payment' || event.data.object.payment_status !== 'paid') break;
      await (await import('./db.js')).pool.query(
        "WITH pack AS (INSERT INTO packs VALUES ($1)) INSERT INTO credits VALUES (DEFAULT, $1, random(), 60)",
        [event.data.object.id],
      );
      break;
    case 'invoice.paid':"""


@pytest.mark.full
def test_a_shop_that_sells_both_ways_is_searched_in_both(tmp_path):
    """Only its one-off packs are given twice."""
    shop = corrected(tmp_path)
    shop.edit(VARIANT, '[[variants]]\nname = "pack"\nvalues = { way = "pack" }\n')
    shop.edit('"invoice.paid",', '"invoice.paid", "checkout.session.*",')
    shop.edit("from subscriptions", "from subscriptions union select id, id, 'active', 500 from packs")
    shop.edit("CREATE TABLE credits", "CREATE TABLE packs (id text);\nCREATE TABLE credits", "shop/schema.sql")
    shop.edit("\n// No card", SELLS_PACKS, "shop/src/members.js")
    shop.edit("    case 'invoice.paid':", BOOKS_PACKS, "shop/src/webhooks.js")
    (finding,) = shop.scan("duplicate-webhook", "renewal").json["findings"]
    assert (finding["id"], finding["case"].endswith("(pack)")) == ("duplicate-webhook/I2", True)
    assert any(run.case.scenario == "renewal" for run in saved_runs(shop.out))


def test_record_learns_a_subscription_with_its_credits_and_its_cancellation(tmp_path):
    folder = shutil.copytree(corrected(tmp_path).folder / "shop", tmp_path / "mine")
    assert tillproof("init", folder).code == 0
    with recording(folder, "--more") as user:
        member = f"/api/members/{user.send('POST', '/api/members', {'email': 'me@example.com'})['id']}"
        user.send("POST", f"{member}/checkout", {"plan": "solo"})
        approved = user.send("POST", "/.tillproof/approve", Accept="application/json")
        user.send("GET", approved["url"].removeprefix(user.url))
        user.send("PATCH", f"{member}/subscription", {"plan": "team"})
        user.send("DELETE", f"{member}/subscription")
        user.send("POST", "/.tillproof/done")
    assert user.ran.code == 0, user.ran.stderr
    spec = load.load(str(folder)).spec
    assert [request.method for request in (*spec.flow.change_plan, *spec.flow.unsubscribe)] == ["PATCH", "DELETE"]
    assert (spec.observe.orders, spec.observe.paid) == (
        load.load(str(DEMO)).spec.observe.orders,
        ("trialing", "active"),
    )
    assert [(one.table, one.order, one.per) for one in spec.observe.effects] == [
        ("credits", "subscription_id", "invoice")
    ]
    checked = tillproof("doctor", folder)
    assert (checked.code, "a subscription renews" in checked.stdout) == (0, True), checked.stdout
