"""Whichever part dies, and whenever, nothing is called PASS or PROVEN and nothing is left behind."""

import json
import os
import signal
import time
from random import Random

import pytest

from engines import started
from support import QUICK, SMALL, only, tillproof
from tillproof.machine import paths

SCAN = ("scan", SMALL / "outbox.toml", *QUICK, *only("race", "outage", "forged-webhook"))
PARTS = {"Postgres": "postgres -D /pg/data --listen", "a backend": "postgres: shop", "the adapter": "host/main.js"}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 12))]


@pytest.fixture
def scratch(monkeypatch):
    """Short, and open to the sandbox's user."""
    with paths.scratch() as folder:
        folder.chmod(0o711)
        (own := folder / "t").mkdir()
        monkeypatch.setenv("TMPDIR", str(own))
        yield own


def await_a_moment(engine, seed, first):
    """Some way past one of the events that begin a scan."""
    random = Random(seed)
    events = random.randint(first, 16)
    engine.until(lambda: len(engine.events) >= events)
    time.sleep(random.random() * 0.3)


def assert_no_verdict(out):
    assert not (out / "result.json").exists()
    for file in out.rglob("*.json"):
        json.loads(file.read_text())


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_engine_takes_everything_with_it(seed, jobs, tmp_path):
    with started(tmp_path / "out", *SCAN, "--jobs", jobs) as engine:
        await_a_moment(engine, seed + jobs, first=1)
        os.kill(engine.pid, signal.SIGKILL)
        assert engine.ended() == -signal.SIGKILL
    assert_no_verdict(engine.out)


@pytest.mark.full
def test_ctrl_c_says_that_it_waits_for_the_jobs(tmp_path):
    with started(tmp_path / "out", *SCAN, "--jobs", 2) as engine:
        engine.until(lambda: "run" in engine.events)
        os.kill(engine.pid, signal.SIGINT)
        assert (engine.ended(), "Stopping, once the runs under way have ended" in engine.said) == (130, True)


def test_a_killed_scan_leaves_no_earlier_pass_in_its_place_and_the_next_one_sweeps_up(scratch, tmp_path):
    out, short = tmp_path / "out", ("scan", SMALL / "outbox.toml", *QUICK, *only("happy-path"))
    assert tillproof(*short, "--out", out).code == 0
    (out / "log.jsonl").unlink()
    with started(out, *SCAN) as engine:
        engine.until(lambda: "run" in engine.events)
        os.kill(engine.pid, signal.SIGKILL)
        engine.ended()
    assert_no_verdict(out)
    assert not (out / "junit.xml").exists()
    assert list(scratch.glob("tillproof-*"))
    with started(out, *short) as engine:
        assert engine.ended() == 0
    assert not list(scratch.glob("tillproof-*"))


@pytest.mark.parametrize("sign", ["runs", pytest.param("search.json", marks=pytest.mark.full)])
def test_an_engine_killed_as_it_writes_leaves_no_half_file(sign, tmp_path):
    with started(tmp_path / "out", "scan", SMALL / "outbox.toml", *QUICK, *only("outage")) as engine:
        engine.until((engine.out / sign).exists)
        os.kill(engine.pid, signal.SIGKILL)
        engine.ended()
    for file in engine.out.rglob("*.json"):
        json.loads(file.read_text())
    # It may just have got to the end.
    assert (engine.out / "report.html").exists() or not (engine.out / "result.json").exists()


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_scan_that_loses_a_part_is_unknown(part, seed, tmp_path):
    with started(tmp_path / "out", *SCAN) as engine:
        await_a_moment(engine, seed, first=3)
        engine.kill_part(PARTS[part])
        assert engine.ended() == 3, engine.said
    assert "Something killed it" in " ".join(engine.said.split())
    result = engine.out / "result.json"
    assert not result.exists() or json.loads(result.read_text())["verdict"] == "UNKNOWN"


@pytest.mark.parametrize("part", ["Postgres", pytest.param("the adapter", marks=pytest.mark.full)])
def test_a_proof_that_loses_a_part_neither_proves_nor_rejects(part, tmp_path):
    fix = SMALL / "patches" / "inside-the-transaction.diff"
    with started(
        tmp_path / "out", "prove", SMALL / "confirmations.toml", "--patch", fix, *QUICK, *only("race")
    ) as engine:
        engine.until(lambda: engine.events.count("phase") == 2 and engine.events[-2:] == ["run", "progress"])
        engine.kill_part(PARTS[part])
        assert engine.ended() == 3, engine.said
    assert "PROVEN" not in engine.said
