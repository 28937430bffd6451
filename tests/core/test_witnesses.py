"""What a run shows to work, what one purchase gives, and which checks had anything to judge."""

from dataclasses import replace

import pytest

from histories import PRICE, Tale, searched
from tillproof.core import sightings
from tillproof.core.history import Capture, Payment
from tillproof.core.invariants import judge
from tillproof.core.measure import Portion
from tillproof.core.money import Money
from tillproof.core.steps import Kind
from tillproof.scanning.declarations import unraceable

THRICE = Money(3 * PRICE.minor, "USD")


def held(tale):
    return {verdict.invariant for verdict in judge(tale.history) if verdict.held}


def test_a_check_holds_only_if_it_had_something_to_judge():
    bare = Tale().having(effects=()).capture().order("paid")
    assert held(bare) == {"I3", "I4", "I6", "I10"}
    whole = Tale().sale().answer("A", True).forged().refund(5).order("paid", amount=PRICE.minor, refunded=5)
    assert len(held(whole)) == 10


def test_a_search_counts_the_runs_that_judged_each_check():
    search = searched(Tale().sale(), Tale().sale().grant(), Tale().sale().answer("A", True))
    search = replace(search, undeclared=(("I8", "the target has none"),))
    checks = {check.invariant: (check.status, check.judged, check.why) for check in search.checks}
    assert checks["I2"] == ("failed", 3, "")
    assert checks["I7"] == ("held", 1, "")
    assert checks["I8"] == ("not-exercised", 0, "the target has none")
    assert checks["I9"] == ("not-exercised", 0, "no run forged a webhook")


def test_a_declared_check_that_its_own_scenario_never_exercises_is_no_pass():
    search = searched(Tale().sale(), trials=[Tale().sale()])
    assert search.outcome == "PASS"
    search = replace(search, bound=replace(search.bound, scenarios=("race", "refund-race")))
    assert (search.outcome, search.unknown[0].why) == ("UNKNOWN", "I8 had nothing to judge: no run made a refund.")


WORKS = {
    "flow.refund": (Tale().sale().refund(5, "worker").flow("refund"), Tale().sale().refund(5).flow("refund")),
    "flow.cancel": (Tale().then("A", lasting=True).flow("cancel"), Tale().then("A", lasting=True).flow("cancel", 409)),
    "flow.change_cart": (Tale().then("A", lasting=True).flow("change_cart"), Tale().flow("change_cart")),
    "answers.paid": (Tale().sale().answer("A", True), Tale().answer("A", True)),
    "answers.not_paid": (Tale().answer("A", False), Tale().sale().answer("A", False)),
    "the webhook": (
        Tale().capture().delivered().then("W", lasting=True).order("paid", "worker"),
        Tale().capture().order("paid").delivered().then("W", lasting=True),
    ),
}


@pytest.mark.parametrize("name", WORKS)
def test_a_thing_is_seen_to_work_only_by_what_it_does(name):
    working, idle = WORKS[name]
    assert name in sightings.working(working.history)
    assert name not in sightings.working(idle.history)


def test_no_finding_rests_on_what_was_never_seen_to_work():
    assert Tale().sale().read("B").answer("B", False).measured(unseen=("answers.not_paid",)).verdicts() == {}
    deaf = Tale().capture().order("new").measured(unseen=("the webhook",))
    assert deaf.verdicts() == {"I4": "UNKNOWN", "I6": "UNKNOWN"}


def per_order(tale, fixed=()):
    return sightings.measured(tale.history, [], fixed).portions[0].per_order


def test_what_one_loop_gives_is_the_measure_and_a_second_fulfilment_is_not():
    assert per_order(Tale().sale().grant().grant()) == 3
    assert per_order(Tale().sale().grant().grant(), fixed={"licence"}) == 1
    assert per_order(Tale().sale().grant("W")) == 1
    assert per_order(Tale().sale().grant(line=2)) == 1
    assert per_order(Tale().sale().then("A", Kind.TIMER).grant()) == 1


