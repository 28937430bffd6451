"""Which schedules to try: every serial order, then every way to depart from one, and then to depart again.

Sweeps come before sampling because narrow windows defeat coin flips. Choice points are learnt from the runs themselves.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import permutations, product, zip_longest
from random import Random

from tillproof.core.actors import Actor
from tillproof.core.schedules import Pause, Schedule, Strike
from tillproof.search import likelihood, peers
from tillproof.search.departures import Departure, Parent, Subject
from tillproof.search.pruning import Pruner, Sorted
from tillproof.search.traces import Trace, Turn

AHEAD = 64
_SHORTEST_ROUND, _LONGEST_ROUND = 8, 24
"""In runs of each sweep. To plan a round takes time, but an actor's next preemption waits for the next round."""
_MOST_CHANGE_POINTS = 4


class Sweep(StrEnum):
    FIXED = "fixed start orders"
    SERIAL = "serial orders"
    PREEMPTIONS = "single preemptions"
    FAULTS = "single faults"
    PAIRS = "two preemptions, and a fault with a preemption"
    RANDOM = "random priorities"


@dataclass
class Attempt:
    subject: int
    schedule: Schedule
    sweep: Sweep
    left: int
    """Attempts that may yet come in this sweep, this one included."""
    trace: Trace | None = None
    """The caller runs the schedule, and sets this before it asks for the next."""
    stands_for_others: bool = False
    """The caller sets this if a run through the same states would have nothing to report."""
    tells_enough: bool = False
    """The caller sets this if the run failed, and it need not hear of the same harm by other faults or more actors."""
    ahead: Sequence[tuple[int, Schedule]] = ()
    """Some of those that are likely to follow."""


def serial_orders(subject: Subject) -> list[tuple[str, ...]]:
    def orders(group: Sequence[tuple[str, Hashable]]) -> Iterator[list[str]]:
        for kinds in dict.fromkeys(permutations(kind for _, kind in group)):
            names = {kind: iter([name for name, other in group if other == kind]) for kind in kinds}
            yield [next(names[kind]) for kind in kinds]

    return [tuple(name for part in parts for name in part) for parts in product(*map(orders, subject.groups))]


