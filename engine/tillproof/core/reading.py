"""What a proof's decision reads of the original, beyond one run of each case.

If the patched shop has no finding and shows nothing new, one finding for each claim is all that the original must give.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from tillproof.core import behaviour, comparison, cures, ids
from tillproof.core.ids import Added, FindingId, InvariantId
from tillproof.core.results import Search


def scenarios_to_search(claim: Sequence[str], original: Search, patched: Search) -> set[str]:
    """Those of the original that were only glanced at, and must be searched in full."""
    glanced = set(original.bound.glanced)
    # A false answer that only a fault brings out may have been put in other words, and not mended.
    claims_a_lie = any(_could_be_claimed(claim, original.bound.scenarios, [ids.ANSWER_TRUE]))
    if not glanced or (claims_a_lie and cures.could_hide_a_lie((*original.trials, *original.runs), patched.runs)):
        return glanced
    return glanced & {*_for_the_claim(claim, original, patched), *_for_what_is_new(original, patched)}


def _for_the_claim(claim: Sequence[str], original: Search, patched: Search) -> Iterator[str]:
    """A claim that the original has yet to show. Or one that is not mended, to tell PARTIAL from REJECTED."""
    for glob in claim:
        is_shown, remains = (
            any(comparison.is_claimed(finding.id, [glob]) for finding in side.findings) for side in (original, patched)
        )
        if remains or not is_shown:
            yield from _could_be_claimed([glob], original.bound.scenarios, original.invariants)


def _could_be_claimed(
    claim: Sequence[str], scenarios: Iterable[str], invariants: Iterable[InvariantId]
) -> Iterator[str]:
    """The scenarios in which the claim would match a finding of one of these invariants."""
    for scenario, invariant, added in product(scenarios, invariants, Added):
        if comparison.is_claimed(FindingId.of(scenario, invariant, added), claim):
            yield scenario


def _for_what_is_new(original: Search, patched: Search) -> Iterator[str]:
    """It is new only if the original does not do it too."""
    removed = {name for run in (*original.trials, *original.runs) for name in run.history.removed}
    first = {run.key: run for run in original.runs if run.is_fixed}
    for run in patched.runs:
        ends_otherwise = run.is_fixed and run.key in first and any(behaviour.changed_ending(first[run.key], run))
        has_advice = any(verdict.advice for verdict in run.verdicts)
        if run.failures or has_advice or ends_otherwise or not removed.issuperset(run.history.removed):
            yield run.case.scenario
