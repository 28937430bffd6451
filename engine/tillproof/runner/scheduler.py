"""Releases one step at a time, and moves the clock when nothing else can move."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from tillproof.adapter.host import Timer
from tillproof.core.search.schedules import Point
from tillproof.core.search.strategies import Follower
from tillproof.core.steps import Fault, Kind, Step, is_background, root
from tillproof.errors import Undecided
from tillproof.net.board import Board, Held
from tillproof.net.messages import Request
from tillproof.runner.clock import HOUR, MINUTE, Clock, next_hour
from tillproof.runner.shop import GRACE_SECONDS, Arrived, Shop

MOST_MOVES = 20_000
"""Steps and timers in one run."""
PATIENCE = 15 * MINUTE
"""How long a request may take, in virtual time."""

# How often the timers of one line may fire in one stretch of time without changing anything we observe.
# Work left over from a request is probably a retry, and gets longer than a poller.
_POLLS, _RETRIES = 2, 20
_GRACES = 5


class Hung(Exception):
    def __init__(self, actors: list[str]) -> None:
        super().__init__(actors)
        self.actors = tuple(actors)


@dataclass(frozen=True)
class Taken:
    """The step behind one of the follower's turns."""

    at: int
    held: Held
    takes_faults: bool


class Observant(Protocol):
    @property
    def changes(self) -> int: ...

    def observe(self) -> None: ...


