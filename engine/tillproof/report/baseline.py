"""Findings that were known before, and so do not fail a build."""

from pathlib import Path

from tillproof.core.results import Search
from tillproof.core.verdicts import Outcome
from tillproof.errors import BadInput
from tillproof.report import archive
from tillproof.report.documents import Document


def read(file: Path) -> frozenset[str]:
    findings = archive.read_document(file, "a baseline").get("findings")
    if not isinstance(findings, list) or not all(
        isinstance(one, dict) and isinstance(one.get("id"), str) for one in findings
    ):
        raise BadInput(f"{file} is not a baseline. Give the result.json of an earlier scan.")
    return frozenset(finding["id"] for finding in findings)


def compare(search: Search, known: frozenset[str]) -> tuple[Document, Outcome]:
    """Also gives what the exit code should say. A known finding does not make up for missing evidence."""
    names = [finding.id for finding in search.findings]
    new = [name for name in names if name not in known]
    has_gaps = any(v.outcome is Outcome.UNKNOWN for failure in search.failures for v in failure.run.verdicts)
    is_whole = search.bound.finished and search.runs and not search.unknown and not has_gaps
    outcome = Outcome.FAIL if new else Outcome.PASS if is_whole else Outcome.UNKNOWN
    return {"new": new, "known": [name for name in names if name in known]}, outcome
