"""Leaves out a preemption that gives the same run as another, but for the order of steps that commute.

Say an actor is stopped before its third step, and others overtake it. If its third and fourth steps commute with all
that those others then did, to stop it before the fourth or the fifth gives that run again. Only a run that was played
is used in this way, so nothing is assumed about steps that were never seen.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile
from operator import or_

from tillproof.search.traces import NOTHING, Turn

Place = tuple[str, int]
"""A step of one actor's, and which occurrence of it."""


def place_of(turn: Turn) -> Place:
    return turn.at.step, turn.at.occurrence


def same_when_stopped_later(turns: Sequence[Turn], stopped: int, actor: str) -> set[Place]:
    """In this run, others took the turns from `stopped` on, until the actor went on."""
    overtaking = list(takewhile(lambda turn: turn.at.actor != actor, turns[stopped:]))
    theirs = reduce(or_, (turn.footprint for turn in overtaking), NOTHING)
    places = set()
    for turn in _burst(turns[stopped + len(overtaking) :]):
        places.add(place_of(turn))
        if not turn.footprint.commutes_with(theirs):
            break
    return places


def same_as_never_stopped(turns: Sequence[Turn], at: int, behind: str) -> bool:
    """What is left of the actor's work commutes with what the others did next, up to the end of `behind`'s work."""
    own = _burst(turns[at:])
    later = turns[at + len(own) :]
    first = next((number for number, turn in enumerate(later) if turn.at.actor == behind), None)
    # Its later steps may have set some of them off.
    if first is None or {*turns[at].ready} != {later[0].at, *later[0].ready}:
        return False
    overtaking = (*later[:first], *_burst(later[first:]))
    theirs = reduce(or_, (turn.footprint for turn in overtaking))
    return all(turn.footprint.commutes_with(theirs) for turn in own)


def did_nothing(turns: Sequence[Turn], stopped: int, actor: str, overtaker: str) -> bool:
    """It ran to its end while the actor was stopped, and left everything as it was."""
    meanwhile = list(takewhile(lambda turn: turn.at.actor != actor, turns[stopped:]))
    own = [turn for turn in turns if turn.at.actor == overtaker]
    return bool(own) and all(turn in meanwhile and not turn.is_lasting for turn in own)


def _burst(turns: Sequence[Turn]) -> list[Turn]:
    """The first turns, as long as one actor takes them."""
    return list(takewhile(lambda turn: turn.at.actor == turns[0].at.actor, turns))
