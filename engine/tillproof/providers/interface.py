"""What the runner asks of a simulated provider. Times are virtual milliseconds since 1970."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from tillproof.core.history import Payment
from tillproof.core.scenarios import Event, Forgery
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
    took_money: bool = False
    says_paid: bool = False
    lacks: str | None = None
    """What the call needed that is not simulated."""


@dataclass(frozen=True)
class Notice:
    """A webhook event."""

    id: str
    type: str
    kind: Event | None
    payment: str
    body: bytes


@dataclass(frozen=True)
class Approval:
    payer: str
    return_url: str | None


class Provider(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def hosts(self) -> Sequence[str]: ...

    @property
    def settings(self) -> Mapping[str, str]:
        """Placeholders for the target file."""

    @property
    def event_types(self) -> Mapping[Event, str]: ...

    def begin_run(self, random: Random) -> None:
        """Forgets every payment. New ids come from `random`."""

    def is_housekeeping(self, request: Request) -> bool:
        """A call that shops cache. As a step, it would differ between a warm shop and a cold one."""

    def apply(self, request: Request, moment: Moment) -> Applied: ...

    def approve(self, payment: str, email: str, moment: Moment) -> Approval: ...

    def payments(self) -> tuple[Payment, ...]: ...

    def notices(self) -> Sequence[Notice]:
        """Every event so far, once more for each resend."""

    def delivery(self, notice: Notice, path: str, time: int) -> Request:
        """Signed afresh."""

    def forgery(self, payment: str, kind: Event, how: Forgery, path: str, time: int) -> tuple[Notice, Request]: ...
