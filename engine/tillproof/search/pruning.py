"""Decides which single departures need a run, from what the runs so far have shown."""

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tillproof.core.schedules import Pause, Schedule
from tillproof.search import merging, overtaking, peers
from tillproof.search.departures import Departure, Parent, Subject
from tillproof.search.merging import Legs, Spot
from tillproof.search.overtaking import Place
from tillproof.search.traces import Trace, Turn

_SMALL_CROWD = 3
"""Actors at once. Up to this many, a race that is known is still played, since it may do another harm."""


@dataclass
class Sorted:
    """Departures that have not been played, by what is to become of them."""

    needed: list[Departure] = field(default_factory=list)
    """None of these can make another of them needless at once."""
    second_kills: list[Departure] = field(default_factory=list)
    """Crashes in a state that the shop has been killed in before. A restart is slow, so they wait for all else."""
    waiting: list[Departure] = field(default_factory=list)
    """For one of those to be played."""
    reordered: int = 0
    """They only reorder steps that commute."""
    merged: int = 0


@dataclass(frozen=True)
class _Stretch:
    """Places at which to stop an actor gives one and the same run."""

    first: Turn
    places: set[Place] | None
    """None until a run has shown them."""


class Pruner:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._subjects = subjects
        self._legs = Legs()
        self._serial: dict[tuple[int, Hashable], tuple[tuple[str, ...], Trace]] = {}
        self._stretches: dict[Hashable, set[Place]] = {}
        self._idle: set[Hashable] = set()
        """Preemptions in which the last actor to overtake did nothing."""
        self._shown: set[tuple[Parent, int, int]] = set()
        """Where in a case, and in what state, a fault with no crash left a run that went on to fail."""
        self._sound: set[tuple[int, Schedule]] = set()
        """Serial orders with nothing to report."""
        self._races: set[tuple[Hashable, Place]] = set()
        """Where a preemption has made one of those fail."""
        self._harmless: set[Hashable] = set()
        """Meetings of peers with background work that have been played, with nothing to report."""
        self._meetings: dict[Departure, Hashable | None] = {}
        self._spots: dict[Departure, Spot | None] = {}

    def learn_serial(self, subject: int, order: tuple[str, ...], trace: Trace, *, stands_for_others: bool) -> None:
        self._serial[subject, self._subjects[subject].kinds_of(order)] = order, trace
        self._legs.learn(trace, None, stands_for_others=stands_for_others)
        if stands_for_others:
            self._sound.add((subject, Schedule(order)))

    def learn(self, departure: Departure, trace: Trace, *, stands_for_others: bool) -> None:
        if spot := self._spot(departure):
            self._legs.learn(trace, spot, stands_for_others=stands_for_others and not trace.unreached)
        if isinstance(departure.change, Pause):
            key, stop = self._stretch_key(departure), (trace.turns, trace.departed, departure.turn.at.actor)
            self._stretches[key] = set() if trace.unreached else overtaking.same_when_stopped_later(*stop)
            if not trace.unreached and overtaking.did_nothing(*stop, departure.change.behind):
                self._idle.add(key)
            if stands_for_others and not trace.unreached and self._meeting(departure):
                self._harmless.update(map(self._meeting, _up_to_the_end_of(departure, self._stretches[key])))

    def learn_of_failure(self, departure: Departure, trace: Trace) -> None:
        """Another fault that is known to lead to the same state in that case could only show the same again.

        So could the same preemption in a larger crowd.
        """
        parent, race = departure.parent, self._race_of(departure)
        if race and not trace.unreached and (parent.subject, parent.schedule) in self._sound:
            places = {overtaking.place_of(departure.turn), *self._stretches[self._stretch_key(departure)]}
            self._races.update((race, place) for place in places)
        if departure.fault and not departure.fault.is_crash:
            later = (rest for rest in trace.rests if rest.turns > trace.departed)
            self._shown.update((departure.parent, rest.moves, rest.state) for rest in later)

    def is_merged(self, departure: Departure) -> bool:
        return self._first_new(departure) is None

    def sort(self, departures: Iterable[Departure], played: Container[tuple[int, Schedule]]) -> Sorted:
        """One actor's preemptions must come in the order of its steps."""
        found = Sorted()
        stretches: dict[tuple[Parent, str, str], _Stretch] = {}
        promised: set[Hashable] = set()
        undecided: set[Departure] = set()
        for departure in sorted(departures, key=lambda departure: len(_with_fewer_overtaking(departure))):
            fewer = _with_fewer_overtaking(departure)
            if self._has_an_idle_twin(fewer):
                is_same: bool | None = True
            else:
                is_same = self._is_reordering(departure, stretches)
            if departure.key in played:
                continue
            if is_same is False and not undecided.isdisjoint(fewer[1:]):
                is_same = None
            if is_same is None:
                found.waiting.append(departure)
            elif is_same:
                found.reordered += 1
            elif (new := self._first_new(departure)) is None:
                found.merged += 1
            elif self._kills_again(departure):
                found.second_kills.append(departure)
            elif new in promised:
                found.waiting.append(departure)
            else:
                promised.add(new)
                found.needed.append(departure)
            undecided.update(found.needed[-1:], found.waiting[-1:])
        return found

    def _has_an_idle_twin(self, fewer: Sequence[Departure]) -> bool:
        """An overtaker did nothing, after one like it. So the two count as one, as in a case with a smaller crowd."""
        kinds = set()
        for departure in fewer:
            assert isinstance(departure.change, Pause)
            kind = self._subjects[departure.parent.subject].kinds_of([departure.change.behind])
            if kind in kinds and self._stretch_key(departure) in self._idle:
                return True
            kinds.add(kind)
        return False

    def _is_reordering(self, departure: Departure, stretches: dict[tuple[Parent, str, str], _Stretch]) -> bool | None:
        """None if that depends on an earlier preemption, which has yet to be played."""
        pause, parent, turn = departure.change, departure.parent, departure.turn
        if not isinstance(pause, Pause) or self._meets_in_memory(parent.subject, pause):
            return False
        if not pause.wakes and overtaking.same_as_never_stopped(parent.trace.turns, departure.at, pause.behind):
            return True
        chain = parent, turn.at.actor, pause.behind
        stretch = stretches.get(chain) or self._as_if_started_later(parent, *chain[1:])
        if stretch and stretch.places is None:
            return None
        if stretch and stretch.first.ready == turn.ready and overtaking.place_of(turn) in (stretch.places or ()):
            stretches[chain] = stretch
            return True
        places = self._stretches.get(self._stretch_key(departure))
        stretches[chain] = _Stretch(turn, set() if places is None and self.is_merged(departure) else places)
        return False

    def _as_if_started_later(self, parent: Parent, actor: str, behind: str) -> _Stretch | None:
        """To stop an actor before it has done anything that matters gives another serial order."""
        order, turns = list(parent.schedule.order or ()), parent.trace.turns
        if parent.schedule.pauses or actor not in order or behind not in order[order.index(actor) :]:
            return None
        order.remove(actor)
        order.insert(place := order.index(behind) + 1, actor)
        other = self._serial.get((parent.subject, self._subjects[parent.subject].kinds_of(order)))
        start = next(number for number, turn in enumerate(turns) if turn.at.actor == actor)
        if other is None or [turn.at for turn in other[1].turns[:start]] != [turn.at for turn in turns[:start]]:
            return None
        return _Stretch(turns[start], overtaking.same_when_stopped_later(other[1].turns, start, other[0][place]))

    def _meets_in_memory(self, subject: int, pause: Pause) -> bool:
        """What two actors do to each other in memory, they do in the case that has only those two."""
        own = self._subjects[subject]
        named = {name for group in own.groups for name, _ in group}
        return own.shares_memory and (own.crowd <= 1 or (own.crowd == 2 and {pause.at.actor, pause.behind} <= named))

    def _first_new(self, departure: Departure) -> Hashable | None:
        if meeting := self._meeting(departure):
            return None if meeting in self._harmless else meeting
        if (spot := self._spot(departure)) is None:
            return departure.key
        subject = self._subjects[departure.parent.subject]
        if (
            subject.crowd > _SMALL_CROWD
            and (self._race_of(departure), overtaking.place_of(departure.turn)) in self._races
        ):
            return None
        shares_memory = subject.shares_memory
        ending = self._legs.ending(departure.parent.trace.moves, spot) if departure.fault else None
        is_shown = ending and (departure.parent, *ending) in self._shown
        if is_shown and (not spot.is_crash or self._legs.crash_is_like_a_fault(shares_memory=shares_memory)):
            return None
        return self._legs.first_new(departure.parent.trace.moves, spot, shares_memory=shares_memory)

    def _kills_again(self, departure: Departure) -> bool:
        spot = self._spot(departure)
        return bool(spot and spot.is_crash and self._legs.ending(departure.parent.trace.moves, spot))

    def _spot(self, departure: Departure) -> Spot | None:
        if departure not in self._spots:
            self._spots[departure] = merging.spot_of(departure.parent.trace, departure.at, departure.change)
        return self._spots[departure]

    def _meeting(self, departure: Departure) -> Hashable | None:
        if departure not in self._meetings:
            subject = self._subjects[departure.parent.subject]
            meeting = peers.meeting(departure) if subject.has_peers else None
            self._meetings[departure] = (subject.setting, meeting) if meeting else None
        return self._meetings[departure]

    def _stretch_key(self, departure: Departure) -> Hashable:
        """The same in any case in which the same actors overtake at that spot."""
        spot, pause = self._spot(departure), departure.change
        if spot is None or not isinstance(pause, Pause):
            return departure.key
        return spot.key, _overtakers(departure, pause)

    def _race_of(self, departure: Departure) -> Hashable | None:
        """From what state which kind of actor is overtaken by which kinds, however many there are of each."""
        spot, pause, moves = self._spot(departure), departure.change, departure.parent.trace.moves
        if spot is None or not isinstance(pause, Pause) or pause.wakes:
            return None
        stopped = next((move.kind for move in moves if pause.at.actor in move.actors), None)
        overtakers = tuple(dict.fromkeys(_overtakers(departure, pause)))
        return (spot.rest.state, stopped, overtakers) if stopped and overtakers else None


