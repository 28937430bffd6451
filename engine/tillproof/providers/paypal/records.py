"""What PayPal remembers."""

from dataclasses import dataclass, field
from typing import Protocol

from tillproof.core.money import Money
from tillproof.providers.interface import Json
from tillproof.providers.paypal import amounts
from tillproof.services.http.interface import Moment

HOUR = 3_600_000
ORDER_LIFE = 3 * HOUR
"""From its creation, and once more from its approval."""
AUTHORIZATION_LIFE = 29 * 24 * HOUR


@dataclass
class Refund:
    id: str
    amount: Money
    made: Moment
    references: Json
    is_reversal: bool = False
    """PayPal made it, for a lost dispute."""
    status: str = "PENDING"
    updated: int = 0
    total: int = 0
    """What its capture had given back when it was updated."""


@dataclass
class Dispute:
    id: str
    amount: Money
    made: Moment
    ended: Moment | None = None
    is_won: bool = False


@dataclass
class Authorization:
    id: str
    unit: int
    amount: Money
    made: Moment
    status: str = "CREATED"
    expired: Moment | None = None


@dataclass
class Capture:
    id: str
    unit: int
    amount: Money
    made: Moment
    status: str
    invoice: str | None
    authorization: Authorization | None = None
    is_final: bool = True
    completed: Moment | None = None
    refunds: list[Refund] = field(default_factory=list)
    dispute: Dispute | None = None

    @property
    def given_back(self) -> int:
        return sum(refund.amount.minor for refund in self.refunds if refund.status == "COMPLETED")

    @property
    def left(self) -> int:
        """A pending refund holds its share."""
        return self.amount.minor - sum(refund.amount.minor for refund in self.refunds if refund.status != "FAILED")

    @property
    def is_charged_back(self) -> bool:
        """Its dispute is open, or lost."""
        return self.dispute is not None and not self.dispute.is_won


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
    approved: Money | None = None
    """What the payer last agreed to."""
    authorizations: list[Authorization] = field(default_factory=list)
    captures: list[Capture] = field(default_factory=list)
    expired: Moment | None = None
    is_strangers: bool = False

    def amount_of(self, unit: int) -> Money:
        return amounts.money(self.units[unit]["amount"], "")

    def invoice_of(self, unit: int) -> str | None:
        return self.units[unit].get("invoice_id")

    @property
    def amount(self) -> Money:
        return Money(sum(self.amount_of(unit).minor for unit in range(len(self.units))), self.amount_of(0).currency)

    @property
    def completed(self) -> list[Capture]:
        return [capture for capture in self.captures if capture.completed]

    @property
    def refunds(self) -> list[Refund]:
        return [refund for capture in self.captures for refund in capture.refunds]

    @property
    def is_taken_on_approval(self) -> bool:
        return self.captures_on_approval and self.intent == "CAPTURE"

    @property
    def is_refunded(self) -> bool:
        return bool(self.completed) and all(capture.status == "REFUNDED" for capture in self.completed)


class Emit(Protocol):
    def __call__(self, event_type: str, order: Order, resource: Json, time: int, *, has_kind: bool = True) -> None:
        """Queues an event. Without its kind, no scenario takes it for a new happening."""
