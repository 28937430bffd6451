"""Caps a sandbox's memory as a whole. RLIMIT_DATA caps only each process, and cgroups need privileges."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

_PAGE = os.sysconf("SC_PAGE_SIZE")
_ENGINE = Path("/proc/self")


def cap(processes: Callable[[], Iterable[Path]], limit_mb: int) -> Callable[[], str | None]:
    why = f"it used more than {limit_mb} MB of memory (limits.memory_mb)"
    return lambda: why if sum(map(_private_bytes, processes())) > limit_mb << 20 else None


def cap_on_engine(limit_mb: int) -> Callable[[], str | None]:
    """One cap for all of the engine's buffers and records, whichever of them a shop fills."""
    share, least = limit_mb // 4, _private_bytes(_ENGINE)
    why = f"tillproof had to hold more than {share} MB that it sent or did not read (a quarter of limits.memory_mb)"

    def check() -> str | None:
        nonlocal least
        held = _private_bytes(_ENGINE)
        least = min(least, held)  # what an earlier shop left may be freed only now
        return why if held - least > share << 20 else None

    return check


def _private_bytes(process: Path) -> int:
    try:
        _, resident, shared = map(int, (process / "statm").read_bytes().split()[:3])
    except (OSError, ValueError):
        return 0
    return (resident - shared) * _PAGE
