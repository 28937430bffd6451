"""Leaves out a run that could only pass from state to state as other runs have.

A run rests between its moves. The way from one rest to the next is a leg. A departure changes one leg, and is known by
its spot: the state that the leg began in, the steps since, and what is done there. The first run with a new spot is
played to its end. A later one is played only if the moves that its case has left would take a leg that is new.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tillproof.core.schedules import Pause, Strike
from tillproof.core.steps import Fault, Kind
from tillproof.search.traces import Move, Rest, Trace, digest


@dataclass(frozen=True)
class Spot:
    key: int
    rest: Rest
    """The last before it."""
    is_crash: bool


@dataclass(frozen=True)
class _Leg:
    moves: tuple[tuple[int, bool], ...]
    had_a_lull: bool
    end: int
    after_a_crash: bool

    def begins(self, moves: Sequence[Move]) -> bool:
        own, theirs = self.moves, _kinds(moves[: len(self.moves)])
        if self.had_a_lull:
            return own == theirs
        # Nobody could have got in between, so it does not matter whether anybody was waiting.
        return len(own) == len(theirs) and own[:-1] == theirs[:-1] and own[-1][0] == theirs[-1][0]


def spot_of(parent: Trace, at: int, departure: Pause | Strike) -> Spot | None:
    """None if the run had not been at rest before that turn."""
    before = bisect_right(parent.rests, at, key=lambda rest: rest.turns)
    if not before:
        return None
    rest, turn = parent.rests[before - 1], parent.turns[at]
    # An actor is known by its place in the order, so like actors are one.
    acting = [name for move in parent.moves[rest.moves :] for name in move.actors]
    places: dict[str, object] = {name: place for place, name in enumerate(acting)}

    def who(actor: str) -> object:
        return places.get(actor, actor.partition("#")[0])

    since = parent.turns[rest.turns : at + 1]
    steps = [(who(one.at.actor), one.at.step) for one in since]
    if isinstance(departure, Pause):
        return Spot(digest(rest.state, steps, who(departure.behind), departure.wakes), rest, is_crash=False)
    if departure.fault is not Fault.CRASH or turn.state is None:
        return Spot(digest(rest.state, steps, departure.fault), rest, departure.fault.is_crash)
    # A crash leaves only what is committed, however the run came there.
    requests = [one.at.step for one in since if one.at.actor == turn.at.actor and _is_request(one.at.step)]
    beside = [(who(point.actor), point.step) for point in turn.ready if not _is_request(point.step)]
    return Spot(digest(turn.state, who(turn.at.actor), requests or turn.at.step, beside), rest, is_crash=True)


class Legs:
    """Those that runs have taken."""

    def __init__(self) -> None:
        self._from: dict[int, dict[_Leg, bool]] = defaultdict(dict)
        """By the state or the spot that they begin in. True if a run that took it can stand for others."""
        self._restarts_matter = False

    def learn(self, trace: Trace, spot: Spot | None, *, stands_for_others: bool) -> None:
        for start, end in pairwise(trace.rests):
            if spot and start.moves < spot.rest.moves:
                continue
            begins = spot.key if spot and start.moves == spot.rest.moves else start.state
            moves = _kinds(trace.moves[start.moves : end.moves])
            leg, known = _Leg(moves, end.had_a_lull, end.state, bool(spot and spot.is_crash)), self._from[begins]
            known[leg] = known.get(leg, False) or stands_for_others
            self._restarts_matter |= any(
                (other.moves, other.after_a_crash) == (moves, not leg.after_a_crash) and other.end != leg.end
                for other in known
            )

    def crash_is_like_a_fault(self, *, shares_memory: bool) -> bool:
        """What follows a crash goes to the other replica, if there is one, which knew nothing that it could lose."""
        return not shares_memory and not self._restarts_matter

    def ending(self, moves: Sequence[Move], spot: Spot) -> tuple[int, int] | None:
        """How many moves are over when a run with that spot next rests, and in what state. None if not known."""
        legs = (leg for leg in self._from.get(spot.key, ()) if leg.begins(moves[spot.rest.moves :]))
        endings = {(spot.rest.moves + len(leg.moves), leg.end) for leg in legs}
        return endings.pop() if len(endings) == 1 else None

    def first_new(self, moves: Sequence[Move], spot: Spot, *, shares_memory: bool) -> Hashable | None:
        """The first leg that no run has taken for this one. None if there is none."""
        is_like_any = spot.is_crash and self.crash_is_like_a_fault(shares_memory=shares_memory)
        state, left = spot.key, moves[spot.rest.moves :]
        while left:
            legs = {
                leg: stands
                for leg, stands in self._from.get(state, {}).items()
                if leg.begins(left) and (is_like_any or leg.after_a_crash == spot.is_crash)
            }
            # A shop that does two things from one state keeps something where we cannot see it.
            endings = {(len(leg.moves), leg.end) for leg in legs}
            if len(endings) != 1 or not any(legs.values()):
                return state, left[0].kind, not is_like_any and spot.is_crash
            taken, state = endings.pop()
            left = left[taken:]
        return None


def _kinds(moves: Sequence[Move]) -> tuple[tuple[int, bool], ...]:
    return tuple((move.kind, move.is_last) for move in moves)


def _is_request(step: str) -> bool:
    return step.startswith(f"{Kind.REQUEST} ")
