"""What PayPal remembers."""

from dataclasses import dataclass, field

from tillproof.core.money import Money
from tillproof.providers.interface import Moment
from tillproof.providers.paypal import amounts
from tillproof.providers.paypal.errors import Json


@dataclass
class Capture:
    id: str
    unit: int
    amount: Money
    made: Moment
    status: str = "COMPLETED"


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
    captures: list[Capture] = field(default_factory=list)

    def amount_of(self, unit: int) -> Money:
        return amounts.money(self.units[unit]["amount"], "")

    @property
    def amount(self) -> Money:
        return Money(sum(self.amount_of(unit).minor for unit in range(len(self.units))), self.amount_of(0).currency)

    @property
    def is_paid(self) -> bool:
        return any(capture.status == "COMPLETED" for capture in self.captures)
