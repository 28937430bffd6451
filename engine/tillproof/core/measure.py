"""What a shop does when it is left in peace. Its other runs are judged against that."""

from dataclasses import dataclass, replace

from tillproof.core.cases import Case, FlowName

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
class Stock:
    """A number in an effect's column that a purchase lowers."""

    effect: str
    level: float
    """In the starting database."""
    worth: float
    """What one purchase takes."""


@dataclass(frozen=True)
class Rivals:
    """Two types of event that come of one payment, and whose handlers work on the same table."""

    first: str
    second: str
    is_renewal: bool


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
    stock: tuple[Stock, ...] = ()
    held: tuple[str, ...] = ()
    """Effects that lower a column before the money moves. That reserves the goods, and does not give them."""
    in_turn: tuple[int, ...] | None = None
    """The price of each sale, when two buyers go through the whole checkout one after the other."""
    last_item_in_turn: tuple[int, ...] | None = None
    gives_away: bool = False
    """The cart costs nothing, and the shop serves it without a payment."""
    variants: tuple[tuple[str, "Measure"], ...] = ()
    rivals: tuple[Rivals, ...] = ()
    unsubscribe_replies: tuple[tuple[int | None, str], ...] = ()
    """As `refund_replies`."""

    @property
    def is_limited(self) -> bool:
        """Two buyers in turn do not both get the same."""
        return self.in_turn is not None and (len(self.in_turn) < 2 or len(set(self.in_turn)) > 1)

    def holding(self, held: tuple[str, ...]) -> "Measure":
        """A patch may begin to reserve, or stop."""
        return replace(self, held=held, variants=tuple((name, one.holding(held)) for name, one in self.variants))

    def of(self, case: Case) -> "Measure":
        own = dict(self.variants).get(case.variant, self)
        if case.mixes_buyers:
            return replace(own, in_turn=None)
        if not case.is_last_item:
            return own
        # A shop that takes orders beyond its stock may stop counting at zero.
        unseen = dict.fromkeys((*own.unseen, *(effect_named(one.effect) for one in own.stock)))
        return replace(own, in_turn=own.last_item_in_turn, unseen=tuple(unseen))
