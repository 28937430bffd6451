"""A finding's regression test and texts, as files."""

from contextlib import suppress
from pathlib import Path

from tillproof.commands.export import Exported, Readiness
from tillproof.core.results import Finding, Search
from tillproof.regression import languages, texts
from tillproof.regression.plan import NotCovered
from tillproof.report import archive
from tillproof.report.documents import FORMAT, Document
from tillproof.targets.schema import TargetFile
from tillproof.targets.source import REGRESSION

FILE = "export.json"
NAMES = (languages.FOLDER, "issue.md", "pull-request.md")


def save_drafts(base: Path, spec: TargetFile, search: Search, clean: archive.Clean | None) -> None:
    """For each cause, what can be written with nothing run: under its first id that a test can show."""
    for cause in search.causes:
        drafts = (_draft(spec, finding) for finding in search.showing(cause))
        best = next((draft for draft in drafts if draft.test), None) or _draft(spec, cause)
        name = archive.name_of(search, best.finding)
        save(base / REGRESSION / name, best, base / "findings" / f"{name}.json", clean)


def _draft(spec: TargetFile, finding: Finding) -> Exported:
    try:
        test = languages.written(spec, finding.id, finding.run, finding.verdict)
    except NotCovered as why:
        return Exported(Readiness.NOT_COVERED, f"This run has no stand-alone test, because {why}.", finding)
    return Exported(Readiness.NOT_READY, "The test has not been run.", finding, test)


def save(folder: Path, exported: Exported, replay: Path, clean: archive.Clean | None = None) -> Document:
    finding, test = exported.finding, exported.test
    checked = exported.why if test else f"{exported.why} To see it, run `tillproof replay {replay.name}`."
    files = {f"{languages.FOLDER}/{name}": text for name, text in (test.files.items() if test else ())}
    helpers = list(files)[2:]
    files |= {
        "issue.md": texts.issue(finding, test, checked),
        "pull-request.md": texts.pull_request(finding, test, checked),
    }
    for name, text in files.items():
        archive.write_bytes(
            folder / name, (clean(text) if clean and name not in helpers else text).encode(errors="replace")
        )
    document = {
        "format": FORMAT,
        "id": finding.id,
        "status": exported.status,
        "why": exported.why,
        "original": dict(exported.original),
        "patched": dict(exported.patched),
        "command": test and test.command,
        "files": list(files),
        "security": texts.lets_a_buyer_underpay(finding.run),
        "replay": str(replay),
        "folder": str(folder),
        "log": exported.log,
    }
    archive.write(folder / FILE, document, 2, clean)
    return document


def read(folder: Path) -> tuple[Document, dict[str, bytes]] | None:
    if not (folder / FILE).is_file():
        return None
    document, files = archive.read_document(folder / FILE, "an export"), {}
    for name in document.get("files", ()):
        # The folder may have come from someone else, and what is read here goes into a page.
        with suppress(OSError):
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                files[name] = (folder / name).read_bytes()
    return document, files
