"""The output folder."""

import json
import re
import tempfile
import time
from pathlib import Path

from tillproof.core.search import Search
from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.report import documents
from tillproof.report.documents import Document
from tillproof.targets.source import RESULTS_MARK

_OURS = ("result.json", "findings", "runs", "original", "patched")
_KEPT_IN_CACHE = 20


class Folder:
    def __init__(self, given: Path | None, slug: str) -> None:
        """With no folder given, results go to the cache, which keeps the latest few."""
        try:
            self.path = given or _in_cache(slug)
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.path / RESULTS_MARK).exists():
                if taken := [name for name in (*_OURS, "log.jsonl") if (self.path / name).exists()]:
                    raise BadInput(
                        f"{self.path / taken[0]} is not tillproof's, and would be replaced. Use another --out."
                    )
                # A folder with other things in it may be the shop's own, which a mark would hide from the sandbox.
                (self.path / RESULTS_MARK).touch()
        except OSError as error:
            raise BadInput(f"Cannot write results to {error.filename}: {error.strerror}. Use another --out.") from None
        self.log = self.path / "log.jsonl"

    def clear(self) -> None:
        """Called once there are new results, so that a scan that fails loses none."""
        for name in _OURS:
            path = self.path / name
            paths.remove(path) if path.is_dir() else path.unlink(missing_ok=True)

    def save_search(self, target: str, search: Search, side: str = "") -> dict[str, str]:
        """Gives the file of each finding."""
        base = self.path / side
        for run in search.runs:
            _write(base / "runs" / f"{_slug(f'{run.scenario} {run.case} seed {run.seed}')}.json", documents.of_run(run))
        files = {finding.id: base / "findings" / f"{_slug(finding.id)}.json" for finding in search.findings}
        for finding in search.findings:
            _write(files[finding.id], documents.of_finding(target, finding))
        return {name: str(file) for name, file in files.items()}

    def save_result(self, document: Document, side: str = "") -> None:
        _write(self.path / side / "result.json", document, indent=2)


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9+]+", "-", text)


def _write(file: Path, document: Document, indent: int | None = None) -> None:
    """Whole or not at all."""
    partial = file.with_suffix(".partial")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(json.dumps(document, indent=indent) + "\n")
        partial.replace(file)
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None


def _in_cache(slug: str) -> Path:
    parent = paths.cache("results")
    parent.mkdir(parents=True, exist_ok=True)
    finished = sorted(result.parent for result in parent.glob("*/result.json"))
    for old in finished[:-_KEPT_IN_CACHE]:
        paths.remove(old)
    return Path(tempfile.mkdtemp(prefix=f"{time.strftime('%Y%m%d-%H%M%S')}-{slug}-", dir=parent))