def _up_to_the_end_of(departure: Departure, stretch: Container[Place]) -> Iterator[Departure]:
    """That preemption, and the later ones that give the same run."""
    yield departure
    for at, turn in enumerate(departure.parent.trace.turns[departure.at + 1 :], departure.at + 1):
        if turn.at.actor != departure.turn.at.actor or overtaking.place_of(turn) not in stretch:
            return
        yield replace(departure, at=at, change=replace(departure.change, at=turn.at))


def _overtakers(departure: Departure, pause: Pause) -> tuple[int, ...]:
    """The kinds of their moves."""
    ready = {point.actor for point in departure.turn.ready}
    kinds = []
    for move in departure.parent.trace.moves:
        kinds += [move.kind] if ready.intersection(move.actors) else []
        if pause.behind in move.actors:
            break
    return tuple(kinds)


def _with_fewer_overtaking(departure: Departure) -> list[Departure]:
    """The same preemption, behind each of the actors that go before the one that it is behind."""
    pause, order = departure.change, departure.parent.schedule.order or ()
    if not isinstance(pause, Pause) or pause.behind not in order:
        return []
    ready = {point.actor for point in departure.turn.ready}
    earlier = (actor for actor in order[: order.index(pause.behind)] if actor in ready)
    return [replace(departure, change=replace(pause, behind=actor)) for actor in earlier]
