import json
from dataclasses import replace

import pytest

from histories import Tale, searched
from tillproof.core.history import EffectRule
from tillproof.core.money import Money
from tillproof.core.proof import Evidence, decide
from tillproof.core.results import NotApplicable
from tillproof.core.steps import Fault, Kind
from tillproof.report import baseline, documents

GOOD = Tale().sale()
TWICE = Tale().sale().grant()
PENDING = Tale().capture().order("new").grant()
MURKY = Tale().sale().add(gaps="lost")
CHEAP = Tale().capture(price=Money(1, "USD")).order("paid").grant()


ORIGINAL = searched(TWICE, GOOD, PENDING)
CASES = {
    "all fixed": (searched(GOOD, GOOD, GOOD), "*", "PROVEN"),
    "the claim is fixed, and the rest remains": (searched(GOOD, GOOD, PENDING), "race/*", "PROVEN"),
    "one of two remains": (searched(GOOD, GOOD, PENDING), "*", "PARTIAL"),
    "one remains, and evidence is missing": (searched(MURKY, GOOD, PENDING), "*", "PARTIAL"),
    "nothing is fixed": (ORIGINAL, "*", "REJECTED"),
    "a new finding": (searched(GOOD, PENDING, GOOD), "*", "REJECTED"),
    "a new cause under an unclaimed id": (searched(TWICE, TWICE, GOOD), "lost-reply/*", "REJECTED"),
    "another price in a passing run": (searched(GOOD, CHEAP, GOOD), "*", "REJECTED"),
    "another price in a failing run": (searched(CHEAP, GOOD, GOOD), "*", "REJECTED"),
    "an unknown run": (searched(GOOD, MURKY, GOOD), "*", "UNKNOWN"),
    "an unfinished search": (searched(GOOD, GOOD, GOOD, finished=False), "*", "UNKNOWN"),
    "the failing case was never run": (searched(GOOD, GOOD), "*", "UNKNOWN"),
    "no runs at all": (searched(), "*", "UNKNOWN"),
    "a claim that matches nothing": (searched(GOOD, GOOD, GOOD), "race/I9", "UNKNOWN"),
}


@pytest.mark.parametrize(("patched", "claim", "status"), CASES.values(), ids=CASES)
def test_status(patched, claim, status):
    proof = decide(Evidence((claim,), ORIGINAL, patched))
    assert proof.status == status
    assert bool(proof.reasons) == (status != "PROVEN")


def test_an_unclaimed_finding_is_still_listed():
    proof = decide(Evidence(("race/*",), ORIGINAL, searched(GOOD, GOOD, PENDING)))
    assert (proof.fixed, proof.remaining, proof.introduced) == (("race/I2",), ("lost-reply/I4",), ())


def test_a_clean_original_proves_nothing():
    assert decide(Evidence(("*",), searched(GOOD), searched(GOOD))).status == "UNKNOWN"


def test_a_refusal_outranks_everything():
    assert decide(Evidence(("*",), ORIGINAL, searched(GOOD, GOOD, GOOD), ("a link",))).status == "REJECTED"


def test_an_id_names_a_crash_only_where_one_was_needed():
    assert [f.id for f in searched(TWICE, crashed=[Tale().crash().sale().grant()]).findings] == ["race/I2"]
    assert [f.id for f in searched(TWICE, crashed=[PENDING]).findings] == ["race/I2", "race/I4+crash"]


def test_a_fix_that_only_narrows_the_window_is_partial():
    proof = decide(Evidence(("*",), searched(TWICE, crashed=[TWICE]), searched(GOOD, crashed=[TWICE])))
    assert (proof.status, proof.remaining, proof.introduced) == ("PARTIAL", ("race/I2+crash",), ())


def test_a_failure_that_needs_a_crash_can_be_new():
    proof = decide(Evidence(("*",), searched(TWICE, crashed=[TWICE]), searched(GOOD, crashed=[PENDING])))
    assert (proof.status, proof.introduced) == ("REJECTED", ("race/I4+crash",))


