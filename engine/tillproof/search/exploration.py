"""Which schedules to try: every serial order, then every way to depart from one, and then to depart again.

Sweeps come before sampling because narrow windows defeat coin flips. Choice points are learnt from the runs themselves.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import permutations, product, zip_longest
from random import Random

from tillproof.core.schedules import Pause, Schedule, Strike
from tillproof.core.steps import Fault
from tillproof.search import likelihood
from tillproof.search.traces import Trace, Turn

AHEAD = 64
_MOST_CHANGE_POINTS = 4


class Sweep(StrEnum):
    FIXED = "fixed start orders"
    SERIAL = "serial orders"
    PREEMPTIONS = "single preemptions"
    FAULTS = "single faults"
    PAIRS = "two preemptions, and a fault with a preemption"
    RANDOM = "random priorities"


@dataclass(frozen=True)
class Subject:
    """Something to run under many schedules."""

    groups: Sequence[Sequence[tuple[str, Hashable]]]
    """Actors that start together, each with its kind. Swapping two of one kind changes nothing."""
    orders_with_faults: int | None = None
    """Faults strike only this many of its serial orders. None means all."""
    pairs: bool = True
    orders_if_long: int | None = None
    """Where its runs are long, only this many of its serial orders are departed from. None means all."""


@dataclass
class Attempt:
    subject: int
    schedule: Schedule
    sweep: Sweep
    left: int
    """Attempts known to come in this sweep, this one included."""
    trace: Trace | None = None
    """The caller runs the schedule, and sets this before it asks for the next."""
    ahead: Sequence[tuple[int, Schedule]] = ()
    """Some of those that will follow, whatever this one shows."""


@dataclass(frozen=True)
class _Node:
    subject: int
    schedule: Schedule
    trace: Trace
    takes_faults: bool


@dataclass(frozen=True)
class _Departure:
    """A schedule that differs from its parent's at one turn."""

    sweep: Sweep
    parent: _Node
    schedule: Schedule
    turn: Turn
    fault: Fault | None = None

    @property
    def key(self) -> tuple[int, Schedule]:
        return self.parent.subject, self.schedule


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
        """Unless it `goes_deep`, it keeps no traces for the sweeps after single departures."""
        self._goes_deep = goes_deep
        self._subjects = subjects
        self._random = random
        self._written = set(written)
        self._serial: list[_Node] = []
        self._departed_once: list[_Node] = []
        self._woken: list[_Node] = []
        self._tried: set[tuple[int, Schedule]] = set()

    def attempts(self, *sweeps: Sweep) -> Iterator[Attempt]:
        """Each sweep grows from the runs of those before it, but single preemptions and faults may be taken in turn."""
        if Sweep.SERIAL in sweeps:
            return self._serial_attempts()
        if Sweep.RANDOM in sweeps:
            return self._random_attempts()
        return self._departing(lambda: _in_turn(map(self._untried, sweeps)))

    def note_written(self, written: frozenset[str]) -> None:
        """By runs that it did not plan."""
        self._written |= written

    def likeliest_faults(self) -> Iterator[Attempt]:
        """A few of the single faults, ahead of their sweep."""
        return self._departing(
            lambda: [one for one in self._untried(Sweep.FAULTS) if likelihood.is_likeliest(one.turn, one.fault)]
        )

    def _serial_attempts(self) -> Iterator[Attempt]:
        plan = [(n, *pair) for n, subject in enumerate(self._subjects) for pair in enumerate(serial_orders(subject))]
        seen = set()
        for done, (number, rank, order) in enumerate(plan):
            ahead = [(other, Schedule(names)) for other, _, names in plan[done + 1 : done + AHEAD]]
            yield (attempt := Attempt(number, Schedule(order), Sweep.SERIAL, len(plan) - done, ahead=ahead))
            if trace := self._learn(attempt):
                # Orders that differ only in an actor that never got to run first are one order.
                course = (number, tuple(turn.at for turn in trace.turns))
                limit, kept = self._subjects[number].orders_with_faults, self._subjects[number].orders_if_long
                if course not in seen and not (trace.is_long and kept is not None and rank >= kept):
                    self._serial.append(_Node(number, attempt.schedule, trace, limit is None or rank < limit))
                seen.add(course)

    def _departing(self, planned: Callable[[], list[_Departure]]) -> Iterator[Attempt]:
        # A run may show a new write, which makes choice points of reads that were passed over. So go round again.
        while plan := planned():
            keys = [departure.key for departure in plan]
            self._tried.update(keys)
            for done, one in enumerate(plan):
                yield (attempt := Attempt(*one.key, one.sweep, len(plan) - done, ahead=keys[done + 1 : done + AHEAD]))
                if (trace := self._learn(attempt)) and one.sweep is not Sweep.PAIRS:
                    self._keep(replace(one.parent, schedule=one.schedule, trace=trace))

    def _untried(self, sweep: Sweep) -> list[_Departure]:
        distinct: dict[tuple[int, Schedule], _Departure] = {}
        for departure in self._departures(sweep):
            if departure.key not in self._tried:
                distinct.setdefault(departure.key, departure)
        plan = list(distinct.values())
        if sweep is Sweep.PAIRS:
            self._random.shuffle(plan)  # so that a budget cuts every subject short alike
        elif sweep is Sweep.FAULTS:
            plan.sort(key=lambda departure: likelihood.rank(departure.turn, departure.fault))
        return plan

    def _keep(self, node: _Node) -> None:
        if self._goes_deep:
            self._departed_once.append(node)
        pauses = node.schedule.pauses
        if len(pauses) == 1 and pauses[0].wakes:
            # To wake a sleeper only starts it, as a serial order starts the others. It may still be preempted once.
            later = node.trace.turns[node.trace.departed + 1 :]
            own = tuple(turn for turn in later if turn.at.actor == pauses[0].behind and turn.ready)
            self._woken.append(replace(node, trace=Trace(own)))

    def _departures(self, sweep: Sweep) -> Iterator[_Departure]:
        nodes = [*self._serial, *self._woken] if sweep is Sweep.PREEMPTIONS else self._serial
        if sweep is Sweep.PAIRS:
            nodes = [node for node in self._departed_once if self._subjects[node.subject].pairs]
        for node in nodes:
            schedule = node.schedule
            for turn in node.trace.turns[node.trace.departed + 1 :]:
                for pause in self._pauses(sweep, schedule, turn):
                    yield _Departure(sweep, node, replace(schedule, pauses=(*schedule.pauses, pause)), turn)
                if sweep is not Sweep.PREEMPTIONS and node.takes_faults and not schedule.strikes:
                    for fault in turn.faults:
                        yield _Departure(sweep, node, replace(schedule, strikes=(Strike(turn.at, fault),)), turn, fault)

    def _pauses(self, sweep: Sweep, schedule: Schedule, turn: Turn) -> Iterator[Pause]:
        if sweep is Sweep.FAULTS or not turn.footprint.conflicts_with(self._written):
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
        nodes = [node for node in (*self._serial, *self._departed_once) if any(t.ready for t in node.trace.turns)]
        while nodes:
            node = self._random.choice(nodes)
            actors = sorted({turn.at.actor for turn in node.trace.turns})
            order = self._random.sample(actors, len(actors))
            contested = [turn for turn in node.trace.turns if turn.ready]
            turns = self._random.sample(contested, min(len(contested), self._random.randint(2, _MOST_CHANGE_POINTS)))
            pauses = tuple(Pause(turn.at, max((p.actor for p in turn.ready), key=_rank_in(order))) for turn in turns)
            yield Attempt(node.subject, Schedule(tuple(order), pauses, node.schedule.strikes), Sweep.RANDOM, 1)

    def _learn(self, attempt: Attempt) -> Trace | None:
        self._written |= attempt.trace.written if attempt.trace else set()
        return attempt.trace


def _in_turn(plans: Iterable[list[_Departure]]) -> list[_Departure]:
    return [departure for row in zip_longest(*plans) for departure in row if departure]


def _rank_in(order: Sequence[str]) -> Callable[[str], int]:
    return lambda actor: order.index(actor) if actor in order else len(order)