class Scheduler:
    def __init__(
        self,
        shop: Shop,
        board: Board,
        clock: Clock,
        recorder: Observant,
        follower: Follower,
        scripted: Callable[[Held], Fault | None],
    ) -> None:
        self.follower = follower
        self.taken: list[Taken] = []
        self.is_following = False
        """Until it is, the actor whose name comes first goes next."""
        self.takes_faults = False
        self.deadline: int | None = None
        """For the whole run, in place of each request's patience."""
        self.before_choosing: Callable[[], None] = lambda: None
        self.holds: dict[Point, Callable[[], None]] = {}
        """What to do, once, while an actor is kept at a point."""
        self._shop, self._board, self._clock, self._recorder = shop, board, clock, recorder
        self._scripted = scripted
        self._kept: set[str] = set()
        self._moves = 0

    def run_until(self, unfinished: Callable[[], list[str]]) -> None:
        """Until the actors that `unfinished` names are done, and no step is waiting."""
        deadline = self.deadline or self._clock.now + PATIENCE
        graces = 0
        while True:
            self.drain()
            if late := [held.not_before for held in self._board.held if held.not_before > self._clock.now]:
                self.pass_time(min(late) - self._clock.now)
            elif not (waiting := unfinished()):
                return
            elif (timer := min(self._timers(), key=_turn, default=None)) and timer.due <= deadline:
                self._fire(timer)
            elif (graces := graces + 1) > _GRACES or not self._shop.enclosure.loop.turn(GRACE_SECONDS):
                if self._kept:
                    raise Undecided(f"{waiting[0]} cannot end while {min(self._kept)} is paused.")
                raise Hung(waiting)

    def drain(self) -> None:
        while True:
            self._shop.enclosure.await_stillness()
            self._recorder.observe()
            self._board.is_still = False
            self.before_choosing()
            self._board.is_still = self._board.is_holding
            heads: dict[str, Held] = {}
            for held in self._board.in_order():
                if held.not_before <= self._clock.now and root(held.step.actor) not in self._kept:
                    heads.setdefault(root(held.step.actor), held)
            if not heads:
                return
            self._take(heads)

    def pass_time(self, span: int) -> None:
        """Fires timers in order. A poller that has had its turns waits for the next stretch, as on a busy machine."""
        end = self._clock.now + span
        timers = self._timers()
        turns: Counter[tuple[int, int, str, str]] = Counter()
        while due := [
            timer for timer in timers if timer.due <= end and turns[self._source(timer)] < self._turns(timer)
        ]:
            timer = min(due, key=_turn)
            turns[self._source(timer)] += 1
            changes = self._recorder.changes
            self._fire(timer)
            self.drain()
            if self._recorder.changes != changes:
                turns.clear()
            timers = self._timers()
        self._clock.advance_to(end)

    @contextmanager
    def hurrying(self) -> Iterator[None]:
        """Steps go straight through, unrecorded."""
        was = self._board.is_holding, self.is_following
        self._board.is_holding = self.is_following = False
        try:
            yield
        finally:
            self._board.is_holding, self.is_following = was

    def realign(self) -> None:
        """Moves to the top of an hour and fires what is due, so that pollers keep one rhythm in every run.

        Afterwards each timer has just been armed again, or is more than an hour away.
        """
        timers = sorted(self._timers(), key=_turn)
        start = next_hour(self._clock.now)
        for timer in timers:
            if start < timer.due <= start + HOUR:
                start += HOUR
        self._clock.advance_to(start)
        for timer in (timer for timer in timers if timer.due <= start):
            self._fire(timer)
            self.drain()

    def send(self, actor: str, request: Request, arrived: Arrived) -> None:
        self._shop.send(actor, request, self._recorder.observe, arrived)

    def revive(self) -> None:
        for replica in self._shop.enclosure.replicas:
            if not replica.is_listening() and (connection := self._shop.dial(replica, self._recorder.observe)):
                connection.close()
        self.drain()

    def _take(self, heads: dict[str, Held]) -> None:
        self._count_move()
        # So that two requests never read the same time, as they would not in production.
        self._clock.advance_to(self._clock.now + 1)
        if not self.is_following:
            self._board.release(heads[min(heads)])
            return
        options = {actor: held.step.name for actor, held in heads.items()}
        if point := next((point for point in self.holds if self.follower.is_at(point, options)), None):
            self._kept.add(point.actor)
            self.holds.pop(point)()
            self._kept.remove(point.actor)
            return
        choice = self.follower.choose(options)
        held = heads[choice.actor]
        fault = choice.fault if choice.fault and (choice.fault.is_crash or choice.fault in held.faults) else None
        if choice.fault and fault is None:
            self.follower.misfired()
        fault = fault or self._scripted(held)
        self.taken.append(Taken(len(self._board.steps), held, self.takes_faults and fault is None))
        self._board.release(held, fault, choice.paused)
        if fault and fault.is_crash:
            self._shop.crash(held.step.actor)

    def _timers(self) -> list[Timer]:
        timers = (timer for replica in self._shop.enclosure.replicas for timer in replica.inspect().timers)
        # An actor that is kept waiting is not being timed out.
        return [timer for timer in timers if root(self._board.actor_named(timer.actor)) not in self._kept]

    def _source(self, timer: Timer) -> tuple[int, int, str, str]:
        """Pollers left over from earlier runs are one source, or a shop that leaks them would slow with age."""
        return timer.replica, timer.process, self._board.actor_named(timer.actor), timer.site

    def _turns(self, timer: Timer) -> int:
        return _POLLS if is_background(self._board.actor_named(timer.actor)) else _RETRIES

    def _fire(self, timer: Timer) -> None:
        self._count_move()
        self._clock.advance_to(int(timer.due))
        # A library's timers mostly close idle connections, whose number is not the same from run to run.
        if timer.stack:
            self._board.record(Step(self._board.actor_named(timer.actor), Kind.TIMER, "timer", timer.stack))
        self._shop.enclosure.replicas[timer.replica].fire(timer)

    def _count_move(self) -> None:
        self._moves += 1
        if self._moves > MOST_MOVES:
            raise Undecided(f"The shop was still working after {MOST_MOVES:,} steps.")


def _turn(timer: Timer) -> tuple[float, str, int, int]:
    return timer.due, timer.actor, timer.replica, timer.id
