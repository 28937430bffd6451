"""Asks the adapter which of some source lines run. docs/contributing/hosting.md has the format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tillproof.hosting.program import Program
from tillproof.sandbox.interface import Mount

_ASKED, _TOLD = "/run/tillproof/lines.json", "/run/tillproof/lines-told"


@dataclass(frozen=True)
class Watch:
    lines: Mapping[str, Mapping[int, int]]
    """By a file's path in the sandbox: each line, with the number by which to tell of it."""
    told: Path
    """A file that every replica, of every job, adds to."""

    def added_to(self, program: Program) -> Program:
        return replace(
            program,
            files={**program.files, _ASKED: json.dumps(self.lines).encode()},
            mounts=(*program.mounts, Mount(self.told, _TOLD, writable=True)),
            env={**program.env, "TILLPROOF_LINES": _ASKED, "TILLPROOF_LINES_TOLD": _TOLD},
        )
