"""The real shop, whole and unmodified. The first test to run installs it."""

import json

import pytest

from support import FIXTURES, only, tillproof

CAPTURE = "src/modules/paypal/api/paypalCapturePayment/[bodyParser]capture.ts"
CLAIM = ("--depth", "quick", "--fixes", "lost-reply/*", "--fixes", "race/*", "--json")
WHOLE = pytest.param((), marks=pytest.mark.full, id="three seeds")


def prove(patch, *arguments):
    return tillproof("prove", "evershop", "--patch", FIXTURES / "evershop" / "patches" / patch, *CLAIM, *arguments)


@pytest.mark.parametrize("narrowing", [("--seeds", "1"), WHOLE])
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


@pytest.mark.parametrize("narrowing", [("--seeds", "1", *only("race", "lost-reply")), WHOLE])
def test_the_tempting_fix_confirms_twice(narrowing):
    ran = prove("already-captured.diff", *narrowing)
    assert (ran.code, ran.json["status"]) == (1, "REJECTED")
    assert "race/I2" in ran.json["introduced"]
