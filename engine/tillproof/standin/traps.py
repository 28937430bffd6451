"""Knows a step by a part of its label, since here a statement comes with its values in it."""

from collections import Counter
from collections.abc import Iterable

from tillproof.core.schedules import Point
from tillproof.core.steps import Kind, Step


class Traps:
    def __init__(self, points: Iterable[Point]) -> None:
        self._points = set(points)
        self._begun: set[str] = {""}
        self._seen: Counter[Point] = Counter()

    def sprung_by(self, step: Step) -> list[Point]:
        """To be asked once of each step, as it comes."""
        if step.kind in (Kind.REQUEST, Kind.JOB):
            self._begun.add(step.actor)
        met = [point for point in self._points if point.actor in self._begun and _fits(point, step)]
        self._seen.update(met)
        return [point for point in met if self._seen[point] == point.occurrence]


def _fits(point: Point, step: Step) -> bool:
    kind, _, part = point.step.partition(" ")
    if kind != step.kind:
        return False
    return part in step.label if step.kind is Kind.STATEMENT else part == step.label
