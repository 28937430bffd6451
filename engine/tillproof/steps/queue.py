"""Where steps wait for their turn. Services put them in, and the scheduler lets them out."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from tillproof.core.actors import OUTSIDE, UNTAGGED, Actor
from tillproof.core.steps import Fault, Kind, Step
from tillproof.search.traces import NOTHING, Footprint
from tillproof.steps.log import UNRECORDED, StepLog
from tillproof.steps.tags import Tag

_MAY_COME_AT_REST = (Kind.REQUEST, Kind.ACT, Kind.RESUME)
"""The shop does not have to move for one of these to be held."""
_MAY_STALL = (Kind.STATEMENT, Kind.CALL, Kind.MAIL)


class Leases(Protocol):
    """Locks that expire. One service grants them, but their holder can stall before a step of any."""

    def could_lapse(self, holder: Actor) -> bool: ...

    def outlast(self, holder: Actor) -> int:
        """Moves the clock past their end. Gives the moment at which the holder goes on."""


@dataclass(eq=False)
class Held:
    step: Step
    release: Callable[[int], None]
    """Lets it go ahead, given its index in the log."""
    serial: int
    footprint: Callable[[int], Footprint]
    """Given that index, when the run has ended, since a service may know it only once the step is taken."""
    faults: tuple[Fault, ...]
    """Those that its service can act out."""
    operation: str
    """What a call to an outside host is for."""
    not_before: int
    only_reads: bool


class StepQueue:
    def __init__(self) -> None:
        self.held: list[Held] = []
        self.log = StepLog()
        self._is_recording = True
        self._is_at_rest = False
        self._run = 0
        self._cause = UNTAGGED
        self.has_inferred = False
        self.leases: Leases | None = None
        self.before_step: Callable[[Step], None] = lambda _: None
        """Is told of each one, and may end the run by raising."""

    def begin_run(self) -> None:
        self._run += 1
        self._cause = UNTAGGED
        self.log.clear()

    def begin_cold(self) -> None:
        """What the processes of an earlier start left waiting has died with them."""
        self.begin_run()
        self.held.clear()
        self.expect_steps()

    @property
    def is_recording(self) -> bool:
        return self._is_recording

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """While the shop is set up or starts, say. Services then hold only the steps that they must."""
        was_recording, self._is_recording = self._is_recording, False
        try:
            yield
        finally:
            self._is_recording = was_recording

    def expect_rest(self) -> None:
        """The shop seems still. A step that comes before we move it shows that it was not."""
        self._is_at_rest = self._is_recording

    def expect_steps(self) -> None:
        self._is_at_rest = False

    def tag_for(self, actor: Actor) -> Tag:
        """With the run's number, since a timer can carry a name on into later runs."""
        return Tag(f"{self._run}:{actor}")

    def put_down_to(self, actor: Actor) -> None:
        """What the shop does next, it does because this actor has moved."""
        self._cause = actor

    def inferred_tag(self) -> Tag:
        """For a step that has come with none. `attribution` checks that no other actor could have taken it."""
        return replace(self.tag_for(self._cause), is_inferred=True)

    def actor_named(self, tagged: str) -> Actor:
        numbered = re.fullmatch(r"(\d+):(.*)", tagged)
        if numbered is None:
            return Actor(tagged).root or UNTAGGED
        return Actor(numbered[2] if numbered[1] == str(self._run) else "worker")

    def hold(
        self,
        tag: Tag,
        kind: Kind,
        label: str,
        release: Callable[[int], None],
        *,
        footprint: Callable[[int], Footprint] = lambda _: NOTHING,
        faults: tuple[Fault, ...] = (),
        operation: str = "",
        not_before: int = 0,
        only_reads: bool = False,
    ) -> Held:
        if self._is_at_rest and kind not in _MAY_COME_AT_REST:
            self.log.gap(
                "The shop moved after it had seemed still, so it may wait on real time that tillproof cannot see."
            )
        self.has_inferred |= tag.is_inferred
        step = Step(self.actor_named(tag.actor), kind, label, tag.stack, is_inferred=tag.is_inferred)
        if self.leases and kind in _MAY_STALL and self.leases.could_lapse(step.actor):
            faults = (*faults, Fault.STALL)
        self.held.append(held := Held(step, release, tag.serial, footprint, faults, operation, not_before, only_reads))
        return held

    def in_order(self) -> list[Held]:
        """An order that does not depend on whose bytes came first. An actor's answer goes before its further work."""

        def rank(held: Held) -> tuple[bool, str, str, int]:
            step = held.step
            return step.kind is not Kind.ANSWER, step.actor, "" if step.kind is Kind.NOTIFY else step.label, held.serial

        return sorted(self.held, key=rank)

    def withdraw(self, held: Held | None) -> None:
        if held in self.held:
            self.held.remove(held)

    def release(self, held: Held, fault: Fault | None = None, preempts: tuple[str, ...] = ()) -> None:
        self.held.remove(held)
        self.expect_steps()
        at = self.record(replace(held.step, fault=fault, preempts=preempts))
        if fault is Fault.STALL and self.leases:
            held.not_before = self.leases.outlast(held.step.actor)
            self.held.append(held)
        # A killed shop's step never happens, but clients outside it live on, and must hear that no answer came.
        elif fault is not Fault.CRASH or held.step.kind in (Kind.REQUEST, Kind.ANSWER, Kind.ACT):
            held.release(at)

    def record(self, step: Step) -> int:
        """Also for steps that are never held, such as a timer's firing."""
        self.before_step(step)
        if step.kind is not Kind.ACT:
            self.put_down_to(step.actor)
        if not self._is_recording:
            return UNRECORDED
        self.log.steps.append(step)
        return self.log.now

    def note(self, what: str, actor: Actor = OUTSIDE) -> None:
        """Of something that is done outside the shop."""
        self.record(Step(actor, Kind.ACT, what))
