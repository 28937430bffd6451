"""What the server of outside hosts asks of each one. Times are virtual milliseconds since 1970."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tillproof.net.messages import Request, Response


@dataclass(frozen=True)
class Moment:
    time: int
    at: int
    """The step being taken."""
    buyer: str = ""
    """Whose request caused it."""


@dataclass(frozen=True)
class Applied:
    """What one call did."""

    response: Response
    outcome: str
    payment: str | None = None
    changed: bool = False
    took_money: bool = False
    says_paid: bool = False
    says_refunded: bool = False
    lacks: str | None = None
    """What the call needed that is not simulated."""
    assumes: str | None = None
    """An unverified rule that decided the reply."""
    end: Callable[[], None] = lambda: None
    """To be called once the reply is sent or lost. Until then the call is in flight."""
    fail: Callable[[], Response] | None = None
    """Gives the 500 that takes the reply's place, at a host that must know of it to answer a repeat alike."""


class Responder(Protocol):
    """The shop's end of a call."""

    on_close: Callable[[], None]
    """Called if the shop gives the call up."""

    def respond(self, response: Response) -> None: ...

    def hang_up(self) -> None: ...


class OutsideHost(Protocol):
    """A host that the shop calls."""

    @property
    def name(self) -> str: ...

    @property
    def hosts(self) -> Sequence[str]: ...

    def operation(self, request: Request) -> str | None:
        """What cases and attacks call it. None for a call that shops cache, which is therefore no step."""

    def label(self, request: Request) -> str: ...

    def apply(self, request: Request, moment: Moment) -> Applied: ...

    def error(self, status: int) -> Response:
        """Its reply in an outage."""
