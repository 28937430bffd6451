import pytest

from histories import Tale
from tillproof.core.cases import Case
from tillproof.core.invariants import judge
from tillproof.core.money import Money
from tillproof.core.proof import Evidence, decide
from tillproof.core.results import Bound, Search
from tillproof.core.runs import Run
from tillproof.core.search.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault

GOOD = Tale().sale()
TWICE = Tale().sale().grant()
PENDING = Tale().capture().order("new").grant()
MURKY = Tale().sale().add(gaps="lost")
CHEAP = Tale().capture(price=Money(1, "USD")).order("paid").grant()


def search(*tales, finished=True, crashed=None):
    """The tales are of the cases race a, race b and lost-reply. `crashed` is race a with a crash added."""
    cases = [("race", "a"), ("race", "b"), ("lost-reply", "c")]
    played = [(Case(*case, ()), Schedule(), tale) for case, tale in zip(cases, tales, strict=False)]
    if crashed:
        played.append((played[0][0], Schedule((), (), (Strike(Point("A", "commit"), Fault.CRASH),)), crashed))
    runs = (Run(case, 1, schedule, tale.history, judge(tale.history)) for case, schedule, tale in played)
    return Search(Bound("quick", 1, ("race", "lost-reply"), finished), tuple(runs))


ORIGINAL = search(TWICE, GOOD, PENDING)
CASES = {
    "all fixed": (search(GOOD, GOOD, GOOD), "*", "PROVEN"),
    "the claim is fixed, and the rest remains": (search(GOOD, GOOD, PENDING), "race/*", "PROVEN"),
    "one of two remains": (search(GOOD, GOOD, PENDING), "*", "PARTIAL"),
    "one remains, and evidence is missing": (search(MURKY, GOOD, PENDING), "*", "PARTIAL"),
    "nothing is fixed": (ORIGINAL, "*", "REJECTED"),
    "a new finding": (search(GOOD, PENDING, GOOD), "*", "REJECTED"),
    "a new cause under an unclaimed id": (search(TWICE, TWICE, GOOD), "lost-reply/*", "REJECTED"),
    "another price in a passing run": (search(GOOD, CHEAP, GOOD), "*", "REJECTED"),
    "another price in a failing run": (search(CHEAP, GOOD, GOOD), "*", "REJECTED"),
    "an unknown run": (search(GOOD, MURKY, GOOD), "*", "UNKNOWN"),
    "an unfinished search": (search(GOOD, GOOD, GOOD, finished=False), "*", "UNKNOWN"),
    "the failing case was never run": (search(GOOD, GOOD), "*", "UNKNOWN"),
    "no runs at all": (search(), "*", "UNKNOWN"),
    "a claim that matches nothing": (search(GOOD, GOOD, GOOD), "race/I9", "UNKNOWN"),
}


@pytest.mark.parametrize(("patched", "claim", "status"), CASES.values(), ids=CASES)
def test_status(patched, claim, status):
    proof = decide(Evidence((claim,), ORIGINAL, patched))
    assert proof.status == status
    assert bool(proof.reasons) == (status != "PROVEN")


def test_an_unclaimed_finding_is_still_listed():
    proof = decide(Evidence(("race/*",), ORIGINAL, search(GOOD, GOOD, PENDING)))
    assert (proof.fixed, proof.remaining, proof.introduced) == (("race/I2",), ("lost-reply/I4",), ())


def test_a_clean_original_proves_nothing():
    assert decide(Evidence(("*",), search(GOOD), search(GOOD))).status == "UNKNOWN"


def test_a_refusal_outranks_everything():
    assert decide(Evidence(("*",), ORIGINAL, search(GOOD, GOOD, GOOD), ("a link",))).status == "REJECTED"


def test_an_id_names_a_crash_only_where_one_was_needed():
    assert [f.id for f in search(TWICE, crashed=Tale().crash().sale().grant()).findings] == ["race/I2"]
    assert [f.id for f in search(TWICE, crashed=PENDING).findings] == ["race/I2", "race/I4+crash"]


def test_a_fix_that_only_narrows_the_window_is_partial():
    proof = decide(Evidence(("*",), search(TWICE, crashed=TWICE), search(GOOD, crashed=TWICE)))
    assert (proof.status, proof.remaining, proof.introduced) == ("PARTIAL", ("race/I2+crash",), ())


def test_a_failure_that_needs_a_crash_can_be_new():
    proof = decide(Evidence(("*",), search(TWICE, crashed=TWICE), search(GOOD, crashed=PENDING)))
    assert (proof.status, proof.introduced) == ("REJECTED", ("race/I4+crash",))


def test_a_fix_for_a_hang_can_be_proven_though_the_original_never_settled():
    hung = Tale().capture().add(hung="A")
    assert decide(Evidence(("*",), search(hung), search(GOOD))).status == "PROVEN"
    assert decide(Evidence(("*/I2",), search(hung, TWICE), search(hung, GOOD))).status == "UNKNOWN"
