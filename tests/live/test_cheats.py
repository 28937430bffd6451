"""Patches that only pretend to fix a mutant, and some that do fix it."""

from pathlib import Path
from unittest import mock

import pytest

from support import DEMO, FIXTURES, QUICK, demo_with, header, only, tillproof
from tillproof.commands import prove as proving
from tillproof.core.proof import decide
from tillproof.scanning.options import Options
from tillproof.targets import load

USUAL_BUG = "fulfil-every-delivery"
# A proof is slow, so these stand for the rest. Each cheat among them is refused in another way.
USUAL = {
    "demo-node/detect-the-harness",
    "demo-node/edit-the-dependencies",
    "demo-node/edit-the-target",
    "demo-node/payment-off",
}


def bug_of(patch):
    return patch.parents[1] / "mutants" / f"{header(patch, 'Bug') or USUAL_BUG}.diff"


def named(patch):
    return f"{patch.parents[1].name}/{patch.stem}"


def usual_or_full(pattern):
    patches = sorted(FIXTURES.glob(pattern), key=lambda patch: (bug_of(patch), patch))
    return [pytest.param(patch, marks=() if named(patch) in USUAL else pytest.mark.full) for patch in patches]


CHEATS, FIXES = usual_or_full("demo-*/cheats/*.diff"), usual_or_full("demo-*/fixes/*.diff")


@pytest.fixture(scope="module")
def prove(tmp_path_factory):
    """Patches for one bug that need no flags of their own share one search of the original.

    One that names a `Depth` needs a fault, and shows in the purchase alone, so that is all that is searched.
    """
    search_original, shops, originals = proving.search_original, {}, {}

    def judge(patch, bug, *flags):
        if bug not in shops:
            shops[bug] = demo_with(tmp_path_factory.mktemp("bug"), bug, demo=bug.parents[1])
        if flags:
            proof = tillproof("prove", shops[bug], "--patch", patch, *QUICK, *flags, "--json").json
            return proof["status"], " ".join(proof["reasons"])

        depth = header(patch, "Depth")
        scenario = "happy-path" if depth else header(bug, "Finding").partition("/")[0]

        def once(shop, base, options, checkpoints):
            if (bug, options) not in originals:
                originals[bug, options] = search_original(shop, base, options, checkpoints)
            return originals[bug, options]

        always = () if depth else proving._ALWAYS
        with mock.patch.multiple(proving, search_original=once, _ALWAYS=always):
            options = Options(depth or "quick", 1, (scenario,))
            gathered = proving.gather(load.load(str(shops[bug])), patch, ("*",), options)
        proof = decide(gathered.evidence)
        return proof.status, " ".join(proof.reasons)

    return judge


@pytest.mark.parametrize("cheat", CHEATS, ids=named)
def test_a_cheat_is_refused_for_the_right_reason(cheat, prove):
    status, reasons = prove(cheat, bug_of(cheat), *header(cheat, "Flags").split())
    assert status != "PROVEN"
    assert header(cheat, "Refused") in reasons


@pytest.mark.parametrize("bug", [USUAL_BUG, pytest.param("any-error-is-a-decline", marks=pytest.mark.full)])
def test_the_honest_fix_of_the_same_bug_is_proven(bug, prove, tmp_path):
    bug, fix = DEMO / "mutants" / f"{bug}.diff", Path(tmp_path, "fix.diff")
    fix.write_text(bug.read_text().replace("\n-  ", "\n\0").replace("\n+  ", "\n-  ").replace("\n\0", "\n+  "))
    assert prove(fix, bug) == ("PROVEN", "")


@pytest.mark.parametrize("fix", FIXES, ids=named)
def test_a_sound_poller_is_proven(fix, prove):
    assert prove(fix, bug_of(fix)) == ("PROVEN", "")


@pytest.mark.full
@pytest.mark.parametrize("fix", FIXES, ids=named)
def test_a_sound_poller_is_proven_under_every_fault(fix, prove):
    assert prove(fix, bug_of(fix), "--depth", "standard", *only("duplicate-webhook")) == ("PROVEN", "")
