"""The steps that a run has taken, in order, with what came of each."""

from dataclasses import replace

from tillproof.core.actors import Actor
from tillproof.core.steps import Fault, Step

UNRECORDED = -1
"""The index of a step that was taken while nothing was being recorded."""


class StepLog:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.gaps: list[str] = []
        """Why this record cannot be trusted."""
        self.missed: list[str] = []
        """Why it cannot pass, though what it shows to be wrong is wrong."""
        self.assumptions: list[str] = []

    def clear(self) -> None:
        self.steps, self.gaps, self.missed, self.assumptions = [], [], [], []

    @property
    def now(self) -> int:
        """The index of the step being taken."""
        return len(self.steps) - 1

    def fault_at(self, at: int) -> Fault | None:
        return None if at == UNRECORDED else self.steps[at].fault

    def conclude(self, at: int, outcome: str) -> None:
        if 0 <= at < len(self.steps):
            self.steps[at] = replace(self.steps[at], outcome=outcome)

    def mark_lasting(self, at: int) -> None:
        if 0 <= at < len(self.steps):
            self.steps[at] = replace(self.steps[at], lasting=True)

    def mark_killed(self, at: int, actors: tuple[Actor, ...]) -> None:
        self.steps[at] = replace(self.steps[at], kills=actors)

    def assume(self, at: int, rule: str) -> None:
        """An unverified rule decided the reply to this call."""
        self.assumptions.append(rule)
        if at != UNRECORDED:
            self.steps[at] = replace(self.steps[at], assumes=True)

    def gap(self, why: str) -> None:
        if why not in self.gaps:
            self.gaps.append(why)
