"""Shortcuts for a subject whose actors are peers: they do the same work, each for an order of its own.

Such runs are the longest, and their states never meet another case's. So they are compared by their steps alone.
"""

from collections.abc import Hashable, Sequence
from itertools import dropwhile, takewhile

from tillproof.core.actors import Actor
from tillproof.core.schedules import Pause
from tillproof.search.departures import Departure
from tillproof.search.traces import Trace, Turn, digest


def course(order: Sequence[str], trace: Trace) -> int:
    """The same for two serial orders in which the peers have only changed places."""
    return digest([(order.index(turn.at.actor), turn.at.step) for turn in trace.turns if turn.at.actor in order])


def meeting(departure: Departure) -> Hashable | None:
    """The same wherever background work overtakes an actor, and each of the two has the same steps before it."""
    pause, turns = departure.change, departure.parent.trace.turns[departure.at :]
    if not isinstance(pause, Pause) or not Actor(pause.behind).is_background:
        return None
    peers_beside = [point.step for point in departure.turn.ready if not Actor(point.actor).is_background]
    return digest(_next_steps(turns, pause.at.actor), _next_steps(turns, pause.behind), peers_beside)


def _next_steps(turns: Sequence[Turn], actor: str) -> list[str]:
    from_its_first = dropwhile(lambda turn: turn.at.actor != actor, turns)
    return [turn.at.step for turn in takewhile(lambda turn: turn.at.actor == actor, from_its_first)]
