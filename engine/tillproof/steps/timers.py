"""Which of an app's timers go off, and when. One fires only when no step can be taken, or where a schedule wakes it."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace

from tillproof.core.actors import Actor
from tillproof.core.steps import Kind, Step
from tillproof.steps.app import App, Timer
from tillproof.steps.clock import HOUR, MINUTE, SECOND, Clock, next_hour
from tillproof.steps.queue import StepQueue

# How often the timers of one line may fire in one stretch of time without changing anything we observe.
# Work left over from a request is probably a retry, and gets longer than a poller.
_POLLS, _RETRIES = 2, 20
_LATENESS = 10 * SECOND
"""How long a poller that is due may be kept waiting for its moment."""


class Timers:
    """The methods that yield do so after each firing, so that the steps which it set off can be taken."""

    def __init__(
        self, app: App, queue: StepQueue, clock: Clock, paused: Container[str], count_move: Callable[[], None]
    ) -> None:
        self._app, self._queue, self._clock = app, queue, clock
        self._paused = paused
        self._count_move = count_move
        self._began = clock.now
        self._has_polled = False
        self._late_until = 0

    @property
    def could_wake_a_poller(self) -> bool:
        return not self._has_polled and self._clock.now < self._began + _LATENESS

    def due_by(self, moment: int) -> list[Timer]:
        # An actor that is kept waiting is not being timed out.
        timers = [timer for timer in self._app.timers() if timer.actor.root not in self._paused]
        if self._late_until:
            timers = [replace(timer, due=self._late_until) if timer.due < self._began else timer for timer in timers]
        return [timer for timer in timers if timer.due <= moment]

    def fire_earliest(self, due: list[Timer]) -> list[Timer]:
        """With those that overlap it, so that their steps are ordered like any others. Gives all that it fired."""
        first = min(due, key=_in_order)
        together = _overlapping(first, due) if self._app.shares_processes else [first]
        # First, so that no poller sees the clock jump in the middle of its work.
        self._clock.advance_to(int(together[-1].due))
        self._fire(first)
        for timer in together[1:]:
            self._app.await_stillness()
            self._fire(timer)
        self._has_polled |= any(timer.actor.is_background for timer in together)
        return together

    def passing(self, span: int, changes: Callable[[], int]) -> Iterator[None]:
        """A poller that has had its turns waits for the next stretch, as on a busy machine."""
        end = self._clock.now + span
        self._has_polled = True
        turns: Counter[tuple[int, int, str, str]] = Counter()
        while due := [timer for timer in self.due_by(end) if turns[_source(timer)] < _most_turns(timer)]:
            before = changes()
            turns.update(map(_source, self.fire_earliest(due)))
            yield
            if changes() != before:
                turns.clear()
        self._clock.advance_to(end)

    def realigning(self, *, leaves_due: bool) -> Iterator[None]:
        """Moves to the top of an hour and fires what is due, so that pollers keep one rhythm in every run.

        Afterwards each timer has just been armed again, or is more than an hour away. With `leaves_due`, another
        hour passes in which none fires, so that each poller is due, and can go off wherever the schedule wakes it.
        """
        timers = sorted(self._app.timers(), key=_in_order)
        start = next_hour(self._clock.now)
        for timer in timers:
            if start < timer.due <= start + HOUR:
                start += HOUR
        self._clock.advance_to(start)
        for timer in timers:
            if timer.due <= start:
                self._fire(timer)
                yield
        if leaves_due:
            self._clock.advance_to(start + HOUR + SECOND)
            self._late_until = self._clock.now + _LATENESS
        self._began, self._has_polled = self._clock.now, False

    def wake(self, poller: Actor) -> None:
        for timer in sorted(self._app.timers(), key=_in_order):
            if timer.due <= self._clock.now and timer.actor == poller:
                self._fire(timer)
                self._app.await_stillness()

    def _fire(self, timer: Timer) -> None:
        self._count_move()
        self._clock.advance_to(int(timer.due))
        # A library's timers mostly close idle connections, whose number is not the same from run to run.
        if timer.stack:
            self._queue.record(Step(timer.actor, Kind.TIMER, "timer", timer.stack))
        self._queue.put_down_to(timer.actor)
        self._queue.expect_steps()
        self._app.fire(timer)


def _in_order(timer: Timer) -> tuple[float, str, int, int]:
    return timer.due, timer.actor, timer.replica, timer.id


def _overlapping(first: Timer, others: Iterable[Timer]) -> list[Timer]:
    """The earliest timer, and one for each other actor whose work could be under way beside it.

    Replicas start at moments of their own, so a poller's twin may meet it even if it is due a little later.
    """
    found = {first.actor.root: first}
    for timer in sorted(others, key=_in_order):
        is_twin = timer.actor.is_background and timer.site == first.site and timer.replica != first.replica
        if timer.due - first.due <= (MINUTE if is_twin else SECOND):
            found.setdefault(timer.actor.root, timer)
    return list(found.values())


def _source(timer: Timer) -> tuple[int, int, str, str]:
    """Pollers left over from earlier runs are one source, or a shop that leaks them would slow with age."""
    return timer.replica, timer.process, timer.actor, timer.site


def _most_turns(timer: Timer) -> int:
    return _POLLS if timer.actor.is_background else _RETRIES
