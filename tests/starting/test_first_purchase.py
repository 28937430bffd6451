"""When the first purchase fails, the message shows why."""

import shutil

import pytest

from support import FIXTURES, QUICK, demo_with, only, tillproof


@pytest.fixture
def shop(tmp_path):
    return demo_with(tmp_path, demo=FIXTURES / "demo-stripe")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def scan(shop):
    return tillproof("scan", shop, *QUICK, *only("happy-path"), "--json")


def test_a_call_that_the_provider_refuses_is_shown_with_its_value_and_its_line(shop):
    edit(shop / "shop/src/carts.js", "unit_amount: ", "unit_amount: 19.99 * 100 + 0 * ")
    edit(shop / "shop/src/server.js", "app.listen", "console.log('nothing to do with it');\napp.listen")
    ran = scan(shop)
    assert ran.code == 2
    assert "Stripe refused the shop's POST /v1/checkout/sessions, from src/carts.js:" in ran.stderr
    assert "[unit_amount]=1998.9999999999998" in ran.stderr
    assert "nothing to do with it" not in ran.stderr


def test_a_webhook_that_throws_is_blamed_before_the_target_file(shop):
    edit(shop / "shop/src/webhooks.js", "stripe.webhooks", "Stripe.webhooks")
    edit(shop / "shop/src/webhooks.js", "catch {", "catch (error) {")
    edit(shop / "shop/src/webhooks.js", "sendStatus(400)", "status(400).send(error.message)")
    edit(shop / "tillproof.toml", "[answers]\npaid = { status = 200 }\nnot_paid = { status = 402 }", "")
    edit(shop / "tillproof.toml", "[[flow.cart]]", "[flow]\npay = []\n\n[[flow.cart]]")
    ran = scan(shop)
    assert ran.code == 2
    assert "Money was taken, and the shop's webhook answered 400: Stripe is not defined" in ran.stderr


def test_a_front_end_on_another_port_and_an_effect_with_no_order_need_nothing(shop):
    edit(shop / "shop/src/carts.js", "${process.env.SHOP_URL}", "http://localhost:3000/front-end")
    edit(shop / "tillproof.toml", "[answers]\npaid = { status = 200 }\nnot_paid = { status = 402 }", "")
    edit(shop / "tillproof.toml", 'order = "order_id"', "")
    ran = tillproof("scan", shop, *QUICK, *only("happy-path", "unpaid-return"), "--json")
    assert (ran.code, [one["scenario"] for one in ran.json["not_applicable"]]) == (0, ["unpaid-return"]), ran.stdout
    assert {check["invariant"]: check["status"] for check in ran.json["checks"]}["I2"] == "held"


@pytest.mark.full
def test_djangos_exception_is_shown_though_debug_is_off(tmp_path):
    folder = shutil.copytree(FIXTURES / "salesman", tmp_path / "shop")
    edit(folder / "store/store/urls.py", "urlpatterns = [", "urlpatterns = [path('api/checkout/', lambda _: 1 / 0), ")
    edit(folder / "store/store/settings.py", "MIDDLEWARE = [", "DEBUG = False\nMIDDLEWARE = [")
    ran = scan(folder)
    assert (ran.code, "ZeroDivisionError" in ran.stderr, "<html" in ran.stderr) == (2, True, False), ran.stderr


def test_an_order_is_found_by_the_reference_that_the_shop_sends(shop):
    edit(shop / "tillproof.toml", "session_id as payment", "id as payment")
    edit(shop / "tillproof.toml", "[observe]", '[observe]\nreference = "metadata[other]"')
    assert "not what the shop sent Stripe as `metadata[other]`" in scan(shop).stderr
    edit(shop / "tillproof.toml", "metadata[other]", "payment_intent_data[metadata][order_id]")
    assert scan(shop).code == 0
