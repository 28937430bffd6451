"""Who goes next. A strategy sees only the names of actors and of their steps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from tillproof.core.schedules import Pause, Point, Schedule
from tillproof.core.steps import Fault
from tillproof.search.traces import Trace, Turn


@dataclass(frozen=True)
class Choice:
    actor: str
    fault: Fault | None = None
    paused: tuple[str, ...] = ()
    """Actors that could have gone on, and were stopped for this one."""


class _TakeTurns:
    """Each ready actor takes one step a round. The first round is in start order, the later ones in seeded order."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._round: list[str] = []

    def begin(self, actors: Sequence[str]) -> None:
        # Twice over: an actor's first step only sends its request, and the start order should decide who acts first.
        self._round = [*actors, *actors]

    def pick(self, ready: Sequence[str]) -> str:
        while self._round and self._round[0] not in ready:
            self._round.pop(0)
        if not self._round:
            self._round = self._random.sample(list(ready), len(ready))
        return self._round.pop(0)


class Ranking:
    """The running actor goes on. When it ends or blocks, the first ready one in the order takes over."""

    def __init__(self, order: Sequence[str]) -> None:
        self._order = list(order)
        self._running: str | None = None

    def begin(self, actors: Sequence[str]) -> None:
        self._order += [actor for actor in actors if actor not in self._order]

    def favourite(self, ready: Sequence[str]) -> str:
        self.begin(ready)
        return self._running if self._running and self._running in ready else min(ready, key=self._order.index)

    def demote(self, actor: str, behind: str) -> None:
        self.begin([behind])
        if self._order.index(actor) < self._order.index(behind):
            self._order.remove(actor)
            self._order.insert(self._order.index(behind) + 1, actor)
        self._running = None

    def ran(self, actor: str) -> None:
        self._running = actor


class Follower:
    """Follows a schedule, and keeps the choices that it made."""

    def __init__(self, schedule: Schedule, random: Random) -> None:
        self.turns: list[Turn] = []
        self.has_struck = False
        self._rotation = _TakeTurns(random) if schedule.order is None else None
        self._ranking = Ranking(schedule.order or ())
        self._pauses, self._strikes = list(schedule.pauses), list(schedule.strikes)
        self._taken: dict[str, list[str]] = defaultdict(list)
        self._misfires: list[Point] = []
        self._woken: set[Pause] = set()
        self._departed = -1

    def begin(self, actors: Sequence[str]) -> None:
        """These actors start together, in this order."""
        (self._rotation or self._ranking).begin(actors)

    def is_at(self, point: Point, options: Mapping[str, str]) -> bool:
        actor = point.actor
        return actor in options and point.is_at(actor, self._taken[actor], options[actor])

    def sleeper_due(self, options: Mapping[str, str]) -> str | None:
        """One that the schedule wakes before the next choice. Each is given once."""
        for pause in self._pauses:
            is_due = pause.wakes and pause not in self._woken and self.is_at(pause.at, options)
            if is_due and self._ranking.favourite(sorted(options)) == pause.at.actor:
                self._woken.add(pause)
                return pause.behind
        return None

    def choose(self, options: Mapping[str, str]) -> Choice:
        """`options` maps each ready actor to its next step. The choice never depends on their order."""
        ready = sorted(options)
        paused = []
        actor = self._rotation.pick(ready) if self._rotation else self._ranking.favourite(ready)
        while not self._rotation:
            pause = next((p for p in self._pauses if p.at.actor == actor and self.is_at(p.at, options)), None)
            if pause is None:
                break
            self._pauses.remove(pause)
            self._departed = len(self.turns)
            self._ranking.demote(actor, pause.behind)
            paused.append(actor)
            actor = self._ranking.favourite(ready)
        strike = next((s for s in self._strikes if s.at.actor == actor and self.is_at(s.at, options)), None)
        if strike:
            self._strikes.remove(strike)
            self.has_struck = True
            self._departed = len(self.turns)

        points = {name: Point(name, options[name], self._taken[name].count(options[name]) + 1) for name in ready}
        continues = bool(self.turns) and self.turns[-1].at.actor == actor
        self.turns.append(Turn(points.pop(actor), tuple(points.values()), continues))
        self._taken[actor].append(options[actor])
        self._ranking.ran(actor)
        return Choice(actor, strike.fault if strike else None, tuple(name for name in paused if name != actor))

    def spare(self, actor: str) -> None:
        """Its first attempt is over, and a crash that an attack placed is only for that one."""
        spared = [strike for strike in self._strikes if strike.at.actor == actor and strike.at.regex]
        self._misfires += [strike.at for strike in spared]
        self._strikes = [strike for strike in self._strikes if strike not in spared]

    def misfired(self) -> None:
        """The fault just chosen could not strike that step, so its point counts as never reached."""
        self._misfires.append(self.turns[-1].at)

    def end(self) -> Trace:
        """Whatever runs after this runs with no departures."""
        unreached = (*(pause.at for pause in self._pauses), *(strike.at for strike in self._strikes), *self._misfires)
        self._pauses, self._strikes = [], []
        return Trace(tuple(self.turns), departed=self._departed, unreached=unreached)
