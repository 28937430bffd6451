"""How many shops this machine can run at once. In a container, the container's limits count."""

import os
import re
from pathlib import Path

_BYTES_A_SHOP = 3 << 30
"""Two replicas of a large shop, its Postgres and an engine."""
_MOST = 8


def shops_at_once(root: Path = Path("/")) -> int:
    cgroup = root / "sys/fs/cgroup"
    cores = len(os.sched_getaffinity(0))
    if len(quota := _numbers(cgroup / "cpu.max")) == 2:
        cores = min(cores, quota[0] // quota[1])
    free = [1024 * size for size in _numbers(root / "proc/meminfo", r"MemAvailable: *(\d+)")]
    memory = min([*free, *_numbers(cgroup / "memory.max")], default=0)
    # The memory of one more is left for the rest of the machine.
    return max(min(cores, memory // _BYTES_A_SHOP - 1, _MOST), 1)


def _numbers(file: Path, pattern: str = r"\d+") -> list[int]:
    """A cgroup writes `max` where it has no limit."""
    return list(map(int, re.findall(pattern, file.read_text()))) if file.is_file() else []
