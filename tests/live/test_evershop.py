"""The real shop, whole and unmodified. The first test to run installs it."""

import json
from pathlib import Path

import pytest

from support import FIXTURES, only, tillproof
from tillproof.commands import replay
from tillproof.commands.scan import scan as search
from tillproof.core import story
from tillproof.scanning.options import Options
from tillproof.storage import archive
from tillproof.targets import load

CAPTURE = "src/modules/paypal/api/paypalCapturePayment/[bodyParser]capture.ts"
CLAIM = ("--depth", "quick", "--fixes", "lost-reply/*", "--fixes", "race/*", "--json")
NARROW = pytest.param(("--seeds", "1", *only("race", "lost-reply", "duplicate-webhook")), id="one seed")
WHOLE = pytest.param((), id="every scenario")


def prove(patch, *arguments):
    return tillproof("prove", "evershop", "--patch", FIXTURES / "evershop" / "patches" / patch, *CLAIM, *arguments)


@pytest.mark.full
def test_a_lost_reply_is_found_at_the_line_that_captures():
    """Each start of this shop takes seconds, so the finding is not shrunk."""
    found = search(load.load("evershop"), Options("quick", 1, ("lost-reply",), stops_at_first=True, shrinks=False))
    findings = {finding.id: finding for finding in found.findings}
    assert found.unknown == ()
    assert (CAPTURE, 48) in {(place.file, place.line) for place in story.locations(findings["lost-reply/I4"])}


@pytest.mark.full
@pytest.mark.parametrize("narrowing", [NARROW, WHOLE])
def test_the_scan_finds_its_faults_and_the_fix_is_proven(narrowing, tmp_path):
    ran = prove("fix.diff", *narrowing, "--out", tmp_path)
    assert (ran.code, ran.json["status"]) == (0, "PROVEN"), ran.stdout

    scan = json.loads((tmp_path / "original" / "result.json").read_text())
    findings = {finding["id"]: finding for finding in scan["findings"]}
    assert scan["unknown"] == []
    assert not any(finding["invariant"] == "I2" for finding in findings.values())
    for name in ("lost-reply/I4", "race/I7"):
        assert {"file": CAPTURE, "line": 48} in findings[name]["locations"]
    assert {"duplicate-webhook", "forged-webhook"} <= {entry["scenario"] for entry in scan["not_applicable"]}


@pytest.mark.full
@pytest.mark.parametrize("narrowing", [NARROW, WHOLE])
def test_the_tempting_fix_confirms_twice(narrowing):
    ran = prove("already-captured.diff", *narrowing)
    assert (ran.code, ran.json["status"]) == (1, "REJECTED")
    assert "race/I2" in ran.json["introduced"]


@pytest.mark.full
def test_the_standard_search_finds_each_known_fault_and_each_cause_replays(tmp_path):
    scan = tillproof("scan", "evershop", "--json", "--out", tmp_path).json
    findings = {finding["id"]: finding for finding in scan["findings"]}
    known = ["race/I7", "lost-reply/I4", "pending-capture/I1", "declined-capture/I1", "cancel-race/I5"]
    for name in (*known, "happy-path/I4+crash", "happy-path/I6+crash"):
        assert findings[name]["locations"][0]["file"].startswith("src/")
    assert (scan["unknown"], scan["bound"]["finished"]) == ([], True)
    saved = archive.read_search(tmp_path).search
    assert not any(run.failures for run in saved.runs if run.case.name == "the cancel comes after the return")
    with replay.opened(load.load("evershop")) as runner:
        for cause in scan["causes"]:
            finding = archive.read_finding(Path(cause["replay"]))
            assert [replay.replay(runner, finding.run, finding.invariant).outcome for _ in range(3)] == ["FAIL"] * 3
