"""Each invariant has runs that it must catch, and runs that it must leave alone."""

import pytest

from histories import Tale
from tillproof.core.history import Guarantee
from tillproof.core.invariants import INVARIANTS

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
    "at most once, with a fault": Tale(Guarantee.AT_MOST_ONCE).capture(lost=True).order("paid"),
}

WRONG = {
    "granted before the capture": (Tale().order("new").grant().capture().order("paid"), "I1"),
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
    "a forgery marks it paid": (Tale(willing=False).forged().order("paid", "F"), "I4 I9"),
    "a forgery fails it": (Tale(willing=False).forged().order("failed", "F"), "I9"),
    "a worker grants for a forgery": (Tale(willing=False).order("new").forged().grant("worker"), "I1 I9"),
}


@pytest.mark.parametrize("tale", RIGHT.values(), ids=RIGHT)
def test_left_alone(tale):
    assert tale.verdicts() == {}


@pytest.mark.parametrize(("tale", "broken"), WRONG.values(), ids=WRONG)
def test_caught(tale, broken):
    assert tale.verdicts() == dict.fromkeys(broken.split(), "FAIL")


def test_every_invariant_has_a_run_that_it_catches():
    assert {name for _, broken in WRONG.values() for name in broken.split()} == set(INVARIANTS)


def test_a_gap_leaves_nothing_standing():
    assert Tale().sale().grant().add(gaps="lost").verdicts() == dict.fromkeys(INVARIANTS, "UNKNOWN")


def test_a_scenario_that_did_not_happen_passes_nothing_but_can_still_fail():
    assert Tale().sale().grant().add(missed="no fault").verdicts() == dict.fromkeys(INVARIANTS, "UNKNOWN") | {
        "I2": "FAIL"
    }


def test_an_effect_of_an_unknown_order_is_unknown():
    assert Tale().capture().order("paid").grant(order="9").verdicts() == {"I1": "UNKNOWN", "I6": "UNKNOWN"}
