"""The one function that can say PROVEN."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from tillproof.core.history import History
from tillproof.core.results import Search
from tillproof.core.runs import Failure
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import listed, times

CHANGED_ENDING = "It changes how a fault-free purchase ends"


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
    compared = [(failure, _in_original(original, failure)) for failure in patched.failures]
    # By case, so that a new cause cannot hide under an id that the original already has.
    new = [failure for failure, was in reversed(compared) if was is Outcome.PASS and failure.id not in claimed]
    introduced = {failure.id: failure.verdict.summary for failure in new}
    # A case that failed with no fault hid how it fails with one, so such an id remains though the original lacks it.
    old = {*before, *(failure.id for failure, was in compared if was is Outcome.FAIL)}
    remaining = tuple(name for name in after if name in old)
    fixed = tuple(name for name in before if name not in after and _is_gone(name, original, patched))
    left = [name for name in remaining if is_claimed(name, evidence.claim)]

    rejections = [
        *dict.fromkeys(_changed_endings(original, patched)),
        *(f"It introduces {name}: {introduced[name]}" for name in after if name in introduced),
        *(["It removes none of the findings claimed."] if claimed and set(claimed) <= set(left) else []),
    ]
    still_there = [f"{name} remains: {after[name]}" for name in left]
    doubts = [
        *doubts_of_original(evidence.claim, original),
        *_doubts("patched shop", patched),
        # A finding that is allowed to remain must not hide what else its runs would have shown.
        *dict.fromkeys(
            f"In the patched shop: {verdict.summary}"
            for failure in patched.failures
            for verdict in failure.run.verdicts
            if verdict.outcome is Outcome.UNKNOWN
        ),
        *(f"{name} was not seen to be gone." for name in claimed if name not in (*fixed, *left)),
        *dict.fromkeys(
            f"{f.id} cannot be compared with the original." for f, was in compared if was is Outcome.UNKNOWN
        ),
    ]
    ranked = ((Status.REJECTED, rejections), (Status.PARTIAL, still_there), (Status.UNKNOWN, doubts))
    status, reasons = next(((status, reasons) for status, reasons in ranked if reasons), (Status.PROVEN, []))
    return Proof(status, tuple(reasons), claimed, fixed, remaining, tuple(name for name in after if name in introduced))


def is_claimed(name: str, claim: Sequence[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in claim)


def doubts_of_original(claim: Sequence[str], original: Search) -> Iterator[str]:
    """With any of these, no patch can be PROVEN."""
    yield from _unmatched(claim, [finding.id for finding in original.findings])
    yield from _doubts("original", original)


def _in_original(original: Search, failure: Failure) -> Outcome:
    """How the original does in the same case, with the same kind of fault added or with none."""
    run = failure.run
    outcomes = original.outcomes(run.key, failure.verdict.invariant, {"", run.added})
    if Outcome.FAIL in outcomes:
        return Outcome.FAIL
    is_whole = outcomes == {Outcome.PASS} and (original.bound.finished or run.is_fixed)
    return Outcome.PASS if is_whole else Outcome.UNKNOWN


def _is_gone(name: str, original: Search, patched: Search) -> bool:
    """Absence is not enough: each case that showed it must now pass."""
    shown = {
        (f.run.key, f.verdict.invariant, f.run.added if "+" in name else "") for f in original.failures if f.id == name
    }
    passes = (patched.outcomes(key, invariant, {"", added}) == {Outcome.PASS} for key, invariant, added in shown)
    return patched.bound.finished and all(passes)


def _changed_endings(original: Search, patched: Search) -> Iterator[str]:
    twins = {(run.key, run.seed): run for run in patched.runs if run.is_fixed}
    for run in original.runs:
        twin = twins.get((run.key, run.seed))
        # Where a cancel or a refund meets the payment, who wins may rightly change with the code.
        # So may whether an approval that the buyer walked away from is captured.
        is_plain = (
            run.is_fixed
            and run.case.persists
            and not run.case.mishaps
            and (run.case.crowd < 2 or run.case.scenario == "race")
        )
        if twin is None or not is_plain or twin.history.gaps or run.history.gaps:
            continue
        old, new = _ending(run.history), _ending(twin.history)
        if run.outcome is not Outcome.PASS:
            # Even a purchase that fails in some other way pins the price.
            pins_price = len(run.history.captured) == 1 and not {"I5", "I9"} & run.failures.keys()
            old, new = (old[:1], new[:1]) if pins_price and run.case.scenario in ("happy-path", "race") else ((), ())
        if changes := [f"{now} instead of {was}" for was, now in zip(old, new, strict=True) if was != now]:
            yield f"{CHANGED_ENDING}: {listed(changes)}."


def _ending(history: History) -> tuple[str, ...]:
    """Rows of payments that took no money are left out: a fix may rightly make them sooner or later."""
    money = sorted(str(payment.taken) for payment in history.captured)
    refunds = sorted(str(payment.refunded) for payment in history.captured if payment.refunds)
    orders = [order for payment in history.captured for order in history.orders_of(payment)]
    rows = sorted(" ".join(str(part) for part in (o.status, o.amount, o.currency) if part is not None) for o in orders)
    counts = Counter(effect.name for effect in history.effects)
    return (
        f"{listed(money) or 'nothing'} captured",
        f"{listed(refunds) or 'nothing'} refunded",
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
