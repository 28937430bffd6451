"""Each run of a search, saved as it ends, so that `--resume` need not play it again.

A search plans its runs from the traces of earlier ones alone. Given the same traces, it asks for the same runs.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tillproof.core.runs import Run, RunRequest
from tillproof.machine import paths
from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.search.traces import Trace
from tillproof.storage import files, format1, ownership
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
        found, index = set(folder.glob("*.json")), ownership.index_of(folder)
        # A verdict is believed only as we wrote it.
        self._earlier = set(filter(index.owns, found))
        self.count, self.damaged = len(self._earlier), len(found - self._earlier)
        ownership.put_aside(index, sorted(found - self._earlier))

    def has(self, request: RunRequest) -> bool:
        return self._file(request) in self._earlier

    def recall(self, request: RunRequest) -> Finished | None:
        return (
            files.read_record(self._file(request), "a run", format1.Finished, Finished) if self.has(request) else None
        )

    def keep(self, request: RunRequest, finished: Finished) -> None:
        files.write_record(self._file(request), format1.Finished, records.redacted(finished, self._redactor))

    def _file(self, request: RunRequest) -> Path:
        return self._folder / f"{_digest(request)}.json"


class Checkpoints:
    """Those that one command keeps in its output folder. What other searches have left there is not touched."""

    def __init__(self, out: Path, redactor: Redactor, resumes: bool) -> None:
        self.resumes = resumes
        self._top, self._redactor = out / CHECKPOINTS, redactor
        self._used: list[Path] = []

    def of(self, *conditions: object) -> SavedRuns:
        """`conditions` are all that the search's runs depend on."""
        self._used.append(folder := self._top / _digest((_engine(), *conditions)))
        if not self.resumes:
            ownership.discard(folder)
        return SavedRuns(folder, self._redactor)

    @property
    def has_runs(self) -> bool:
        return any(any(folder.glob("*.json")) for folder in self._used)

    def clear(self) -> None:
        for folder in self._used:
            ownership.discard(folder)
        for folder in (*self._used, self._top):
            with suppress(OSError):
                folder.rmdir()


def _engine() -> list[str]:
    """Another tillproof might play or judge a run differently, whatever its version is called."""
    sources = [*Path(__file__).parents[1].rglob("*.py"), *paths.bundled("adapters").glob("*/*/*.[jp][syh]*")]
    return sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in sources)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]
