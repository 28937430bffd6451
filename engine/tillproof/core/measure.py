"""What a shop does when it is left in peace. Its other runs are judged against that."""

from dataclasses import dataclass

from tillproof.core.cases import FlowName

PAID, NOT_PAID = "answers.paid", "answers.not_paid"
WEBHOOK = "the webhook"
"""Things that a target declares, as messages name them."""


def effect_named(name: str) -> str:
    return f"the effect `{name}`"


@dataclass(frozen=True)
class Portion:
    """How often an effect happens for a payment of one amount."""

    effect: str
    amount: int
    per_order: int
    per_payment: int
    size: float | None = None
    """By how much it changes its column."""


@dataclass(frozen=True)
class Measure:
    portions: tuple[Portion, ...] = ()
    """For each effect, that of the target's own cart comes first."""
    orders: int = 1
    """How many one payment makes, as in a shop with an order for each seller."""
    closing_flows: tuple[FlowName, ...] = ()
    """After one of these, the shop refuses to begin another payment for the cart."""
    refund_replies: tuple[tuple[int | None, str], ...] = ()
    """The status and wording with which the shop accepts a refund. A page may refuse with a 200, in other words."""
    unseen: tuple[str, ...] = ()
    """What the target declares, and was never seen to work. No finding may rest on it."""
