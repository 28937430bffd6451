"""Each run of a search, saved as it ends, so that `--resume` need not play it again.

A search plans its runs from the traces of earlier ones alone. Given the same traces, it asks for the same runs.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tillproof.core.runs import Run, RunRequest
from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.search.traces import Trace
from tillproof.storage import files, format1, ownership, soundness
from tillproof.targets.source import CHECKPOINTS


@dataclass(frozen=True)
class Finished:
    """A run, with all that the search takes from it."""

    run: Run
    trace: Trace
    turned_away: bool = False
    """The shop would not sell to one of the buyers."""


class SavedRuns:
    """Those of one version of one shop."""

    def __init__(self, folder: Path, redactor: Redactor) -> None:
        self._folder, self._redactor = folder, redactor
        self._earlier = set(folder.glob("*.json"))

    @property
    def count(self) -> int:
        return len(self._earlier)

    def has(self, request: RunRequest) -> bool:
        return self._file(request) in self._earlier

    def recall(self, request: RunRequest) -> Finished | None:
        """None too if its file has been damaged. The run is then played again."""
        with suppress(BadInput):
            if self.has(request):
                finished = files.read_record(self._file(request), "a run", format1.Finished, Finished)
                return None if any(soundness.of_run(finished.run)) else finished
        return None

    def keep(self, request: RunRequest, finished: Finished) -> None:
        files.write_record(self._file(request), format1.Finished, records.redacted(finished, self._redactor))

    def _file(self, request: RunRequest) -> Path:
        return self._folder / f"{_digest(request)}.json"


@dataclass(frozen=True)
class Checkpoints:
    """Those of one output folder."""

    out: Path
    redactor: Redactor
    resumes: bool

    def of(self, *conditions: object) -> SavedRuns:
        """`conditions` are all that a run depends on, besides its case, seed and schedule."""
        folder = self.out / CHECKPOINTS / _digest((_engine(), *conditions))
        if not self.resumes:
            ownership.discard(folder)
        return SavedRuns(folder, self.redactor)


def are_in(out: Path) -> bool:
    return any((out / CHECKPOINTS).glob("*/*.json"))


def clear(out: Path) -> None:
    ownership.discard(out / CHECKPOINTS)


def _engine() -> list[str]:
    """Another tillproof might play or judge a run differently, whatever its version is called."""
    sources = [*Path(__file__).parents[1].rglob("*.py"), *paths.bundled("adapters").glob("*/*/*.[jp][syh]*")]
    return sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in sources)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]
