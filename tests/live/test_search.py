"""The search on small shops whose truth is known."""

import shutil

import pytest

from support import QUICK, SMALL, demo_with, only, saved_runs, tillproof
from tillproof.commands import scan
from tillproof.scenarios.catalogue import SCENARIOS
from tillproof.scenarios.plans import A_MINUTE, APPROVE, PAY, Plan, Scenario, together
from tillproof.targets import load

SMALL_SHOPS = ("outbox", "serializable")
LEVELS = {
    "READ COMMITTED": {"lost update", "read skew", "write skew"},
    "REPEATABLE READ": {"write skew"},
    "SERIALIZABLE": set(),
}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("anomaly", sorted(LEVELS["READ COMMITTED"]))
def test_it_finds_exactly_the_anomalies_that_each_isolation_level_allows(level, anomaly, tmp_path, monkeypatch):
    two_calls = Plan("2 calls", (APPROVE, together(PAY, PAY), A_MINUTE))
    monkeypatch.setitem(SCENARIOS, "race", Scenario("race", (two_calls,)))
    file = shutil.copytree(SMALL, tmp_path / "shop") / "anomalies.toml"
    file.write_text(file.read_text().replace("[shop.env]", f'[shop.env]\nLEVEL = "{level}"\nANOMALY = "{anomaly}"'))
    found = scan.scan(load.load(str(file)), scan.Options("standard", 1, ("race",)))
    assert (found.bound.finished, found.unknown) == (True, ())
    assert [finding.id for finding in found.findings] == ["race/I2"] * (anomaly in LEVELS[level])


def prove(patch, depth):
    arguments = ("--patch", SMALL / "patches" / patch, "--depth", depth, "--seeds", "1", *only("race"), "--json")
    return tillproof("prove", SMALL / "confirmations.toml", *arguments).json


@pytest.mark.full
def test_a_row_lock_that_confirms_after_the_commit_passes_quick():
    proof = prove("row-lock.diff", "quick")
    assert (proof["status"], proof["fixed"], proof["bound"]["replicas"]) == ("PROVEN", ["race/I2"], 2)


@pytest.mark.full
def test_but_at_standard_a_crash_loses_the_confirmation():
    proof = prove("row-lock.diff", "standard")
    assert (proof["status"], "race/I2" in proof["fixed"]) == ("PARTIAL", True)
    assert "race/I6+crash" in proof["remaining"]


@pytest.mark.full
def test_confirming_inside_the_transaction_is_proven():
    proof = prove("inside-the-transaction.diff", "standard")
    assert (proof["status"], proof["remaining"]) == ("PROVEN", [])
    assert {"race/I2", "race/I6+crash"} <= set(proof["fixed"])
    assert proof["bound"]["sweeps"] == ["fixed start orders", "serial orders", "single preemptions", "single faults"]


def correct_shop(name, folder):
    return demo_with(folder) if name == "row-lock" else SMALL / f"{name}.toml"


@pytest.mark.parametrize("name", ["row-lock", *SMALL_SHOPS])
@pytest.mark.full
def test_a_correct_shop_passes_every_scenario(name, tmp_path):
    ran = tillproof("scan", correct_shop(name, tmp_path), *QUICK, "--json")
    assert (ran.code, ran.json["findings"], ran.json["unknown"]) == (0, [], [])


@pytest.mark.full
def test_random_priorities_leave_a_correct_shop_alone(tmp_path):
    flags = ("--depth", "deep", "--budget", "6m", *only("duplicate-webhook"), "--json", "--out", tmp_path)
    assert tillproof("scan", SMALL / "outbox.toml", *flags).json["verdict"] == "PASS"
    assert any(len(run.schedule.pauses) > 2 for run in saved_runs(tmp_path))
