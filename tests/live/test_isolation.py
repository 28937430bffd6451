"""What a shop cannot do in either sandbox, and what an interrupted engine leaves behind."""

import ipaddress
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from engines import descendants
from support import COMMAND, QUICK, SHOPS, bench
from tillproof.machine import paths
from tillproof.sandbox import choice
from tillproof.sandbox.interface import Limits, Runtime, Spec, Tree
from tillproof.sandbox.output import run


@pytest.fixture(params=["bwrap", "docker"])
def backend(request):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    return request.param


@pytest.mark.parametrize("backend", ["bwrap", pytest.param("docker", marks=pytest.mark.full)], indirect=True)
@pytest.mark.parametrize(
    "name", ["vendor/stripe/stripe-php/data/ca-certificates.crt", "core/certificates/ca-bundle.crt"]
)
def test_a_shops_own_list_of_authorities_is_covered_by_ours(backend, name, tmp_path):
    folder = shutil.copytree(SHOPS / "lab-php", tmp_path / "shop")
    file = folder / name
    file.parent.mkdir(parents=True)
    file.write_text("the public roots")
    with bench(folder, backend) as (shop, run):
        assert run(f"cat {file.relative_to(folder)}") == shop.authority_pem.decode().splitlines()


def test_the_provider_answers_at_an_address_that_is_not_private(backend, lab):
    script = """
        const ca = require("fs").readFileSync(process.env.TILLPROOF_CA);
        const socket = require("tls").connect(443, "api-m.paypal.com", { ca });
        socket.on("secureConnect", () => (console.log(socket.remoteAddress), socket.destroy()));
    """
    with bench(lab.folder, backend) as (_, run_there):
        (address,) = run_there(f"node -e '{script}'")
    assert ipaddress.ip_address(address).is_global


def test_the_shop_has_no_way_out(backend, lab, tmp_path, monkeypatch):
    monkeypatch.setenv("TILLPROOF_CACHE", str(paths.cache()))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("API_SECRET", "hunter2")
    secret = tmp_path / "home" / "secret"
    secret.parent.mkdir()
    secret.write_text("hunter2")
    (lab.folder / "link-to-secret").symlink_to(secret)
    before = (lab.folder / "server.js").read_text()
    name = f"tillproof-test-{os.getpid()}"
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(f"\0{name}")
        abstract.listen()
        with bench(lab.folder, backend) as (shop, run_there):
            given = {"secretFile": str(secret), "source": str(lab.folder), "abstract": name}
            given |= {"port": listener.getsockname()[1], "postgres": shop.database.server.socket}
            results = dict(line.split(": ") for line in run_there(f"GIVEN='{json.dumps(given)}' node isolation.js"))
    assert len(results) == 16
    allowed = {name for name, result in results.items() if result == "true"}
    assert allowed == {"writes to its copy", "reaches Postgres through the gate"}
    assert (lab.folder / "server.js").read_text() == before


def test_install_gets_no_secrets(backend, lab, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "hunter2")
    (lab.folder / ".env").write_text("KEY=hunter2")
    lab.edit("npm ci --ignore-scripts", "{ env; cat .env; } >seen-online 2>&1; true")
    with bench(lab.folder, backend) as (_, run_there):
        assert run_there("grep -c hunter2 seen-online .env; true") == ["seen-online:0", ".env:1"]


@pytest.fixture
def sandbox(backend):
    with paths.scratch() as scratch, choice.opened(backend, scratch) as opened:
        yield opened


def test_processes_are_capped(sandbox):
    many = "i=0; while [ $i -lt 300 ]; do sleep 60 >/dev/null 2>&1 & i=$((i+1)); done"
    assert run(sandbox, Spec(("sh", "-c", many))).code == 0
    assert "fork" in run(sandbox, Spec(("sh", "-c", many), limits=Limits(processes=200))).log


def test_memory_is_capped_for_each_process_and_for_all_together(sandbox):
    def hog(megabytes, copies):
        script = f"globalThis.kept = Buffer.alloc({megabytes} << 20, 1); setTimeout(() => {{}}, 20000)"
        command = f"node -e '{script}' & " * copies + "wait $!"
        return run(sandbox, Spec(("sh", "-c", command), runtime=Runtime.NODE, limits=Limits(memory_mb=600)))

    assert "allocation failed" in hog(1000, 1).log
    assert "more than 600 MB" in hog(250, 4).how


def test_a_copy_is_thrown_away_where_there_are_no_overlays(sandbox, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "file").write_text("kept")
    sandbox.hand_over(tmp_path / "source")
    sandbox.overlays = False
    tree = sandbox.branch(Tree((tmp_path / "source",)), tmp_path / "copy")
    assert run(sandbox, Spec(("sh", "-c", "cat file && rm file"), tree=tree)).log == "kept"
    assert (tmp_path / "source" / "file").exists()


@pytest.mark.parametrize("moment", ["Starting the database", "Setting up", "race"])
def test_ctrl_c_leaves_nothing_behind(lab, moment):
    with tempfile.TemporaryDirectory() as scratch:
        env = {**os.environ, "TMPDIR": scratch}
        command = [*COMMAND, "scan", lab.folder, *QUICK, "-v"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env, start_new_session=True) as engine:
            assert any(moment in line for line in engine.stderr)
            started = descendants(engine.pid)
            os.killpg(engine.pid, signal.SIGINT)
            rest = engine.stderr.read()
        assert (engine.returncode, "Traceback" in rest) == (130, False)
        assert moment != "race" or len(started) > 8
        assert [pid for pid in started if Path(f"/proc/{pid}/cwd").exists()] == []
        assert list(Path(scratch).iterdir()) == []
        assert scratch not in Path("/proc/mounts").read_text()
