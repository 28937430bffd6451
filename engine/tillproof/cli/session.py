"""What every command does around its job: progress, the output folder, errors and the exit code."""

import json
import shlex
import time
import traceback
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import NoReturn, TypeVar

import typer
from rich.console import Console

from tillproof.cli import progress
from tillproof.commands.export import Exported, Readiness
from tillproof.commands.replay import Ruling
from tillproof.core.proof import Evidence, Proof, Status, decide
from tillproof.core.results import Bound, Finding, Search
from tillproof.errors import Explained, Undecided
from tillproof.machine import paths
from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.report import documents, exports, outputs, terminal
from tillproof.report.results import SIDES, Results
from tillproof.storage import archive, files, ownership
from tillproof.storage.archive import RESULT_FILE, Origin, SavedSearch
from tillproof.storage.attacks import Invalid
from tillproof.storage.checkpoints import Checkpoints
from tillproof.storage.files import Document
from tillproof.storage.folder import Folder
from tillproof.targets import secrets, source
from tillproof.targets.load import FILE_NAME, Target, bundled_names, load

INTERRUPTED = "Interrupted."
_EXIT_CODES = {
    INTERRUPTED: 130,
    **dict.fromkeys(("PASS", "PROVEN", Ruling.NOT_CONFIRMED, Readiness.READY), 0),
    **dict.fromkeys(("FAIL", "PARTIAL", "REJECTED", Ruling.CONFIRMED, Readiness.NOT_READY), 1),
    **dict.fromkeys(("UNKNOWN", Ruling.INCONCLUSIVE, Readiness.NOT_COVERED), 3),
}
_BAD_INPUT, _OUR_FAULT = 2, 4

_Value = TypeVar("_Value")
Tests = Callable[[Search, Container[str]], Iterator[tuple[Finding, Exported]]]
"""Runs the regression tests of an original's findings that have these ids."""

stdout = Console(highlight=False)
stderr = Console(stderr=True, highlight=False)


@dataclass(frozen=True)
class Session:
    folder: Folder
    redactor: Redactor
    as_json: bool
    verbose: bool = False
    target: Target | None = None
    """Given one, each cause gets a draft of its regression test."""
    started: float = field(default_factory=time.monotonic)
    _sides: dict[str, SavedSearch] = field(default_factory=dict)
    _checkpoints: list[Checkpoints] = field(default_factory=list)

    @contextmanager
    def working(self) -> Iterator[None]:
        claim = self.folder.claimed() if self.target else nullcontext()
        with claim, progress.reporting(stderr, self.folder, self.redactor, verbose=self.verbose):
            yield

    @contextmanager
    def resumable(self, resumes: bool) -> Iterator[Checkpoints]:
        self._checkpoints.append(Checkpoints(self.folder.path, self.redactor, resumes))
        try:
            yield self._checkpoints[-1]
        except KeyboardInterrupt:
            self._tell_how_to_resume()
            raise

    def end_scan(self, origin: Origin, search: Search, extra: Document | None = None, word: str = "") -> NoReturn:
        word = word or search.outcome
        search, extra = self._clean(origin, (search, extra))
        self.folder.clear()
        document = self._save(origin, search) | (extra or {})
        if not self.as_json:
            terminal.show_scan(stdout, origin.target, search)
            if "known" in document:
                terminal.show_baseline(stdout, document)
        self._end(document, word)

    def end_attack(self, origin: Origin, ruling: Ruling, search: Search) -> NoReturn:
        search = self._clean(origin, search)
        self.folder.clear()
        document = documents.of_attack(ruling, self._save(origin, search))
        if not self.as_json:
            terminal.show_attack(stdout, ruling, search)
        self._end(document, ruling)

    def end_proof(
        self,
        origins: tuple[Origin, Origin],
        evidence: Evidence,
        asked: Bound,
        extra: Document | None = None,
        proof: Proof | None = None,
        tests: Tests | None = None,
    ) -> NoReturn:
        """`asked` is the bound to print if the two searches were not made."""
        proof, name, bound = proof or decide(evidence), origins[0].target, asked
        original = evidence.original
        evidence, proof, extra = self._clean(origins[0], (evidence, proof, extra))
        if evidence.original and evidence.patched:
            bound = evidence.patched.bound if evidence.original.bound.finished else evidence.original.bound
        self.folder.clear()
        for side, origin, search in zip(SIDES, origins, (evidence.original, evidence.patched), strict=True):
            if search:
                files.write(self.folder.path / side / RESULT_FILE, self._save(origin, search, side), 2)
        tested: list[Document] = []
        if tests and original and proof.status is Status.PROVEN:
            tested += self._saved_tests(original, tests(original, proof.fixed))
        document = documents.of_proof(name, proof, bound, evidence, time.monotonic() - self.started)
        if not self.as_json:
            terminal.show_proof(stdout, name, proof, bound, evidence, tested)
        self._end(document | {"tests": tested} | (extra or {}), proof.status)

    def _saved_tests(self, original: Search, tested: Iterator[tuple[Finding, Exported]]) -> Iterator[Document]:
        """The proof stands whatever becomes of them."""
        try:
            with progress.reporting(stderr, self.folder, self.redactor, verbose=self.verbose):
                for finding, exported in tested:
                    saved = exports.save_tested(self.folder.path / SIDES[0], original, finding, exported)
                    yield {key: saved[key] for key in ("id", "status", "why", "folder")}
        except (Explained, KeyboardInterrupt) as error:
            tell(f"Not every regression test was run. {self.redactor.text(getattr(error, 'message', INTERRUPTED))}")

    def _clean(self, origin: Origin, value: _Value) -> _Value:
        """A task's run has no shop in it, and the keys in its cases are the task's own."""
        return value if origin.solution else records.redacted(value, self.redactor)

    def _save(self, origin: Origin, search: Search, side: str = "") -> Document:
        base = self.folder.path / side
        finding_files = archive.save(base, origin, search)
        self._sides[side] = SavedSearch(origin, search)
        if self.target:
            exports.save_drafts(base, self.target.spec, search, self.redactor)
        return documents.of_scan(origin.target, search, time.monotonic() - self.started, finding_files)

    def _end(self, document: Document, word: str) -> NoReturn:
        document = document | {"folder": str(self.folder.path)}
        outputs.write(Results(self.folder.path, document, self._sides))
        # Last, since it says that all the rest is there.
        files.write(self.folder.path / RESULT_FILE, document, indent=2)
        tell(f"Results are in {self.folder.path}; open {outputs.PAGE}", "dim")
        if self._sides and all(side.search.bound.finished for side in self._sides.values()):
            for checkpoints in self._checkpoints:
                checkpoints.clear()
        elif word != INTERRUPTED:
            self._tell_how_to_resume()
        leave(document, word, self.as_json)

    def _tell_how_to_resume(self) -> None:
        if any(checkpoints.has_runs for checkpoints in self._checkpoints):
            tell(f"To carry on, run the same command with --resume --out {shlex.quote(str(self.folder.path))}")


