"""Starts the shop's shell commands, and remembers how they ended."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from host.timers import ADDRESS, FOLDER

_SITE = Path(__file__).parent.parent / "site"


class Commands:
    def __init__(self) -> None:
        self._started: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, shell: str, env: dict[str, str], *, controlled: bool, actor: str) -> None:
        inherited = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        # The order of a set must not change from scan to scan. Replicas still differ, as in production.
        seed = os.environ["TILLPROOF_REPLICA"].lstrip("@") or "1"
        whole = {**inherited, "PYTHONUNBUFFERED": "1", "PYTHONHASHSEED": seed, **env}
        if controlled:
            whole["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_SITE), env.get("PYTHONPATH")]))
            whole |= {"TILLPROOF_HOST": str(ADDRESS), "TILLPROOF_FORKS": str(FOLDER), "TILLPROOF_ACTOR": actor}
        # In a session of its own, so that a shop that signals its process group does not take the host with it.
        self._started[name] = subprocess.Popen(
            ["/bin/sh", "-c", shell], env=whole, stdin=subprocess.DEVNULL, start_new_session=True
        )

    def exits(self) -> dict[str, int]:
        codes = {name: process.poll() for name, process in self._started.items()}
        return {name: code if code >= 0 else 128 - code for name, code in codes.items() if code is not None}

    def kill_all(self) -> None:
        """All but the fork servers. Stopped first, so that none forks while we go down the list."""
        if os.getppid() > 1:
            raise RuntimeError("The host is not at the root of a sandbox.")
        with suppress(ProcessLookupError):
            os.kill(-1, signal.SIGSTOP)
        spared = {mark.stem for mark in FOLDER.glob("*.spared")}
        for process in Path("/proc").glob("[0-9]*"):
            if int(process.name) not in (1, os.getpid()):
                with suppress(ProcessLookupError):
                    os.kill(int(process.name), signal.SIGCONT if process.name in spared else signal.SIGKILL)
