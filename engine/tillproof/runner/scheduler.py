"""Releases one step at a time, and moves the clock when nothing else can move."""

import socket
from collections import Counter
from collections.abc import Callable

from tillproof.adapter.host import Timer
from tillproof.core.steps import Fault, Kind, Step, root
from tillproof.core.strategies import Strategy
from tillproof.errors import Undecided
from tillproof.net.board import Board, Held
from tillproof.runner.clock import MINUTE, Clock
from tillproof.runner.recorder import Recorder
from tillproof.runner.shop import GRACE_SECONDS, Shop

MOST_MOVES = 20_000
"""Steps and timers in one run."""
PATIENCE = 15 * MINUTE
"""How long a request may take, in virtual time."""

# How often a timer that keeps arming itself may fire in one stretch of time without changing anything we observe.
# Work left over from a request is probably a retry, and gets longer than a poller.
_POLLS, _RETRIES = 3, 20
_GRACES = 5


class Scheduler:
    def __init__(
        self,
        shop: Shop,
        board: Board,
        clock: Clock,
        recorder: Recorder,
        strategy: Strategy,
        fault_for: Callable[[Held], Fault | None],
    ) -> None:
        self.strategy = strategy
        self._shop, self._board, self._clock, self._recorder = shop, board, clock, recorder
        self._fault_for = fault_for
        self._moves = 0

    def run_until(self, unfinished: Callable[[], list[str]]) -> None:
        """Until the actors that `unfinished` names are done, and no step is waiting."""
        deadline = self._clock.now + PATIENCE
        graces = 0
        self.drain()
        while waiting := unfinished():
            timer = min(self._timers(), key=_turn, default=None)
            if timer and timer.due <= deadline:
                self._fire(timer)
            elif (graces := graces + 1) > _GRACES or not self._shop.enclosure.loop.turn(GRACE_SECONDS):
                raise Undecided(f"{waiting[0]} never ends: the shop has no step left to take and no timer that helps.")
            self.drain()

    def drain(self) -> None:
        while True:
            self._shop.enclosure.await_stillness()
            self._recorder.observe()
            self._board.is_still = True
            waiting = self._board.in_order()
            if not waiting:
                return
            actor = self.strategy.pick(sorted({root(held.step.actor) for held in waiting}))
            held = next(held for held in waiting if root(held.step.actor) == actor)
            self._count_move()
            # So that two requests never read the same time, as they would not in production.
            self._clock.advance_to(self._clock.now + 1)
            self._board.release(held, self._fault_for(held))

    def pass_time(self, span: int) -> None:
        """Fires timers in order. A poller that has had its turns waits for the next stretch, as on a busy machine."""
        end = self._clock.now + span
        timers = self._timers()
        armed_before = {(timer.process, timer.id) for timer in timers}
        turns: Counter[tuple[int, str, str]] = Counter()
        while due := [timer for timer in timers if timer.due <= end and turns[_source(timer)] < self._turns(timer)]:
            timer = min(due, key=_turn)
            turns[_source(timer)] += (timer.process, timer.id) not in armed_before
            changes = self._recorder.changes
            self._fire(timer)
            self.drain()
            if self._recorder.changes != changes:
                turns.clear()
            timers = self._timers()
        self._clock.advance_to(end)

    def dial(self) -> socket.socket | None:
        """A shop that has died is started again first, as its supervisor would."""
        connection = self._shop.enclosure.dial()
        if connection is None:
            self._board.record(Step("supervisor", Kind.RESTART, "the shop had died"))
            self._shop.boot(self._recorder.observe)
        return connection or self._shop.enclosure.dial()

    def revive(self) -> None:
        if connection := self.dial():
            connection.close()
        self.drain()

    def _timers(self) -> tuple[Timer, ...]:
        return self._shop.enclosure.inspect().timers

    def _turns(self, timer: Timer) -> int:
        return _POLLS if self._board.actor_named(timer.actor).startswith("worker") else _RETRIES

    def _fire(self, timer: Timer) -> None:
        self._count_move()
        self._clock.advance_to(int(timer.due))
        # A library's timers mostly close idle connections, whose number is not the same from run to run.
        if timer.stack:
            self._board.record(Step(self._board.actor_named(timer.actor), Kind.TIMER, "timer", timer.stack))
        self._shop.enclosure.fire(timer)

    def _count_move(self) -> None:
        self._moves += 1
        if self._moves > MOST_MOVES:
            raise Undecided(f"The shop was still working after {MOST_MOVES:,} steps.")


def _turn(timer: Timer) -> tuple[float, str, int]:
    return timer.due, timer.actor, timer.id


def _source(timer: Timer) -> tuple[int, str, str]:
    return timer.process, timer.actor, timer.site
