"""Gathers failures that have one cause, so that it is shrunk, confirmed and shown once."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from tillproof.core import harms, ids
from tillproof.core.runs import Failure
from tillproof.core.steps import Fault, Kind, Step
from tillproof.core.verdicts import Verdict


@dataclass
class Group:
    key: str
    """The same whenever these runs are grouped."""
    trigger: str | None
    failures: list[Failure] = field(default_factory=list)
    """The worst first, and among those the simplest."""


def complaint(verdict: Verdict) -> str:
    """A summary without its counts, amounts and further lines. A smaller run fails "the same way" if this stays."""
    return re.sub(r"\d[\d.]*( times)?|twice|once", "N", verdict.summary.partition(":\n")[0])


def by_cause(failures: Iterable[Failure]) -> list[Group]:
    """Failures are one cause if they blame the same lines in the same words, or if faults set them off at one place."""
    groups: list[Group] = []
    by_symptom: dict[tuple[str, str | None], Group] = {}
    by_place: dict[object, Group] = {}
    for failure in sorted(failures, key=lambda failure: failure.run.complexity):
        symptom, trigger = signature(failure)
        plain = by_symptom.get((symptom, None))
        if plain and trigger and failure.run.case.crowd <= 1 < plain.failures[0].run.case.crowd:
            plain = None  # a race does not explain what a fault does to a lone request
        if plain and trigger and not _lines(failure, str) and all(f.run.key != failure.run.key for f in plain.failures):
            plain = None  # where the buyer's own act took the money, the same words alone say too little
        known = plain or by_symptom.get((symptom, trigger))
        kin = (g for g in groups if (trigger and g.trigger == trigger) or g.failures[0].run is failure.run)
        place = _window(failure, symptom) if trigger else _wrong_write(failure)
        found = known or next(kin, None) or by_place.get(place)
        if found is None:
            groups.append(found := Group(f"{_symptom(failure, str)} {trigger or ''}".strip(), trigger))
        found.failures.append(failure)
        by_symptom.setdefault((symptom, trigger), found)
        if place:
            by_place.setdefault(place, found)
    groups = _without_echoes(groups)
    for group in groups:
        group.failures.sort(key=lambda one: (harms.of(one.run, one.verdict).severity.rank, one.run.complexity))
    return groups


def _without_echoes(groups: list[Group]) -> list[Group]:
    kept: list[Group] = []
    for group in groups:
        if source := next((earlier for earlier in kept if _echoes(group, earlier)), None):
            source.failures += group.failures
        else:
            kept.append(group)
    return kept


def _echoes(group: Group, earlier: Group) -> bool:
    """It is the earlier one in other words, which a fault or the payment's later fate has changed."""
    plain = [failure for failure in earlier.failures if not _trigger(failure) and _lines(failure, _words)]
    if group.trigger:
        known = {(failure.run.key, _blame(failure)) for failure in plain}
        return all((failure.run.key, _blame(failure)) in known for failure in group.failures)
    return not _unbacked_grants(plain).isdisjoint(_unbacked_grants(group.failures))


def _unbacked_grants(failures: Iterable[Failure]) -> set[object]:
    """By scenario, since every bug that gives goods away blames the one line that gives them."""
    grants = (one for one in failures if one.verdict.invariant == ids.GRANT_BACKED and one.run.case.crowd <= 1)
    return {(one.run.case.scenario, _blame(one)) for one in grants if not _trigger(one)}


def _blame(failure: Failure) -> object:
    return failure.verdict.invariant, *_lines(failure, _words)


def signature(failure: Failure) -> tuple[str, str | None]:
    """Failures that share it have one cause."""
    if ids.FORGED_IGNORED in failure.run.failures:
        return ids.FORGED_IGNORED, _trigger(failure)  # whatever was forged, and whatever came of it
    # Some query builders list columns in an order that changes, so the words are compared as a set.
    return _symptom(failure, _words), _trigger(failure)


def _words(label: str) -> str:
    return " ".join(sorted(re.findall(r"\w+", label)))


def _symptom(failure: Failure, reading: Callable[[str], str]) -> str:
    return f"{failure.verdict.invariant} {complaint(failure.verdict)} {_lines(failure, reading)}"


def _lines(failure: Failure, reading: Callable[[str], str]) -> list[str]:
    """Without the lead-up, which most runs do not record."""
    steps = (failure.run.history.steps[at] for at in failure.verdict.steps)
    return sorted(
        {f"{reading(step.label)} {step.stack[0]}" for step in steps if step.stack and not step.actor.is_lead_up}
    )


def _window(failure: Failure, symptom: str) -> object:
    """One transaction would close every window of one request in which a fault does this same harm."""
    struck, before = _struck(failure.run.history.steps)
    if struck is None:
        return None
    harm = (symptom, struck.actor.role, *failure.run.failures)
    if _lines(failure, str):
        return harm
    # The buyer's own act took the money, so no line is blamed. Then it must be one route that stopped half way.
    return (harm, _request(struck, before)) if any(step.lasting for step in before) else None


def _wrong_write(failure: Failure) -> object:
    """One handler that stores the wrong thing may do so with any status or price."""
    steps = failure.run.history.steps
    blamed = [steps[at] for at in failure.verdict.steps if steps[at].stack]
    is_of_a_row = failure.verdict.invariant in (ids.STATUS_AGREES, ids.CHARGED_RIGHT)
    if not is_of_a_row or [step.kind for step in blamed] != [Kind.STATEMENT]:
        return None
    asked = tuple(step.label for step in steps if step.kind is Kind.REQUEST and step.actor == blamed[0].actor.root)
    return asked, blamed[0].inner_lines, failure.run.case.crowd > 1


def _trigger(failure: Failure) -> str | None:
    """The last lasting thing that the struck actor did. Any fault from there to the next leaves the same state."""
    struck, before = _struck(failure.run.history.steps)
    if struck is None:
        return None
    last = next((step for step in reversed(before) if step.lasting), None)
    if struck.fault is Fault.CRASH_AFTER or last is None:
        return f"{'after' if struck.fault is Fault.CRASH_AFTER else 'early in'} {_request(struck, before)}"
    return f"after {last.label} {' '.join(map(str, last.stack[:2]))}"


def _struck(steps: Sequence[Step]) -> tuple[Step | None, list[Step]]:
    """The first step that a fault struck, and what its actor had done by then."""
    for at, step in enumerate(steps):
        if step.fault:
            return step, [earlier for earlier in steps[:at] if earlier.actor.root == step.actor.root]
    return None, []


def _request(struck: Step, before: Iterable[Step]) -> str:
    return next((step.label for step in before if step.kind is Kind.REQUEST), struck.actor.root)
