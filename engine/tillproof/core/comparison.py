"""Sets a patched shop's findings against the original's: which are gone, which remain, and which are new."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tillproof.core import cures, ids, symptoms
from tillproof.core.cases import CaseKey
from tillproof.core.ids import Added, FindingId
from tillproof.core.results import Search
from tillproof.core.runs import Failure, Run
from tillproof.core.verdicts import Outcome


@dataclass(frozen=True)
class Comparison:
    claimed: tuple[FindingId, ...]
    fixed: tuple[FindingId, ...]
    remaining: tuple[FindingId, ...]
    claimed_and_remaining: dict[FindingId, str]
    introduced: dict[FindingId, str]
    """These two give each finding's summary."""
    not_seen_gone: dict[FindingId, str]
    """Those that the patched shop does not show, each with why that is not enough."""
    incomparable: list[FindingId]
    """The original was not searched far enough to tell whether these are new."""


def compare(original: Search, patched: Search, claim: Sequence[str]) -> Comparison:
    before = [finding.id for finding in original.findings]
    after = {finding.id: finding.verdict.summary for finding in patched.findings}
    introduced, incomparable = _new_causes(original, patched, claim)
    remaining = [name for name in after if name in before or name not in (*introduced, *incomparable)]
    still_shown = {*after, *(name.without_fault for name in after)}

    fixed, not_seen_gone = [], {}
    for name in before:
        if name in after:
            continue
        if why := _why_not_gone(name, original, patched):
            not_seen_gone[name] = why
        elif name not in still_shown:
            fixed.append(name)

    return Comparison(
        claimed=tuple(name for name in before if is_claimed(name, claim)),
        fixed=tuple(fixed),
        remaining=tuple(remaining),
        claimed_and_remaining={name: after[name] for name in remaining if is_claimed(name, claim)},
        introduced=introduced,
        not_seen_gone=not_seen_gone,
        incomparable=incomparable,
    )


def is_claimed(name: FindingId, claim: Sequence[str]) -> bool:
    """To claim `race/I2` is to claim `race/I2+crash` too: a window that only a crash opens is still open."""
    return any(fnmatchcase(name, glob) or fnmatchcase(name.without_fault, glob) for glob in claim)


def _new_causes(
    original: Search, patched: Search, claim: Sequence[str]
) -> tuple[dict[FindingId, str], list[FindingId]]:
    """The ids under which the patched shop shows a cause that the original lacks, and those that cannot be told."""
    known = {symptom for failure in original.failures for symptom in symptoms.of_failure(failure)}
    known_harms = {symptom.harm for symptom in known}
    introduced: dict[FindingId, str] = {}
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
    outcomes = original.outcomes(run.key, failure.verdict.invariant, {Added.NOTHING, run.added})
    if Outcome.FAIL in outcomes:
        return Outcome.FAIL
    was_searched = original.bound.finished and run.case.scenario not in original.bound.glanced
    is_whole = outcomes == {Outcome.PASS} and (was_searched or run.is_fixed)
    return Outcome.PASS if is_whole else Outcome.UNKNOWN


def _why_not_gone(name: FindingId, original: Search, patched: Search) -> str:
    """Absence is not enough: each case that showed it must be played again, judged, and pass."""
    if not patched.bound.finished:
        return "the search did not finish"
    failures = [failure for failure in original.failures if failure.id == name]
    invariant = failures[0].verdict.invariant
    kinds = {Added.NOTHING, name.added}
    for key in dict.fromkeys(failure.run.key for failure in failures):
        if patched.outcomes(key, invariant, kinds) != {Outcome.PASS}:
            return f"the patched shop did not pass the case that showed it ({key.name})"
        before, after = (_runs_of(search, key, kinds) for search in (original, patched))
        if why := next(cures.doubts(invariant, before, after), None):
            return why
    if invariant == ids.ANSWER_TRUE and patched.bound.merged:
        # The run that would show a false answer in other words may have been merged with one of another case.
        for key in dict.fromkeys(f.run.key for f in original.failures if f.verdict.invariant == invariant):
            if why := next(cures.doubts(invariant, original.runs_of(key), patched.runs_of(key)), None):
                return why
    return ""


def _runs_of(search: Search, case: CaseKey, kinds: set[Added]) -> list[Run]:
    return [run for run in search.runs_of(case) if run.added in kinds]
