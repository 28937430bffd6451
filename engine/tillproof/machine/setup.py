"""Installs missing programs: from Debian as root, else from conda-forge into the cache."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence

from tillproof.errors import MachineUnfit
from tillproof.machine import paths, programs
from tillproof.machine.programs import Program


def install_missing() -> None:
    with paths.locked(paths.cache("programs.lock")):
        if os.geteuid() == 0 and shutil.which("apt-get"):
            _from_debian(_missing())
        _from_conda_forge(_missing())
    if missing := _missing():
        debian = " ".join(program.debian for program in missing if program.debian)
        raise MachineUnfit(
            f"Could not install {_names(missing)}. Put micromamba or conda on the PATH and try again"
            + (f", or run `sudo apt-get install {debian}`" if debian else "")
            + (". Node must be version 20 or newer, with npm." if programs.NODE in missing else ".")
        )


def _missing() -> list[Program]:
    return [program for program in programs.ALL if programs.find(program) is None]


def _names(wanted: Sequence[Program]) -> str:
    return ", ".join(program.name for program in wanted)


def _from_debian(missing: Sequence[Program]) -> None:
    if packages := [program.debian for program in missing if program.debian]:
        print(f"Installing from Debian: {', '.join(packages)}", file=sys.stderr)
        _run(["apt-get", "update", "-qq"])
        _run(["apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages])


def _from_conda_forge(missing: Sequence[Program]) -> None:
    manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not missing or manager is None:
        return
    folder = programs.private_prefix()
    print(f"Installing from conda-forge into {folder}: {_names(missing)}", file=sys.stderr)
    verb = "install" if (folder / "conda-meta").is_dir() else "create"
    packages = [program.conda for program in missing]
    _run([manager, verb, "-y", "-q", "-p", str(folder), "--override-channels", "-c", "conda-forge", *packages])


def _run(command: Sequence[str]) -> None:
    """A failure is not fatal: the next source may have the program, and the caller checks at the end."""
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, env=env)
    if done.returncode:
        print(f"`{' '.join(command)}` failed:\n{(done.stdout + done.stderr)[-2000:]}", file=sys.stderr)


if __name__ == "__main__":
    # ./run comes this way before every command, to skip loading the engine twice.
    try:
        install_missing()
    except MachineUnfit as error:
        print(error.message, file=sys.stderr)
        sys.exit(2)
