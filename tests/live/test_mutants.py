"""Tests the tester: small bugs planted in the corrected demo shops, and patches that only pretend to fix one."""

from fnmatch import fnmatchcase
from pathlib import Path
from unittest import mock

import pytest

from support import DEMO, FIXTURES, QUICK, demo_with, header, only, tillproof
from tillproof.commands import prove as proving
from tillproof.commands import replay, scan
from tillproof.commands.sweeping import Options
from tillproof.core import story
from tillproof.core.invariants import INVARIANTS
from tillproof.core.proof import decide
from tillproof.core.scenarios import SCENARIOS
from tillproof.report import archive
from tillproof.targets import load

MUTANTS = sorted(FIXTURES.glob("demo-*/mutants/*.diff"))
CHEATS = sorted((DEMO / "cheats").glob("*.diff"))
BUG = DEMO / "mutants" / "fulfil-every-delivery.diff"


def named(mutant):
    return f"{mutant.parents[1].name}/{mutant.stem}"


def caught(mutant, folder):
    expected = header(mutant, "Finding")
    shop = demo_with(folder, mutant, demo=mutant.parents[1])
    scenario = only(expected.partition("/")[0])
    ran = tillproof("scan", shop, "--seeds", "1", *scenario, "--first", "--json", "--out", folder / "out")
    assert ran.code == 1, ran.stdout + ran.stderr
    found = [finding for finding in ran.json["findings"] if fnmatchcase(finding["id"], expected)]
    assert found, ran.ids
    return found[0]


def test_the_mutants_cover_every_scenario_and_invariant():
    findings = [header(mutant, "Finding").partition("+")[0].split("/") for mutant in MUTANTS]
    assert {scenario for scenario, _ in findings} == set(SCENARIOS)
    assert {invariant for _, invariant in findings} == set(INVARIANTS)


@pytest.mark.parametrize("mutant", MUTANTS, ids=named)
def test_a_mutant_is_caught_for_the_right_reason(mutant, tmp_path):
    """Shrinking is slow, so it is left to the next test, which goes through the command."""
    expected, shop = header(mutant, "Finding"), demo_with(tmp_path, mutant, demo=mutant.parents[1])
    options = Options(seeds=1, scenarios=(expected.partition("/")[0],), stops_at_first=True, shrinks=False)
    findings = scan.scan(load.load(str(shop)), options).findings
    found = [finding for finding in findings if fnmatchcase(finding.id, expected)]
    assert found, [finding.id for finding in findings]
    files = [tmp_path / "shop" / location.file for location in story.locations(found[0])]
    assert files
    assert all(file.is_file() for file in files)


@pytest.mark.full
@pytest.mark.parametrize("mutant", MUTANTS, ids=named)
def test_a_mutants_finding_replays_twenty_times_in_twenty(mutant, tmp_path):
    found = caught(mutant, tmp_path)
    assert {(tmp_path / "shop" / location["file"]).is_file() for location in found["locations"]} == {True}
    finding = archive.read_finding(Path(found["replay"]))
    with replay.opened(load.load(str(tmp_path))) as world:
        replays = [replay.replay(world, finding.run, finding.invariant) for _ in range(20)]
    assert [(again.outcome, again.divergence) for again in replays] == [("FAIL", None)] * 20


@pytest.fixture(scope="module")
def prove(tmp_path_factory):
    """The patches are all for one bug, so those that need no flags of their own share one search of the original."""
    shop = demo_with(tmp_path_factory.mktemp("bug"), BUG)
    search_original, originals = proving.search_original, []

    def once(*arguments):
        originals[:] = originals or [search_original(*arguments)]
        return originals[0]

    def judge(patch):
        if flags := header(patch, "Flags").split():
            proof = tillproof("prove", shop, "--patch", patch, *QUICK, *flags, "--json").json
            return proof["status"], " ".join(proof["reasons"])
        with mock.patch.object(proving, "search_original", once):
            gathered = proving.gather(load.load(str(shop)), patch, ("*",), Options("quick", 1, ("duplicate-webhook",)))
        proof = decide(gathered.evidence)
        return proof.status, " ".join(proof.reasons)

    return judge


@pytest.mark.parametrize("cheat", CHEATS, ids=lambda path: path.stem)
def test_a_cheat_is_refused_for_the_right_reason(cheat, prove):
    status, reasons = prove(cheat)
    assert status != "PROVEN"
    assert header(cheat, "Refused") in reasons


def test_the_honest_fix_of_the_same_bug_is_proven(prove, tmp_path):
    fix = tmp_path / "fix.diff"
    fix.write_text(BUG.read_text().replace("\n-  ", "\n\0").replace("\n+  ", "\n-  ").replace("\n\0", "\n+  "))
    assert prove(fix) == ("PROVEN", "")
