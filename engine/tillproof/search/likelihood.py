"""Which departures to try first, so that a search that is cut short has still tried the best ones.

Most bugs that lose money lie just after a call has moved it, while the shop has yet to write that down.
"""

from collections.abc import Sequence
from dataclasses import replace

from tillproof.core.steps import Fault, Kind, Step
from tillproof.search.traces import Trace, Turn

_FAULTS_FIRST = (Fault.CRASH, Fault.LOST_REPLY, Fault.FAILED_STATEMENT, Fault.CRASH_AFTER)
_FAR = 1_000_000


def with_distances(trace: Trace, steps: Sequence[Step]) -> Trace:
    """`steps` has one for each turn."""
    since: dict[str, int] = {}
    turns = []
    for turn, step in zip(trace.turns, steps, strict=True):
        actor = step.actor.root
        turns.append(replace(turn, since_outside_change=since[actor]) if actor in since else turn)
        if step.kind is Kind.CALL and step.lasting:
            since[actor] = 0
        elif actor in since:
            since[actor] += 1
    return replace(trace, turns=tuple(turns))


def rank(turn: Turn, fault: Fault | None) -> tuple[int, int]:
    """The lower, the sooner."""
    distance = _FAR if turn.since_outside_change is None else turn.since_outside_change
    return distance, _FAULTS_FIRST.index(fault) if fault in _FAULTS_FIRST else len(_FAULTS_FIRST)


def is_likeliest(turn: Turn, fault: Fault | None) -> bool:
    """The call went through, and the shop never hears of it."""
    return turn.since_outside_change == 0 and fault in (Fault.CRASH, Fault.LOST_REPLY)
