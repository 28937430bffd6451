"""What a sandbox prints, and running one command to its end."""

import os
import select
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from tillproof.core.wording import shortened
from tillproof.sandbox.interface import Mount, Sandbox, Spec

COMMAND_SECONDS = 3600
_OUT = "/run/tillproof/out"
_KEPT_BYTES = 1 << 16
_SHOWN_LINES = 20
_SHOWN_COLUMNS = 300


class Tail:
    """The end of a log, however much is printed."""

    def __init__(self) -> None:
        self._kept = b""
        self._unread = 0

    def read(self, pipe: int) -> bool:
        """Takes what is waiting in the pipe. False at its end."""
        data = os.read(pipe, _KEPT_BYTES)
        self._kept = (self._kept + data)[-_KEPT_BYTES:]
        self._unread += len(data)
        return bool(data)

    def news(self) -> str:
        """What has been printed since this was last asked."""
        unread, self._unread = self._unread, 0
        return _last_lines(self._kept[-unread:]) if unread else ""

    def __str__(self) -> str:
        return _last_lines(self._kept)


def _last_lines(printed: bytes) -> str:
    lines = [line for line in printed.decode(errors="replace").splitlines() if line.strip()]
    return "\n".join(shortened(line, _SHOWN_COLUMNS) for line in lines[-_SHOWN_LINES:])


@dataclass(frozen=True)
class Finished:
    code: int
    how: str
    log: str


def printed_by(sandbox: Sandbox, spec: Spec, folder: Path) -> tuple[Finished, bytes]:
    """All of its standard output, however long. It passes through this new folder."""
    folder.mkdir()
    sandbox.hand_over(folder)
    argv = ("sh", "-c", f'"$@" > {_OUT}/printed', "sh", *spec.argv)
    finished = run(sandbox, replace(spec, argv=argv, mounts=(*spec.mounts, Mount(folder, _OUT, writable=True))))
    file = folder / "printed"
    return finished, file.read_bytes() if file.is_file() and not file.is_symlink() else b""


def run(sandbox: Sandbox, spec: Spec) -> Finished:
    tail = Tail()
    deadline = time.monotonic() + COMMAND_SECONDS
    with closing(sandbox.start(spec)) as box:
        watch = select.poll()
        watch.register(box.output)
        while True:
            left = deadline - time.monotonic()
            if left <= 0 or not watch.poll(left * 1000):
                return Finished(1, f"did not end within {COMMAND_SECONDS // 60} minutes", str(tail))
            if not tail.read(box.output):
                break
        code = box.exit_code(wait=True) or 0
        return Finished(code, f"was killed: {box.overrun}" if box.overrun else f"exited with code {code}", str(tail))
