"""A finding's regression test and texts, as files."""

from contextlib import suppress
from pathlib import Path

from tillproof.commands.export import Exported, Readiness
from tillproof.core.results import Finding, Search
from tillproof.export import languages, texts
from tillproof.export.plan import NotCovered
from tillproof.redaction.redactor import Redactor
from tillproof.storage import archive, files, ownership
from tillproof.storage.files import FORMAT, Document
from tillproof.targets.schema import TargetFile
from tillproof.targets.source import REGRESSION

FILE = "export.json"
NAMES = (languages.FOLDER, "issue.md", "pull-request.md")


def save_drafts(base: Path, spec: TargetFile, search: Search, redactor: Redactor) -> None:
    """For each cause, what can be written with nothing run: under its first id that a test can show."""
    for cause in search.causes:
        drafts = (_draft(spec, finding, redactor) for finding in search.showing(cause))
        best = next((draft for draft in drafts if draft.test), None) or _draft(spec, cause, redactor)
        name = archive.name_of(search, best.finding)
        save(base / REGRESSION / name, best, base / "findings" / f"{name}.json", is_draft=True)


def save_tested(base: Path, search: Search, finding: Finding, exported: Exported) -> Document:
    name = archive.name_of(search, finding)
    return save(base / REGRESSION / name, exported, base / "findings" / f"{name}.json", is_draft=True)


def _draft(spec: TargetFile, finding: Finding, redactor: Redactor) -> Exported:
    try:
        test = languages.written(spec, finding.id, finding.run, finding.verdict, redactor)
    except NotCovered as why:
        return Exported(Readiness.NOT_COVERED, f"This run has no stand-alone test, because {why}.", finding)
    return Exported(Readiness.NOT_READY, "The test has not been run.", finding, test)


def save(folder: Path, exported: Exported, replay: Path, *, is_draft: bool = False) -> Document:
    """A file that someone has edited stays where it is, unless a test that has been run needs its name."""
    finding, test = exported.finding, exported.test
    checked = exported.why if test else f"{exported.why} To see it, run `tillproof replay {replay.name}`."
    contents = {f"{languages.FOLDER}/{name}": text for name, text in (test.files.items() if test else ())}
    contents |= {
        "issue.md": texts.upstream(finding, test, checked, is_pull_request=False),
        "pull-request.md": texts.upstream(finding, test, checked, is_pull_request=True),
    }
    written = []
    for name, text in contents.items():
        file, content = folder / name, text.encode(errors="replace")
        if is_draft or name.endswith(".md"):
            file = ownership.write_beside(file, content)
        else:
            ownership.write(file, content)
        written.append(str(file.relative_to(folder)))
    document = {
        "format": FORMAT,
        "id": finding.id,
        "status": exported.status,
        "why": exported.why,
        "original": dict(exported.original),
        "patched": dict(exported.patched),
        "command": test and test.command,
        "files": written,
        "variables": [variable.name for variable in test.variables] if test else [],
        "security": texts.lets_a_buyer_underpay(finding.run),
        "replay": str(replay),
        "folder": str(folder),
        "log": exported.log,
    }
    files.write(folder / FILE, document, 2)
    return document


def read(folder: Path) -> tuple[Document, dict[str, bytes]] | None:
    if not (folder / FILE).is_file():
        return None
    document, contents = files.read(folder / FILE, "an export"), {}
    # What is read here goes into a page. A test that takes no secret from its environment may hold them itself.
    if "variables" not in document:
        return None
    for name in document.get("files", ()):
        # The folder may have come from someone else.
        with suppress(OSError):
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                contents[name] = (folder / name).read_bytes()
    return document, contents
