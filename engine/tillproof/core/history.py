"""All that one run recorded. It is enough to judge the run, so a saved history can be judged again.

Every `at` is an index into `steps`. Facts come from Postgres, the provider and the mail sink, never from the adapter.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from tillproof.core.actors import Actor
from tillproof.core.cases import FlowName
from tillproof.core.ledger import Ledger
from tillproof.core.measure import Measure
from tillproof.core.money import Money
from tillproof.core.steps import Location, Step
from tillproof.core.subscriptions import Subscription


class Guarantee(StrEnum):
    """What an effect promises when a fault strikes. With no fault, every effect happens exactly once."""

    EXACTLY_ONCE = "exactly-once"
    AT_LEAST_ONCE = "at-least-once"
    AT_MOST_ONCE = "at-most-once"
    EITHER = "either"
    """A send and its record cannot commit together, so a fault between them repeats the send or loses it."""


@dataclass(frozen=True)
class EffectRule:
    name: str
    per_order: int = 1
    guarantee: Guarantee = Guarantee.EXACTLY_ONCE
    host: str = ""
    """For an effect that is a call to an outside host."""
    per_invoice: bool = False
    """A subscription gets it for each paid invoice, and not only for the first."""


@dataclass(frozen=True)
class Rules:
    """What the target file says that the shop's rows mean, and what its trials showed."""

    provider: str
    paid: tuple[str, ...]
    failed: tuple[str, ...] = ()
    refunded: tuple[str, ...] = ()
    effects: tuple[EffectRule, ...] = ()
    measure: Measure = Measure()  # noqa: RUF009
    own: tuple[str, ...] = ()
    """The names of the target's `[[observe.rules]]`."""


@dataclass(frozen=True)
class Buyer:
    name: str
    willing: bool
    """Approved a payment, and went on trying to pay."""
    is_repeat: bool = False
    """The first buyer, back for a second purchase."""


@dataclass(frozen=True)
class Capture:
    id: str
    amount: Money
    at: int


@dataclass(frozen=True)
class Refund:
    id: str
    amount: Money
    at: int


@dataclass(frozen=True)
class Payment:
    """An order at the provider, as the run left it."""

    id: str
    buyer: str
    amount: Money
    status: str
    captures: tuple[Capture, ...] = ()
    """Those that completed."""
    refunds: tuple[Refund, ...] = ()
    """Those that succeeded, or are pending."""
    other_ids: tuple[str, ...] = ()
    """Of its authorizations, and of captures that may not have completed. Also the shop's reference, if it has one."""
    failed_refunds: tuple[Refund, ...] = ()
    """Each is `at` the step that made it."""
    charged_back_at: int | None = None
    """When a lost dispute took the money back."""
    expired_at: int | None = None
    """When it, or its authorization, ran out of time. To be closed by the shop is not that."""
    subscription: Subscription | None = None
    """The one that it began. Each paid invoice is then a capture, even if it was for nothing."""

    @property
    def taken(self) -> Money:
        return Money(sum(capture.amount.minor for capture in self.captures), self.amount.currency)

    @property
    def refunded(self) -> Money:
        return Money(sum(refund.amount.minor for refund in self.refunds), self.amount.currency)

    @property
    def is_refunded(self) -> bool:
        """In full."""
        return bool(self.refunds) and self.refunded >= self.taken

    @property
    def is_kept(self) -> bool:
        """The shop has the money, or a part of it."""
        return bool(self.captures) and not self.is_refunded and self.charged_back_at is None

    @property
    def is_due(self) -> bool:
        """The buyer is owed what was bought."""
        return self.is_kept and (self.subscription is None or self.subscription.is_served)

    def also_named(self, reference: str | None) -> "Payment":
        return replace(self, other_ids=(*self.other_ids, reference)) if reference else self

    def is_named(self, reference: str | None) -> bool:
        return reference in (self.id, *self.other_ids) or any(reference == capture.id for capture in self.captures)

    def is_captured_by(self, at: int) -> bool:
        return any(capture.at <= at for capture in self.captures)


@dataclass(frozen=True)
class Call:
    """A call to the provider about one payment."""

    actor: Actor
    payment: str
    at: int
    took_money: bool = False
    says_paid: bool = False
    """Its reply shows a completed capture, or says that there already is one."""
    says_refunded: bool = False
    """In full."""
    replied_at: int | None = None
    """None if the reply never reached the shop."""


@dataclass(frozen=True)
class Order:
    """A row of the target's `orders` query."""

    id: str
    payment: str | None
    status: str | None
    amount: int | None = None
    currency: str | None = None
    refunded: int | None = None


@dataclass(frozen=True)
class Snapshot:
    """The run's orders after a commit that changed them."""

    at: int
    by: int
    """The statement that wrote the change."""
    orders: tuple[Order, ...]


@dataclass(frozen=True)
class Touch:
    """A statement on an order's row, which could see all that was committed by `at`."""

    actor: Actor
    order: str
    at: int


@dataclass(frozen=True)
class Effect:
    """One fulfilment: a committed row or change, a mail, or a call to an outside host."""

    name: str
    at: int
    by: int
    order: str | None = None
    buyer: str | None = None
    """For an effect that names no order. With neither, it could be for any payment."""
    size: float | None = None
    """By how much a column that holds a number changed."""
    is_to_buyer: bool = False
    """It is a mail to the buyer's own address."""

    @property
    def is_loose(self) -> bool:
        return self.order is None and self.buyer is None


