"""Knows a step by a part of its label, since here a statement comes with its values in it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tillproof.core.schedules import Point
from tillproof.core.steps import Fault, Kind, Step
from tillproof.standin.script import Mishap

_CHANGES_NOTHING = ("select", "begin", "start", "rollback", "set ", "show")
_OF_A_STEP_INSIDE = (Kind.STATEMENT, Kind.CALL, Kind.MAIL)


class Traps:
    def __init__(self, points: Iterable[Point]) -> None:
        self._points = set(points)
        self._begun: set[str] = {""}
        self._seen: Counter[Point] = Counter()

    def sprung_by(self, step: Step) -> list[Point]:
        """To be asked once of each step, as it comes."""
        if step.kind in (Kind.REQUEST, Kind.JOB):
            self._begun.add(step.actor)
        met = [point for point in self._points if point.actor in self._begun and fits(point, step)]
        self._seen.update(met)
        return [point for point in met if self._seen[point] == point.occurrence]

    def has_sprung(self, point: Point) -> bool:
        return self._seen[point] >= point.occurrence


def elsewhere(mishap: Mishap, steps: Sequence[Step]) -> Iterator[Mishap]:
    """The same mishap at each step of its actor's that could change something, for a shop that has lost its own."""
    kind, actor = Kind(mishap.at.step.partition(" ")[0]), mishap.at.actor
    fits_any = mishap.fault in (None, Fault.CRASH, Fault.STALL)
    start = next((at for at, step in enumerate(steps) if step.actor == actor), len(steps))
    counts: Counter[Kind] = Counter()
    for step in steps[start:]:
        counts[step.kind] += 1
        is_like = step.kind in _OF_A_STEP_INSIDE if fits_any else step.kind is kind
        if is_like and step.actor == actor and not step.label.lower().startswith(_CHANGES_NOTHING):
            yield replace(mishap, at=Point(actor, f"{step.kind} ", counts[step.kind]))


def fits(point: Point, step: Step) -> bool:
    kind, _, part = point.step.partition(" ")
    if kind != step.kind:
        return False
    return part.lower() in step.label.lower() if step.kind is Kind.STATEMENT else part in ("", step.label)
