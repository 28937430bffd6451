"""What the scheduler asks of the code under test. `hosting` gives it a shop in sandboxes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from tillproof.core.actors import Actor
from tillproof.core.steps import Location
from tillproof.net.messages import Request, Response

Arrived = Callable[[Response | None], None]
"""Is given None if the connection closed unanswered."""
IN_A_SERVICE = -1
"""The process of a timer that a service keeps for the shop, such as the timeout of a blocking command."""


@dataclass(frozen=True)
class Timer:
    replica: int
    process: int
    id: int
    due: float
    actor: Actor
    site: str
    """Where it was armed, in a library or in the shop."""
    stack: tuple[Location, ...]

    @property
    def is_put_off_work(self) -> bool:
        """The shop's own code set it for a request."""
        return bool(self.stack) and not self.actor.is_background and not self.site.startswith("deadline ")


class App(Protocol):
    """No method waits for what it sets off. Only `await_stillness` does."""

    @property
    def replica_count(self) -> int: ...

    @property
    def shares_processes(self) -> bool:
        """Its actors do, so their timers can go off together, and one crash ends the work of several."""

    @property
    def log(self) -> str:
        """The last lines that it printed."""

    def news(self) -> str:
        """The last of those that any replica has printed since this was last asked."""

    def await_stillness(self) -> None:
        """Returns once all that can happen without the scheduler has happened, and the services have seen it."""

    def stirs(self) -> bool:
        """Listens for a moment of real time, before a still app is taken to have stopped for good."""

    def goes_on_later(self, place: tuple[str, str], has_moved: Callable[[], bool]) -> bool:
        """Listens for longer, to a role that has stopped after a step."""

    def send(self, actor: Actor, replica: int, request: Request, arrived: Arrived) -> None: ...

    def outcome(self, response: Response | None) -> str:
        """How a history tells of an answer."""

    def timers(self) -> list[Timer]: ...

    def fire(self, timer: Timer) -> None: ...

    def start_job(self, actor: Actor, process: str, command: str) -> None:
        """On the replica that the actor's name gives."""

    def exit_code(self, replica: int, process: str) -> int | None: ...

    def crash(self, actor: Actor, replica: int) -> None: ...

    def revive(self) -> None:
        """Starts each replica that has died, as its supervisor would."""
