"""The one function that can say PROVEN."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from tillproof.core import behaviour, cures, symptoms
from tillproof.core.results import Search
from tillproof.core.runs import Failure, Run
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import listed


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
    patched: Search | None
    refusals: tuple[str, ...] = ()
    """Why the patch could not be searched: it touches what it may not, or does not build or start."""
    cautions: tuple[str, ...] = ()
    """What a person should look at in the diff. They decide nothing."""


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
    claimed = tuple(name for name in before if is_claimed(name, evidence.claim))
    introduced, incomparable = _new_causes(original, patched, evidence.claim)
    remaining = tuple(name for name in after if name in before or name not in (*introduced, *incomparable))
    left = [name for name in remaining if is_claimed(name, evidence.claim)]
    unproven = {name: why for name in before if name not in after and (why := _why_not_gone(name, original, patched))}
    fixed = tuple(name for name in before if name not in unproven and not any(_covers(name, other) for other in after))

    rejections = list(dict.fromkeys(behaviour.losses(original, patched)))
    rejections += [f"It introduces {name}: {summary}" for name, summary in introduced.items()]
    if claimed and set(claimed) <= set(left):
        rejections.append("It removes none of the findings claimed.")
    still_there = [f"{name} remains: {after[name]}" for name in left]
    doubts = [*doubts_of_original(evidence.claim, original), *_doubts_of_patched(original, patched)]
    doubts += [f"{name} was not seen to be gone: {unproven[name]}." for name in claimed if name in unproven]
    doubts += [f"{name} cannot be compared with the original." for name in incomparable]

    ranked = ((Status.REJECTED, rejections), (Status.PARTIAL, still_there), (Status.UNKNOWN, doubts))
    status, reasons = next(((status, reasons) for status, reasons in ranked if reasons), (Status.PROVEN, []))
    return Proof(status, tuple(reasons), claimed, fixed, remaining, tuple(name for name in after if name in introduced))


def is_claimed(name: str, claim: Sequence[str]) -> bool:
    """To claim `race/I2` is to claim `race/I2+crash` too: a window that only a crash opens is still open."""
    return any(fnmatchcase(name, glob) or fnmatchcase(_without_fault(name), glob) for glob in claim)


def doubts_of_original(claim: Sequence[str], original: Search) -> Iterator[str]:
    """With any of these, no patch can be PROVEN."""
    yield from _unmatched(claim, [finding.id for finding in original.findings])
    yield from _doubts("original", original)


def _without_fault(name: str) -> str:
    return name.partition("+")[0]


def _covers(name: str, other: str) -> bool:
    return name in (other, _without_fault(other))


def _new_causes(original: Search, patched: Search, claim: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The ids under which the patched shop shows a cause that the original lacks, and those that cannot be told."""
    known = {symptom for failure in original.failures for symptom in symptoms.of_failure(failure)}
    known_harms = {symptom.harm for symptom in known}
    introduced: dict[str, str] = {}
    incomparable = []
    for failure, symptom in symptoms.needed(patched.failures):
        was = _in_original(original, failure)
        if symptom.harm in known_harms and is_claimed(failure.id, claim):
            continue  # it remains, wherever it has moved to
        if was is Outcome.UNKNOWN:
            incomparable.append(failure.id)
        elif was is Outcome.PASS or symptom not in known:
            introduced.setdefault(failure.id, failure.verdict.summary)
    return introduced, list(dict.fromkeys(incomparable))


def _in_original(original: Search, failure: Failure) -> Outcome:
    """How the original does in the same case, with the same kind of fault added or with none."""
    run = failure.run
    outcomes = original.outcomes(run.key, failure.verdict.invariant, {"", run.added})
    if Outcome.FAIL in outcomes:
        return Outcome.FAIL
    is_whole = outcomes == {Outcome.PASS} and (original.bound.finished or run.is_fixed)
    return Outcome.PASS if is_whole else Outcome.UNKNOWN


def _why_not_gone(name: str, original: Search, patched: Search) -> str:
    """Absence is not enough: each case that showed it must be played again, judged, and pass."""
    if not patched.bound.finished:
        return "the search did not finish"
    failures = [failure for failure in original.failures if failure.id == name]
    invariant = failures[0].verdict.invariant
    kinds = {"", failures[0].run.added if name != _without_fault(name) else ""}
    for key in dict.fromkeys(failure.run.key for failure in failures):
        if patched.outcomes(key, invariant, kinds) != {Outcome.PASS}:
            return f"the patched shop did not pass the case that showed it ({key[1]})"
        before, after = (_runs_of(search, key, kinds) for search in (original, patched))
        if why := next(cures.doubts(invariant, before, after), None):
            return why
    return ""


def _runs_of(search: Search, case: tuple[str, str], kinds: set[str]) -> list[Run]:
    return [run for run in search.runs_of(case) if run.added in kinds]


def _doubts_of_patched(original: Search, patched: Search) -> Iterator[str]:
    yield from _doubts("patched shop", patched)
    # A finding that is allowed to remain must not hide what else its runs would have shown.
    runs = [failure.run for failure in patched.failures]
    passed = {run.key for run in original.trials if run.outcome is Outcome.PASS}
    runs += [run for run in patched.trials if run.history.gaps or run.key in passed]
    unknown = (verdict.summary for run in runs for verdict in run.verdicts if verdict.outcome is Outcome.UNKNOWN)
    yield from (f"In the patched shop: {why}" for why in dict.fromkeys(unknown))
    old_advice = original.advice
    yield from (f"It may introduce {name}: {told}" for name, told in patched.advice.items() if name not in old_advice)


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