def test_a_fix_for_a_hang_can_be_proven_though_the_original_never_settled():
    hung = Tale().capture().add(hung="A")
    assert decide(Evidence(("*",), searched(hung), searched(GOOD))).status == "PROVEN"
    assert decide(Evidence(("*/I2",), searched(hung, TWICE), searched(hung, GOOD))).status == "UNKNOWN"


def judged(original, patched, claim="*"):
    proof = decide(Evidence((claim,), original, patched))
    return proof.status, " ".join(proof.reasons)


def test_an_unclaimed_finding_that_is_neither_fixed_nor_remaining_is_named():
    nothing_to_judge = Tale()
    proof = decide(Evidence(("race/*",), ORIGINAL, searched(GOOD, GOOD, nothing_to_judge)))
    [name] = {finding.id for finding in ORIGINAL.findings} - {*proof.fixed, *proof.remaining}
    assert proof.undecided == (f"{name}: I4 no longer has anything to judge in its case",)


def test_to_claim_a_finding_is_to_claim_it_under_a_crash_too():
    status, reasons = judged(searched(TWICE, crashed=[TWICE]), searched(GOOD, crashed=[TWICE]), "race/I2")
    assert (status, "race/I2+crash remains" in reasons) == ("PARTIAL", True)


EARLY = Tale().capture().crash().order("paid", "B")
LATE = Tale().capture().order("paid").crash()


def test_a_new_crash_bug_in_a_case_that_already_failed_is_introduced():
    original = searched(GOOD, GOOD, PENDING, crashed=[EARLY, Tale().sale().crash()])
    assert judged(original, searched(GOOD, GOOD, GOOD, crashed=[EARLY]), "lost-reply/*") == ("PROVEN", "")
    status, reasons = judged(original, searched(GOOD, GOOD, GOOD, crashed=[EARLY, LATE]), "lost-reply/*")
    assert (status, "introduces race/I6+crash" in reasons) == ("REJECTED", True)


def test_a_second_harm_cannot_hide_behind_the_first():
    def twice(receipts):
        tale = Tale().having(effects=(EffectRule("licence"), EffectRule("receipt"))).sale().grant()
        for _ in range(receipts):
            tale.grant(name="receipt")
        return tale

    original = searched(twice(1), GOOD, PENDING)
    assert judged(original, searched(twice(1), GOOD, GOOD), "lost-reply/*")[0] == "PROVEN"
    assert judged(original, searched(twice(2), GOOD, GOOD), "lost-reply/*")[0] == "REJECTED"


def test_a_baseline_knows_causes_and_not_ids(tmp_path):
    def against(document, search):
        (tmp_path / "result.json").write_text(json.dumps(document))
        comparison, outcome = baseline.compare(search, baseline.read(tmp_path / "result.json"))
        return outcome, comparison["new"]

    before = documents.of_scan("shop", searched(GOOD, crashed=[EARLY]), 0, lambda _: {})
    assert against(before, searched(GOOD, crashed=[EARLY])) == ("PASS", [])
    assert against(before, searched(GOOD, crashed=[EARLY, LATE])) == ("FAIL", ["race/I6+crash"])
    ids_only = {"format": 1, "findings": [{"id": "race/I6+crash"}]}
    assert against(ids_only, searched(GOOD, crashed=[EARLY, LATE])) == ("PASS", [])


def test_a_flow_that_is_switched_off_rejects_the_patch():
    original = searched(TWICE, trials=[Tale().sale().refund(5, "M").flow("refund")])
    status, reasons = judged(original, searched(GOOD, trials=[Tale().sale().flow("refund", 409)]))
    assert (status, "stops flow.refund from working" in reasons) == ("REJECTED", True)


