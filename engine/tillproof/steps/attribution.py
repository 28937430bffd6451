"""Checks the actors of statements that came with no tag, each of which is put down to whoever moved last.

That is wrong if the move woke another actor inside the process, as when it freed a connection or a lock in memory.
The other must then have been waiting where the engine cannot see. So a run in which one may have been is no evidence.
"""

from collections import defaultdict
from dataclasses import dataclass

from tillproof.core.actors import Actor
from tillproof.core.steps import WAITS_FOR_A_LOCK, Kind, Step
from tillproof.steps.app import App
from tillproof.steps.clients import Clients
from tillproof.steps.clock import Clock
from tillproof.steps.queue import Held, StepQueue


@dataclass(frozen=True)
class _Unseen:
    """A request that is in the shop, and waits for nothing that the engine holds."""

    wakes_at: frozenset[float] = frozenset()
    """When the timers are due that it may only be sleeping on: its own, or an SDK's after a call."""


class Attribution:
    """One serves one run."""

    def __init__(self, app: App, queue: StepQueue, clock: Clock, clients: Clients) -> None:
        self._app, self._queue, self._clock, self._clients = app, queue, clock, clients
        self._checked: set[Held] = set()
        self._unseen: dict[Actor, _Unseen] = {}
        self._passed_over: dict[Actor, tuple[Step, _Unseen]] = {}
        """Those that were unseen when a statement was put down to another."""
        self._have_met: set[Actor] = set()
        """Each has been in a process together with another, whose work may still wait there after its answer."""

    def check(self) -> None:
        """Each time that the shop is still."""
        waiting: dict[Actor, list[Held]] = defaultdict(list)
        for held in self._queue.held:
            waiting[held.step.actor.root].append(held)
        for held in self._queue.held:
            if held.step.is_inferred and held not in self._checked:
                self._checked.add(held)
                self._check_new(held.step, waiting[held.step.actor.root])
        quiet = [actor for actor in self._clients.running() if actor not in waiting]
        self._unseen = {actor: unseen for actor in quiet if (unseen := self._as_unseen(actor))}
        for actor in [actor for actor in self._passed_over if actor not in self._unseen]:
            step, unseen = self._passed_over.pop(actor)
            if not any(due <= self._clock.now for due in unseen.wakes_at):
                self._doubt(step)
        inside = [*quiet, *(actor for actor, own in waiting.items() if own[0].step.kind is not Kind.REQUEST)]
        if not self._have_met.issuperset(inside):
            self._have_met.update(one for one in inside if any(self._could_wake(one, other) for other in inside))

    def _check_new(self, step: Step, with_it: list[Held]) -> None:
        for actor, unseen in self._unseen.items():
            if self._could_wake(step.actor.root, actor):
                self._passed_over.setdefault(actor, (step, unseen))
        # One actor's steps are never raced against each other, so the search would miss what two of them could do.
        if len(with_it) > 1 and step.actor.root in self._have_met and not all(held.only_reads for held in with_it):
            self._doubt(step)

    def _as_unseen(self, actor: Actor) -> _Unseen | None:
        last = next((step for step in reversed(self._queue.log.steps) if step.actor.root == actor), None)
        if last and last.outcome == WAITS_FOR_A_LOCK:
            return None
        if not self._queue.has_inferred:
            return _Unseen()  # to list the timers takes a round trip, which other shops are spared
        timers = [timer for timer in self._app.timers() if timer.actor.root == actor]
        has_called = last is not None and last.kind in (Kind.CALL, Kind.REPLY)
        return _Unseen(frozenset(timer.due for timer in timers if has_called or timer.is_put_off_work))

    def _could_wake(self, one: Actor, other: Actor) -> bool:
        is_near = self._app.shares_processes and self._clients.replica_of(one) == self._clients.replica_of(other)
        return one != other and is_near

    def _doubt(self, step: Step) -> None:
        self._queue.log.gap(
            f"`{step.label[:80]}` came from a database client that no adapter knows, and two requests could have sent "
            "it. Give the client a larger pool, or use one that docs/languages.md lists."
        )
