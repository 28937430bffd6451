"""Leaves out the preemptions and faults that could only lead to a state which another one leads to."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from enum import Enum, auto

from tillproof.core.steps import Fault, Kind, Step
from tillproof.search.traces import Footprint, Taken, Trace

LONG = 50
"""Statements of one actor. An ORM reads the same rows over and over, and to try every gap would take all day."""
_JUDGED = frozenset({"what is judged"})


class Reduction(Enum):
    NONE = auto()
    """Every step can be preempted and struck. No step is hurried, and no backend is used twice."""
    BY_CONFLICT = auto()
    """Only where that could lead to another state."""
    THINNED = auto()
    """And less often in long requests."""
    LANDMARKS = auto()
    """Only at the steps that invariants look at. A target asks for this if its checkout has hundreds of writes."""


def reduced(trace: Trace, taken: Sequence[Taken], history: Sequence[Step], reduction: Reduction) -> Trace:
    """Gives each turn its footprint, and the faults that are worth trying there."""
    steps = [history[entry.at] for entry in taken]
    if reduction is Reduction.NONE:
        every = map(_every_fault, taken, steps)
        return replace(trace, turns=tuple(replace(t, faults=own) for t, own in zip(trace.turns, every, strict=True)))

    if reduction is Reduction.LANDMARKS:
        return _at_landmarks(trace, taken, steps)

    long = _long_requests(steps) if reduction is Reduction.THINNED else set()
    thinned = _thinned([entry.footprint for entry in taken], steps, long, trace.written)
    have_changed: set[str] = set()
    turns = []
    for turn, entry, step, is_thinned, crashes in zip(
        trace.turns, taken, steps, thinned, crash_points(steps), strict=True
    ):
        # A read of what nobody writes leaves what the step before it would, unless that one changed something.
        is_inert = step.kind is Kind.STATEMENT and not entry.footprint.conflicts_with(trace.written)
        others = () if is_thinned or (is_inert and step.actor.root not in have_changed) else entry.faults
        if step.lasting:
            have_changed.add(step.actor.root)
        elif step.kind is Kind.STATEMENT:
            have_changed.discard(step.actor.root)
        faults = (*others, *crashes) if entry.takes_faults else ()
        turns.append(
            replace(turn, footprint=entry.footprint, may_pause=not is_thinned, is_lasting=step.lasting, faults=faults)
        )
    return replace(trace, turns=tuple(turns), is_long=bool(long))


def with_judged_order(taken: Sequence[Taken], history: Sequence[Step], looked_at: Container[int]) -> list[Taken]:
    """Invariants read the order of what they look at: a licence before the capture is not one after it.

    So such steps conflict with each other, and with what an actor hears or says, even if they share no data.
    """

    def footprint(entry: Taken) -> Footprint:
        step = history[entry.at]
        if entry.at in looked_at or (step.kind is Kind.CALL and step.lasting):
            return entry.footprint | Footprint(writes=_JUDGED)
        return entry.footprint | Footprint(reads=_JUDGED) if step.kind in (Kind.ANSWER, Kind.REPLY) else entry.footprint

    return [replace(entry, footprint=footprint(entry)) for entry in taken]


def crash_points(steps: Sequence[Step]) -> list[tuple[Fault, ...]]:
    """Only lasting effects tell crashes apart: one before an actor's first, and one after each."""
    earlier: dict[str, list[Step]] = defaultdict(list)
    points = []
    for step in steps:
        own = earlier[step.actor.root]
        is_first = step.lasting and not any(other.lasting for other in own)
        crashes = []
        if is_first or (own and own[-1].lasting):
            crashes.append(Fault.CRASH)
        if step.kind is Kind.ANSWER and _is_news(own):
            crashes.append(Fault.CRASH_AFTER)
        points.append(tuple(crashes))
        own.append(step)
    return points


def _at_landmarks(trace: Trace, taken: Sequence[Taken], steps: Sequence[Step]) -> Trace:
    """A landmark changes an order or an effect, or something outside. A stop just before one is the longest."""
    landmarks = [
        replace(
            step, lasting=entry.footprint.writes >= _JUDGED or (step.lasting and step.kind in (Kind.CALL, Kind.MAIL))
        )
        for entry, step in zip(taken, steps, strict=True)
    ]
    turns = []
    for turn, entry, step, mark, crashes in zip(
        trace.turns, taken, steps, landmarks, crash_points(landmarks), strict=True
    ):
        # Only the reply to a call that changed something has faults of its own.
        is_landmark = mark.lasting or (step.kind is Kind.REPLY and bool(entry.faults))
        others = entry.faults if is_landmark else entry.faults[:1] if step.kind is Kind.CALL else ()
        faults = (*others, *crashes) if entry.takes_faults else ()
        turns.append(
            replace(turn, footprint=entry.footprint, may_pause=is_landmark, is_lasting=step.lasting, faults=faults)
        )
    return replace(trace, turns=tuple(turns), is_long=bool(_long_requests(steps)))


def _is_news(before_an_answer: Sequence[Step]) -> bool:
    """A later hop that changed nothing, such as a thank-you page, leaves the state that the hop before it left."""
    for step in reversed(before_an_answer):
        if step.kind is Kind.ANSWER:
            return False
        if step.lasting:
            break
    return True


def _every_fault(entry: Taken, step: Step) -> tuple[Fault, ...]:
    crashes = (Fault.CRASH, Fault.CRASH_AFTER) if step.kind is Kind.ANSWER else (Fault.CRASH,)
    return (*entry.faults, *crashes) if entry.takes_faults else ()


def _long_requests(steps: Sequence[Step]) -> set[str]:
    sizes = Counter(step.actor.root for step in steps if step.kind is Kind.STATEMENT)
    return {actor for actor, size in sizes.items() if size > LONG}


def _thinned(
    footprints: Sequence[Footprint], steps: Sequence[Step], long: set[str], written: frozenset[str]
) -> list[bool]:
    """In a long request, the first of several reads in a row stands for them all."""
    reading: set[str] = set()
    thinned = []
    for footprint, step in zip(footprints, steps, strict=True):
        actor = step.actor.root
        is_read = step.kind is Kind.STATEMENT and not (footprint.writes or footprint.could_write)
        if not is_read:
            reading.discard(actor)
        thinned.append(actor in reading)
        if is_read and actor in long and footprint.conflicts_with(written):
            reading.add(actor)
    return thinned