@dataclass(frozen=True)
class Answer:
    """The shop told a buyer "paid" or "not paid"."""

    actor: Actor
    buyer: str
    payment: str
    paid: bool
    at: int


@dataclass(frozen=True)
class FlowRun:
    """One actor's pass through one of the target's flows, and the reply at which it ended."""

    flow: FlowName
    actor: Actor
    buyer: str
    payment: str
    at: int
    status: int | None
    """None if no reply came."""
    wording: str = ""
    """A digest of the reply's words, which is the same for every order. Empty if it had none."""
    problem: str = ""
    """Empty if the shop accepted it."""
    is_answered: bool = False
    """A reply matched one of the target's answers."""

    @property
    def is_refused(self) -> bool:
        """The shop said no, and did not merely fail."""
        return bool(self.problem) and self.status is not None and self.status < 500


@dataclass(frozen=True)
class Delivery:
    actor: Actor
    event: str
    type: str
    payment: str
    at: int
    status: int | None = None
    forgery: str | None = None

    @property
    def acknowledged(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


@dataclass(frozen=True)
class RefundRequest:
    """The merchant asked the shop for one refund, perhaps several times over."""

    actor: Actor
    amount: Money
    payment: str | None = None
    """None if it could be for any."""
    has_id: bool = False
    """So the shop can tell it from a repeat of another for the same amount."""


@dataclass(frozen=True)
class Breach:
    """One of the target's own rules returns rows."""

    rule: str
    row: str
    """The first of them."""
    by: int
    """The commit since which it has."""


@dataclass(frozen=True)
class History:
    rules: Rules
    steps: tuple[Step, ...] = ()
    buyers: tuple[Buyer, ...] = ()
    payments: tuple[Payment, ...] = ()
    calls: tuple[Call, ...] = ()
    snapshots: tuple[Snapshot, ...] = ()
    touches: tuple[Touch, ...] = ()
    effects: tuple[Effect, ...] = ()
    answers: tuple[Answer, ...] = ()
    deliveries: tuple[Delivery, ...] = ()
    refund_requests: tuple[RefundRequest, ...] = ()
    removed: tuple[str, ...] = ()
    """Effects of which a row was deleted."""
    flows: tuple[FlowRun, ...] = ()
    settling_at: int | None = None
    """The first step of settling."""
    took_a_day: bool = False
    """Hours of settling did not put it right, so a day passed too."""
    hung: tuple[Actor, ...] = ()
    """Actors that never ended. The run stopped there, unsettled."""
    assumptions: tuple[str, ...] = ()
    """Unverified provider rules that decided a reply. A failure that rests on one is only advice."""
    gaps: tuple[str, ...] = ()
    """Why this record cannot be trusted. Any gap makes every verdict UNKNOWN."""
    missed: tuple[str, ...] = ()
    """What the scenario meant to happen, and did not. A failure still stands, but a pass shows nothing."""
    ledger: Ledger | None = None
    """For a task, in place of the shop's payments, rows and answers."""
    breaches: tuple[Breach, ...] = ()
    taken_back: tuple[str, ...] = ()
    """An effect's name, for each time that its row was deleted or its column was changed the other way."""
    was_disputed: bool = False

    @property
    def orders(self) -> tuple[Order, ...]:
        """As the run left them."""
        return self.orders_at(len(self.steps))

    @cached_property
    def labels_by_stack(self) -> dict[tuple[Location, ...], set[str]]:
        labels: dict[tuple[Location, ...], set[str]] = {}
        for step in self.steps:
            labels.setdefault(step.stack, set()).add(step.label)
        return labels

    @property
    def faults(self) -> int:
        return sum(step.fault is not None for step in self.steps)

    @property
    def captured(self) -> tuple[Payment, ...]:
        return tuple(payment for payment in self.payments if payment.captures)

    @property
    def free_orders(self) -> tuple[Order, ...]:
        """Those that rightly have no payment."""
        rows = (order for order in self.orders if order.payment is None and not order.amount)
        return tuple(rows) if self.rules.measure.gives_away else ()

    @property
    def is_contested(self) -> bool:
        """Even in turn, the buyers would not all get the same."""
        return len(self.buyers) > 1 and self.rules.measure.is_limited

    @property
    def grants(self) -> tuple[Effect, ...]:
        """The effects that give something, and do not only reserve it."""
        return tuple(effect for effect in self.effects if effect.name not in self.rules.measure.held)

    def orders_at(self, at: int) -> tuple[Order, ...]:
        return next((snapshot.orders for snapshot in reversed(self.snapshots) if snapshot.at <= at), ())

    def orders_of(self, payment: Payment) -> tuple[Order, ...]:
        return tuple(order for order in self.orders if payment.is_named(order.payment))

    def payments_of(self, order: str | None) -> tuple[Payment, ...]:
        """Those that an order named at any time. A payment's own id stands for its order."""
        named = {order} | {row.payment for snapshot in self.snapshots for row in snapshot.orders if row.id == order}
        return tuple(payment for payment in self.payments if any(map(payment.is_named, named)))

    def payments_behind(self, effect: Effect) -> tuple[Payment, ...]:
        if effect.is_loose:
            return self.payments
        if effect.buyer is not None:
            return tuple(payment for payment in self.payments if payment.buyer == effect.buyer)
        return self.payments_of(effect.order)
