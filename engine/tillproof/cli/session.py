"""What every command does around its job: progress, the output folder, errors and the exit code."""

import json
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import typer
from rich.console import Console

from tillproof.cli import progress
from tillproof.commands.scan import Options
from tillproof.core.proof import Evidence, Proof
from tillproof.core.search import Bound, Search
from tillproof.errors import Explained, Undecided
from tillproof.report import documents, terminal
from tillproof.report.folder import Folder
from tillproof.targets import load
from tillproof.targets.load import Target

_EXIT_CODES = {"PASS": 0, "PROVEN": 0, "FAIL": 1, "PARTIAL": 1, "REJECTED": 1, "UNKNOWN": 3}
_BAD_INPUT, _OUR_FAULT, _INTERRUPTED = 2, 4, 130

stdout = Console(highlight=False)
stderr = Console(stderr=True, highlight=False)


@dataclass(frozen=True)
class Session:
    target: Target
    folder: Folder
    as_json: bool
    verbose: bool
    started: float

    @classmethod
    def open(cls, given: str, out: Path | None, as_json: bool, verbose: bool) -> "Session":
        target = load.load(given)
        return cls(target, Folder(out, target.slug), as_json, verbose, time.monotonic())

    @contextmanager
    def working(self) -> Iterator[None]:
        with progress.reporting(stderr, self.folder.log, verbose=self.verbose):
            yield

    def end_scan(self, search: Search) -> None:
        self.folder.clear()
        document = self._save(search)
        if not self.as_json:
            terminal.show_scan(stdout, self.target.spec.name, search)
        self._end(document, search.outcome)

    def end_proof(self, proof: Proof, evidence: Evidence, options: Options) -> None:
        bound = Bound(options.depth, options.seeds, (), finished=False)
        if evidence.original and evidence.patched:
            bound = replace(
                evidence.patched.bound, finished=evidence.original.bound.finished and evidence.patched.bound.finished
            )
        self.folder.clear()
        for side, search in (("original", evidence.original), ("patched", evidence.patched)):
            if search:
                self._save(search, side)
        name = self.target.spec.name
        document = documents.of_proof(name, proof, bound, evidence, time.monotonic() - self.started)
        self.folder.save_result(document)
        if not self.as_json:
            terminal.show_proof(stdout, name, proof, bound, evidence)
        self._end(document, proof.status)

    def _save(self, search: Search, side: str = "") -> documents.Document:
        name = self.target.spec.name
        replays = self.folder.save_search(name, search, side)
        document = documents.of_scan(name, search, time.monotonic() - self.started, replays)
        self.folder.save_result(document, side)
        return document

    def _end(self, document: documents.Document, word: str) -> None:
        if self.as_json:
            print(json.dumps(document, indent=2))
        stderr.print(terminal.plain(f"Results are in {self.folder.path}", "dim"), soft_wrap=True)
        raise typer.Exit(_EXIT_CODES[word])


@contextmanager
def explaining(as_json: bool) -> Iterator[None]:
    try:
        yield
    except typer.Exit:
        raise
    except Explained as error:
        _fail(error, as_json, _EXIT_CODES["UNKNOWN"] if isinstance(error, Undecided) else _BAD_INPUT)
    except KeyboardInterrupt:
        _fail(Explained("Interrupted."), as_json, _INTERRUPTED)
    except Exception as error:
        message = f"tillproof itself failed, so this says nothing about the shop. Please report it: {error!r}"
        _fail(Explained(message, traceback.format_exc()), as_json, _OUR_FAULT)


def _fail(error: Explained, as_json: bool, code: int) -> None:
    terminal.show_error(stderr, error)
    if as_json:
        print(json.dumps(documents.of_error(error), indent=2))
    raise typer.Exit(code)