class Explorer:
    def __init__(
        self,
        subjects: Sequence[Subject],
        random: Random,
        written: frozenset[str] = frozenset(),
        *,
        goes_deep: bool = True,
    ) -> None:
        """If it `goes_deep`, pairs grow from single departures, so none of those is left out for being like another."""
        self._goes_deep = goes_deep
        self._subjects = subjects
        self._random = random
        self._written = set(written)
        self._pruner = Pruner(subjects)
        self._serial: list[Parent] = []
        self._departed_once: list[Parent] = []
        self._woken: list[Parent] = []
        self._tried: set[tuple[int, Schedule]] = set()
        self._begun: set[int] = set()
        """The subjects whose serial orders have been handed out."""

    def attempts(self, *sweeps: Sweep) -> Iterator[Attempt]:
        """Each sweep grows from the runs of those before it, but single preemptions and faults may be taken in turn."""
        if Sweep.SERIAL in sweeps:
            return self.serial_attempts(range(len(self._subjects)))
        if Sweep.RANDOM in sweeps:
            return self._random_attempts()
        return self._departing(sweeps, lambda _: True, kills_again=True)

    def note_written(self, written: frozenset[str]) -> None:
        """By runs that it did not plan."""
        self._written |= written

    def likeliest_faults(self) -> Iterator[Attempt]:
        """A few of the single faults, ahead of their sweep."""
        return self._departing(
            [Sweep.FAULTS], lambda one: likelihood.is_likeliest(one.turn, one.fault), kills_again=False
        )

    def untried(self, sweep: Sweep) -> Sorted:
        return self._sorted(sweep, lambda _: True)

    def serial_attempts(self, subjects: Iterable[int]) -> Iterator[Attempt]:
        new = [number for number in subjects if number not in self._begun]
        self._begun.update(new)
        plan = [(number, *pair) for number in new for pair in enumerate(serial_orders(self._subjects[number]))]
        seen = set()
        for done, (number, rank, order) in enumerate(plan):
            ahead = [(other, Schedule(names)) for other, _, names in plan[done + 1 : done + AHEAD]]
            yield (attempt := Attempt(number, Schedule(order), Sweep.SERIAL, len(plan) - done, ahead=ahead))
            if trace := self._learn(attempt):
                self._pruner.learn_serial(number, order, trace, stands_for_others=attempt.stands_for_others)
                # Orders that differ only in an actor that never got to run first are one order.
                course: Hashable = (number, tuple(turn.at for turn in trace.turns))
                if self._subjects[number].has_peers and attempt.stands_for_others:
                    course = (number, peers.course(order, trace))
                limit, kept = self._subjects[number].orders_with_faults, self._subjects[number].orders_if_long
                if course not in seen and not (trace.is_long and kept is not None and rank >= kept):
                    self._serial.append(Parent(number, attempt.schedule, trace, limit is None or rank < limit))
                seen.add(course)

    def _departing(
        self, sweeps: Sequence[Sweep], is_wanted: Callable[[Departure], bool], *, kills_again: bool
    ) -> Iterator[Attempt]:
        # Each run may make others needless, or show a write that makes choice points of reads. So it goes in rounds.
        while True:
            untried = {sweep: self._sorted(sweep, is_wanted) for sweep in sweeps}
            plan = _in_turn({sweep: found.needed for sweep, found in untried.items()})
            if kills_again and not plan:
                plan = _in_turn({sweep: found.second_kills for sweep, found in untried.items()})
            if not plan:
                return
            left = sum(len(found.needed) + len(found.second_kills) + len(found.waiting) for found in untried.values())
            for done, (sweep, departure) in enumerate(plan):
                if self._is_needed(departure):
                    ahead = [one.key for _, one in plan[done + 1 : done + AHEAD] if self._is_needed(one)]
                    yield (attempt := Attempt(*departure.key, sweep, left - done, ahead=ahead))
                    self._tried.add(departure.key)
                    self._keep(departure, attempt)

    def _is_needed(self, departure: Departure) -> bool:
        return self._goes_deep or not self._pruner.is_merged(departure)

    def _sorted(self, sweep: Sweep, is_wanted: Callable[[Departure], bool]) -> Sorted:
        distinct: dict[tuple[int, Schedule], Departure] = {}
        for departure in filter(is_wanted, self._departures(sweep)):
            distinct.setdefault(departure.key, departure)
        departures = list(distinct.values())
        if sweep is Sweep.PAIRS:
            self._random.shuffle(departures)  # so that a budget cuts every subject short alike
        elif sweep is Sweep.FAULTS:
            departures.sort(key=lambda departure: likelihood.rank(departure.turn, departure.fault))
        if self._goes_deep:
            return Sorted([departure for departure in departures if departure.key not in self._tried])
        return self._pruner.sort(departures, self._tried)

    def _keep(self, departure: Departure, attempt: Attempt) -> None:
        trace = self._learn(attempt) or Trace(())
        if attempt.sweep is Sweep.PAIRS:
            return
        child = replace(departure.parent, schedule=attempt.schedule, trace=trace)
        if self._goes_deep:
            self._departed_once.append(child)
        else:
            self._pruner.learn(departure, trace, stands_for_others=attempt.stands_for_others)
            if attempt.tells_enough:
                self._pruner.learn_of_failure(departure, trace)
        pauses = child.schedule.pauses
        if len(pauses) == 1 and pauses[0].wakes:
            # To wake a sleeper only starts it, as a serial order starts the others. It may still be preempted once.
            woken = pauses[0].behind
            turns = (_in_a_request(turn, woken) for turn in trace.turns)
            self._woken.append(replace(child, trace=replace(trace, turns=tuple(turns))))

    def _departures(self, sweep: Sweep) -> Iterator[Departure]:
        parents = [*self._serial, *self._woken] if sweep is Sweep.PREEMPTIONS else self._serial
        if sweep is Sweep.PAIRS:
            parents = [parent for parent in self._departed_once if self._subjects[parent.subject].pairs]
        for parent in parents:
            schedule, turns = parent.schedule, parent.trace.turns
            for at in range(parent.trace.departed + 1, len(turns)):
                yield from (Departure(parent, at, pause) for pause in self._pauses(sweep, schedule, turns[at]))
                if sweep is not Sweep.PREEMPTIONS and parent.takes_faults and not schedule.strikes:
                    yield from (Departure(parent, at, Strike(turns[at].at, fault)) for fault in turns[at].faults)

    def _pauses(self, sweep: Sweep, schedule: Schedule, turn: Turn) -> Iterator[Pause]:
        if sweep is Sweep.FAULTS or not turn.may_pause or not turn.footprint.conflicts_with(self._written):
            return
        if turn.continues:
            yield from (Pause(turn.at, other.actor) for other in turn.ready)
        if sweep is Sweep.PREEMPTIONS and not schedule.pauses:
            yield from (Pause(turn.at, sleeper, wakes=True) for sleeper in turn.sleepers)

    def _random_attempts(self) -> Iterator[Attempt]:
        """PCT (Burckhardt and others, 2010): random priorities, lowered at a few random steps.

        It departs from the paper in two ways. The steps are drawn from earlier runs, not counted off, so that the
        schedule can be stored; and they are all of a run's steps, since shared memory shows in no footprint.
        """
        parents = [one for one in (*self._serial, *self._departed_once) if any(t.ready for t in one.trace.turns)]
        while parents:
            parent = self._random.choice(parents)
            actors = sorted({turn.at.actor for turn in parent.trace.turns})
            order = self._random.sample(actors, len(actors))
            contested = [turn for turn in parent.trace.turns if turn.ready]
            turns = self._random.sample(contested, min(len(contested), self._random.randint(2, _MOST_CHANGE_POINTS)))
            pauses = tuple(Pause(turn.at, max((p.actor for p in turn.ready), key=_rank_in(order))) for turn in turns)
            yield Attempt(parent.subject, Schedule(tuple(order), pauses, parent.schedule.strikes), Sweep.RANDOM, 1)

    def _learn(self, attempt: Attempt) -> Trace | None:
        self._written |= attempt.trace.written if attempt.trace else set()
        return attempt.trace


def _in_a_request(turn: Turn, woken: str) -> Turn:
    """The sleeper is stopped only for the work that it was woken in. It meets other sleepers in their own ticks."""
    if turn.at.actor == woken and any(not Actor(other.actor).is_unprompted for other in turn.ready):
        return turn
    return replace(turn, may_pause=False)


def _in_turn(plans: dict[Sweep, list[Departure]]) -> list[tuple[Sweep, Departure]]:
    """It ends soon after the shortest, since that may have more by then."""
    if Sweep.PAIRS in plans:  # these are many, and wait for nothing
        return [(Sweep.PAIRS, departure) for departure in plans[Sweep.PAIRS]]
    shortest = min(filter(None, map(len, plans.values())), default=0)
    most = min(max(shortest, _SHORTEST_ROUND), _LONGEST_ROUND)
    rows = zip_longest(*(plan[:most] for plan in plans.values()))
    return [(sweep, departure) for row in rows for sweep, departure in zip(plans, row, strict=True) if departure]


def _rank_in(order: Sequence[str]) -> Callable[[str], int]:
    return lambda actor: order.index(actor) if actor in order else len(order)
