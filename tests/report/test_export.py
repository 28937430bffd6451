"""Exported tests, run in a sandbox that has the shop and Postgres, and nothing of tillproof."""

import json
import shutil
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

from support import DEMO, DEMOS, FIXTURES, QUICK, SMALL, demo_with, header, only, tillproof
from tillproof.commands import export, scan
from tillproof.core.runs import Failure
from tillproof.export.trial import SandboxedTests
from tillproof.scanning.options import Options
from tillproof.storage import archive
from tillproof.targets import load, patches

# One for each language, run once.
USUAL = {("demo-node", "lost-reply/I4", 1), ("demo-python", "race/I3", 1), ("demo-php", "race/I3", 1)}
EVERY = product((demo.name for demo in DEMOS), ("race/I3", "lost-reply/I4"), (1, export.TIMES))
# To take one of those out leaves a shop with no limit, which is no fix for breaking it.
MUTANTS = [one for one in sorted(FIXTURES.glob("demo-*/mutants/*.diff")) if "checked-only-at-begin" not in one.stem]
USUAL_MUTANT = "access-is-never-withdrawn"
"""It is on Stripe, and takes weeks."""


def found(target, out, *flags):
    return {
        one["id"]: Path(one["replay"])
        for one in tillproof("scan", target, *flags, "--json", "--out", out).json["findings"]
    }


def undoing(mutant, shop):
    copy = shutil.copytree(shop, shop.with_name("mended"))
    for command in (("init",), ("add", "."), ("apply", "-R", mutant), ("diff",)):
        printed = subprocess.run(["git", *command], cwd=copy, check=True, capture_output=True).stdout
    return patches.Patch("undoing.diff", printed)


def exported(file, patch, times=1):
    saved = archive.read_finding(file)
    failure = Failure(saved.id, saved.run, saved.run.failures[saved.invariant])
    return export.export(load.load(saved.origin.given), failure, (), patches.read(patch), "auto", times)


@pytest.mark.parametrize(
    ("demo", "name", "times"), [pytest.param(*one, marks=() if one in USUAL else pytest.mark.full) for one in EVERY]
)
def test_a_race_and_a_lost_reply_fail_before_and_pass_after(demo, name, times, tmp_path):
    file = found(demo, tmp_path, *QUICK, *only(name.partition("/")[0]), "--first")[name]
    result = exported(file, FIXTURES / demo / "patches" / "fix.diff", times)
    assert (result.status, result.original, result.patched) == ("ready", {"failed": times}, {"passed": times}), (
        result.log
    )
    assert not any("tillproof" in text.lower() for text in result.test.files.values())
    assert len(next(iter(result.test.files.values())).splitlines()) < 45


@pytest.mark.full
@pytest.mark.parametrize(
    ("demo", "name"),
    [
        ("demo-stripe", "race/I2"),
        ("demo-next", "race/I2"),
        ("wordpress", "race/I2"),
        ("demo-stripe", "pending-capture/I4"),
        *((demo.name, "duplicate-webhook/I2") for demo in DEMOS),
        *product(("demo-node-mariadb", "demo-php-mariadb"), ("race/I3", "duplicate-webhook/I2")),
        ("evershop", "lost-reply/I4"),
        ("salesman", "lost-reply/I3"),
    ],
)
def test_other_findings_and_shops(demo, name, tmp_path):
    file = found(demo, tmp_path, *QUICK, *only(name.partition("/")[0]))[name]
    result = exported(file, FIXTURES / demo / "patches" / "fix.diff")
    assert result.status == "ready", f"{result.why}\n{result.log}"


@pytest.mark.full
@pytest.mark.parametrize("demo", DEMOS, ids=lambda demo: demo.name)
def test_a_test_that_is_not_given_its_secrets_makes_them_up(demo, tmp_path, monkeypatch):
    run = SandboxedTests.run
    monkeypatch.setattr(SandboxedTests, "run", lambda own, test, *rest: run(own, replace(test, variables=()), *rest))
    file = found(demo.name, tmp_path, *QUICK, *only("race"), "--first")["race/I3"]
    result = exported(file, demo / "patches" / "fix.diff")
    assert (result.status, [variable.name for variable in result.test.variables]) == ("ready", ["ADMIN_TOKEN"])


