"""Each invariant has runs that it must catch, and runs that it must leave alone."""

import pytest

from histories import Tale
from tillproof.core.history import Breach, Guarantee, RefundRequest
from tillproof.core.invariants import INVARIANTS
from tillproof.core.money import Money
from tillproof.core.steps import Fault, Kind

RIGHT = {
    "a sale": Tale().sale().answer("A", True),
    "an order found by its capture id": Tale().capture().order("paid", payment="C").grant(),
    "an order named only once it is paid": Tale().order("new", payment=None).capture().grant().order("paid"),
    "a payment that took no money needs no row": Tale(willing=False),
    "not paid, by a request that read before the money moved": Tale().order("new").read("B").sale().answer("B", False),
    "not paid, when the shop had not yet committed": Tale().order("new").capture().read("B").answer("B", False).sale(),
    "a forgery that changes nothing": Tale(willing=False).order("new").forged(),
    "a forgery that only leaves an unpaid row": Tale(willing=False).forged().order("new", "F"),
    "an order that expires after a forgery": Tale(willing=False).order("new").forged().order("failed", "job"),
    "at least once, with a fault": Tale(Guarantee.AT_LEAST_ONCE).capture(lost=True).order("paid").grant().grant(),
    "mail again after a crash": Tale(Guarantee.EITHER).sale().crash().grant(),
    "mail lost in a crash": Tale(Guarantee.EITHER).capture().order("paid").crash(),
    "a second charge that was given back": Tale().sale().second_payment(refunded=True),
    "a partly refunded order stays paid": Tale().sale().refund(500).order("paid", refunded=500),
    "refunded instead of fulfilled": Tale().capture().refund(),
    "at most once, with a fault": Tale(Guarantee.AT_MOST_ONCE).capture(lost=True).order("paid"),
    "a failed refund that was taken off the books": Tale().sale().failed_refund().order("refund_failed", refunded=0),
    "closed after a lost dispute": Tale().sale().lost_dispute().order("charged_back", refunded=2599),
    "refused after taking too long": Tale().order("new").expired(settling_at=5),
    "a second purchase that the shop itself refuses": Tale().sale().comes_again(),
    "two served, as in turn": Tale().measured(in_turn=(2599, 2599)).sale().second_sale(),
    "one of two refunded, as the item is gone": Tale().measured(in_turn=(2599,)).sale().second_sale(refunded=True),
    "one discount, as in turn": Tale().measured(in_turn=(2000, 2599)).sale().second_sale(Money(2000, "USD")),
    "one of two pays the full price, as a coupon is gone": Tale()
    .measured(in_turn=(2599,))
    .sale()
    .second_sale(Money(3000, "USD")),
    "reserved, let go and reserved again": (
        Tale()
        .measured(held=("licence",))
        .order("new")
        .grant()
        .add(taken_back="licence")
        .grant()
        .capture()
        .order("paid")
    ),
    "given again after a refund failed": Tale().sale().add(taken_back="licence").failed_refund().grant(),
    "a dearer cart, by the buyer's own change": Tale().after_a_change_by("buyer"),
    "a free order": Tale(willing=False).measured(gives_away=True).order("paid", payment=None, amount=0).grant(),
}

