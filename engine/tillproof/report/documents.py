"""Results as JSON. docs/results.md describes each format."""

from collections import defaultdict
from dataclasses import asdict

from tillproof.commands.replay import Replayed, Ruling
from tillproof.core import story, symptoms
from tillproof.core.proof import Evidence, Proof
from tillproof.core.results import Bound, Search
from tillproof.errors import Explained
from tillproof.storage import convert, format1
from tillproof.storage.archive import FindingFiles, summary_of
from tillproof.storage.files import FORMAT, Document


def of_scan(target: str, search: Search, seconds: float, files: FindingFiles) -> Document:
    shown = _symptoms(search)
    return {
        "format": FORMAT,
        "target": target,
        "verdict": search.outcome,
        "runs": len(search.runs),
        "seconds": round(seconds, 1),
        "bound": convert.dump(format1.Bound, search.bound),
        "checks": _checks(search),
        "findings": [summary_of(one) | files(one) | {"symptoms": shown[one.id]} for one in search.findings],
        "causes": [summary_of(finding) | files(finding) for finding in search.causes],
        "unknown": [convert.dump(format1.Doubt, doubt) for doubt in search.unknown],
        "advice": [{"id": name, "summary": summary} for name, summary in search.advice.items()],
        "not_applicable": [convert.dump(format1.NotApplicable, entry) for entry in search.not_applicable],
        "notes": search.notes,
    }


def of_proof(target: str, proof: Proof, bound: Bound, evidence: Evidence, seconds: float) -> Document:
    sides = {"original": evidence.original, "patched": evidence.patched}
    return {
        "format": FORMAT,
        "target": target,
        "status": proof.status,
        "bound": convert.dump(format1.Bound, bound),
        "checks": _checks(evidence.patched) if evidence.patched else [],
        "claim": evidence.claim,
        "claimed": proof.claimed,
        "fixed": proof.fixed,
        "remaining": proof.remaining,
        "introduced": proof.introduced,
        "undecided": proof.undecided,
        "reasons": proof.reasons,
        "cautions": evidence.cautions,
        "reach": evidence.reach and asdict(evidence.reach),
        "runs": {side: len(search.runs) if search else 0 for side, search in sides.items()},
        "seconds": round(seconds, 1),
    }


def of_attack(ruling: Ruling, scan: Document) -> Document:
    kept = ("format", "target", "runs", "seconds", "findings", "unknown", "notes")
    return {"status": ruling, **{key: scan[key] for key in kept}}


def of_replay(target: str, finding: str, replayed: Replayed, is_changed: bool) -> Document:
    history = replayed.run.history
    return {
        "format": FORMAT,
        "target": target,
        "id": finding,
        "verdict": replayed.outcome,
        "diverged": replayed.divergence,
        "harms": replayed.harms,
        "unjudged": replayed.unjudged,
        "source_changed": is_changed,
        "failures": {name: verdict.summary for name, verdict in replayed.run.failures.items()},
        "steps": [story.sentence(history, at) for at in range(len(history.steps))],
    }


def _checks(search: Search) -> list[Document]:
    return [
        {"invariant": check.invariant, "status": check.status, "judged": check.judged}
        | ({"why": check.why} if check.why else {})
        for check in search.checks
    ]


def _symptoms(search: Search) -> dict[str, list[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for failure in search.failures:
        found[failure.id].update(map(str, symptoms.of_failure(failure)))
    return {name: sorted(shown) for name, shown in found.items()}


def of_error(error: Explained) -> Document:
    return {"format": FORMAT, "error": error.message, "log": error.log}
