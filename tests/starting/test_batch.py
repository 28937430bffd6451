import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from support import DEMO, QUICK, ROOT, SHOPS, Lab, only, saved_runs, tillproof
from tillproof.storage import archive
from tillproof.targets import load, source

EVERY_DEMO = ["demo-node", "demo-python", "demo-php", "demo-stripe"]


def table(ran):
    return {one["target"]: (one["verdict"], one["findings"]) for one in ran.json["targets"]}


@contextmanager
def cluster(folder):
    """Two workers on loopback, each with a folder of its own. Gives the address, and the worker that is at work."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None))
        client, workers = stack.enter_context(Client(scheduler)), {}
        for name in ("one", "two"):
            (folder / name).mkdir()
            command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--name", name]
            flags = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
            workers[name] = stack.enter_context(
                subprocess.Popen(command + flags, cwd=folder / name, stderr=subprocess.DEVNULL)
            )
            stack.callback(workers[name].kill)
        client.wait_for_workers(2, timeout=120)

        def busy():
            return next((workers[one.name] for one in scheduler.scheduler.workers.values() if one.processing), None)

        yield scheduler.scheduler_address, busy


def test_two_jobs_play_the_same_runs_as_one(lab, tmp_path):
    def runs(jobs):
        tillproof("scan", lab.folder, *only("lost-reply"), "--seeds", 2, "--jobs", jobs, "--out", tmp_path / jobs)
        return [(run.key, run.seed, run.schedule, list(run.failures)) for run in saved_runs(tmp_path / jobs)]

    assert len(alone := runs("1")) > 3
    assert runs("2") == alone


def test_a_failure_stops_no_other_target_and_a_batch_resumes(lab, tmp_path):
    slow = shutil.copytree(SHOPS / "lab-node", tmp_path / "slow")
    text = (slow / "tillproof.toml").read_text()
    (slow / "tillproof.toml").write_text(text.replace("[shop]\n", '[shop]\nbuild = ["sleep 600"]\n'))
    (listing := tmp_path / "shops.txt").write_bytes("\ufeff# Shops\r\nläb shop\r\n\r\nno-such-shop".encode())
    flags = (*QUICK, *only("happy-path"), "--out", tmp_path / "out", "--json")
    ran = tillproof("batch", listing, *flags)
    good, missing = ran.json["targets"]
    assert (ran.code, good["verdict"], missing["verdict"]) == (3, "PASS", "ERROR")
    assert f'href="{good["folder"]}/report.html"' in (tmp_path / "out" / "index.html").read_text()

    # A second is too short for any scan, so a PASS is the one that was kept.
    again = tillproof("batch", slow, listing, *flags, "--timeout", "1s").json["targets"]
    assert ("--timeout" in again[0]["error"], again[1]) == (True, good)
    lab.env(CHANGED="1")
    assert tillproof("batch", listing, *flags, "--timeout", "0.1s").json["targets"][0]["verdict"] == "ERROR"


@pytest.mark.full
@pytest.mark.parametrize(
    ("names", "flags"),
    [
        pytest.param([], only("lost-reply"), id="one scenario"),
        pytest.param(EVERY_DEMO, only("race", "lost-reply", "duplicate-webhook"), id="every demo"),
    ],
)
def test_a_cluster_finds_the_same_though_a_worker_is_killed(names, flags, tmp_path):
    own = shutil.copytree(DEMO, tmp_path / "own shop")
    (own / "tillproof.toml").write_text((DEMO / "tillproof.toml").read_text().replace('"demo-node"', '"own"'))
    command = ("batch", own, *names, *QUICK, *flags, "--json")
    local = tillproof(*command, "--out", tmp_path / "local")
    with cluster(tmp_path) as (address, busy), ThreadPoolExecutor() as pool:
        remote = pool.submit(tillproof, *command, "--scheduler", address, "--out", tmp_path / "remote")
        while not (worker := busy()):
            assert not remote.done(), remote.result()
            time.sleep(0.05)
        time.sleep(1.5)
        worker.kill()
        assert table(remote.result()) == table(local)
    assert {verdict for verdict, _ in table(local).values()} == {"FAIL"}
    scan = json.loads((tmp_path / "remote" / remote.result().json["targets"][0]["folder"] / "result.json").read_text())
    assert json.loads(Path(scan["findings"][0]["replay"]).read_text())["origin"]["given"] == str(own / "tillproof.toml")


def test_a_cluster_scans_with_stand_ins_and_a_shop_that_needs_its_key_file_is_scanned_here(lab, tmp_path):
    (lab.folder / ".env").write_text("COURIER=made-up-value\n")
    needy = shutil.copytree(lab.folder, tmp_path / "needy")
    (needy / "signing.key").write_text("made-up-key")
    lab.edit('"node migrate.js"', '"grep -q COURIER .env && ! grep -q up-value .env", "node migrate.js"')
    Lab(needy).edit('"node migrate.js"', '"test -e signing.key", "node migrate.js"')
    with cluster(tmp_path) as (address, _):
        flags = (*QUICK, *only("happy-path"), "--json", "--scheduler", address, "--out", lab.out)
        ran = tillproof("batch", lab.folder, needy, *flags)
    rows = ran.json["targets"]
    assert [(row["verdict"], row["altered"]) for row in rows] == [("PASS", [".env"]), ("PASS", [])], ran.stdout
    assert ran.stderr.count("scanned here") == 1
    origin = archive.read_search(lab.out / rows[0]["folder"]).origin
    assert origin.digest == source.digest(load.load(str(lab.folder)))


def test_the_wheel_holds_all_that_a_scan_needs(lab, tmp_path):
    """Its libraries are those of these tests. The next test installs them too."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site", ROOT]
    subprocess.run(pip, check=True)

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    bundled = python("-c", "from tillproof.machine import paths; print(paths.bundled('adapters'))")
    assert Path(bundled.strip()).is_relative_to(tmp_path / "site")
    printed = python("-m", "tillproof", "scan", lab.folder, *QUICK, *only("happy-path"), "--json", "--out", lab.out)
    assert (json.loads(printed)["verdict"], (lab.out / "report.html").is_file()) == ("PASS", True)


@pytest.mark.full
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_outside_the_checkout_the_demo_is_proven(way, tmp_path):
    def run(*command):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "venv", "venv")
    source = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        run("venv/bin/pip", "wheel", "--no-deps", ROOT)
        (source,) = tmp_path.glob("*.whl")
    run("venv/bin/pip", "install", "--no-compile", source)
    assert json.loads(run("venv/bin/tillproof", "demo", "--json"))["status"] == "PROVEN"
    assert "PASS" in run("venv/bin/tillproof", "eval", "grade", "seat-booking", "reference", "--depth", "quick")
