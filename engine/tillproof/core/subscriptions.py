"""A subscription as a run left it. Every `at` is a step, and minutes count from the run's first subscription."""

from dataclasses import dataclass

from tillproof.core.money import Money

SERVED = ("trialing", "active")
"""In these the buyer is owed access."""
LIVE = (*SERVED, "past_due")
"""In these the buyer will be charged again."""

MINUTES_A_DAY = 24 * 60
GRACE = 7 * MINUTES_A_DAY
"""How long a shop may let access outlast the time that was paid for."""
NEARLY_OVER = "The period had two days to go"
"""A step at which the shop has had days to act on all that came before, so that access can be judged there."""


@dataclass(frozen=True)
class Standing:
    """How a subscription stood from one step on."""

    status: str
    price: Money
    """Of one period."""
    is_ending: bool
    """It is set to be cancelled."""
    at: int
    minute: int

    @property
    def goes_on(self) -> bool:
        return self.status in LIVE and not self.is_ending


@dataclass(frozen=True)
class Invoice:
    amount: Money
    price: Money
    """Of one period, when it was made."""
    status: str
    is_for_a_change: bool
    """It settles a change of plan. Any other is for a period that begins."""
    at: int
    minute: int
    until: int
    """The minute at which its period ends."""
    paid_at: int | None = None
    paid_minute: int = 0


@dataclass(frozen=True)
class Subscription:
    id: str
    standings: tuple[Standing, ...]
    invoices: tuple[Invoice, ...]
    minute: int
    """When this was recorded."""
    awaits_card: bool = False
    """Its trial has begun, but the buyer has not given the card that the shop asked for."""

    @property
    def latest(self) -> Standing:
        return self.standings[-1]

    @property
    def paid(self) -> tuple[Invoice, ...]:
        return tuple(invoice for invoice in self.invoices if invoice.paid_at is not None)

    @property
    def is_served(self) -> bool:
        return self.latest.status in SERVED and not self.awaits_card

    @property
    def has_run_out(self) -> bool:
        """It has ended, and so has the time that was paid for, with its grace."""
        return self.latest.status not in LIVE and all(invoice.until + GRACE < self.minute for invoice in self.paid)

    def standing_at(self, at: int) -> Standing:
        return next((one for one in reversed(self.standings) if one.at <= at), self.standings[0])
