"""What PayPal remembers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tillproof.core.money import Money
from tillproof.providers.interface import Json
from tillproof.providers.paypal import amounts
from tillproof.services.http.interface import Moment


@dataclass
class Refund:
    id: str
    amount: Money
    total: Money
    """Of its capture's refunds, up to and with this one."""
    made: Moment
    references: Json


@dataclass
class Authorization:
    id: str
    unit: int
    amount: Money
    made: Moment
    status: str = "CREATED"


@dataclass
class Capture:
    id: str
    unit: int
    amount: Money
    made: Moment
    status: str
    authorization: Authorization | None = None
    is_final: bool = True
    completed: Moment | None = None
    refunds: list[Refund] = field(default_factory=list)

    @property
    def left(self) -> int:
        return self.amount.minor - sum(refund.amount.minor for refund in self.refunds)


@dataclass
class Order:
    id: str
    intent: str
    status: str
    units: list[Json]
    context: Json
    """Holds the return and cancel URLs."""
    captures_on_approval: bool
    sandbox: bool
    made: Moment
    updated: int
    payer: Json | None = None
    authorizations: list[Authorization] = field(default_factory=list)
    captures: list[Capture] = field(default_factory=list)

    def amount_of(self, unit: int) -> Money:
        return amounts.money(self.units[unit]["amount"], "")

    @property
    def amount(self) -> Money:
        return Money(sum(self.amount_of(unit).minor for unit in range(len(self.units))), self.amount_of(0).currency)

    @property
    def completed(self) -> list[Capture]:
        return [capture for capture in self.captures if capture.completed]

    @property
    def is_refunded(self) -> bool:
        return bool(self.completed) and not any(capture.left for capture in self.completed)


Emit = Callable[[str, Order, Json, int], None]
"""Queues an event: its type, the order that it is about, its resource, and the time."""