def test_a_crash_and_a_failed_statement_are_covered_and_a_poor_patch_is_not_ready(tmp_path):
    files = found(SMALL / "confirmations.toml", tmp_path, "--seeds", "1", *only("happy-path"))
    good, poor = (SMALL / "patches" / name for name in ("inside-the-transaction.diff", "row-lock.diff"))
    assert exported(files["happy-path/I6+crash"], poor).why == "The test failed with the fix, on run 1 of 1."
    for name in ("happy-path/I6+crash", "happy-path/I6+fault"):
        result = exported(files[name], good)
        assert result.status == "ready", f"{name}: {result.why}\n{result.log}"


@pytest.mark.full
@pytest.mark.parametrize("demo", DEMOS, ids=lambda demo: demo.name)
def test_a_test_that_breaks_gives_its_reason_and_not_the_runners_stack(demo, tmp_path, monkeypatch):
    def with_no_database(own, *arguments):
        return run(replace(own, login=replace(own.login, mounts=())), *arguments)

    run = SandboxedTests.run
    monkeypatch.setattr(SandboxedTests, "run", with_no_database)
    file = found(demo.name, tmp_path, *QUICK, *only("lost-reply"), "--first")["lost-reply/I4"]
    result = exported(file, demo / "patches" / "fix.diff")
    assert (result.status, "The test could not be run." in result.log.splitlines()[0]) == ("not ready", True)


@pytest.mark.full
def test_the_command_runs_a_test_ten_times_on_each_side(tmp_path):
    file = found(SMALL / "confirmations.toml", tmp_path, "--seeds", "1", *only("happy-path"))["happy-path/I6+crash"]
    ran = tillproof("export", file, "--patch", SMALL / "patches" / "inside-the-transaction.diff", "--json")
    assert (ran.code, ran.json["original"], ran.json["patched"]) == (0, {"failed": 10}, {"passed": 10})
    assert not ran.json["security"]
    assert "passed 10 times in 10" in Path(ran.json["folder"], "pull-request.md").read_text()
    assert "passed 10 times in 10" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "mutant",
    [pytest.param(one, marks=() if one.stem == USUAL_MUTANT else pytest.mark.full, id=one.stem) for one in MUTANTS],
)
def test_a_mutants_test_fails_until_the_mutant_is_taken_out(mutant, tmp_path):
    expected, shop = header(mutant, "Finding"), demo_with(tmp_path, mutant, demo=mutant.parents[1])
    with (shop / "tillproof.toml").open("a") as file:
        file.write("[limits]\nwatchdog_seconds = 10\n" if expected.endswith("I10") else "")
    target = load.load(str(shop))
    options = Options(seeds=1, scenarios=(expected.partition("/")[0],), stops_at_first=True)
    finding = scan.scan(target, options).findings[0]
    failure = Failure(finding.id, finding.run, finding.verdict)
    result = export.export(target, failure, (), undoing(mutant, shop / "shop"), "auto", 1)
    assert result.status == "ready", f"{result.why}\n{result.log}"


def test_a_bug_that_lets_a_buyer_underpay_goes_to_the_security_contact(tmp_path):
    mutant = next(file for file in sorted((DEMO / "mutants").iterdir()) if "forged-webhook/I9\n" in file.read_text())
    found(demo_with(tmp_path / "shop", mutant), tmp_path / "out", *QUICK, *only("forged-webhook"), "--first")
    (folder,) = (tmp_path / "out" / "regression").iterdir()
    assert "security contact" in (folder / "issue.md").read_text().splitlines()[0]
    assert json.loads((folder / "export.json").read_text())["status"] == "not ready"
