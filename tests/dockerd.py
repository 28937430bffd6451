"""A Docker engine for the tests: the one that is running, or as root one of our own. No image is ever pulled."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import docker
import pytest

from tillproof.machine import paths, programs
from tillproof.sandbox.docker import images

DOCKERD = programs.Program("Docker", "dockerd", "docker.io", None, patterns=("usr/sbin/dockerd",))
HOME = "DOCKER_OF_THIS_TEST_RUN"


def begin_session():
    """Workers inherit the folder, so that they share one engine."""
    os.environ[HOME] = tempfile.mkdtemp(prefix="dockerd-")


@cache
def settings():
    home = Path(os.environ[HOME])
    with paths.locked(home / "lock"):
        env = {} if _answers(dict(os.environ)) else _start(home)
        with closing(docker.from_env(environment={**os.environ, **env}, timeout=600)) as client:
            names = filter(None, (os.environ.get(images.BASE_SETTING), "debian:trixie-slim", images.LOCAL_BASE))
            base = next((name for name in names if images.has(client, name)), None)
            if base is None and os.geteuid():
                pytest.skip("These tests pull no image. Run `docker pull debian:trixie-slim` first.")
            if base is None:
                images.make_base(client)
    return {**env, images.BASE_SETTING: base or images.LOCAL_BASE}


def stop():
    home = Path(os.environ.pop(HOME))
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int((home / "pid").read_text()), signal.SIGTERM)
        _wait_until(lambda: not (home / "pid").exists())
    shutil.rmtree(home, ignore_errors=True)


def _start(home):
    env = {"DOCKER_HOST": f"unix://{home}/socket"}
    if _answers(env):
        return env
    if os.geteuid():
        pytest.skip("The Docker tests need a running engine, or root to start one.")
    (home / "daemon.json").write_text("{}")
    # Its images outlast the run. It leaves the machine's network alone.
    flags = {"config-file": home / "daemon.json", "data-root": paths.cache("test-docker"), "exec-root": home / "run"}
    flags |= {"pidfile": home / "pid", "host": env["DOCKER_HOST"], "bridge": "none"}
    flags |= dict.fromkeys(("iptables", "ip6tables", "ip-forward", "ip-masq"), "false")
    with (home / "log").open("w") as log:
        command = [programs.need(DOCKERD), *(f"--{name}={value}" for name, value in flags.items())]
        engine = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    _wait_until(lambda: engine.poll() is not None or _answers(env))
    assert _answers(env), (home / "log").read_text()
    return env


def _answers(env):
    with suppress(docker.errors.DockerException, OSError), closing(docker.from_env(environment=env)) as client:
        return client.ping()
    return False


def _wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.1)
