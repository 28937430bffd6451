"""Releases one step at a time, and moves the clock when nothing else can move."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from tillproof.core.schedules import Point
from tillproof.core.steps import Fault, Kind, Step, is_background, role_of, root
from tillproof.errors import Undecided
from tillproof.hosting.adapter.host import Timer
from tillproof.hosting.app import GRACE_SECONDS, Arrived, Shop
from tillproof.net.messages import Request
from tillproof.search.strategies import Follower
from tillproof.steps.clock import HOUR, MINUTE, SECOND, Clock, next_hour
from tillproof.steps.queue import Board, Held
from tillproof.steps.timers import in_order, overlapping

MOST_MOVES = 20_000
"""Steps and timers in one run."""
PATIENCE = 15 * MINUTE
"""How long a request may take, in virtual time."""

# How often the timers of one line may fire in one stretch of time without changing anything we observe.
# Work left over from a request is probably a retry, and gets longer than a poller.
_POLLS, _RETRIES = 2, 20
_GRACES = 5
_LONG_GRACE_SECONDS = 30
_LATENESS = 10 * SECOND
"""How long a poller that is due may be kept waiting for its moment."""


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
    tick: int = 0
    """Which firing of timers, or start of a job, set it off. 0 if a request did."""
    could_wake: bool = False
    """No poller had run yet, so one could have been woken just before it."""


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
        self.overlaps_timers = False
        """Whether timers that are due together go off together, so that their steps are ordered like any others."""
        self.start_job: Callable[[str], None] = lambda _: None
        self.known_hangs: set[tuple[str, str]] | None = None
        """If given, a request that stops at any other place is given a long time to go on."""
        self._shop, self._board, self._clock, self._recorder = shop, board, clock, recorder
        self._scripted = scripted
        self._kept: set[str] = set()
        self._moves = self._ticks = self._tick = 0
        self._has_polled = False
        self._began = clock.now
        self._late_until = 0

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
            elif due := self._due_by(deadline):
                self._fire_together(due)
            elif (graces := graces + 1) > _GRACES or not self._shop.enclosure.loop.turn(GRACE_SECONDS):
                if self._kept:
                    raise Undecided(f"{waiting[0]} cannot end while {min(self._kept)} is paused.")
                if not self._goes_on_after_all(unfinished, deadline):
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
        self._has_polled = True
        timers = self._timers()
        turns: Counter[tuple[int, int, str, str]] = Counter()
        while due := [
            timer for timer in timers if timer.due <= end and turns[self._source(timer)] < self._turns(timer)
        ]:
            changes = self._recorder.changes
            turns.update(map(self._source, self._fire_together(due)))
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

    def realign(self, *, leaves_due: bool = False) -> None:
        """Moves to the top of an hour and fires what is due, so that pollers keep one rhythm in every run.

        Afterwards each timer has just been armed again, or is more than an hour away. With `leaves_due`, another
        hour passes in which none fires, so that each poller is due, and can go off wherever the schedule wakes it.
        """
        timers = sorted(self._timers(), key=in_order)
        start = next_hour(self._clock.now)
        for timer in timers:
            if start < timer.due <= start + HOUR:
                start += HOUR
        self._clock.advance_to(start)
        for timer in (timer for timer in timers if timer.due <= start):
            self._fire(timer)
            self.drain()
        if leaves_due:
            self._clock.advance_to(start + HOUR + SECOND)
            self._late_until = self._clock.now + _LATENESS
        self._began, self._has_polled = self._clock.now, False

    def begin_tick(self) -> None:
        """The steps that follow are set off by the clock, and not by a request."""
        self._tick = self._ticks = self._ticks + 1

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
        if sleeper := self.follower.sleeper_due(options):
            self._wake(sleeper)
            return
        choice = self.follower.choose(options)
        held = heads[choice.actor]
        fault = choice.fault if choice.fault and (choice.fault.is_crash or choice.fault in held.faults) else None
        if choice.fault and fault is None:
            self.follower.misfired()
        fault = fault or self._scripted(held)
        if held.step.kind is Kind.REQUEST:
            self._tick = 0
        at = len(self._board.steps)
        could_wake = not self._has_polled and self._clock.now < self._began + _LATENESS
        self.taken.append(Taken(at, held, self.takes_faults and fault is None, self._tick, could_wake))
        self._board.release(held, fault, choice.paused)
        if fault and fault.is_crash:
            if self.overlaps_timers:
                self._board.mark_killed(at, self._working_beside(held.step.actor))
            self._shop.crash(held.step.actor)

    def _working_beside(self, actor: str) -> tuple[str, ...]:
        """The others that have work under way on its replica."""
        replica = self._shop.replica_of(actor)
        waiting = (held.step.actor for held in self._board.held if held.step.kind is not Kind.REQUEST)
        beside = {root(other) for other in waiting if self._shop.replica_of(other) is replica}
        deferred = {root(self._board.actor_named(timer.actor)) for timer in replica.inspect().timers if timer.stack}
        return tuple(sorted((beside | {other for other in deferred if not is_background(other)}) - {root(actor)}))

    def _wake(self, sleeper: str) -> None:
        if not is_background(sleeper):
            self.start_job(sleeper)
            return
        for timer in sorted(self._armed(), key=in_order):
            if timer.due <= self._clock.now and self._board.actor_named(timer.actor) == sleeper:
                self._fire(timer)
                self._shop.enclosure.await_stillness()

    def _goes_on_after_all(self, unfinished: Callable[[], list[str]], deadline: int) -> bool:
        """It may wait on real time, where no adapter sees. To listen for that is slow, so each place is heard once."""
        waiting, held = unfinished(), list(self._board.held)
        last = next((step.name for step in reversed(self._board.steps) if root(step.actor) == waiting[0]), "")
        place = role_of(waiting[0]), last
        if self.known_hangs is None or place in self.known_hangs:
            return False
        end = time.monotonic() + min(_LONG_GRACE_SECONDS, self._shop.enclosure.watchdog_seconds)
        while time.monotonic() < end:
            self._shop.enclosure.loop.turn(GRACE_SECONDS)
            if self._board.held != held or unfinished() != waiting or self._due_by(deadline):
                return True
        self.known_hangs.add(place)
        return False

    def _armed(self) -> list[Timer]:
        return [timer for replica in self._shop.enclosure.replicas for timer in replica.inspect().timers]

    def _timers(self) -> list[Timer]:
        # An actor that is kept waiting is not being timed out.
        timers = [timer for timer in self._armed() if root(self._board.actor_named(timer.actor)) not in self._kept]
        if self._late_until:
            return [replace(timer, due=self._late_until) if timer.due < self._began else timer for timer in timers]
        return timers

    def _due_by(self, moment: int) -> list[Timer]:
        return [timer for timer in self._timers() if timer.due <= moment]

    def _fire_together(self, due: list[Timer]) -> list[Timer]:
        """Fires the earliest, and those that overlap it. Gives all that it fired."""
        first = min(due, key=in_order)
        together = overlapping(first, due, self._board.actor_named) if self.overlaps_timers else [first]
        self.begin_tick()
        # First, so that no poller sees the clock jump in the middle of its work.
        self._clock.advance_to(int(together[-1].due))
        self._fire(first)
        for timer in together[1:]:
            self._shop.enclosure.await_stillness()
            self._fire(timer)
        self._has_polled |= any(is_background(self._board.actor_named(timer.actor)) for timer in together)
        return together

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