def tell(text: str, style: str = "") -> None:
    stderr.print(terminal.plain(text, style), soft_wrap=True)


def is_bundled(target: Target) -> bool:
    return target.file.is_relative_to(paths.bundled("fixtures")) and target.file.parent.name in bundled_names()


def loaded(given: str, redactor: Redactor, read: Callable[[str], Target] = load) -> Target:
    """The target, whose secrets the redactor then knows."""
    target = read(given)
    redactor.learn(secrets.of_target_file(target.spec))  # first, since the source may be where the error is
    redactor.learn(secrets.fetched(target))
    return target


def origin_of(target: Target) -> Origin:
    given = target.file.parent.name if is_bundled(target) and target.file.name == FILE_NAME else str(target.file)
    return Origin(target.spec.name, given, source.digest(target))


def leave(document: Document, word: str, as_json: bool) -> NoReturn:
    if as_json:
        print(json.dumps(document, indent=2))
    raise typer.Exit(_EXIT_CODES[word])


@contextmanager
def explaining(as_json: bool) -> Iterator[Redactor]:
    """Gives the command its redactor. Errors pass through it, with all that it has learnt by then."""
    redactor = secrets.redactor()
    try:
        yield redactor
    except typer.Exit:
        raise
    except Explained as error:
        _fail(error, redactor, as_json, _EXIT_CODES["UNKNOWN"] if isinstance(error, Undecided) else _BAD_INPUT)
    except KeyboardInterrupt:
        _fail(Explained(INTERRUPTED), redactor, as_json, _EXIT_CODES[INTERRUPTED])
    except Exception as error:
        if isinstance(error, OSError) and error.errno in ownership.FULL:
            full = f"Cannot write {error.filename or 'a file'}: {error.strerror}. Make room on that disk."
            _fail(Explained(full), redactor, as_json, _BAD_INPUT)
        message = f"tillproof itself failed, so this says nothing about the shop. Please report it: {error!r}"
        _fail(Explained(message, traceback.format_exc()), redactor, as_json, _OUR_FAULT)


def _fail(error: Explained, redactor: Redactor, as_json: bool, code: int) -> NoReturn:
    error.message, error.log = redactor.text(error.message), redactor.text(error.log)
    terminal.show_error(stderr, error)
    if as_json:
        ruling = {"status": Ruling.INVALID} if isinstance(error, Invalid) else {}
        print(json.dumps(documents.of_error(error) | ruling, indent=2))
    raise typer.Exit(code)
