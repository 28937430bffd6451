"""replay, attack and rejudge, on the findings of one small scan."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import DEMO, QUICK, ROOT, SMALL, demo_with, only, tillproof
from tillproof.machine import paths

STORED = ROOT / "tests" / "formats" / "1"


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    """Scanned once for all of pytest's workers, so no test may change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "saved-scan"
    target, printed = folder / "shop" / "confirmations.toml", folder / "printed.json"
    with paths.locked(folder.with_suffix(".lock")):
        if not printed.exists():
            shutil.copytree(SMALL, target.parent, dirs_exist_ok=True)
            ran = tillproof("scan", target, "--seeds", "1", *only("race"), "--json", "--out", folder / "out")
            printed.write_text(ran.stdout)
    result = json.loads(printed.read_text())
    return SimpleNamespace(target=target, out=folder / "out", found={f["id"]: f for f in result["findings"]})


def attack(target, tmp_path, *steps, **rest):
    file = tmp_path / "attack.json"
    file.write_text(json.dumps({"summary": "A test.", "steps": steps, **rest}))
    return tillproof("attack", target, file, "--json")


def test_a_race_is_shrunk_and_its_cause_is_told(scanned):
    race = scanned.found["race/I2"]
    assert race["case"].startswith("2 calls")
    assert race["why"].startswith("pay#1 read `orders` at confirmations.js:16, pay#2 committed at ")
    assert race["why"].endswith("pay#1 then wrote `orders` at confirmations.js:18.")
    assert {"file": "confirmations.js", "line": 16} in race["locations"]
    assert len(json.loads(Path(race["replay"]).read_text())["run"]["schedule"]["pauses"]) == 1


def test_a_crash_and_a_failed_statement_at_one_place_are_one_cause(scanned):
    assert scanned.found["race/I6+crash"]["crash"]
    assert scanned.found["race/I6+crash"]["same_cause"] == ["race/I6+fault"]


@pytest.mark.parametrize("name", ["race/I2", "race/I6+crash", "race/I6+fault"])
def test_a_finding_replays_and_its_attack_is_confirmed(scanned, name):
    again = tillproof("replay", scanned.found[name]["replay"], "--json")
    assert (again.code, again.json["diverged"], again.json["source_changed"]) == (1, None, False)
    attacked = tillproof("attack", scanned.target, scanned.found[name]["attack"], "--json")
    assert (attacked.code, attacked.json["status"], attacked.json["runs"]) == (1, "confirmed", 1)


def test_a_replay_on_changed_code_says_where_it_diverged(scanned):
    ran = tillproof("replay", scanned.found["race/I2"]["replay"], "--patch", SMALL / "patches" / "row-lock.diff")
    assert ran.code == 3
    (line,) = [line for line in ran.stdout.splitlines() if line.startswith("Diverged")]
    assert "FOR UPDATE` at confirmations.js:16" in line


def test_rejudging_keeps_what_stands_and_withdraws_what_does_not(scanned, tmp_path):
    copy = shutil.copytree(scanned.out, tmp_path / "copy")
    assert tillproof("rejudge", copy, "--json").ids == set(scanned.found)
    for file in (copy / "search.json", *(copy / "runs").iterdir()):
        file.write_text(file.read_text().replace('"exactly-once"', '"at-most-once"'))
    ran = tillproof("rejudge", copy, "--json")
    assert (ran.ids, sorted(ran.json["withdrawn"])) == ({"race/I2"}, ["race/I6+crash", "race/I6+fault"])


def test_a_proof_can_be_judged_again(tmp_path):
    patch = SMALL / "patches" / "row-lock.diff"
    tillproof("prove", SMALL / "confirmations.toml", "--patch", patch, *QUICK, *only("race"), "--out", tmp_path)
    assert tillproof("rejudge", tmp_path, "--json").json["status"] == "PROVEN"


def test_format_1_still_opens():
    assert tillproof("rejudge", STORED, "--json").ids == {"race/I2"}
    assert tillproof("replay", STORED / "findings" / "race-I2.json", "--target", SMALL / "confirmations.toml").code == 1


