"""Calls the package managers. A failure is not fatal: the next one may have the program, and the caller checks."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

_ONLY_CONDA_FORGE = ("--override-channels", "-c", "conda-forge")


def from_debian(names: Sequence[str]) -> None:
    if names and os.geteuid() == 0 and shutil.which("apt-get"):
        print(f"Installing from Debian: {', '.join(names)}", file=sys.stderr)
        _run(["apt-get", "update", "-qq"])
        _run(["apt-get", "install", "-y", "-qq", "--no-install-recommends", *names])


def conda_manager() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def from_conda(names: Sequence[str], folder: Path) -> bool:
    if not (names and (manager := conda_manager())):
        return False
    print(f"Installing from conda-forge into {folder}: {', '.join(names)}", file=sys.stderr)
    (folder / "conda-meta").mkdir(parents=True, exist_ok=True)
    (folder / "conda-meta" / "history").touch()
    folder.chmod(0o755)  # whatever the umask, since a sandbox of root's runs as nobody
    return _run([manager, "install", "-y", "-q", "-p", str(folder), *_ONLY_CONDA_FORGE, *names]) is not None


def conda_releases(name: str) -> list[str]:
    """The versions of a package that conda-forge has, without pre-releases. Empty if it did not answer."""
    manager = conda_manager()
    try:
        answer = json.loads((manager and _run([manager, "search", "--json", *_ONLY_CONDA_FORGE, name])) or "")
        builds = answer["result"]["pkgs"] if "result" in answer else answer[name]  # mamba's form, or conda's
        return [build["version"] for build in builds if re.fullmatch(r"\d+\.\d+\.\d+", build["version"])]
    except (ValueError, LookupError, TypeError):
        return []


def unpack(names: Sequence[str], folder: Path) -> None:
    if names and shutil.which("apt-get"):
        print(f"Unpacking from Debian into {folder}: {', '.join(names)}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as downloads:
            _run(["apt-get", "download", "-qq", *names], downloads)
            for archive in Path(downloads).glob("*.deb"):
                _run(["dpkg-deb", "-x", str(archive), str(folder)])


def unpack_all(names: Sequence[str], folder: Path) -> bool:
    """From lists of its own, since the machine's may be stale, and are root's to update. False if one is missing."""
    if not shutil.which("apt-get"):
        return False
    with tempfile.TemporaryDirectory() as top:
        Path(top, "lists", "partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={top}/lists", "-o", f"Dir::Cache={top}"]
        _run([*apt, "-o", "Acquire::Languages=none", "update"])
        # A plain name that apt does not know would be taken for a pattern.
        _run([*apt, "download", *(f"?exact-name({name})" for name in names)], top)
        archives = [next(Path(top).glob(f"{name}_*.deb"), None) for name in names]
        return all(archive and _run(["dpkg-deb", "-x", str(archive), str(folder)]) is not None for archive in archives)


def _run(command: Sequence[str], cwd: str | None = None) -> str | None:
    """What it printed, or None if it failed."""
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, env=env, cwd=cwd, umask=0o022
    )
    if done.returncode:
        print(f"`{' '.join(command)}` failed:\n{(done.stdout + done.stderr)[-2000:]}", file=sys.stderr)
    return None if done.returncode else done.stdout
