"""A project installs and runs with its own package manager's usual commands, on the runtime that it asks for."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import SHOPS, Lab, labelled, passing_steps
from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault
from tillproof.errors import ShopBroken
from tillproof.execution import build, environment
from tillproof.machine import paths
from tillproof.sandbox import choice, toolchains
from tillproof.sandbox.interface import Runtime, Spec
from tillproof.sandbox.output import run
from tillproof.targets import load, source, wishes

CRASH = Schedule(strikes=(Strike(Point("pay#1", "reply POST .*/capture", regex=True), Fault.CRASH),))
STAMP = "cat /proc/sys/kernel/random/uuid >node_modules/.stamp"
PYPROJECT = """
[project]
name = "lab"
version = "1"
requires-python = ">=3.11"
dependencies = ["flask", "gunicorn", "psycopg[binary,pool]", "requests"]

[tool.poetry]
package-mode = false
"""


def installed(lab):
    with paths.scratch() as scratch, choice.opened("auto", scratch) as sandbox:
        target = load.load(str(lab.folder))
        toolchains.choose(sandbox, Runtime(target.spec.adapter), wishes.of(target.spec.adapter, None, lab.folder))
        return source.install(sandbox, target, lab.folder).tree.layers[0]


def node_lab(lab, manager, **keys):
    name = manager.partition("@")[0]
    scripts = {"postinstall": STAMP, "build": f"echo $(node -v) $({name} -v) >versions"}
    scripts |= {"migrate": "node migrate.js", "start": "node server.js"}
    package = json.loads((lab.folder / "package.json").read_text()) | {"packageManager": manager, "scripts": scripts}
    (lab.folder / "package.json").write_text(json.dumps(package | keys, indent=2) + "\n")
    (lab.folder / "package-lock.json").unlink()
    lab.edit('"npm ci --ignore-scripts"]', f'"{name} install"]\nbuild = ["{name} run build"]')
    lab.edit("node migrate.js", f"{name} run migrate")
    lab.edit("node server.js", f"{name} start")
    return name


def python_lab(tmp_path, install):
    lab, name = Lab(shutil.copytree(SHOPS / "lab-python", tmp_path / "shop")), install.split()[0]
    (lab.folder / "pyproject.toml").write_text(PYPROJECT)
    lab.edit('"pip install -q -r requirements.txt"]', f'"{install}"]\nbuild = ["{name} run which flask >versions"]')
    lab.edit("python migrate.py", f"{name} run python migrate.py")
    lab.edit('"gunicorn', f'"{name} run gunicorn')
    return lab


def sells(lab, backend="auto", *, crashes=True):
    """Gives what its build noted."""
    with environment.opened(load.load(str(lab.folder)), backend) as shop:
        code = build.ready(shop, build.copy(shop))
        with shop.runner(code.tree) as runner:
            steps = passing_steps(runner)
            assert not crashes or labelled(passing_steps(runner, schedule=CRASH), "restart")
        insert = labelled(steps, "INSERT INTO orders")[0]
        lines = [(lab.folder / at.file).read_text().splitlines()[at.line - 1] for at in insert.stack]
        assert (insert.actor, "INSERT INTO orders" in "".join(lines)) == ("begin#1", True)
        return run(shop.sandbox, Spec(("cat", "versions"), tree=code.tree)).log


def is_kept_until_the_lock_changes(lab, lock, made):
    def identity():
        return (installed(lab) / made).stat().st_ino

    first = identity()
    (lab.folder / "notes.txt").write_text("new")
    lab.edit("CREATE TABLE", "CREATE  TABLE", "schema.sql")
    assert identity() == first
    assert (installed(lab) / "notes.txt").read_text() == "new"
    with (lab.folder / lock).open("a") as file:
        file.write("\n")
    return identity() != first


def test_pnpm_on_the_node_that_the_manifest_asks_for(lab):
    node_lab(lab, "pnpm@10.34.9", engines={"node": "22.x"})
    node, pnpm = sells(lab, crashes=False).split()
    assert (node[:4], pnpm) == ("v22.", "10.34.9")


@pytest.mark.full
@pytest.mark.usefixtures("docker_engine")
def test_and_so_in_a_container(lab):
    node_lab(lab, "pnpm@10.34.9", engines={"node": "24.x"})
    node, pnpm = sells(lab, "docker").split()
    assert (node[:4], pnpm) == ("v24.", "10.34.9")


@pytest.mark.full
@pytest.mark.parametrize(
    ("manager", "lock", "command"),
    [
        ("npm@10.9.2", "package-lock.json", "ci"),
        ("pnpm@9.15.9", "pnpm-lock.yaml", "install --frozen-lockfile"),
        ("pnpm@11.29.1", "pnpm-lock.yaml", "install --frozen-lockfile"),
        ("pnpm@12.26.0", "pnpm-lock.yaml", "install --frozen-lockfile"),
        ("yarn@1.22.22", "yarn.lock", "install --frozen-lockfile"),
        ("yarn@4.18.1", "yarn.lock", "install"),
    ],
)
def test_a_node_project(lab, manager, lock, command):
    name = node_lab(lab, manager)
    shutil.copy(installed(lab) / lock, lab.folder)
    lab.edit(f"{name} install", f"{name} {command}")
    assert sells(lab).split()[1] == manager.partition("@")[2]
    assert is_kept_until_the_lock_changes(lab, lock, "node_modules/.stamp")


@pytest.mark.full
@pytest.mark.parametrize(("install", "lock"), [("uv sync", "uv.lock"), ("poetry install", "poetry.lock")])
def test_a_python_project(tmp_path, install, lock):
    lab = python_lab(tmp_path, install)
    (lab.folder / ".python-version").write_text("3.12")
    shutil.copy(installed(lab) / lock, lab.folder)
    assert sells(lab) == "/shop/.venv/bin/flask"
    assert is_kept_until_the_lock_changes(lab, lock, ".venv/bin/flask")


@pytest.mark.full
def test_a_package_that_counts_as_source_is_found_where_pnpm_puts_it(lab):
    node_lab(lab, "pnpm@10.34.9")
    lab.edit("[shop]\n", '[source]\nnpm = ["pg@8.23.1"]\n[shop]\n')
    with environment.opened(load.load(str(lab.folder))) as shop:
        with shop.runner(build.ready(shop, build.copy(shop)).tree) as runner:
            insert = labelled(passing_steps(runner), "INSERT INTO orders")[0]
        assert shop.installed.packages.folders == ("node_modules/.pnpm/pg@8.23.1/node_modules/pg",)
    assert "lib/client.js" in {at.file for at in insert.stack}


@contextmanager
def empty_index():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mirror/", asked
        finally:
            server.shutdown()


@pytest.mark.full
@pytest.mark.parametrize(
    "manager", ["pnpm@9.15.9", "pnpm@12.26.0", "yarn@1.22.22", "yarn@4.18.1", "uv sync", "poetry install"]
)
def test_the_machines_index_is_used(lab, tmp_path, monkeypatch, manager):
    if "@" in manager:
        node_lab(lab, manager)
    else:
        lab = python_lab(tmp_path, manager)
    for lock in (file for file in installed(lab).iterdir() if file.name.endswith((".lock", "-lock.yaml"))):
        (lab.folder / lock.name).write_text(f"{lock.read_text()}\n# {tmp_path}\n")  # so that no install is kept
    with empty_index() as (url, asked), pytest.raises(ShopBroken, match="Installing lab failed"):
        monkeypatch.setenv("npm_config_registry" if "@" in manager else "PIP_INDEX_URL", url)
        installed(lab)
    assert {path.split("/")[1] for path in asked} == {"mirror"}