def dearer(licences, price=THRICE):
    tale = Tale().flow("change_cart").capture(price=price).order("paid")
    tale.change_payment(amount=price, captures=(Capture("C", price, 1),))
    for _ in range(licences):
        tale.grant()
    return tale


def test_a_licence_for_each_item_is_one_purchase():
    measure = sightings.measured(Tale().sale().history, [dearer(3).history], ())
    assert measure.portions == (Portion("licence", PRICE.minor, 1, 1), Portion("licence", THRICE.minor, 3, 3))
    outcomes = [dearer(count).having(measure=measure).verdicts() for count in (2, 3, 6)]
    assert outcomes == [{"I6": "FAIL"}, {}, {"I2": "FAIL"}]
    assert Tale().sale().grant().grant().having(measure=measure).verdicts() == {"I2": "FAIL"}
    assert dearer(2, Money(2 * PRICE.minor, "USD")).having(measure=measure).verdicts() == {"I2": "UNKNOWN"}


def shared(*amounts):
    tale = Tale().capture()
    for number, amount in enumerate(amounts):
        tale.order("paid", id=str(number), amount=amount).grant(order=str(number))
    return tale


def test_orders_that_add_up_to_the_payment_are_one_purchase():
    measure = sightings.measured(shared(2099, 500).history, [], ())
    assert shared(2099, 500).having(measure=measure).verdicts() == {}
    assert shared(2099, 400).having(measure=measure).verdicts() == {"I5": "FAIL"}
    assert shared(2099, 500, 2099, 500).having(measure=measure).verdicts()["I3"] == "FAIL"
    assert shared(2099).having(measure=measure).verdicts() == dict.fromkeys(("I3", "I5", "I6"), "FAIL")
    assert sightings.measured(shared(2599, 2599).history, [], ()).orders == 1


def queued(*requests):
    """Each request queues so many tasks. A worker then does one in each tick."""
    tale = Tale().capture().order("paid")
    for number, tasks in enumerate(requests):
        tale.step(f"request#{number}", tables=("outbox",), outcome=f"INSERT 0 {tasks}")
    for _ in range(sum(requests)):
        tale.then("worker", tables=("outbox",)).grant("worker")
        if len(requests) == 1:
            tale.step("worker", Kind.TIMER)
    return tale


def test_a_task_for_each_item_is_one_purchase_and_a_task_from_each_request_is_not():
    assert (per_order(queued(2)), per_order(queued(1, 1))) == (2, 1)


STOCK = (Portion("licence", PRICE.minor, 1, 1, -1), Portion("licence", THRICE.minor, 1, 1, -3))


@pytest.mark.parametrize(("size", "verdicts"), [(-1, {}), (-2, {}), (-3, {"I2": "FAIL"})])
def test_the_plain_price_does_not_buy_what_the_dearer_cart_gets(size, verdicts):
    assert Tale().capture().order("paid").grant(size=size).measured(portions=STOCK).verdicts() == verdicts


@pytest.mark.parametrize(("size", "verdicts"), [(-1, {"I6": "FAIL"}), (-2, {})])
def test_one_change_of_a_column_may_book_two_orders(size, verdicts):
    tale = Tale().capture().order("paid")
    tale.add(payments=Payment("Q", "other", PRICE, "COMPLETED", (Capture("D", PRICE, tale.step("O")),)))
    tale.order("paid", id="2", payment="Q").grant(order=None, size=size)
    assert tale.measured(portions=STOCK).verdicts() == verdicts


def test_a_statement_with_no_actor_is_noticed_in_any_run():
    purchase, later = Tale().sale().history, Tale().then("shop", label="UPDATE orders", tables=("orders",)).history
    assert unraceable(purchase, [purchase]) is None
    assert "`UPDATE orders` belongs to no request" in unraceable(purchase, [purchase, later])
