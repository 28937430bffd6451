"""Releases one step at a time, and moves the clock when nothing else can move. One scheduler serves one run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, auto

from tillproof.core.actors import Actor
from tillproof.core.schedules import Point
from tillproof.core.steps import Fault, Kind
from tillproof.errors import Undecided
from tillproof.search.strategies import Choice, Follower
from tillproof.search.traces import NOTHING, Taken
from tillproof.steps.app import App
from tillproof.steps.attribution import Attribution
from tillproof.steps.clients import Client, Clients
from tillproof.steps.clock import MINUTE, Clock
from tillproof.steps.jobs import Jobs
from tillproof.steps.pace import Hung
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.timers import Timers

MOST_MOVES = 20_000
"""Steps and timers in one run."""
PATIENCE = 15 * MINUTE
"""How long a request may take, in virtual time."""
_MOST_STIRS = 5


class _Mode(Enum):
    BY_NAME = auto()
    """No choice is made: the actor whose name comes first goes next."""
    CHOOSING = auto()
    CHOOSING_FAULTS = auto()


class Scheduler:
    """The search's `Pace`."""

    def __init__(
        self,
        app: App,
        queue: StepQueue,
        clock: Clock,
        clients: Clients,
        follower: Follower,
        *,
        scripted_fault: Callable[[Held], Fault | None],
        changes: Callable[[], int],
        jobs: Sequence[str] = (),
        deadline: int | None = None,
    ) -> None:
        """`changes` grows whenever something happens that an invariant looks at. A `deadline` replaces `PATIENCE`."""
        self._app, self._queue, self._clock = app, queue, clock
        self._clients, self._follower = clients, follower
        self._scripted_fault, self._changes, self._deadline = scripted_fault, changes, deadline
        self._mode = _Mode.BY_NAME
        self._holds: dict[Point, Callable[[], None]] = {}
        self._paused: set[str] = set()
        self._timers = Timers(app, queue, clock, self._paused, self._count_move)
        self._jobs = Jobs(app, queue, jobs)
        self._attribution = Attribution(app, queue, clock, clients)
        self._taken: list[tuple[Held, Taken]] = []
        self._moves = self._ticks = self._tick = 0
        self.lulls = 0
        """How often a timer, the clock or background work has had its turn."""
        self.before_turn: Callable[[Actor], None] = lambda _: None
        """Is told whose step is about to be taken."""

    @property
    def has_struck(self) -> bool:
        return self._follower.has_struck

    @property
    def failed_jobs(self) -> list[str]:
        return self._jobs.failures

    def is_at_rest(self, unstarted: Sequence[str] = ()) -> bool:
        """No work is under way, or put off till later, but for these actors' first steps."""
        busy = (*self._clients.running(), *(held.step.actor for held in self._queue.held))
        has_ended = all(actor in unstarted for actor in busy)
        return has_ended and not any(timer.is_put_off_work for timer in self._app.timers())

    def taken(self) -> list[Taken]:
        """One for each of the follower's turns."""
        return [replace(taken, footprint=held.footprint(taken.at)) for held, taken in self._taken]

    @contextmanager
    def choosing(self, *, with_faults: bool) -> Iterator[None]:
        """Inside this, the schedule says who goes next, and the search may depart from it."""
        with self._in_mode(_Mode.CHOOSING_FAULTS if with_faults else _Mode.CHOOSING):
            yield

    @contextmanager
    def hurrying(self) -> Iterator[None]:
        with self._queue.unrecorded(), self._in_mode(_Mode.BY_NAME):
            yield

    def run(self, *clients: Client, holds: Mapping[Point, Callable[[], None]] | None = None) -> None:
        self._holds.update(holds or {})
        actors = self._clients.add(clients)
        if self._mode is not _Mode.BY_NAME:
            self._follower.begin(actors)
        self._run_until(lambda: [actor for actor in self._clients.running() if actor in actors])
        self._clients.drop_unstarted(actors)
        for point in holds or ():
            if never_reached := self._holds.pop(point, None):
                never_reached()

    def realign(self, *, leaves_due: bool) -> None:
        for _ in self._timers.realigning(leaves_due=leaves_due):
            self._drain()

    def fire_timers(self, span: int) -> None:
        for _ in self._timers.passing(span, self._changes):
            self._begin_tick()
            self._drain()

    def revive(self) -> None:
        self._app.revive()
        self._drain()

    def pass_time(self, span: int) -> None:
        self.revive()
        self.fire_timers(span)
        for command in self._jobs.commands:
            self._begin_tick()
            with self._jobs.running(command, self._clients.new_name("job")) as unfinished:
                self._run_until(unfinished)

    @contextmanager
    def _in_mode(self, mode: _Mode) -> Iterator[None]:
        before, self._mode = self._mode, mode
        try:
            yield
        finally:
            self._mode = before

    def _run_until(self, unfinished: Callable[[], list[Actor]]) -> None:
        """Until the actors that `unfinished` names are done, and no step is waiting."""
        deadline = self._deadline or self._clock.now + PATIENCE
        stirs = 0
        while True:
            self._drain()
            if late := [held.not_before for held in self._queue.held if held.not_before > self._clock.now]:
                self.lulls += 1
                self.fire_timers(min(late) - self._clock.now)
            elif not (waiting := unfinished()):
                return
            elif due := self._timers.due_by(deadline):
                self._begin_tick()
                self._timers.fire_earliest(due)
            elif stirs < _MOST_STIRS and self._app.stirs():
                stirs += 1
            elif self._paused:
                raise Undecided(f"{waiting[0]} cannot end while {min(self._paused)} is paused.")
            elif not self._goes_on_later(unfinished, deadline):
                raise Hung(waiting)

    def _drain(self) -> None:
        """Takes steps until none is ready."""
        while True:
            self._app.await_stillness()
            self._attribution.check()
            self._clients.start_those_due()
            self._queue.expect_rest()
            ready: dict[str, Held] = {}
            for held in self._queue.in_order():
                if held.not_before <= self._clock.now and held.step.actor.root not in self._paused:
                    ready.setdefault(held.step.actor.root, held)
            if not ready:
                return
            self._move(ready)

    def _move(self, ready: dict[str, Held]) -> None:
        """`ready` has the next step of each actor."""
        self._count_move()
        self._clock.advance_by(1)  # so that two requests never read the same time, as they would not in production
        options = {actor: held.step.name for actor, held in ready.items()}
        if self._mode is _Mode.BY_NAME:
            self._queue.release(ready[min(ready)])
        elif point := next((point for point in self._holds if self._follower.is_at(point, options)), None):
            self._paused.add(point.actor)
            self._holds.pop(point)()
            self._paused.remove(point.actor)
        elif sleeper := self._follower.sleeper_due(options):
            self._wake(Actor(sleeper))
        else:
            choice = self._follower.choose(options)
            self._take(ready[choice.actor], choice)

    def _take(self, held: Held, choice: Choice) -> None:
        self.before_turn(held.step.actor.root)
        self.lulls += held.step.actor.is_unprompted
        fault = choice.fault
        if fault and not fault.is_crash and fault not in held.faults:
            self._follower.misfired()
            fault = None
        fault = fault or self._scripted_fault(held)
        if held.step.kind is Kind.REQUEST:
            self._tick = 0
        at = len(self._queue.log.steps)
        takes_faults = self._mode is _Mode.CHOOSING_FAULTS and fault is None
        taken = Taken(at, NOTHING, held.faults, takes_faults, self._tick, self._timers.could_wake_a_poller)
        self._taken.append((held, taken))
        self._queue.release(held, fault, choice.paused)
        if fault and fault.is_crash:
            self._crash(held.step.actor, at)

    def _crash(self, actor: Actor, at: int) -> None:
        replica = self._clients.replica_of(actor)
        if self._app.shares_processes:
            self._queue.log.mark_killed(at, tuple(sorted(self._working_on(replica) - {actor.root})))
        self._app.crash(actor, replica)

    def _working_on(self, replica: int) -> set[Actor]:
        """The actors that have work under way there, or put off till later."""
        waiting = (held.step.actor for held in self._queue.held if held.step.kind is not Kind.REQUEST)
        return {
            *(actor.root for actor in waiting if self._clients.replica_of(actor) == replica),
            *(timer.actor.root for timer in self._app.timers() if timer.replica == replica and timer.is_put_off_work),
        }

    def _wake(self, sleeper: Actor) -> None:
        if sleeper.is_background:
            self._timers.wake(sleeper)
        else:
            self._jobs.wake(sleeper)

    def _goes_on_later(self, unfinished: Callable[[], list[Actor]], deadline: int) -> bool:
        waiting, held = unfinished(), list(self._queue.held)
        last_step = next((step.name for step in reversed(self._queue.log.steps) if step.actor.root == waiting[0]), "")
        return self._app.goes_on_later(
            (waiting[0].role, last_step),
            lambda: self._queue.held != held or unfinished() != waiting or bool(self._timers.due_by(deadline)),
        )

    def _begin_tick(self) -> None:
        """The steps that follow are set off by the clock, and not by a request."""
        self._tick = self._ticks = self._ticks + 1
        self.lulls += 1

    def _count_move(self) -> None:
        self._moves += 1
        if self._moves > MOST_MOVES:
            raise Undecided(f"The shop was still working after {MOST_MOVES:,} steps.")
