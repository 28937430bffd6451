"""The one function that can say PROVEN."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from tillproof.core.history import History
from tillproof.core.search import Run, Search
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import listed, times


class Status(StrEnum):
    PROVEN = "PROVEN"
    PARTIAL = "PARTIAL"
    REJECTED = "REJECTED"
    UNKNOWN = "UNKNOWN"


@dataclass(frozen=True)
class Evidence:
    claim: tuple[str, ...]
    """Globs over finding ids."""
    original: Search | None
    """Its findings have all been seen again from a cold start."""
    patched: Search | None
    refusals: tuple[str, ...] = ()
    """Why the patch could not be searched: it touches what it may not, or does not build or start."""


@dataclass(frozen=True)
class Proof:
    status: Status
    reasons: tuple[str, ...] = ()
    claimed: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    remaining: tuple[str, ...] = ()
    """Claimed or not."""
    introduced: tuple[str, ...] = ()


def decide(evidence: Evidence) -> Proof:
    original, patched = evidence.original, evidence.patched
    if evidence.refusals:
        return Proof(Status.REJECTED, evidence.refusals)
    if original is None or patched is None:
        return Proof(Status.UNKNOWN, ("The original and the patched shop were not both searched.",))

    before = [finding.id for finding in original.findings]
    after = {finding.id: finding.verdict.summary for finding in patched.findings}
    claimed = tuple(name for name in before if any(fnmatchcase(name, glob) for glob in evidence.claim))
    remaining = tuple(name for name in before if name in after)
    fixed = tuple(name for name in before if name not in after and _is_gone(name, original, patched))
    introduced = {name: why for name, why in _newly_failing(original, patched) if name not in claimed}
    left = [name for name in claimed if name in after]

    rejections = [
        *dict.fromkeys(_changed_endings(original, patched)),
        *(f"It introduces {name}: {why}" for name, why in introduced.items()),
        *(["It removes none of the findings claimed."] if claimed and len(left) == len(claimed) else []),
    ]
    still_there = [f"{name} remains: {after[name]}" for name in left]
    doubts = [
        *_unmatched(evidence.claim, before),
        *_doubts("original", original),
        *_doubts("patched shop", patched),
        *(f"{name} was not seen to be gone." for name in claimed if name not in (*fixed, *left)),
        *(f"{name} cannot be compared with the original." for name in after if name not in (*before, *introduced)),
    ]
    ranked = ((Status.REJECTED, rejections), (Status.PARTIAL, still_there), (Status.UNKNOWN, doubts))
    status, reasons = next(((status, reasons) for status, reasons in ranked if reasons), (Status.PROVEN, []))
    return Proof(status, tuple(reasons), claimed, fixed, remaining, tuple(introduced))


def _outcomes(search: Search, name: str, case: str | None = None) -> set[Outcome]:
    return {
        verdict.outcome
        for run in search.runs
        for verdict in run.verdicts
        if run.finding_id(verdict) == name and case in (None, run.case)
    }


def _is_gone(name: str, original: Search, patched: Search) -> bool:
    """Absence is not enough: each case that showed it must now pass."""
    cases = {run.case for run in original.runs if name in run.failures}
    return all(_outcomes(patched, name, case) == {Outcome.PASS} for case in cases)


def _newly_failing(original: Search, patched: Search) -> Iterator[tuple[str, str]]:
    """By case, so that a new cause cannot hide under an id that the original already has."""
    for run in sorted(patched.runs, key=lambda run: -len(run.history.steps)):
        for name, verdict in run.failures.items():
            if _outcomes(original, name, run.case) == {Outcome.PASS}:
                yield name, verdict.summary


def _changed_endings(original: Search, patched: Search) -> Iterator[str]:
    runs: dict[tuple[str, str, int], Run] = {(run.scenario, run.case, run.seed): run for run in patched.runs}
    for run in original.runs:
        twin = runs.get((run.scenario, run.case, run.seed))
        if twin is None or twin.history.gaps or run.history.gaps or run.history.faults:
            continue
        old, new = _ending(run.history), _ending(twin.history)
        if run.outcome is not Outcome.PASS:
            # No invariant knows the price, so even a failing purchase pins it.
            old, new = (old[:1], new[:1]) if len(run.history.captured) == 1 else ((), ())
        if changes := [f"{now} instead of {was}" for was, now in zip(old, new, strict=True) if was != now]:
            yield f"It changes how a fault-free purchase ends: {listed(changes)}."


def _ending(history: History) -> tuple[str, ...]:
    """Rows of payments that took no money are left out: a fix may rightly make them sooner or later."""
    money = sorted(str(capture.amount) for payment in history.payments for capture in payment.captures)
    orders = [order for payment in history.captured for order in history.orders_of(payment)]
    rows = sorted(" ".join(str(part) for part in (o.status, o.amount, o.currency) if part is not None) for o in orders)
    counts = Counter(effect.name for effect in history.effects)
    return (
        f"{listed(money) or 'nothing'} captured",
        f"order {listed(rows) or 'missing'}",
        *(f"`{rule.name}` {times(counts[rule.name])}" for rule in history.rules.effects),
    )


def _unmatched(claim: Sequence[str], findings: Sequence[str]) -> Iterator[str]:
    if not findings:
        yield "The original has no finding at this bound, so there is nothing to prove."
        return
    for glob in claim:
        if not any(fnmatchcase(name, glob) for name in findings):
            yield f"No finding of the original matches {glob!r}. It has {listed(findings)}."
    if not claim:
        yield "No finding was claimed."


def _doubts(side: str, search: Search) -> Iterator[str]:
    if not search.bound.finished:
        yield f"The search of the {side} did not finish its depth."
    for why in dict.fromkeys(doubt.why for doubt in search.unknown):
        yield f"In the {side}: {why}"
