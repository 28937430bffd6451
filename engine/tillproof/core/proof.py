"""The one function that can say PROVEN."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from tillproof.core import behaviour, comparison, ids, reading
from tillproof.core.comparison import Comparison
from tillproof.core.ids import FindingId
from tillproof.core.reach import Reach
from tillproof.core.results import Search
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
    reach: Reach | None = None


@dataclass(frozen=True)
class Proof:
    status: Status
    reasons: tuple[str, ...] = ()
    claimed: tuple[FindingId, ...] = ()
    fixed: tuple[FindingId, ...] = ()
    remaining: tuple[FindingId, ...] = ()
    """Claimed or not."""
    introduced: tuple[FindingId, ...] = ()
    undecided: tuple[str, ...] = ()
    """Each unclaimed finding that no longer shows and yet was not seen to be gone, with why."""


def decide(evidence: Evidence) -> Proof:
    original, patched, claim = evidence.original, evidence.patched, evidence.claim
    if evidence.refusals:
        return Proof(Status.REJECTED, evidence.refusals)
    if original is None or patched is None:
        return Proof(Status.UNKNOWN, ("The original and the patched shop were not both searched.",))

    change = comparison.compare(original, patched, claim)
    if reasons := list(_rejections(original, patched, change)):
        status = Status.REJECTED
    elif reasons := [f"{name} remains: {summary}" for name, summary in change.claimed_and_remaining.items()]:
        status = Status.PARTIAL
    elif reasons := list(_all_doubts(original, patched, claim, change)):
        status = Status.UNKNOWN
    else:
        status = Status.PROVEN
    introduced = tuple(finding.id for finding in patched.findings if finding.id in change.introduced)
    undecided = tuple(_undecided(original, change))
    return Proof(status, tuple(reasons), change.claimed, change.fixed, change.remaining, introduced, undecided)


def _undecided(original: Search, change: Comparison) -> Iterator[str]:
    for name, why in change.not_seen_gone.items():
        if name in change.claimed:
            continue
        # A reply may look new only because the glance did not meet it.
        is_unread = name.invariant == ids.ANSWER_TRUE and original.bound.glanced
        yield f"{name}: {'claim it, so that the replies of both shops are compared in full' if is_unread else why}"


def _rejections(original: Search, patched: Search, change: Comparison) -> Iterator[str]:
    yield from dict.fromkeys(behaviour.losses(original, patched))
    for name, summary in change.introduced.items():
        yield f"It introduces {name}: {summary}"
    if change.claimed and all(name in change.claimed_and_remaining for name in change.claimed):
        yield "It removes none of the findings claimed."


def _all_doubts(original: Search, patched: Search, claim: Sequence[str], change: Comparison) -> Iterator[str]:
    yield from doubts_of_original(claim, original)
    yield from _doubts_of_patched(original, patched)
    if unread := reading.scenarios_to_search(claim, original, patched):
        yield f"The original was not searched in full in {listed(sorted(unread))}."
    for name in change.claimed:
        if name in change.not_seen_gone:
            yield f"{name} was not seen to be gone: {change.not_seen_gone[name]}."
    for name in change.incomparable:
        yield f"{name} cannot be compared with the original."


def doubts_of_original(claim: Sequence[str], original: Search) -> Iterator[str]:
    """With any of these, no patch can be PROVEN."""
    yield from _unmatched(claim, [finding.id for finding in original.findings])
    yield from _doubts("original", original)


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
