"""A subscription's life at the simulator. `conform` has the rules that need no time to pass."""

import json
from datetime import UTC, datetime
from random import Random

import pytest

from stripe_merchant import SESSIONS, StripeMerchant
from tillproof.core.cases import CallOutcome, Event, FlowName, Forgery
from tillproof.providers.stripe.billing import periods

SUBSCRIPTIONS, OLD = "/v1/subscriptions", "2024-06-20"
PRICES = {
    name: {"amount": amount, "currency": "usd", "interval": "month"} for name, amount in (("solo", 900), ("team", 2900))
}
CHECKOUT = {"mode": "subscription", "line_items[0][price]": "solo", "line_items[0][quantity]": 1}
TRIAL = {"subscription_data[trial_period_days]": 14}
DAY = 24 * 60


class Seller(StripeMerchant):
    def __init__(self, **settings):
        super().__init__(prices=PRICES, **settings)
        self.billing, self.buyer, self._told = self.stripe.billing, self.now.buyer, 0

    def subscribe(self, outcome=CallOutcome.OK, **form):
        self.session = self.ok("POST", SESSIONS, CHECKOUT | form)["id"]
        self.stripe.approve(self.session, "buyer@example.com", self.now, outcome)
        self.path = f"{SUBSCRIPTIONS}/{self.ok('GET', f'{SESSIONS}/{self.session}')['subscription']}"
        return self

    def until(self, time):
        self.stripe.catch_up(self.wait((time - self.now.time) // 60_000))

    def news(self):
        """The types of event since it was last asked, about subscriptions and invoices."""
        types, self._told = self.types()[self._told :], len(self.types())
        own = (name for name in types if name.startswith(("invoice.", "customer.subscription.")))
        own = (name for name in own if name != "invoice.updated")
        return " ".join(name.removeprefix("customer.subscription").removeprefix("invoice") for name in own)

    @property
    def status(self):
        return self.ok("GET", self.path)["status"]

    @property
    def taken(self):
        return [capture.amount.minor for payment in self.stripe.payments() for capture in payment.captures]


@pytest.mark.parametrize(("version", "statuses"), [(OLD, ["incomplete", "active"]), (None, ["active"])])
def test_each_event_holds_the_subscription_as_it_was_then(version, statuses):
    shop = Seller(api_version=version).subscribe()
    assert [event["data"]["object"]["status"] for event in shop.events("customer.subscription.")] == statuses
    assert shop.types()[-1] == "checkout.session.completed"


@pytest.mark.parametrize(("version", "left"), [(OLD, ["incomplete"]), (None, [])])
def test_a_decline_in_checkout_leaves_a_subscription_only_in_older_versions(version, left):
    shop = Seller(api_version=version).subscribe(CallOutcome.DECLINE)
    assert [one["status"] for one in shop.ok("GET", SUBSCRIPTIONS)["data"]] == left
    shop.stripe.approve(shop.session, "buyer@example.com", shop.now)
    assert ([one["status"] for one in shop.ok("GET", SUBSCRIPTIONS)["data"]], shop.taken) == (["active"], [900])


def test_the_period_moves_on_an_hour_before_the_money():
    shop = Seller().subscribe()
    shop.news()
    shop.until(end := shop.billing.period_end())
    assert (shop.news(), shop.taken) == (".upcoming .updated .created", [900])
    assert shop.billing.next_charge() - end == 3_600_000
    shop.until(shop.billing.next_charge())
    assert (shop.news(), shop.taken) == (".finalized .paid .payment_succeeded", [900, 900])
    invoice = shop.events("invoice.paid")[-1]["data"]["object"]
    assert shop.events("invoice.updated")[-1]["data"] == {"object": invoice, "previous_attributes": {"status": "open"}}
    assert invoice["period_end"] == invoice["lines"]["data"][0]["period"]["start"] == end // 1000
    assert (invoice["billing_reason"], shop.events("invoice.upcoming")[0]["data"]["object"].get("id")) == (
        "subscription_cycle",
        None,
    )


def declined(**settings):
    shop = Seller(**settings).subscribe()
    shop.billing.set_card(shop.buyer, False, shop.now)
    shop.until(shop.billing.period_end())
    shop.news()
    shop.until(shop.billing.next_charge())
    assert (shop.news(), shop.status) == (".finalized .payment_failed .updated", "past_due")
    return shop


def test_a_retry_that_pays_makes_it_active_again():
    shop = declined()
    shop.billing.set_card(shop.buyer, True, shop.now)
    shop.until(shop.billing.next_charge())
    assert (shop.news(), shop.status, shop.taken) == (".paid .payment_succeeded .updated", "active", [900, 900])


@pytest.mark.parametrize("ending", ["canceled", "unpaid", "past_due"])
def test_the_account_says_what_follows_the_last_retry(ending):
    shop = declined(after_retries=ending)
    shop.wait(20 * DAY)
    assert (shop.status, shop.types().count("invoice.payment_failed"), shop.taken) == (ending, 4, [900])


def test_one_that_is_set_to_end_is_not_billed_again():
    shop = Seller().subscribe()
    shop.ok("POST", shop.path, {"cancel_at_period_end": "true"})
    shop.news()
    shop.wait(100 * DAY)
    assert (shop.status, shop.news(), shop.taken) == ("canceled", ".deleted", [900])


@pytest.mark.parametrize(("version", "flag"), [(OLD, True), (None, False)])
def test_the_portal_cancels_a_flexible_subscription_by_its_time(version, flag):
    shop = Seller(api_version=version).subscribe()
    shop.ok("POST", "/v1/billing_portal/sessions", {"customer": shop.ok("GET", shop.path)["customer"]})
    shop.billing.use_portal(shop.buyer, FlowName.UNSUBSCRIBE, shop.now)
    shown = shop.ok("GET", shop.path)
    assert (shown["cancel_at_period_end"], shown["cancel_at"] * 1000) == (flag, shop.billing.period_end())


@pytest.mark.parametrize(
    ("form", "status", "taken"),
    [
        ({}, "active", [0, 900]),
        ({"payment_method_collection": "if_required"}, "past_due", [0]),
        *(
            (
                {
                    "payment_method_collection": "if_required",
                    "subscription_data[trial_settings][end_behavior][missing_payment_method]": asked,
                },
                status,
                [0],
            )
            for asked, status in (("cancel", "canceled"), ("pause", "paused"))
        ),
    ],
)
def test_how_a_trial_ends(form, status, taken):
    shop = Seller().subscribe(**TRIAL, **form)
    shop.wait(11 * DAY)
    assert (shop.status, ".trial_will_end" in shop.news()) == ("trialing", True)
    shop.wait(4 * DAY)
    assert (shop.status, shop.taken) == (status, taken)


def test_an_old_version_names_its_plan_in_the_subscriptions_data_and_takes_the_trial_from_it():
    shop = Seller(api_version="2020-08-27")
    terms = {"recurring[interval]": "month", "recurring[trial_period_days]": 7}
    plan = shop.ok(
        "POST", "/v1/prices", {"unit_amount": 500, "currency": "usd", "product_data[name]": "Letters", **terms}
    )
    form = {"subscription_data[items][0][plan]": plan["id"], "subscription_data[trial_from_plan]": "true"}
    session = shop.ok("POST", SESSIONS, form)
    shop.stripe.approve(session["id"], "buyer@example.com", shop.now, CallOutcome.OK)
    assert (session["mode"], shop.taken) == ("subscription", [0])
    shop.stripe.catch_up(shop.wait(8 * DAY))
    assert shop.taken == [0, 500]


def test_half_a_period_of_a_dearer_plan_is_added_to_the_next_invoice():
    shop = Seller().subscribe()
    shop.until((shop.now.time + shop.billing.period_end()) // 2)
    item = shop.ok("GET", shop.path)["items"]["data"][0]["id"]
    shop.ok("POST", shop.path, {"items[0][id]": item, "items[0][price]": "team"})
    shop.until(shop.billing.period_end() + 7_200_000)
    assert shop.taken == [900, 2900 + 1450 - 450]


def test_an_unpaid_first_invoice_is_void_after_23_hours():
    shop = Seller()
    form = {"customer": shop.ok("POST", "/v1/customers")["id"], "items[0][price]": "solo"}
    made = shop.ok("POST", SUBSCRIPTIONS, form | {"payment_behavior": "default_incomplete"})
    shop.path = f"{SUBSCRIPTIONS}/{made['id']}"
    shop.wait(23 * 60 - 1)
    assert shop.status == "incomplete"
    shop.wait(1)
    assert (shop.status, shop.ok("GET", f"/v1/invoices/{made['latest_invoice']}")["status"]) == (
        "incomplete_expired",
        "void",
    )


def test_a_card_that_is_kept_and_then_subscribed_with_is_one_payment():
    shop = Seller()
    customer = shop.ok("POST", "/v1/customers")["id"]
    setup = shop.ok("POST", "/v1/setup_intents", {"customer": customer})["id"]
    card = shop.stripe.approve(setup, "buyer@example.com", shop.now)["payment.method"]
    shop.ok("POST", SUBSCRIPTIONS, {"customer": customer, "items[0][price]": "solo", "default_payment_method": card})
    assert [(one.id, one.status, one.taken.minor) for one in shop.stripe.payments()] == [(setup, "active", 900)]


@pytest.mark.parametrize("kind", [Event.CAPTURED, Event.DENIED, Event.CHANGED, Event.ENDED, Event.REFUNDED])
def test_a_forgery_names_the_real_subscription_and_changes_nothing(kind):
    shop = Seller().subscribe()
    before = shop.stripe.payments(), shop.types(), shop.ok("GET", shop.path)
    forged = shop.stripe.forgeries(shop.session, kind, Forgery.UNSIGNED, "/", shop.now.time)
    assert any(before[2]["customer"].encode() in request.body for _, request in forged)
    assert (shop.stripe.payments(), shop.types(), shop.ok("GET", shop.path)) == before


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("/v1/subscription_schedules", {}),
        (SESSIONS, CHECKOUT | {"subscription_data[billing_cycle_anchor]": 1}),
        (SUBSCRIPTIONS, {"customer": "cus_1", "items[0][price]": "solo", "collection_method": "send_invoice"}),
        ("/v1/prices", {"currency": "usd", "recurring[interval]": "month", "recurring[meter]": "mtr_1"}),
    ],
)
def test_what_is_not_simulated_is_a_gap(path, form):
    shop = Seller()
    assert (shop.call("POST", path, form)[0], bool(shop.applied.lacks)) == (501, True)


def test_a_plan_begun_on_the_31st_renews_on_the_last_day_of_each_month():
    anchor, monthly = int(datetime(2028, 1, 31, tzinfo=UTC).timestamp()), {"interval": "month", "interval_count": 1}
    assert [datetime.fromtimestamp(periods.after(anchor, monthly, n), UTC).day for n in (1, 2, 3, 13)] == [
        29,
        31,
        30,
        28,
    ]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_happens_the_money_taken_is_that_of_the_paid_invoices_and_the_last_event_is_true(seed):
    random = Random(seed)
    shop = Seller(api_version=random.choice([OLD, None]), after_retries=random.choice(["canceled", "unpaid"]))
    shop.subscribe(**random.choice([{}, TRIAL]))
    item = shop.ok("GET", shop.path)["items"]["data"][0]["id"]
    for _ in range(25):
        plan = {"items[0][id]": item, "items[0][price]": random.choice(list(PRICES))}
        form = random.choice([plan, plan | {"proration_behavior": "always_invoice"}, {"trial_end": "now"}])
        deeds = (
            (shop.call, "POST", shop.path, form),
            (shop.billing.set_card, shop.buyer, random.random() < 0.6, shop.now),
            (shop.billing.pay_invoice, shop.buyer, shop.now),
            (shop.billing.resume, shop.buyer, shop.now),
            (shop.billing.cancel, shop.buyer, random.random() < 0.1, shop.now),
        )
        deed, *arguments = random.choice(deeds)
        deed(*arguments)
        shop.stripe.catch_up(shop.wait(random.choice([1, 61, 3 * DAY, 20 * DAY])))
    invoices = shop.ok("GET", "/v1/invoices?limit=100")["data"]
    assert sum(shop.taken) == sum(invoice["amount_paid"] for invoice in invoices)
    changes = [one for one in shop.stripe.notices() if one.type.startswith("customer.subscription.")]
    assert json.loads(changes[-1].body)["data"]["object"]["status"] == shop.status
