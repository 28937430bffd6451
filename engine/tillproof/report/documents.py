"""Results as JSON. docs/results.md describes each format."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from tillproof.core import story
from tillproof.core.proof import Evidence, Proof
from tillproof.core.search import Bound, Finding, Run, Search
from tillproof.errors import Explained

FORMAT = 1

Document = dict[str, Any]
_RUN = TypeAdapter(Run)


def of_scan(target: str, search: Search, seconds: float, replays: Mapping[str, str]) -> Document:
    return {
        "format": FORMAT,
        "target": target,
        "verdict": search.outcome,
        "runs": len(search.runs),
        "seconds": round(seconds, 1),
        "bound": asdict(search.bound),
        "findings": [{**_finding(finding), "replay": replays.get(finding.id)} for finding in search.findings],
        "unknown": [asdict(doubt) for doubt in search.unknown],
        "advice": [],
        "not_applicable": [asdict(entry) for entry in search.not_applicable],
        "notes": search.notes,
    }


def of_proof(target: str, proof: Proof, bound: Bound, evidence: Evidence, seconds: float) -> Document:
    sides = {"original": evidence.original, "patched": evidence.patched}
    return {
        "format": FORMAT,
        "target": target,
        "status": proof.status,
        "bound": asdict(bound),
        "claimed": proof.claimed,
        "fixed": proof.fixed,
        "remaining": proof.remaining,
        "introduced": proof.introduced,
        "reasons": proof.reasons,
        "runs": {side: len(search.runs) if search else 0 for side, search in sides.items()},
        "seconds": round(seconds, 1),
    }


def of_error(error: Explained) -> Document:
    return {"format": FORMAT, "error": error.message, "log": error.log}


def of_finding(target: str, finding: Finding) -> Document:
    return {"format": FORMAT, "target": target, **_finding(finding), "run": _RUN.dump_python(finding.run, mode="json")}


def of_run(run: Run) -> Document:
    return {"format": FORMAT, **_RUN.dump_python(run, mode="json")}


def run_from(document: Document) -> Run:
    return _RUN.validate_python(document)


def _finding(finding: Finding) -> Document:
    return {
        "id": finding.id,
        "scenario": finding.run.scenario,
        "invariant": finding.verdict.invariant,
        "crash": False,
        "summary": finding.verdict.summary,
        "story": story.tell(finding),
        "locations": [asdict(location) for location in finding.locations],
        "case": finding.run.case,
        "seed": finding.run.seed,
        "runs": finding.runs,
    }
