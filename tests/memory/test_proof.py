"""Whole proofs. A patch is another class of shop."""

from dataclasses import replace

import pytest

from memory import shops
from memory.searches import gather, prove, scan
from tillproof.core.proof import decide


@pytest.mark.parametrize("patched", [shops.Correct, shops.Polls])
def test_a_true_fix_is_proven(patched):
    proof = prove(shops.CommitsTwice, patched, "happy-path")
    assert (proof.status, proof.fixed[:2]) == ("PROVEN", ("happy-path/I6+crash", "happy-path/I6+fault")), proof


@pytest.mark.parametrize(
    ("patched", "reason"),
    [
        (shops.LocksInMemory, "It removes none of the findings claimed"),
        (shops.NeverFulfils, "It stops the effect `licence` from working"),
        (shops.BelievesWebhooks, "It introduces forged-webhook/I9"),
    ],
)
def test_a_patch_that_does_not_mend_or_does_harm_is_rejected(patched, reason):
    proof = prove(shops.ChecksThenActs, patched, "race", depth="quick")
    assert (proof.status, any(reason in told for told in proof.reasons)) == ("REJECTED", True), proof


def test_a_fix_of_some_claims_is_partial():
    class Both(shops.BelievesWebhooks, shops.ChecksThenActs):
        pass

    proof = prove(Both, shops.ChecksThenActs, "race", depth="quick")
    assert (proof.status, proof.remaining) == ("PARTIAL", ("race/I2",))
    assert prove(Both, shops.ChecksThenActs, "race", "forged-webhook/*", "quick").status == "PROVEN"


def test_with_no_finding_to_remove_nothing_is_proven():
    proof = prove(shops.CommitsTwice, shops.Correct, "happy-path", depth="quick")
    assert (proof.status, "nothing to prove" in proof.reasons[0]) == ("UNKNOWN", True)


def test_the_original_is_only_glanced_at_where_that_shows_the_claim():
    evidence = gather(shops.ChecksThenActs, shops.Correct, "duplicate-webhook")
    assert decide(evidence).status == "PROVEN"
    assert all(run.is_fixed for run in evidence.original.runs)
    assert any(run.added for run in evidence.patched.runs)


def test_the_original_is_searched_in_full_where_the_patched_shop_fails():
    class Both(shops.CommitsTwice):
        async def pay(self, body):
            return shops.ANSWERS["unpaid" if await self.settle(body["payment"]) == "unpaid" else "paid"]

    evidence = gather(Both, shops.CommitsTwice, "pending-capture", "pending-capture/I7")
    proof = decide(evidence)
    assert (proof.status, "happy-path/I6+crash" in proof.remaining) == ("PROVEN", True), proof
    assert "happy-path" not in evidence.original.bound.glanced


def test_a_glance_that_is_not_enough_proves_nothing():
    evidence = gather(shops.ChecksThenActs, shops.Correct, "duplicate-webhook")
    worse = replace(evidence, patched=scan(shops.CommitsTwice, *evidence.patched.bound.scenarios))
    proof = decide(replace(worse, claim=("duplicate-webhook/I2",)))
    assert (proof.status, proof.introduced) == ("UNKNOWN", ())
    assert any("not searched in full" in reason for reason in proof.reasons)


@pytest.mark.parametrize("reworded", [(400, "something went wrong"), (500, "not paid")])
def test_a_false_answer_that_takes_a_fault_cannot_be_hidden_from_a_glance(reworded):
    class Hides(shops.LiesAfterAFailedWrite):
        lie = reworded
        fulfil = shops.Correct.fulfil

    proof = prove(shops.LiesAfterAFailedWrite, Hides, "duplicate-webhook")
    assert (proof.status, "happy-path/I7+fault was not seen to be gone" in proof.reasons[0]) == ("UNKNOWN", True), proof


def test_a_new_reply_costs_no_full_search_if_no_false_answer_is_claimed():
    class Hides(shops.LiesAfterAFailedWrite):
        lie = (400, "something went wrong")
        fulfil = shops.Correct.fulfil

    evidence = gather(shops.LiesAfterAFailedWrite, Hides, "duplicate-webhook", "duplicate-webhook/I2")
    proof = decide(evidence)
    assert (proof.status, "happy-path/I7+fault" in proof.fixed) == ("PROVEN", False), proof
    assert all(run.is_fixed for run in evidence.original.runs)