WRONG = {
    "granted before the capture": (Tale().order("new").grant().capture().order("paid"), "I1"),
    "a dearer cart, by another buyer's change": (Tale().after_a_change_by("other"), "I5"),
    "not paid, with a twin under way": (Tale().capture().declined("B", "409").answer("B", False).sale(), "I7"),
    "granted twice": (Tale().sale().grant(), "I2"),
    "at least once, with no fault": (Tale(Guarantee.AT_LEAST_ONCE).sale().grant(), "I2"),
    "two orders": (Tale().sale().order("paid", id="2"), "I3"),
    "no order": (Tale().capture(), "I3 I6"),
    "still pending": (Tale().capture().order("new").grant(), "I4"),
    "paid with no money": (Tale(willing=False).order("paid"), "I4"),
    "never fulfilled": (Tale().capture().order("paid"), "I6"),
    "could never pay": (Tale().order("new"), "I6"),
    "told paid too soon": (Tale().answer("A", True).sale(), "I7"),
    "told not paid after already captured": (Tale().sale().capture("B/http#1").answer("B", False), "I7"),
    "told not paid after its own lost reply": (Tale().capture(lost=True).answer("A", False).sale(), "I7"),
    "told not paid after reading paid": (Tale().sale().read("B").answer("B", False), "I7"),
    "mail twice after one crash and more": (Tale(Guarantee.EITHER).sale().crash().grant().grant(), "I2"),
    "mail twice, with a crash before both": (Tale(Guarantee.EITHER).crash().sale().grant(), "I2"),
    "charged twice": (Tale().sale().second_payment().order("paid", id="2", payment="P2").grant(order="2"), "I5"),
    "charged too little": (Tale().sale().order("paid", amount=7797), "I5"),
    "charged in another currency": (Tale().sale().order("paid", amount=2599, currency="EUR"), "I5"),
    "refunded, and still paid": (Tale().sale().refund(), "I4"),
    "a refund booked twice": (Tale().sale().refund(500).order("paid", refunded=1000), "I8"),
    "a refund made twice": (
        Tale().sale().refund(5, "M").refund(5, "M").add(refund_requests=RefundRequest("M", Money(5, "USD"))),
        "I8",
    ),
    "shipped after reading refunded": (Tale().capture().refund().order("refunded").read("B").grant("B"), "I8"),
    "a forgery marks it paid": (Tale(willing=False).forged().order("paid", "F"), "I4 I9"),
    "a forgery fails it": (Tale(willing=False).forged().order("failed", "F"), "I9"),
    "a worker grants for a forgery": (Tale(willing=False).order("new").forged().grant("worker"), "I1 I9"),
    "a failed refund stays booked": (Tale().sale().failed_refund(500).order("paid", refunded=500), "I8"),
    "refunded, though the refund failed": (Tale().sale().failed_refund().order("refunded"), "I4 I8"),
    "reserved twice": (Tale().measured(held=("licence",)).order("new").grant().grant().capture().order("paid"), "I2"),
    "deleted and given again, for no reason": (Tale().sale().add(taken_back="licence").grant(), "I2"),
    "paid after a lost dispute": (Tale().sale().lost_dispute(), "I4"),
    "held up until the payment expired": (Tale().order("new").expired(settling_at=0), "I6"),
    "a second purchase fails at the provider": (Tale().sale().comes_again("400"), "I6"),
    "two served, and one in turn": (Tale().measured(in_turn=(2599,)).sale().second_sale(), "I11"),
    "two discounts, and one in turn": (Tale().measured(in_turn=(2599, 3000)).sale().second_sale(), "I11"),
    "free, where the cart has a price": (Tale(willing=False).order("paid", payment=None, amount=0).grant(), "I1 I4"),
    "a rule returns a row": (
        Tale().having(own=("no debts",)).sale().add(breaches=Breach("no debts", "id = 1", 2)),
        "I12",
    ),
}


@pytest.mark.parametrize("tale", RIGHT.values(), ids=RIGHT)
def test_left_alone(tale):
    assert tale.verdicts() == {}


@pytest.mark.parametrize(("tale", "broken"), WRONG.values(), ids=WRONG)
def test_caught(tale, broken):
    assert tale.verdicts() == dict.fromkeys(broken.split(), "FAIL")


def test_every_invariant_has_a_run_that_it_catches():
    assert {name for _, broken in WRONG.values() for name in broken.split()} | {"I10"} == set(INVARIANTS)


def test_a_request_that_never_ends_fails_and_leaves_the_rest_unsettled():
    verdicts = Tale().capture().add(hung="A").verdicts()
    assert (verdicts.pop("I10"), set(verdicts.values())) == ("FAIL", {"UNKNOWN"})


def test_a_gap_leaves_nothing_standing():
    assert Tale().sale().grant().add(gaps="lost").verdicts() == dict.fromkeys(INVARIANTS, "UNKNOWN")


def test_a_scenario_that_did_not_happen_passes_nothing_but_can_still_fail():
    assert Tale().sale().grant().add(missed="no fault").verdicts() == dict.fromkeys(INVARIANTS, "UNKNOWN") | {
        "I2": "FAIL"
    }


def test_an_effect_of_an_unknown_order_is_unknown():
    assert Tale().capture().order("paid").grant(order="9").verdicts() == {"I1": "UNKNOWN", "I6": "UNKNOWN"}


# Five ways in which a grader has blamed correct code. Each judged a request by what it could not know.


def test_a_refund_that_lands_after_the_last_read_does_not_blame_the_shipment():
    tale = Tale().capture().order("paid").read("hook").refund().order("refunded", "refunder")
    assert tale.grant("hook").verdicts() == {}


def test_a_payment_that_lands_after_the_last_read_does_not_blame_a_decline():
    assert Tale().order("new").declined("B").read("B").sale().answer("B", False).verdicts() == {}


def test_a_double_click_may_report_its_twins_decline():
    tale = Tale().order("new").declined("A").order("failed").read("B").answer("B", False).answer("A", False)
    assert tale.capture("C").order("paid", "C").grant("C").verdicts() == {}


def test_a_lost_request_that_could_not_charge_is_harmless():
    tale = Tale().order("new").declined("A").read("B")
    tale.step("B", Kind.CALL, Fault.LOST_REQUEST)
    assert tale.capture("C").answer("B", False).order("paid", "C").grant("C").verdicts() == {}


def test_no_shipment_is_owed_when_a_crash_delays_the_event_past_a_full_refund():
    assert Tale().capture().order("paid").crash("hook").refund().order("refunded", "refunder").verdicts() == {}