def test_a_report_is_the_same_where_the_locale_is_not_utf_8(tmp_path):
    copy = shutil.copytree(STORED, tmp_path / "copy")
    assert tillproof("report", copy).code == 0
    usual = (copy / "report.html").read_bytes()
    (copy / "report.html").unlink()
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-m", "tillproof", "report", copy], env=env, check=True)
    assert (copy / "report.html").read_bytes() == usual


def paused(call, **more):
    return {
        "id": "A",
        "action": "pay",
        "pause": {"when": "before", "call": call, "meanwhile": [[{"id": "B", "action": "pay"}]], **more},
    }


def test_an_attack_with_a_pause(tmp_path):
    target = SMALL / "confirmations.toml"
    assert attack(target, tmp_path, [paused("db.update", matching="orders")]).json["status"] == "confirmed"
    never_comes = attack(target, tmp_path, [paused("mail.send")])
    assert (never_comes.code, never_comes.json["status"], never_comes.json["runs"]) == (0, "not confirmed", 31)
    holding_the_lock = attack(target, tmp_path, [paused("db.commit")])
    assert (holding_the_lock.code, holding_the_lock.json["status"]) == (3, "inconclusive")


def test_an_attack_with_a_crash(tmp_path):
    press = {"id": "A", "action": "pay", "retries": 1, "crash": {"when": "after", "call": "db.commit"}}
    assert attack(SMALL / "confirmations.toml", tmp_path, [press]).ids == {"attack/I6+crash"}
    never_comes = attack(
        SMALL / "confirmations.toml", tmp_path, [{**press, "crash": {"when": "after", "call": "mail.send"}}]
    )
    assert never_comes.json["status"] == "not confirmed"
    assert "never came" in never_comes.json["notes"][0]


def test_an_attack_with_faults_breaks_the_demo_and_not_its_fix(tmp_path):
    lost = ([{"id": "A", "action": "pay", "retries": 1}],), {"faults": {"createCharge": ["timeout_after"]}}
    assert "attack/I4" in attack("demo-node", tmp_path, *lost[0], **lost[1]).ids
    assert attack(demo_with(tmp_path), tmp_path, *lost[0], **lost[1]).json["status"] == "not confirmed"


def test_an_attack_with_refunds(tmp_path):
    refunds = [[{"id": f"R{total}", "action": "refund", "total": total}] for total in (300, 1000)]
    events = [
        [{"id": f"E{total}", "action": "deliver", "event": "refunded", "refundedTotal": total}] for total in (300, 1000)
    ]
    shop = demo_with(tmp_path, DEMO / "mutants" / "refund-total-as-delta.diff")
    assert attack(shop, tmp_path, [{"id": "A", "action": "pay"}], *refunds, *events).ids == {"attack/I8"}


PAY = {"id": "A", "action": "pay"}
INVALID = {
    "unknown key": ([[{**PAY, "retry": 1}]], "retry"),
    "unknown action": ([[{"id": "A", "action": "steal"}]], "action"),
    "empty group": ([[]], "at least 1"),
    "same id": ([[PAY, PAY]], "two requests"),
    "too many": ([[{"id": f"A{n}", "action": "pay"} for n in range(17)]], "more than 16"),
    "unknown call": ([[{**PAY, "crash": {"when": "after", "call": "db.explode"}}]], "db.commit"),
    "no such refund": ([[{"id": "A", "action": "deliver", "event": "refunded", "refundedTotal": 5}]], "no earlier"),
    "refund with a retry": ([[{"id": "A", "action": "refund", "total": 5, "retries": 1}]], "takes no retries"),
}


@pytest.mark.parametrize(("steps", "word"), INVALID.values(), ids=INVALID)
def test_an_invalid_attack(steps, word, tmp_path):
    ran = attack("demo-node", tmp_path, *steps)
    assert (ran.code, ran.json["status"]) == (2, "invalid")
    assert word in ran.stderr


@pytest.mark.parametrize("command", ["replay", "rejudge"])
def test_a_file_of_another_kind_is_refused(command):
    assert tillproof(command, ROOT / "package.json").code == 2
