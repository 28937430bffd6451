"""Which steps and source lines a story names."""

import pytest

from histories import PRICE, Tale, searched
from tillproof.core import story
from tillproof.core.history import Capture
from tillproof.core.steps import Fault, Kind, Location

# Each step is its label and its stack, innermost first. The first step is the one that is asked about.
CASES = {
    "its own line": ("pay.js:5", ["UPDATE pay.js:5 routes.js:1", "SELECT pay.js:3 routes.js:1"]),
    "an SQL helper": ("pay.js:5", ["UPDATE db.js:2 pay.js:5", "SELECT db.js:2 pay.js:3"]),
    "a helper in the same file": ("pay.js:5", ["UPDATE pay.js:1 pay.js:5", "SELECT pay.js:1 pay.js:3"]),
    "a helper under another file's": (
        "pay.js:5",
        ["UPDATE log.js:1 db.js:2 pay.js:5 routes.js:1", "SELECT log.js:1 db.js:2 pay.js:3 routes.js:1"],
    ),
    "one line of an ORM": (
        "pay.js:5",
        ["INSERT pay.js:5 routes.js:1", "SELECT pay.js:5 routes.js:1", "SELECT pay.js:5 hook.js:1"],
    ),
    "one line of an ORM, through a helper": (
        "pay.js:5",
        ["INSERT db.js:2 pay.js:5 routes.js:1", "SELECT db.js:2 pay.js:5 routes.js:1", "UPDATE db.js:2 pay.js:7"],
    ),
    "a transaction's helper": (
        "pay.js:5",
        ["COMMIT db.js:9 pay.js:5 routes.js:1", "COMMIT db.js:9 pay.js:5 hook.js:1", "COMMIT db.js:9 cart.js:3"],
    ),
    "a helper whose caller is not known": ("db.js:2", ["UPDATE db.js:2", "SELECT db.js:2 pay.js:3"]),
}


@pytest.mark.parametrize(("expected", "steps"), CASES.values(), ids=CASES)
def test_the_line_that_decides_is_named_and_not_its_helper_or_router(expected, steps):
    tale = Tale()
    for label, *lines in map(str.split, steps):
        stack = tuple(Location(file, int(number)) for file, number in (line.split(":") for line in lines))
        tale.step("A", Kind.STATEMENT, label=label, stack=stack, tables=() if label == "COMMIT" else ("orders",))
    assert str(story.line_of(tale.history.steps[0], tale.history)) == expected


def test_the_request_that_a_fault_struck_comes_first():
    tale = Tale().then("pay", Kind.CALL, label="capture", stack=(Location("pay.js", 5),))
    tale.change_payment(captures=(Capture("C", PRICE, 0),))
    tale.order("new").then("webhook", fault=Fault.CRASH, stack=(Location("hook.js", 9),))
    finding = next(one for one in searched(tale).findings if one.id.invariant == "I4")
    assert [str(line) for line in story.locations(finding)] == ["hook.js:9", "pay.js:5"]


@pytest.mark.parametrize("invariant", ["I1", "I4", "I7"])
def test_what_was_wrongly_taken_for_paid_is_told_with_the_reply_that_the_shop_went_by(invariant):
    tale = Tale().declined("A", "200 APPROVED").declined("A", "201 PENDING").declined("B")
    tale.order("paid").grant().answer("A", True).declined("A")
    finding = next(one for one in searched(tale).findings if one.id.invariant == invariant)
    assert [told.partition("which gave ")[2] for told in story.tell(finding) if " called " in told] == ["201 PENDING."]


def test_a_second_charge_after_a_cancel_tells_of_the_cancel():
    def told(tale):
        finding = next(one for one in searched(tale.second_payment()).findings if one.id.invariant == "I5")
        return "answered cancel" in " ".join(story.tell(finding)), "cancel" in finding.harm.remedy

    assert told(Tale().sale().flow("cancel", actor="cancel")) == (True, True)
    assert told(Tale().sale().flow("cancel", 409, actor="cancel")) == (False, False)


def test_telling_of_a_cancel_does_not_soften_the_second_charge():
    tale = (
        Tale().sale().then("cancel", Kind.CALL, assumes=True).add(assumptions="a rule").flow("cancel", actor="cancel")
    )
    assert "race/I5" in {finding.id for finding in searched(tale.second_payment()).findings}
