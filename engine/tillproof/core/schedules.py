"""A run is a list of choices. A schedule holds only those that depart from the uneventful one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tillproof.core.steps import Fault
from tillproof.core.wording import fits


@dataclass(frozen=True)
class Point:
    """A place in one actor's work, named so that it means the same in every run."""

    actor: str
    step: str
    occurrence: int = 1
    after: bool = False
    """The place is just after that step, and not just before it."""
    regex: bool = False

    def names(self, step: str) -> bool:
        return re.fullmatch(self.step, step, re.DOTALL) is not None if self.regex else fits(self.step, step)

    def is_at(self, actor: str, taken: Sequence[str], step: str) -> bool:
        """`taken` is what the actor has done, and `step` is what it would do next."""
        seen = taken if self.after else [*taken, step]
        return actor == self.actor and any(map(self.names, seen[-1:])) and sum(map(self.names, seen)) == self.occurrence


@dataclass(frozen=True)
class Pause:
    """A preemption: the actor stops here, and takes its place in the order just behind another."""

    at: Point
    behind: str
    wakes: bool = False
    """That one is a poller or a job, whose time is made to come at this moment."""


@dataclass(frozen=True)
class Strike:
    at: Point
    fault: Fault


@dataclass(frozen=True)
class Schedule:
    order: tuple[str, ...] | None = None
    """Each actor runs for as long as it can, the first named first. With None, actors take turns in seeded order."""
    pauses: tuple[Pause, ...] = ()
    strikes: tuple[Strike, ...] = ()
