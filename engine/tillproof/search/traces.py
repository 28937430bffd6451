"""What one run tells the search: each choice that it made, and what else could have happened there."""

from dataclasses import dataclass

from tillproof.core.schedules import Point
from tillproof.core.steps import Fault


@dataclass(frozen=True)
class Footprint:
    """What a step read and wrote, by names that its service gives, such as those of tables."""

    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()

    def conflicts_with(self, written: frozenset[str] | set[str]) -> bool:
        """False if its order among the steps of others cannot matter, in runs that write only these."""
        return bool(self.writes) or not written.isdisjoint(self.reads)


NOTHING = Footprint()
ANYTHING = Footprint(writes=frozenset({"*"}))
"""For a step whose service cannot tell."""


@dataclass(frozen=True)
class Taken:
    """The step behind a turn, as the scheduler released it."""

    at: int
    footprint: Footprint
    faults: tuple[Fault, ...]
    """Those that its service can act out."""
    takes_faults: bool
    """The case lets the search add a fault here."""
    tick: int = 0
    """Which firing of timers, or start of a job, set it off. 0 if a request did."""
    could_wake: bool = False
    """No poller had run yet, so one could have been woken just before it."""


@dataclass(frozen=True)
class Turn:
    """One choice that a run made."""

    at: Point
    ready: tuple[Point, ...] = ()
    """What the other actors could have done instead."""
    continues: bool = False
    """Its actor took the turn before, too, so to stop it here would be a preemption."""
    footprint: Footprint = ANYTHING
    faults: tuple[Fault, ...] = ()
    """Those that could strike it."""
    sleepers: tuple[str, ...] = ()
    """Pollers and jobs that could have woken just before it."""
    is_idle: bool = False
    """It is part of a poll that found nothing to do."""
    since_outside_change: int | None = None
    """How many steps ago its actor changed something at an outside host. That call's reply is 0."""


@dataclass(frozen=True)
class Trace:
    turns: tuple[Turn, ...]
    written: frozenset[str] = frozenset()
    departed: int = -1
    """The last turn at which a pause or a strike took effect."""
    unreached: tuple[Point, ...] = ()
    """Where the schedule meant to depart, and the run never came."""
    is_long: bool = False
    """One of its actors takes so many steps that only some were offered as choices."""
