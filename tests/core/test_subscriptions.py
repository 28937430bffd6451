"""What the invariants and a proof ask of a subscription, on built histories."""

from dataclasses import replace

import pytest

from histories import Tale, searched
from tillproof.core import behaviour
from tillproof.core import history as h
from tillproof.core.actors import OUTSIDE, Actor
from tillproof.core.cases import FlowName
from tillproof.core.invariants import judge
from tillproof.core.money import Money
from tillproof.core.steps import Kind
from tillproof.core.subscriptions import MINUTES_A_DAY, NEARLY_OVER, Invoice, Standing, Subscription

SOLO, TEAM, MONTH = Money(900, "USD"), Money(2900, "USD"), 30 * MINUTES_A_DAY


class Life(Tale):
    """One subscription, whose first period is paid for and served."""

    def __init__(self):
        super().__init__()
        self.having(effects=(h.EffectRule("credits", 1, per_invoice=True),))
        self.minute, self.standings, self.invoices = 0, [], []
        self.becomes("active").is_billed().shows("paid").grants()

    def _told(self):
        captures = tuple(h.Capture("C", one.amount, one.paid_at) for one in self.invoices if one.paid_at is not None)
        self.change_payment(
            captures=captures, subscription=Subscription("S", tuple(self.standings), tuple(self.invoices), self.minute)
        )
        return self

    def becomes(self, status, price=SOLO):
        self.standings.append(Standing(status, price, False, self.step(OUTSIDE, Kind.ACT), self.minute))
        return self._told()

    def is_billed(self, *, pays=True):
        at, price = self.step(OUTSIDE, Kind.ACT), self.standings[-1].price
        invoice = Invoice(price, price, "open", False, at, self.minute, self.minute + MONTH)
        self.invoices.append(replace(invoice, status="paid", paid_at=at) if pays else invoice)
        return self._told()

    def after(self, days):
        self.minute += days * MINUTES_A_DAY
        return self._told()

    def shows(self, status):
        at = self.step("webhook#1")
        return self.add(snapshots=h.Snapshot(at=at, by=at, orders=(h.Order("1", "P", status),)))

    def grants(self, size=100):
        at = self.step("webhook#1")
        return self.add(effects=h.Effect(name="credits", order="1", at=at, by=at, size=size))

    def asks_for_another_plan(self):
        at = self.step("plan#1", lasting=True)
        return self.add(flows=h.FlowRun(FlowName.CHANGE_PLAN, Actor("plan#1"), "buyer", "P", at, 200, "", ""))

    @property
    def broken(self):
        return {verdict.invariant for verdict in judge(self.history) if verdict.outcome == "FAIL"}


def test_access_may_outlast_the_paid_time_by_a_week_and_no_more():
    assert [Life().becomes("canceled").after(days).broken for days in (0, 37, 38)] == [set(), set(), {"I4"}]


@pytest.mark.parametrize("status", ["paid", "suspended"])
def test_access_while_past_due_is_the_shops_choice(status):
    assert Life().after(30).is_billed(pays=False).becomes("past_due").shows(status).after(10).broken == set()


@pytest.mark.parametrize(("then", "broken"), [("paid", set()), ("lapsed", {"I4"})])
def test_a_gap_in_access_is_seen_though_the_renewal_closes_it(then, broken):
    life = Life().after(28).shows(then).then(OUTSIDE, Kind.ACT, label=NEARLY_OVER)
    assert life.after(2).is_billed().shows("paid").grants().broken == broken


@pytest.mark.parametrize(
    ("pays", "grants", "broken"), [(True, 1, set()), (True, 0, {"I6"}), (True, 2, {"I2"}), (False, 1, {"I1"})]
)
def test_each_paid_invoice_brings_its_effect_once(pays, grants, broken):
    life = Life().after(30).is_billed(pays=pays)
    for _ in range(grants):
        life.grants()
    assert life.broken == broken


def lost(before, after):
    return list(behaviour.losses(searched(trials=[before]), searched(trials=[after])))


@pytest.mark.parametrize(("size", "losses"), [(100, 0), (1, 1)])
def test_a_patch_may_not_give_less_at_a_renewal(size, losses):
    doubled = Life().after(30).is_billed().grants().grants()
    assert len(lost(doubled, Life().after(30).is_billed().grants(size))) == losses


@pytest.mark.parametrize(("price", "losses"), [(TEAM, 0), (SOLO, 1)])
def test_a_patch_may_not_turn_a_change_of_plan_off(price, losses):
    both_plans = Life().asks_for_another_plan().becomes("active", Money(3800, "USD"))
    assert len(lost(both_plans, Life().asks_for_another_plan().becomes("active", price))) == losses
