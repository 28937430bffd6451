"""Where steps wait for their turn, and where those taken are written down."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from tillproof.core.steps import UNTAGGED, Fault, Kind, Location, Step

_MOST_FRAMES = 8
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Tag:
    """What an adapter says of a step. It comes from inside the sandbox, so it may be anything."""

    actor: str = UNTAGGED
    stack: tuple[Location, ...] = ()
    serial: int = 0
    is_connecting: bool = False
    """A pool is setting up a new connection."""

    @classmethod
    def parse(cls, text: bytes | str) -> "Tag":
        try:
            data = json.loads(text)
            frames = data["stack"][:_MOST_FRAMES]
            stack = tuple(Location(_clean(frame["file"]), int(frame["line"])) for frame in frames)
            return cls(_clean(data["actor"]), stack, int(data["serial"]), data.get("connecting") is True)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            return cls()


def _clean(value: object) -> str:
    return str(value)[:_MOST_CHARACTERS].encode(errors="replace").decode()


@dataclass(eq=False)
class Held:
    step: Step
    release: Callable[[int], None]
    """Lets it go ahead, given its index in the history."""
    serial: int = 0
    operation: str = ""
    """What a call to an outside host is for."""
    faults: tuple[Fault, ...] = ()
    """Those that its server can act out."""
    is_contested: bool = False
    """A call or reply about a payment, or to a host whose calls are effects."""
    not_before: int = 0


class Board:
    def __init__(self) -> None:
        self.held: list[Held] = []
        self.steps: list[Step] = []
        self.gaps: list[str] = []
        self.assumptions: list[str] = []
        self.is_holding = False
        """Off while the shop is set up and starts: steps then go straight through, and are not recorded."""
        self.is_still = False
        self._run = 0

    def begin_run(self) -> None:
        self._run += 1
        self.steps, self.gaps, self.assumptions = [], [], []

    @property
    def now(self) -> int:
        """The index of the step being taken."""
        return len(self.steps) - 1

    def wire_name(self, actor: str) -> str:
        """With the run's number, since a timer can carry a name on into later runs."""
        return f"{self._run}:{actor}"

    def actor_named(self, wire_name: str) -> str:
        numbered = re.fullmatch(r"(\d+):(.*)", wire_name)
        if numbered is None:
            return wire_name.partition("/")[0] or UNTAGGED
        return numbered[2] if numbered[1] == str(self._run) else "worker"

    def hold(self, tag: Tag, kind: Kind, label: str, release: Callable[[int], None]) -> Held:
        held = Held(Step(self.actor_named(tag.actor), kind, label, tag.stack), release, tag.serial)
        if self.is_still and kind is not Kind.RESUME:
            self.gap("The shop moved after it had seemed still, so it may wait on real time that tillproof cannot see.")
        self.held.append(held)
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
        self.is_still = False
        at = self.record(replace(held.step, fault=fault, preempts=preempts))
        # A killed shop's step never happens, but callers outside it live on, and must hear that no answer came.
        if fault is not Fault.CRASH or held.step.kind in (Kind.REQUEST, Kind.ANSWER, Kind.ACT):
            held.release(at)

    def record(self, step: Step) -> int:
        if not self.is_holding:
            return -1
        self.steps.append(step)
        return self.now

    def conclude(self, at: int, outcome: str) -> None:
        if 0 <= at < len(self.steps):
            self.steps[at] = replace(self.steps[at], outcome=outcome)

    def mark_lasting(self, at: int) -> None:
        if 0 <= at < len(self.steps):
            self.steps[at] = replace(self.steps[at], lasting=True)

    def mark_killed(self, at: int, actors: tuple[str, ...]) -> None:
        self.steps[at] = replace(self.steps[at], kills=actors)

    def assume(self, rule: str) -> None:
        """An unverified rule decided the reply to the call being made."""
        self.assumptions.append(rule)
        if self.is_holding and self.steps:
            self.steps[-1] = replace(self.steps[-1], assumes=True)

    def fault_at(self, at: int) -> Fault | None:
        return self.steps[at].fault if at >= 0 else None

    def gap(self, why: str) -> None:
        if why not in self.gaps:
            self.gaps.append(why)
