"""Calls the package managers. A failure is not fatal: the next one may have the program, and the caller checks."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path


def from_debian(names: Sequence[str]) -> None:
    if names and os.geteuid() == 0 and shutil.which("apt-get"):
        print(f"Installing from Debian: {', '.join(names)}", file=sys.stderr)
        _run(["apt-get", "update", "-qq"])
        _run(["apt-get", "install", "-y", "-qq", "--no-install-recommends", *names])


def from_conda(names: Sequence[str], folder: Path) -> None:
    manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if names and manager:
        print(f"Installing from conda-forge into {folder}: {', '.join(names)}", file=sys.stderr)
        (folder / "conda-meta").mkdir(parents=True, exist_ok=True)
        (folder / "conda-meta" / "history").touch()
        _run([manager, "install", "-y", "-q", "-p", str(folder), "--override-channels", "-c", "conda-forge", *names])


def unpack(names: Sequence[str], folder: Path) -> None:
    if names and shutil.which("apt-get"):
        print(f"Unpacking from Debian into {folder}: {', '.join(names)}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as downloads:
            _run(["apt-get", "download", "-qq", *names], downloads)
            for archive in Path(downloads).glob("*.deb"):
                _run(["dpkg-deb", "-x", str(archive), str(folder)])


def _run(command: Sequence[str], cwd: str | None = None) -> None:
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, env=env, cwd=cwd
    )
    if done.returncode:
        print(f"`{' '.join(command)}` failed:\n{(done.stdout + done.stderr)[-2000:]}", file=sys.stderr)
