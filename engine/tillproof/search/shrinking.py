"""Makes a failing schedule simpler: fewer faults first, then fewer preemptions."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tillproof.core.schedules import Pause, Schedule
from tillproof.search.strategies import Ranking
from tillproof.search.traces import Trace

MOST_TRIES = 40


def spelt_out(trace: Trace, schedule: Schedule) -> Schedule:
    """The same run as an order and pauses, so that each preemption can be taken away by itself."""
    order = tuple(dict.fromkeys(turn.at.actor for turn in trace.turns))
    ranking = Ranking(order)
    pauses = []
    for turn in trace.turns:
        points = {point.actor: point for point in (turn.at, *turn.ready)}
        while not turn.is_idle and (favourite := ranking.favourite(sorted(points))) != turn.at.actor:
            pauses.append(Pause(points[favourite], turn.at.actor))
            ranking.demote(favourite, turn.at.actor)
        ranking.ran(turn.at.actor)
    return Schedule(order, tuple(pauses), schedule.strikes)


def shrink(schedule: Schedule, still_fails: Callable[[Schedule], bool]) -> Schedule:
    """`still_fails` must ask for the same failure, or this wanders off to another bug."""
    tried = {schedule}
    while len(tried) <= MOST_TRIES:
        for candidate in _simpler(schedule):
            if candidate not in tried and len(tried) <= MOST_TRIES:
                tried.add(candidate)
                if still_fails(candidate):
                    schedule = candidate
                    break
        else:
            break
    return schedule


def _simpler(schedule: Schedule) -> Iterator[Schedule]:
    """Each has fewer departures, so shrinking ends."""
    pauses, strikes = schedule.pauses, schedule.strikes
    for index in range(len(strikes)):
        yield replace(schedule, strikes=strikes[:index] + strikes[index + 1 :])
    if pauses:
        yield replace(schedule, pauses=())
    # Most races need one preemption, so trying each alone usually gets there at once.
    for pause in pauses if len(pauses) > 1 else ():
        yield replace(schedule, pauses=(pause,))
    size = len(pauses) // 2
    while size:
        for start in reversed(range(0, len(pauses), size)):
            yield replace(schedule, pauses=pauses[:start] + pauses[start + size :])
        size //= 2
