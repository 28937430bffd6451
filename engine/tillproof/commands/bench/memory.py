"""The engine's peak memory in a whole scan, the writing of its results included."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import structlog

from tillproof.commands.bench.measurement import Measurement
from tillproof.errors import Undecided
from tillproof.machine import paths
from tillproof.targets import load
from tillproof.targets.load import DEMO

log = structlog.get_logger()

_SEEDS = 1
_GLANCE_SECONDS = 0.01


def growth(sandbox: str) -> Measurement:
    peaks = dict(_scan(seeds, sandbox) for seeds in (_SEEDS, 10 * _SEEDS))
    few, many = peaks.values()
    return Measurement(many / few, {"megabytes_by_runs": peaks})


def _scan(seeds: int, sandbox: str) -> tuple[str, int]:
    log.info("progress", doing=f"Memory with --seeds {seeds}")
    with paths.scratch() as scratch, (scratch / "said").open("w+") as said:
        flags = ["--depth", "quick", "--seeds", str(seeds), "--sandbox", sandbox, "--out", str(scratch / "out")]
        command = [sys.executable, "-P", "-m", "tillproof", "scan", str(load.bundled_file(DEMO)), "--json", *flags]
        with subprocess.Popen(command, stdout=said, stderr=subprocess.DEVNULL) as engine:
            try:
                peak = _peak_kilobytes(engine)
            finally:
                engine.terminate()
        result = json.loads((scratch / "said").read_text() or "{}")
    if not result.get("bound", {}).get("finished"):
        raise Undecided(f"The scan whose memory was measured did not finish. Try `tillproof scan {DEMO}`.")
    return str(result["runs"]), round(peak / 1000)


def _peak_kilobytes(engine: subprocess.Popen[bytes]) -> int:
    """Not from `wait4`, which would count the shop and Postgres too."""
    peak = 0
    while engine.poll() is None:
        status = Path(f"/proc/{engine.pid}/status").read_text()
        peak = max(peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status)), 0)
        time.sleep(_GLANCE_SECONDS)
    return peak
