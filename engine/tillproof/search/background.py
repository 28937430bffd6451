"""Where the search may depart in work that the clock sets off: pollers, jobs, and what a request put off till later.

A tick is all that one firing of timers, or one start of a job, leads to. Most ticks find nothing to do, and a heartbeat
does the same each time. So only the first tick of each kind that leaves something lasting is preempted or struck.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tillproof.core.actors import woken_job
from tillproof.core.steps import Kind, Step
from tillproof.search.traces import Taken, Trace, Turn


def narrowed(
    trace: Trace, taken: Sequence[Taken], steps: Sequence[Step], settling_at: int | None, sleeping: tuple[str, ...]
) -> Trace:
    """`settling_at` is the first step of settling, if the run got that far."""
    settling_at = len(steps) if settling_at is None else settling_at
    busy, telling = _ticks(taken, steps)

    def narrow(turn: Turn, entry: Taken) -> Turn:
        is_unprompted = steps[entry.at].actor.is_unprompted
        if entry.tick and (is_unprompted or entry.at >= settling_at):
            is_offered = entry.takes_faults and entry.tick in telling
            turn = replace(turn, is_idle=entry.tick not in busy)
        else:
            # The requests that settling repeats have been searched in the cases that are about them.
            is_offered = entry.at < settling_at or (is_unprompted and entry.takes_faults)
        if not is_offered:
            return replace(turn, may_pause=False, faults=())
        could_meet = entry.could_wake and entry.takes_faults and not is_unprompted
        return replace(turn, sleepers=sleeping) if could_meet else turn

    return replace(trace, turns=tuple(map(narrow, trace.turns, taken)))


def sleepers(
    taken: Sequence[Taken], steps: Sequence[Step], written: frozenset[str], jobs: Sequence[str]
) -> tuple[str, ...]:
    """The pollers and jobs that looked at something which the run wrote. One replica's stand for both's."""
    commands = {step.actor: step.label for step in steps if step.kind is Kind.JOB}
    found = {}
    for step in (steps[entry.at] for entry in taken if entry.tick):
        actor = step.actor.root
        if step.kind is Kind.CALL or not written.isdisjoint(step.tables):
            if actor in commands:
                name = woken_job(jobs.index(commands[actor]) + 1)
                found[name] = name
            elif actor.startswith("worker:"):
                # The second replica's, since the buyer's requests go to the first.
                name = actor.on_replica(0)
                found[name] = max(actor, found.get(name, actor))
    return tuple(sorted(found.values()))


def _ticks(taken: Sequence[Taken], steps: Sequence[Step]) -> tuple[set[int], set[int]]:
    """Those that left something lasting, and of these, the first of each kind."""
    ticks: dict[int, list[Step]] = defaultdict(list)
    for entry in taken:
        ticks[entry.tick].append(steps[entry.at])
    busy = {tick: own for tick, own in ticks.items() if tick and any(step.lasting for step in own)}
    firsts: dict[frozenset[tuple[str, str]], int] = {}
    for tick, own in busy.items():
        firsts.setdefault(frozenset((step.name, step.outcome) for step in own), tick)
    return set(busy), set(firsts.values())
