"""A shop with no target file gets one from `init` and `record`."""

import json
import shutil

import pytest

import browsers
from recordings import buy_from_a_demo, recording
from support import DEMO, DEMOS, FIXTURES, QUICK, SMALL, prepared, tillproof
from tillproof.commands.recording.watching import ROUTES_AT
from tillproof.execution.open_shop import OpenShop
from tillproof.net.messages import Request
from tillproof.targets import load

BOOKSHOP_PAGE = """<!doctype html><title>Books</title><div id="pay"></div><p id="said"></p>
<script src="https://www.paypal.com/sdk/js?client-id=test"></script>
<script>
const post = (path, body) => fetch(path, {
  method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body),
}).then((reply) => reply.json());
paypal.Buttons({
  async createOrder() {
    const { id } = await post('/api/carts', { sku: 'tide-tables', email: 'me@example.com' });
    return (await post(`/api/carts/${id}/paypal`, {})).paypalOrderId;
  },
  async onApprove({ orderID }) {
    said.textContent = (await post('/api/checkout/complete', { paypalOrderId: orderID })).status;
  },
}).render('#pay');
</script>"""

CARD_PAGE = """<!doctype html><title>Card</title><div id="card"></div><button id="go">Buy</button>
<script src="https://js.stripe.com/v3/"></script>
<script>
const stripe = Stripe('pk_test');
stripe.elements().create('card').mount('#card');
go.onclick = async () => {
  const secret = await (await fetch('/begin', { method: 'POST' })).text();
  const { paymentIntent } = await stripe.confirmCardPayment(secret);
  go.textContent = (await fetch(`/pay?payment=${paymentIntent.id}`, { method: 'POST' })).status;
};
</script>"""


def without_a_target(demo, tmp_path):
    folder = shutil.copytree(demo / "shop", tmp_path / "mÿ shop")
    assert tillproof("init", folder).code == 0
    return folder


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_purchase_in_a_browser_gives_what_was_written_by_hand(tmp_path):
    folder = without_a_target(DEMO, tmp_path)
    (folder / "index.html").write_text(BOOKSHOP_PAGE)
    edit(folder / "src" / "server.js", "app.use(express.json());", "app.use(express.json(), express.static('.'));")
    file = folder / "tillproof.toml"
    file.write_bytes(drafted := file.read_bytes().replace(b"\n", b"\r\n").rstrip())

    with recording(folder) as user, browsers.chromium() as browser:
        page = browser.new_page()
        page.goto(user.url)
        page.get_by_role("button", name="Pay with PayPal").click()
        page.get_by_role("button", name="Approve").click()
        page.get_by_text("PAID").wait_for()
    assert user.ran.code == 0, user.ran.stderr

    assert file.read_bytes().startswith(drafted)
    assert file.read_bytes().count(b"\n") == file.read_bytes().count(b"\r\n")
    learnt, right = load.load(str(folder)).spec, load.load(str(DEMO)).spec
    assert (learnt.flow.pay, learnt.flow.cart[0].json_body) == (right.flow.pay, right.flow.cart[0].json_body)
    assert (learnt.webhook.path, learnt.answers.not_paid) == (right.webhook.path, right.answers.not_paid)
    assert learnt.observe.model_copy(update={"effects": ()}) == right.observe.model_copy(update={"effects": ()})
    assert meanings(learnt) == meanings(right)


def meanings(spec):
    return {(one.table, one.column, one.order, str(one.http), bool(one.mail)) for one in spec.observe.effects}


@pytest.mark.full
def test_a_card_is_confirmed_in_a_browser(tmp_path):
    folder = shutil.copytree(SMALL, tmp_path / "shop")
    (folder / "tillproof.toml").write_text((SMALL / "intents.toml").read_text().partition("[[flow")[0])
    (folder / "index.html").write_text(CARD_PAGE)
    edit(folder / "intents.js", "query.cart)).id]", "query.cart)).client_secret]")
    edit(folder / "lib.js", "      const raw =", SERVES_THE_PAGE + "      const raw =")

    with recording(folder) as user, browsers.chromium() as browser:
        page = browser.new_page()
        page.goto(user.url)
        page.get_by_role("button", name="Buy").click()
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("button", name="200").wait_for()
    assert user.ran.code == 0, user.ran.stderr
    spec = load.load(str(folder)).spec
    assert ([one.route for one in spec.flow.pay], spec.webhook.path) == (["/pay?payment={payment.id}"], "/hook")
    assert (spec.observe.paid, [one.table for one in spec.observe.effects]) == (("paid",), ["grants"])


@pytest.mark.full
def test_server_actions_and_a_redirect_to_the_provider_are_recorded_in_a_browser(tmp_path):
    demo = FIXTURES / "demo-next"
    folder = without_a_target(demo, tmp_path)
    with recording(folder) as user, browsers.chromium() as browser:
        page = browser.new_page()
        page.goto(user.url, wait_until="networkidle")
        page.get_by_label("Your email").first.fill("me@example.com")
        page.get_by_role("button", name="Buy").first.click()
        page.get_by_role("button", name="Approve").click()
        page.get_by_text("Your place is booked").wait_for()
    assert user.ran.code == 0, user.ran.stderr
    flow = load.load(str(folder)).spec.flow
    assert [request.action for request in (*flow.cart, *flow.begin) if request.action] == [
        "createOrder",
        "startCheckout",
    ]
    learnt, right = (tillproof("scan", shop, *QUICK, "--json") for shop in (folder, demo))
    assert learnt.ids == right.ids


SERVES_THE_PAGE = """
      const page = require('fs').readFileSync('index.html');
      if (!routes[url.pathname]) return response.writeHead(200, { 'content-type': 'text/html' }).end(page);
"""


@pytest.mark.full
@pytest.mark.parametrize("demo", [*DEMOS, FIXTURES / "demo-stripe"], ids=lambda demo: demo.name)
def test_a_recorded_demo_has_the_findings_of_its_own_target_file(demo, tmp_path):
    """But for what no purchase shows: that the shop subscribes to disputes, or shares its account."""
    folder = without_a_target(demo, tmp_path)
    edit(folder / "tillproof.toml", "made-up-by-tillproof-for-testing", "let-me-in")
    with recording(folder, "--more") as user:
        buy_from_a_demo(user, load.load(str(demo)).spec.provider)
    assert user.ran.code == 0, user.ran.stderr
    learnt, right = (tillproof("scan", shop, *QUICK, "--json") for shop in (folder, demo))
    tried = learnt.json["bound"]["scenarios"]
    assert set(right.json["bound"]["scenarios"]) - set(tried) <= {"dispute", "foreign-event"}
    assert learnt.ids == {name for name in right.ids if name.partition("/")[0] in tried}


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "route"), [("salesman", "/api/checkout/"), ("gringotts", load.bundled("gringotts").spec.webhook.path)]
)
def test_django_and_fastapi_list_their_routes(name, route):
    with prepared(FIXTURES / name) as started, started(env={"TILLPROOF_ROUTES_AT": ROUTES_AT}) as runner:
        assert route in json.loads(OpenShop(runner).ask(Request("GET", ROUTES_AT)).body)
