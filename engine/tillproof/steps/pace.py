"""What those who act in a run ask of whoever lets the steps go."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from tillproof.core.actors import Actor
from tillproof.core.schedules import Point
from tillproof.steps.clients import Client


class Hung(Exception):
    def __init__(self, actors: list[Actor]) -> None:
        super().__init__(actors)
        self.actors = tuple(actors)


class Pace(Protocol):
    @property
    def has_struck(self) -> bool:
        """A fault has been added to the case."""

    def hurrying(self) -> AbstractContextManager[None]:
        """Inside this, steps go straight through, unrecorded."""

    def run(self, *clients: Client, holds: Mapping[Point, Callable[[], None]] | None = None) -> None:
        """Starts them together, and returns when all are done. A hold is what to do while an actor waits at a point."""

    def revive(self) -> None: ...

    def fire_timers(self, span: int) -> None: ...

    def pass_time(self, span: int) -> None:
        """All that would happen in it: dead replicas are started, timers fire, and each job runs once."""
