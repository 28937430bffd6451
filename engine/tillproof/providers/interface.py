"""What the runner asks of a simulated provider. Times are virtual milliseconds since 1970."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from tillproof.core.cases import Event, Forgery, Mishap
from tillproof.core.history import Payment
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


@dataclass(frozen=True)
class Notice:
    """A webhook event."""

    id: str
    type: str
    kind: Event | None
    payment: str
    body: bytes


@dataclass(frozen=True)
class Return:
    """How a buyer comes back from the provider."""

    payer: str
    url: str | None


class Service(Protocol):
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


class Provider(Service, Protocol):
    @property
    def settings(self) -> Mapping[str, str]:
        """Placeholders for the target file."""

    @property
    def event_types(self) -> Mapping[str, Event]: ...

    def begin_run(self, random: Random) -> None:
        """Forgets every payment. New ids come from `random`."""

    def arrange(self, outcome: Mishap) -> None:
        """If the next call captures, it is declined or pending."""

    def approve(self, payment: str, email: str, moment: Moment) -> None: ...

    def way_back(self, payment: str) -> Return: ...

    def has_pending(self) -> bool: ...

    def resolve(self, completes: bool, moment: Moment) -> None:
        """Ends every pending capture."""

    def refund(self, payment: str, minor: int, moment: Moment) -> None:
        """As the merchant would on the provider's own pages."""

    def payments(self) -> tuple[Payment, ...]: ...

    def notices(self) -> Sequence[Notice]:
        """Every event so far, once more for each resend."""

    def delivery(self, notice: Notice, path: str, time: int) -> Request:
        """Signed afresh."""

    def forgery(self, payment: str, kind: Event, how: Forgery, path: str, time: int) -> tuple[Notice, Request]: ...
