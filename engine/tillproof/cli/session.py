"""What every command does around its job: progress, the output folder, errors and the exit code."""

import json
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import NoReturn

import typer
from rich.console import Console

from tillproof.cli import progress
from tillproof.commands.export import Readiness
from tillproof.commands.replay import Ruling
from tillproof.core.proof import Evidence, Proof, decide
from tillproof.core.results import Bound, Search
from tillproof.errors import Explained, Undecided
from tillproof.machine import paths
from tillproof.report import archive, documents, exports, outputs, terminal
from tillproof.report.archive import Origin, SavedSearch
from tillproof.report.documents import Document
from tillproof.report.folder import Folder
from tillproof.report.results import RESULT_FILE, SIDES, Results
from tillproof.targets import source
from tillproof.targets.attacks import Invalid
from tillproof.targets.load import FILE_NAME, Target, bundled_names
from tillproof.targets.patches import Patch

_EXIT_CODES = {
    **dict.fromkeys(("PASS", "PROVEN", Ruling.NOT_CONFIRMED, Readiness.READY), 0),
    **dict.fromkeys(("FAIL", "PARTIAL", "REJECTED", Ruling.CONFIRMED, Readiness.NOT_READY), 1),
    **dict.fromkeys(("UNKNOWN", Ruling.INCONCLUSIVE, Readiness.NOT_COVERED), 3),
}
_BAD_INPUT, _OUR_FAULT, _INTERRUPTED = 2, 4, 130

stdout = Console(highlight=False)
stderr = Console(stderr=True, highlight=False)


@dataclass(frozen=True)
class Session:
    folder: Folder
    as_json: bool
    verbose: bool = False
    target: Target | None = None
    """Given one, each cause gets a draft of its regression test."""
    started: float = field(default_factory=time.monotonic)
    _sides: dict[str, SavedSearch] = field(default_factory=dict)

    @contextmanager
    def working(self) -> Iterator[None]:
        claim = self.folder.claimed() if self.target else nullcontext()
        with claim, progress.reporting(stderr, self.folder, verbose=self.verbose):
            yield

    def end_scan(self, origin: Origin, search: Search, extra: Document | None = None, word: str = "") -> NoReturn:
        self.folder.clear()
        document = self._save(origin, search) | (extra or {})
        if not self.as_json:
            terminal.show_scan(stdout, origin.target, search)
            if "known" in document:
                terminal.show_baseline(stdout, document)
        self._end(document, word or search.outcome)

    def end_attack(self, origin: Origin, ruling: Ruling, search: Search) -> NoReturn:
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
    ) -> NoReturn:
        """`asked` is the bound to print if the two searches were not made."""
        proof, name, bound = proof or decide(evidence), origins[0].target, asked
        if evidence.original and evidence.patched:
            bound = evidence.patched.bound if evidence.original.bound.finished else evidence.original.bound
        self.folder.clear()
        for side, origin, search in zip(SIDES, origins, (evidence.original, evidence.patched), strict=True):
            if search:
                archive.write(
                    self.folder.path / side / RESULT_FILE, self._save(origin, search, side), 2, self.folder.clean
                )
        document = documents.of_proof(name, proof, bound, evidence, time.monotonic() - self.started)
        if not self.as_json:
            terminal.show_proof(stdout, name, proof, bound, evidence)
        self._end(document | (extra or {}), proof.status)

    def _save(self, origin: Origin, search: Search, side: str = "") -> Document:
        base, clean = self.folder.path / side, self.folder.clean
        files = archive.save(base, origin, search, clean)
        self._sides[side] = SavedSearch(origin, search)
        if self.target:
            exports.save_drafts(base, self.target.spec, search, clean)
        return documents.of_scan(origin.target, search, time.monotonic() - self.started, files)

    def _end(self, document: Document, word: str) -> NoReturn:
        document = archive.cleaned(document, self.folder.clean) | {"folder": str(self.folder.path)}
        # Where secrets are kept out of saved files, the page is made from those.
        sides = self._sides
        if self.folder.clean:
            sides = {side: archive.read_search(self.folder.path / side) for side in sides}
        outputs.write(Results(self.folder.path, document, sides))
        # Last, since it says that all the rest is there.
        archive.write(self.folder.path / RESULT_FILE, document, indent=2)
        stderr.print(terminal.plain(f"Results are in {self.folder.path}; open {outputs.PAGE}", "dim"), soft_wrap=True)
        leave(document, word, self.as_json)


def is_bundled(target: Target) -> bool:
    return target.file.is_relative_to(paths.bundled("fixtures")) and target.file.parent.name in bundled_names()


def origin_of(target: Target, *patches: Patch) -> Origin:
    given = target.file.parent.name if is_bundled(target) and target.file.name == FILE_NAME else str(target.file)
    return Origin(target.spec.name, given, source.digest(target), tuple(p.diff.decode("latin-1") for p in patches))


def leave(document: Document, word: str, as_json: bool) -> NoReturn:
    if as_json:
        print(json.dumps(document, indent=2))
    raise typer.Exit(_EXIT_CODES[word])


@contextmanager
def explaining(as_json: bool, clean: archive.Clean = str) -> Iterator[None]:
    try:
        yield
    except typer.Exit:
        raise
    except Explained as error:
        error.message, error.log = clean(error.message), clean(error.log)
        _fail(error, as_json, _EXIT_CODES["UNKNOWN"] if isinstance(error, Undecided) else _BAD_INPUT)
    except KeyboardInterrupt:
        _fail(Explained("Interrupted."), as_json, _INTERRUPTED)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in archive.FULL:
            full = f"Cannot write {error.filename or 'a file'}: {error.strerror}. Make room on that disk."
            _fail(Explained(full), as_json, _BAD_INPUT)
        message = f"tillproof itself failed, so this says nothing about the shop. Please report it: {error!r}"
        _fail(Explained(message, traceback.format_exc()), as_json, _OUR_FAULT)


def _fail(error: Explained, as_json: bool, code: int) -> NoReturn:
    terminal.show_error(stderr, error)
    if as_json:
        ruling = {"status": Ruling.INVALID} if isinstance(error, Invalid) else {}
        print(json.dumps(documents.of_error(error) | ruling, indent=2))
    raise typer.Exit(code)
