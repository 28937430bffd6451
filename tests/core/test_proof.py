import pytest

from histories import Tale
from tillproof.core.invariants import judge
from tillproof.core.money import Money
from tillproof.core.proof import Evidence, decide
from tillproof.core.search import Bound, Run, Search

GOOD = Tale().sale()
TWICE = Tale().sale().grant()
PENDING = Tale().capture().order("new").grant()
MURKY = Tale().sale().add(gaps="lost")
CHEAP = Tale().capture(price=Money(1, "USD")).order("paid").grant()


def search(*tales, finished=True):
    """The tales are of the cases race a, race b and lost-reply."""
    cases = [("race", "a"), ("race", "b"), ("lost-reply", "c")]
    runs = (Run(*case, 1, tale.history, judge(tale.history)) for case, tale in zip(cases, tales, strict=False))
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
