"""Tells the search what each step of a run could conflict with, and which faults could have struck it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from tillproof.core.schedules import Trace
from tillproof.core.steps import Fault, Kind, Step, root
from tillproof.services.postgres.observer import Observer
from tillproof.steps.scheduler import Taken

LONG = 50
"""Statements of one actor. An ORM reads the same rows over and over, and to try every gap would take all day."""


class Reduction(Enum):
    NONE = auto()
    """Every step can be preempted and struck. No step is hurried, and no backend is used twice."""
    BY_CONFLICT = auto()
    """Only where that could lead to another state."""
    THINNED = auto()
    """And less often in long requests."""


def described(
    trace: Trace, taken: Sequence[Taken], steps: Sequence[Step], observer: Observer, reduction: Reduction
) -> Trace:
    written = observer.written()
    if reduction is Reduction.NONE:
        faults = (_every_fault(entry) if entry.takes_faults else () for entry in taken)
        every = (replace(turn, faults=own) for turn, own in zip(trace.turns, faults, strict=True))
        return replace(trace, turns=tuple(every), written=written)
    crashes = crash_points([steps[entry.at] for entry in taken])
    sizes = Counter(root(steps[entry.at].actor) for entry in taken if steps[entry.at].kind is Kind.STATEMENT)
    long = {actor for actor, size in sizes.items() if reduction is Reduction.THINNED and size > LONG}
    reading: set[str] = set()
    turns = []
    for turn, entry, crash in zip(trace.turns, taken, crashes, strict=True):
        step = steps[entry.at]
        reads = _reads(step, entry, observer)
        actor = root(step.actor)
        if step.kind is not Kind.STATEMENT or reads is None:
            reading.discard(actor)
        elif actor in reading:
            reads = frozenset()
        elif actor in long and not written.isdisjoint(reads):
            reading.add(actor)
        # A read of what nobody writes fails no differently from the step before it.
        matters = step.kind is not Kind.STATEMENT or reads is None or not written.isdisjoint(reads)
        # A 429 and a 503 are one error to a call that would have changed nothing.
        own = [fault for fault in entry.held.faults if matters and (step.lasting or fault is not Fault.RATE_LIMIT)]
        turns.append(replace(turn, reads=reads, faults=(*own, *crash) if entry.takes_faults else ()))
    return replace(trace, turns=tuple(turns), written=written, is_long=bool(long))


def _every_fault(entry: Taken) -> tuple[Fault, ...]:
    return (*entry.held.faults, Fault.CRASH, *[Fault.CRASH_AFTER] * (entry.held.step.kind is Kind.ANSWER))


def _reads(step: Step, entry: Taken, observer: Observer) -> frozenset[str] | None:
    if step.kind is Kind.STATEMENT:
        return frozenset(step.tables) if observer.only_reads(step.label) else None
    return None if step.kind is Kind.MAIL or entry.held.is_contested else frozenset()


def crash_points(steps: Sequence[Step]) -> list[tuple[Fault, ...]]:
    """Only lasting effects tell crashes apart: one before an actor's first, and one after each."""
    earlier: dict[str, list[Step]] = defaultdict(list)
    points = []
    for step in steps:
        own = earlier[root(step.actor)]
        is_first = step.lasting and not any(other.lasting for other in own)
        follows_one = bool(own) and own[-1].lasting
        since_answer = own[max((n + 1 for n, other in enumerate(own) if other.kind is Kind.ANSWER), default=0) :]
        # A later hop that changed nothing, such as a thank-you page, leaves the state that the hop before it left.
        is_news = step.kind is Kind.ANSWER and (since_answer == own or any(other.lasting for other in since_answer))
        points.append((*[Fault.CRASH] * (is_first or follows_one), *[Fault.CRASH_AFTER] * is_news))
        own.append(step)
    return points