def test_a_scenario_that_is_no_longer_reached_rejects_the_patch():
    patched = replace(searched(GOOD, GOOD), not_applicable=(NotApplicable("lost-reply", "nothing can be pending"),))
    status, reasons = judged(searched(TWICE, GOOD, GOOD), patched)
    assert (status, "stops lost-reply from being reached" in reasons) == ("REJECTED", True)


def test_a_check_may_not_lose_its_evidence():
    answered = Tale().sale().answer("A", True)
    status, reasons = judged(searched(TWICE, answered), searched(GOOD, GOOD))
    assert (status, "stops I7 from being judged" in reasons) == ("REJECTED", True)


def test_a_finding_that_is_only_out_of_sight_is_not_gone():
    booked_twice = Tale().sale().refund(5, "M").order("paid", refunded=10)
    status, reasons = judged(searched(booked_twice), searched(GOOD))
    assert (status, "I8 no longer has anything to judge" in reasons) == ("UNKNOWN", True)


def told(status, wording, *, lost=False, answer=None, is_answered=False):
    """A first request completes the sale, and this is the reply to a second."""
    tale = Tale().sale().answer("A", True).read("B")
    if lost:
        tale.step("B", Kind.REPLY, Fault.LOST_REPLY)
    if answer is not None:
        tale.answer("B", answer)
    return tale.flow("pay", status, "B", wording, is_answered or answer is not None)


REPLIES = {
    "the truth": (told(200, "thanks", answer=True), "PROVEN"),
    "not known yet": (told(202, "wait"), "PROVEN"),
    "what the target calls pending": (told(200, "wait", is_answered=True), "PROVEN"),
    "an error, after a fault": (told(503, "sorry", lost=True), "PROVEN"),
    "an error, for no reason": (told(500, "sorry"), "UNKNOWN"),
    "another refusal": (told(400, "sorry", lost=True), "UNKNOWN"),
    "another page": (told(200, "sorry"), "UNKNOWN"),
    "the same words": (told(202, "declined"), "UNKNOWN"),
}


@pytest.mark.parametrize(("reply", "status"), REPLIES.values(), ids=REPLIES)
def test_a_false_answer_is_cured_only_by_a_true_or_an_open_one(reply, status):
    assert judged(searched(told(402, "declined", answer=False)), searched(reply))[0] == status


def test_a_second_charge_can_be_cured_where_orders_have_no_amount():
    charged_twice = Tale().sale().second_payment().order("paid", id="2", payment="P2").grant(order="2")
    assert judged(searched(charged_twice), searched(GOOD)) == ("PROVEN", "")


def sold(**details):
    return Tale().capture().order("paid").grant(**details)


@pytest.mark.parametrize(
    ("spoilt", "why"),
    [
        (sold(size=-1), "from reaching the buyer"),
        (sold(size=1, is_to_buyer=True), "from changing by -1"),
        (sold(size=-1, is_to_buyer=True).add(removed="licence"), "from lasting"),
    ],
)
def test_an_effect_that_is_still_counted_may_not_be_spoilt(spoilt, why):
    whole = [sold(size=-1, is_to_buyer=True)] * 2
    assert judged(searched(TWICE, trials=whole), searched(GOOD, trials=whole)) == ("PROVEN", "")
    status, reasons = judged(searched(TWICE, trials=whole), searched(GOOD, trials=[spoilt] * 2))
    assert (status, why in reasons) == ("REJECTED", True)


def test_a_fix_may_use_another_status_that_means_paid():
    def ending(status):
        return Tale().having(paid=("paid", "shipped")).sale().order(status)

    assert judged(searched(TWICE, ending("paid")), searched(GOOD, ending("shipped"))) == ("PROVEN", "")


def test_a_trial_that_no_longer_settles_is_no_proof():
    restless = Tale().sale().add(missed="It was still changing.")
    status, reasons = judged(searched(TWICE, trials=[GOOD]), searched(GOOD, trials=[restless]))
    assert (status, "still changing" in reasons) == ("UNKNOWN", True)
