"""What one run tells the search: each choice that it made, and what else could have happened there."""

import hashlib
from dataclasses import dataclass

from tillproof.core.schedules import Point
from tillproof.core.steps import Fault


@dataclass(frozen=True, order=True)
class Row:
    """The part of a table, or of anything else with a name, in which `key` has one value."""

    name: str
    key: str
    value: int
    """A digest."""


@dataclass(frozen=True)
class Footprint:
    """What a step read and wrote, by names that its service gives, such as those of tables."""

    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    rows: frozenset[Row] = frozenset()
    """Of a name that has any here, it touched only these."""
    could_write: bool = False
    """It changed nothing, but might have after other steps."""

    def conflicts_with(self, written: frozenset[str] | set[str]) -> bool:
        """False if its order among the steps of others cannot matter, in runs that write only these."""
        return bool(self.writes) or self.could_write or not written.isdisjoint(self.reads)

    def commutes_with(self, other: "Footprint") -> bool:
        """The two steps do the same in either order."""
        if _UNKNOWN in self.writes | other.writes:
            return False
        shared = (self.writes & (other.reads | other.writes)) | (other.writes & self.reads)
        return all(_are_apart(self._rows_of(name), other._rows_of(name)) for name in shared)

    def __or__(self, other: "Footprint") -> "Footprint":
        whole = self._whole() | other._whole()
        rows = frozenset(row for row in self.rows | other.rows if row.name not in whole)
        return Footprint(
            self.reads | other.reads, self.writes | other.writes, rows, self.could_write or other.could_write
        )

    def _rows_of(self, name: str) -> list[Row]:
        return [row for row in self.rows if row.name == name]

    def _whole(self) -> frozenset[str]:
        return (self.reads | self.writes) - {row.name for row in self.rows}


def _are_apart(some: list[Row], others: list[Row]) -> bool:
    return bool(some and others) and all(a.key == b.key and a.value != b.value for a in some for b in others)


_UNKNOWN = "*"
NOTHING = Footprint()
ANYTHING = Footprint(writes=frozenset({_UNKNOWN}))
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
    may_pause: bool = True
    """False where the search is not to stop its actor, whatever the footprint."""
    is_lasting: bool = True
    """It changed something that others can see."""
    faults: tuple[Fault, ...] = ()
    """Those that could strike it."""
    sleepers: tuple[str, ...] = ()
    """Pollers and jobs that could have woken just before it."""
    is_idle: bool = False
    """It is part of a poll that found nothing to do."""
    since_outside_change: int | None = None
    """How many steps ago its actor changed something at an outside host. That call's reply is 0."""
    state: int | None = None
    """A digest of what a crash in its place would leave."""


@dataclass(frozen=True)
class Move:
    """A part of a case, such as one actor's work in a serial order, or settling."""

    kind: int
    """A digest of what is done, which is the same in every case that does it."""
    actors: tuple[str, ...] = ()
    is_last: bool = True
    """No other actor of its group waits to start."""


@dataclass(frozen=True)
class Rest:
    """A moment between two moves at which no request is under way."""

    turns: int
    moves: int
    """How many of each are over."""
    state: int
    """A digest of all that the engine can see, which leaves out the shop's memory."""
    had_a_lull: bool = False
    """Since the rest before, a timer or background work got a turn that a waiting actor would have taken."""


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
    moves: tuple[Move, ...] = ()
    rests: tuple[Rest, ...] = ()


def digest(*parts: object) -> int:
    """Of things whose `repr` is the same in every process."""
    return int.from_bytes(hashlib.sha256(ascii(parts).encode()).digest()[:6])
