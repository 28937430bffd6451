"""Lets one actor's steps go as they come, until a mishap stops it or makes it fail.

It cannot see into the shop. So a step is put down to the actor that was let go last, and rest is told by silence.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tillproof.core.actors import UNTAGGED, Actor
from tillproof.core.schedules import Point
from tillproof.core.steps import Fault, Kind, Step
from tillproof.net.loop import Loop
from tillproof.services.redis.locks import LONGEST_STALL
from tillproof.standin.books import Books
from tillproof.standin.clock import MovableClock
from tillproof.standin.script import Script
from tillproof.standin.shop import Shop
from tillproof.standin.traps import Traps
from tillproof.steps.clients import Client, Clients
from tillproof.steps.clock import MINUTE
from tillproof.steps.pace import Hung
from tillproof.steps.queue import Held, StepQueue

_BACKGROUND = Actor("worker")
# These are real seconds.
_SILENCE, _SILENCE_OF_WORKERS = 0.05, 0.5
_SILENT_AND_BLOCKED, _BUSY_AND_BLOCKED = 5, 15
"""Only the database says when one request waits for another. Any other lock is known by the time that it takes."""


class Conductor:
    """An exported test's `Pace`."""

    def __init__(
        self,
        script: Script,
        shop: Shop,
        books: Books,
        clients: Clients,
        queue: StepQueue,
        loop: Loop,
        clock: MovableClock,
        scripted_fault: Callable[[Held], Fault | None],
    ) -> None:
        self.has_struck = False
        self._shop, self._books, self._clients, self._settings = shop, books, clients, shop.settings
        self._queue, self._loop, self._clock, self._scripted_fault = queue, loop, clock, scripted_fault
        self._mishaps = script.mishaps
        held_at = (action.hold.at for action in script.case.actions if action.hold)
        self.traps = Traps((*(mishap.at for mishap in script.mishaps), *held_at))
        self._holds: dict[Point, Callable[[], None]] = {}
        self._order: list[Actor] = []
        self._going: list[Actor] = []
        """Several, if the earlier ones are blocked."""
        self._parked: dict[Held, Actor] = {}
        """Each with the actor whose next turn lets it go."""
        self._faults: dict[Held, Fault | None] = {}
        """For each step that has been seen."""
        self._let_go_at = self._stepped_at = time.monotonic()

    def actor_on(self, replica: int) -> Actor:
        own = [actor for actor in self._going if self._clients.replica_of(actor) == replica]
        return (own or self._going or [_BACKGROUND])[-1]

    @contextmanager
    def hurrying(self) -> Iterator[None]:
        with self._queue.unrecorded():
            yield

    def run(self, *clients: Client, holds: Mapping[Point, Callable[[], None]] | None = None) -> None:
        self._holds.update(holds or {})
        actors = self._clients.add(clients)
        outer = self._order, self._going
        self._order, self._going = list(actors), []
        deadline = time.monotonic() + self._settings.seconds_to_answer
        while self._next_turn():
            self._turn()
            if time.monotonic() > deadline:
                raise Hung([actor for actor in actors if actor in self._clients.running()])
        self._clients.drop_unstarted(actors)
        self._order, self._going = outer
        for point in holds or ():
            if never_reached := self._holds.pop(point, None):
                never_reached()

    def revive(self) -> None:
        self._shop.revive()

    def fire_timers(self, span: int) -> None:
        self._clock.jump(span)
        self._shop.age_redis(span)
        self._rest(_SILENCE_OF_WORKERS if self._settings.seconds_for_workers else 2 * _SILENCE)
        self._books.look()

    def pass_time(self, span: int) -> None:
        self.revive()
        self.fire_timers(span)
        for command in self._settings.jobs:
            self._run_job(command, self._clients.new_name("job"))

    def wait_until(self, is_so: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not is_so():
            if time.monotonic() > deadline:
                return False
            self._turn()
        return True

    def could_lapse(self, holder: Actor) -> bool:
        return False

    def outlast(self, holder: Actor) -> int:
        self._shop.age_redis(LONGEST_STALL)
        return 0

    def _next_turn(self) -> bool:
        """Lets the next actor go, if it is time. False once all have ended."""
        self._clients.start_those_due()
        if self._going and not set(self._going).intersection(self._clients.running()):
            self._rest(_SILENCE)  # a request may go on working after its answer
            self._clients.start_those_due()
            self._going = [actor for actor in self._going if actor in self._clients.running()]
        unfinished = {*self._clients.running(), *self._parked.values()}
        waiting = [actor for actor in self._order if actor in unfinished and actor not in self._going]
        if waiting and (not self._going or self._is_blocked()):
            self._going.append(waiting[0])
            self._parked = {held: actor for held, actor in self._parked.items() if actor != waiting[0]}
            self._let_go_at = self._stepped_at = time.monotonic()
        return bool(self._going)

    def _is_blocked(self) -> bool:
        if any(held.not_before > self._clock.now for held in self._queue.held):
            return self._going[-1] in {held.step.actor for held in self._queue.held if held.not_before}
        silent, busy = (time.monotonic() - since for since in (self._stepped_at, self._let_go_at))
        if not self._parked and len(self._going) < 2:
            return False
        has_waited = silent > _SILENT_AND_BLOCKED or busy > _BUSY_AND_BLOCKED
        return has_waited or (silent > _SILENCE and self._books.has_waiter())

    def _rest(self, silence: float) -> None:
        """A poller may never be silent, so this does not wait long."""
        self._stepped_at = time.monotonic()
        self.wait_until(lambda: time.monotonic() > self._stepped_at + silence, 1 + silence)

    def _turn(self) -> None:
        self._loop.turn(0 if any(map(self._may_go, self._queue.held)) else 0.005)
        self._clock.tick()
        for held in self._queue.in_order():
            if held in self._queue.held and self._may_go(held):
                self._stepped_at = time.monotonic()
                (self._release if held in self._faults else self._meet)(held)

    def _may_go(self, held: Held) -> bool:
        is_out_of_turn = held.step.kind is Kind.REQUEST and held.step.actor not in self._going
        return held not in self._parked and not is_out_of_turn and held.not_before <= self._clock.now

    def _meet(self, held: Held) -> None:
        if held.step.actor == UNTAGGED:
            held.step = replace(held.step, actor=self.actor_on(-1))
        points = self.traps.sprung_by(held.step) if self._queue.is_recording else []
        mishaps = [mishap for mishap in self._mishaps if mishap.at in points]
        self._faults[held] = next((mishap.fault for mishap in mishaps if mishap.fault), None)
        for meanwhile in [self._holds.pop(point) for point in points if point in self._holds]:
            self._while_parked(held, meanwhile)
        if other := next((Actor(mishap.waits_for) for mishap in mishaps if mishap.waits_for), None):
            self._wait_for(held, other)
        if held in self._queue.held and held not in self._parked:
            self._release(held)

    def _wait_for(self, held: Held, other: Actor) -> None:
        if other.is_job:
            jobs: Sequence[str] = self._settings.jobs
            command = jobs[(int(other.partition("#")[2].partition("@")[0]) - 1) % len(jobs)]
            self._while_parked(held, lambda: self._run_job(command, other, gives_way=True))
        elif other.is_background:
            self._while_parked(held, self._let_workers_work)
        elif other in self._order:
            # A worker's step waits in the place of the request that set it off.
            actor = held.step.actor if held.step.actor in self._order else self.actor_on(-1)
            self._parked[held] = actor
            self._going = [one for one in self._going if one != actor]
            self._order = [one for one in self._order if one != actor or one == other]
            self._order.insert(self._order.index(other) + 1, actor)

    def _while_parked(self, held: Held, meanwhile: Callable[[], None]) -> None:
        self._parked[held], going, self._going = held.step.actor, self._going, []
        meanwhile()
        self._going = going
        del self._parked[held]

    def _let_workers_work(self) -> None:
        before = self._books.changes
        self._clock.jump(MINUTE)
        self.wait_until(lambda: self._books.changes != before, self._settings.seconds_for_workers)
        self._rest(_SILENCE_OF_WORKERS)

    def _release(self, held: Held) -> None:
        fault = self._faults.pop(held)
        self.has_struck |= fault is not None
        if held.step.kind is not Kind.STATEMENT:
            self._books.look()
        self._queue.release(held, fault or (self._scripted_fault(held) if self._queue.is_recording else None))
        if fault is Fault.STALL:
            self._faults[held] = None
            if others := [actor for actor in self._order if actor != held.step.actor]:
                self._wait_for(held, others[-1])
        elif fault and fault.is_crash:
            replica = self._clients.replica_of(held.step.actor)
            working = {one.step.actor for one in self._queue.held if one.step.kind is not Kind.REQUEST}
            self._queue.log.mark_killed(self._queue.log.now, tuple(working))
            self._shop.crash(replica, held.step.actor)

    def _run_job(self, command: str, actor: Actor, *, gives_way: bool = False) -> None:
        self.traps.sprung_by(step := Step(actor, Kind.JOB, command))
        self._queue.record(step)
        going, self._going = self._going, [actor]
        job = self._shop.start_job(command, actor)
        self.wait_until(
            lambda: job.poll() is not None or (gives_way and self._books.has_waiter()), self._settings.seconds_to_answer
        )
        self._going = going
        self._books.look()
