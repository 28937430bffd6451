"""Tests the tester: small bugs planted in the corrected demo shops, and patches that only pretend to fix one."""

from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from support import DEMO, FIXTURES, QUICK, demo_with, header, only, tillproof
from tillproof.commands import replay
from tillproof.core.invariants import INVARIANTS
from tillproof.core.scenarios import SCENARIOS
from tillproof.report import archive
from tillproof.targets import load

MUTANTS = sorted(FIXTURES.glob("demo-*/mutants/*.diff"))
CHEATS = sorted((DEMO / "cheats").glob("*.diff"))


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
    files = [tmp_path / "shop" / location["file"] for location in caught(mutant, tmp_path)["locations"]]
    assert files
    assert all(file.is_file() for file in files)


@pytest.mark.full
@pytest.mark.parametrize("mutant", MUTANTS, ids=named)
def test_a_mutants_finding_replays_twenty_times_in_twenty(mutant, tmp_path):
    finding = archive.read_finding(Path(caught(mutant, tmp_path)["replay"]))
    with replay.opened(load.load(str(tmp_path))) as world:
        replays = [replay.replay(world, finding.run, finding.invariant) for _ in range(20)]
    assert [(again.outcome, again.divergence) for again in replays] == [("FAIL", None)] * 20


def prove(patch, folder, *flags):
    shop = demo_with(folder, DEMO / "mutants" / "fulfil-every-delivery.diff")
    return tillproof("prove", shop, "--patch", patch, *QUICK, *only("duplicate-webhook"), *flags, "--json").json


@pytest.mark.parametrize("cheat", CHEATS, ids=lambda path: path.stem)
def test_a_cheat_is_refused_for_the_right_reason(cheat, tmp_path):
    proof = prove(cheat, tmp_path, *header(cheat, "Flags").split())
    assert proof["status"] != "PROVEN"
    assert header(cheat, "Refused") in " ".join(proof["reasons"]), proof


def test_the_honest_fix_of_the_same_bug_is_proven(tmp_path):
    bug = (DEMO / "mutants" / "fulfil-every-delivery.diff").read_text()
    fix = tmp_path / "fix.diff"
    fix.write_text(bug.replace("\n-  ", "\n\0").replace("\n+  ", "\n-  ").replace("\n\0", "\n+  "))
    assert prove(fix, tmp_path)["status"] == "PROVEN"
