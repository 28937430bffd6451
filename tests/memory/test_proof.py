"""Whole proofs. A patch is another class of shop."""

import pytest

from memory import shops
from memory.searches import prove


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
