"""Judges saved runs again, by today's invariants, with no shop running."""

from dataclasses import dataclass, replace

from tillproof.core import rulebook
from tillproof.core.packed_runs import PackedRuns
from tillproof.core.results import Finding, Search
from tillproof.core.runs import Run


@dataclass(frozen=True)
class Withdrawal:
    id: str
    summary: str
    reason: str


def rejudge(saved: Search) -> tuple[Search, tuple[Withdrawal, ...]]:
    confirmations = tuple(
        replace(confirmation, run=confirmation.run and _judged(confirmation.run))
        for confirmation in saved.confirmations
    )
    search = replace(
        saved,
        runs=PackedRuns(map(_judged, saved.runs)),
        confirmations=confirmations,
        trials=tuple(map(_judged, saved.trials)),
    )
    now, before = ([finding.id for finding in side.findings] for side in (search, saved))
    if new := [name for name in now if name not in before]:
        search = replace(
            search, notes=(*search.notes, f"Not confirmed from a cold start: {', '.join(new)}. Replay them.")
        )
    return search, tuple(_withdrawn(finding) for finding in saved.findings if finding.id not in now)


def _withdrawn(finding: Finding) -> Withdrawal:
    name = finding.verdict.invariant
    today = next(verdict for verdict in rulebook.judge(finding.run.history) if verdict.invariant == name)
    reason = f"By today's rules, its run gives {today.outcome} for {name}. {today.summary}".strip()
    return Withdrawal(finding.id, finding.verdict.summary, reason)


def _judged(run: Run) -> Run:
    return replace(run, verdicts=rulebook.judge(run.history))
