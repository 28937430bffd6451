"""A departure is a schedule that differs from one that was played, its parent, at one turn."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tillproof.core.schedules import Pause, Schedule, Strike
from tillproof.core.steps import Fault
from tillproof.search.traces import Trace, Turn


@dataclass(frozen=True)
class Subject:
    """Something to run under many schedules."""

    groups: Sequence[Sequence[tuple[str, Hashable]]]
    """Actors that start together, each with its kind. Swapping two of one kind changes nothing."""
    orders_with_faults: int | None = None
    """Faults strike only this many of its serial orders. None means all."""
    pairs: bool = True
    orders_if_long: int | None = None
    """Where its runs are long, only this many of its serial orders are departed from. None means all."""
    shares_memory: bool = False
    """One process serves all its actors, so they can meet where no footprint or state shows it."""
    has_peers: bool = False
    """Its actors do the same work, each for an order of its own."""
    setting: Hashable = None
    """What its data starts as. Steps that meet harmlessly in one setting may not in another."""

    @property
    def crowd(self) -> int:
        return max(map(len, self.groups), default=0)

    def kinds_of(self, order: Sequence[str]) -> tuple[Hashable, ...]:
        kinds = {name: kind for group in self.groups for name, kind in group}
        return tuple(kinds[name] for name in order)


@dataclass(frozen=True, eq=False)
class Parent:
    subject: int
    schedule: Schedule
    trace: Trace
    takes_faults: bool


@dataclass(frozen=True)
class Departure:
    parent: Parent
    at: int
    """The number of the parent's turn."""
    change: Pause | Strike

    @property
    def turn(self) -> Turn:
        return self.parent.trace.turns[self.at]

    @property
    def fault(self) -> Fault | None:
        return self.change.fault if isinstance(self.change, Strike) else None

    @cached_property
    def schedule(self) -> Schedule:
        schedule = self.parent.schedule
        if isinstance(self.change, Pause):
            return replace(schedule, pauses=(*schedule.pauses, self.change))
        return replace(schedule, strikes=(self.change,))

    @property
    def key(self) -> tuple[int, Schedule]:
        return self.parent.subject, self.schedule
