"""A real scan that is stopped loses nothing."""

import json
import os
import signal

import engines
from support import only, tillproof


def test_resume_needs_a_folder():
    ran = tillproof("scan", "demo-node", "--resume")
    assert (ran.code, "--resume needs --out" in ran.stderr) == (2, True)


def test_a_scan_that_is_killed_and_then_interrupted_ends_with_every_finding(tmp_path):
    out = tmp_path / "out"
    scan = ("scan", "demo-node", "--depth", "quick", "--seeds", "1", *only("lost-reply", "duplicate-webhook"))

    def saved():
        return len(list(out.glob(".tillproof-resume/*/*.json")))

    with engines.started(out, *scan) as engine:
        engine.until(saved)
        os.kill(engine.pid, signal.SIGKILL)
        engine.ended()
    with engines.started(out, *scan, "--resume") as engine:
        engine.until(lambda: "Found duplicate-webhook/I2" in engine.said)
        os.kill(engine.pid, signal.SIGTERM)
        assert (engine.ended(), "--resume --out" in engine.said) == (130, True)
    partial = json.loads((out / "result.json").read_text())
    assert (partial["verdict"], partial["bound"]["finished"]) == ("FAIL", False)
    assert tillproof("replay", out / "findings" / "duplicate-webhook-I2.json").code == 1

    before = saved()
    ran = tillproof(*scan, "--resume", "--out", out, "--json")
    played = [line for line in (out / "log.jsonl").read_text().splitlines() if json.loads(line)["event"] == "run"]
    assert (ran.code, ran.json["bound"]["finished"], len(played) + before) == (1, True, ran.json["runs"])
    assert ran.ids == {"lost-reply/I4", "lost-reply/I7", *(f"duplicate-webhook/I{number}" for number in (2, 3, 4))}
    assert not (out / ".tillproof-resume").exists()


def test_runs_of_other_source_or_flags_are_neither_resumed_nor_lost(lab):
    scan = ("scan", lab.folder, "--seeds", "1", *only("happy-path"), "--out", lab.out)
    assert tillproof(*scan, "--budget", "1s", "--jobs", "1").code == 3
    other = tillproof(*scan, "--depth", "quick", "--resume")
    assert (other.code, "begins afresh" in other.stderr) == (0, True)
    assert "Resuming, with" in tillproof(*scan, "--budget", "0.001s", "--resume").stderr
    lab.edit("// A correct shop.", "// Another shop.", "server.js")
    assert "begins afresh" in tillproof(*scan, "--budget", "0.001s", "--resume").stderr
