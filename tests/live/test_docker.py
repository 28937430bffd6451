"""The Docker backend against bubblewrap, and choosing between them. test_isolation.py tries both."""

import subprocess
import time
from contextlib import closing
from pathlib import Path

import docker
import pytest

from support import COMMAND, QUICK, only, saved_runs, tillproof
from tillproof.errors import MachineUnfit
from tillproof.machine import paths, programs
from tillproof.sandbox import choice
from tillproof.sandbox.docker.backend import Docker

pytestmark = pytest.mark.usefixtures("docker_engine")


@pytest.mark.full
@pytest.mark.parametrize("target", ["demo-node", "demo-python", "demo-php"])
def test_both_sandboxes_give_the_same_steps_and_findings(target, tmp_path):
    def scan(sandbox):
        ran = tillproof("scan", target, *QUICK, "--sandbox", sandbox, "--json", "--out", tmp_path / sandbox)
        assert (ran.code, ran.json.get("unknown")) == (1, []), ran.stderr
        findings = [(finding["id"], finding["summary"], finding["locations"]) for finding in ran.json["findings"]]
        return findings, [
            [(s.actor, s.name, s.outcome) for s in run.history.steps] for run in saved_runs(tmp_path / sandbox)
        ]

    assert scan("docker") == scan("bwrap")


def test_a_shop_is_patched_killed_and_restarted_in_a_container(lab):
    lab.env(EXPERIMENT="dieOnTheSecondPress")
    lab.edit("payment = $1 AND status = 'open' RETURNING", "payment = $1 RETURNING", "server.js")
    fix = lab.diff("server.js", "payment = $1 RETURNING", "payment = $1 AND status = 'open' RETURNING")
    ran = tillproof("prove", lab.folder, "--patch", fix, *QUICK, *only("lost-reply"), "--sandbox", "docker", "--json")
    assert ran.json["status"] == "PROVEN", ran.stdout


def test_containers_are_locked_down_and_end_when_the_engine_is_killed(lab):
    command = [*COMMAND, "scan", lab.folder, "--sandbox", "docker", "--jobs", "1", "-v"]
    with closing(docker.from_env()) as client, subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as engine:

        def ours():
            containers = client.containers.list(all=True, ignore_removed=True)
            return [one for one in containers if any(scratch in mount["Source"] for mount in one.attrs["Mounts"])]

        assert any("race" in line for line in engine.stderr)
        locks = (file.resolve() for file in Path(f"/proc/{engine.pid}/fd").iterdir())
        scratch = next(str(file.parent) for file in locks if file.name == "owner.lock")
        running = ours()
        engine.kill()
        assert sorted("org.testcontainers" in one.labels for one in running) == [False, True]
        for limits in (one.attrs["HostConfig"] for one in running):
            assert (limits["NetworkMode"], limits["CapDrop"], limits["ReadonlyRootfs"]) == ("none", ["ALL"], True)
            assert limits["Memory"] > 0 < limits["PidsLimit"]
        deadline = time.monotonic() + 60
        while ours() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert ours() == []


def test_a_base_image_that_is_missing_is_not_pulled(monkeypatch):
    monkeypatch.setenv("TILLPROOF_DOCKER_BASE", "registry.invalid/none:1")
    ran = tillproof("scan", "demo-node", "--sandbox", "docker")
    assert (ran.code, "which Docker does not have" in ran.stderr) == (2, True)


def test_auto_takes_bubblewrap_then_docker_then_says_what_to_install(monkeypatch, tmp_path):
    def chosen():
        with paths.scratch() as scratch, choice.opened("auto", scratch) as sandbox:
            return type(sandbox)

    assert chosen() is not Docker
    refusing = tmp_path / "bwrap"
    refusing.write_text("#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n")
    refusing.chmod(0o755)
    need = programs.need
    monkeypatch.setattr(programs, "need", lambda program: refusing if program is programs.BUBBLEWRAP else need(program))
    assert chosen() is Docker
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    with pytest.raises(MachineUnfit, match=r"(?s)user namespaces.*docker\.io"):
        chosen()
