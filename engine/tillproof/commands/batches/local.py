"""Scans many targets, each in a process of its own, so that one's failure stops no other."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tillproof.errors import BadInput
from tillproof.targets import limits

Json = dict[str, Any]

_GRACE_SECONDS = 60


@dataclass(frozen=True)
class ScanJob:
    """One target's scan."""

    given: str
    """A bundled name, or the target file's whole path."""
    out: Path
    flags: tuple[str, ...]
    timeout: float | None


Ended = Generator[tuple[ScanJob, Json], None, None]
"""Each with what `scan --json` printed, as it ends."""


def expanded(given: Sequence[str]) -> list[str]:
    """A file that is no target file lists targets, one a line. Its paths are relative to it."""
    found = []
    for name in given:
        file = Path(name).expanduser()
        if not file.is_file() or file.suffix.lower() == ".toml":
            found.append(name)
            continue
        lines = [line.strip() for line in limits.read_text(file).splitlines()]
        for line in (line for line in lines if line and not line.startswith("#")):
            if "\0" in line or len(line.encode()) > 4000:
                raise BadInput(f"{file} is not a list of targets. Put one name or path on each line.")
            near = file.parent / Path(line).expanduser()
            found.append(str(near) if near.exists() else line)
    if not found:
        raise BadInput("The list names no target. Put one name or path on each line.")
    return found


def scan(job: ScanJob, started: Callable[[subprocess.Popen[bytes]], None] = lambda _: None) -> Json:
    # It must not outlive a worker that is killed.
    orphanless = [setpriv, "--pdeathsig", "TERM"] if (setpriv := shutil.which("setpriv")) else []
    command = [sys.executable, "-P", "-m", "tillproof", "scan", "--json", "--jobs=1", "--out", str(job.out), *job.flags]
    with tempfile.TemporaryFile() as printed:
        process = subprocess.Popen(
            [*orphanless, *command, "--", job.given],
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.DEVNULL,
        )
        started(process)
        try:
            code = process.wait(job.timeout)
        except subprocess.TimeoutExpired:
            _stop(process)
            return {
                "error": f"It did not end within --timeout, {job.timeout:g} s. --budget keeps what a scan has found."
            }
        printed.seek(0)
        try:
            return dict(json.load(printed))
        except ValueError:
            return {"error": f"The scan ended with code {code}, and no result."}


def locally(scans: Sequence[ScanJob], jobs: int) -> Ended:
    running: list[subprocess.Popen[bytes]] = []
    with ThreadPoolExecutor(jobs) as pool:
        futures = {pool.submit(scan, job, running.append): job for job in scans}
        try:
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for process in running:
                process.terminate()


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
