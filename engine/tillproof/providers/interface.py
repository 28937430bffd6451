"""What the runner asks of a simulated provider. Times are virtual milliseconds since 1970."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

from tillproof.core.cases import CallOutcome, Event, FlowName, Forgery
from tillproof.core.history import Payment
from tillproof.net.messages import Request
from tillproof.services.http.interface import Moment, OutsideHost

Json = dict[str, Any]


class NotSimulated(Exception):
    """The real provider would serve this, so the run shows nothing about the shop."""


@dataclass(frozen=True)
class Dialect:
    """The words that target and attack files have for one provider."""

    settings: Mapping[str, str]
    """Placeholders, with their values."""
    credentials: tuple[str, ...]
    """Those with which a shop logs in."""
    payment_values: tuple[str, ...]
    """Placeholders that have a value once a payment is begun."""
    calls: Mapping[str, str]
    """Each operation, and a pattern for the labels of its calls."""
    forgeries: tuple[Forgery, ...]
    dispute_openings: tuple[str, ...] = ()
    """The types of event that tell of a new dispute."""
    dispute_endings: tuple[str, ...] = ()
    """Those that tell how one ended, whether it was won or lost."""


@dataclass(frozen=True)
class Habits:
    """What can happen to a payment that is made in one shop's way."""

    decided_by: str
    """The operation at which it can be declined or left pending. `approve` is the buyer's own."""
    can_pend: bool
    events: frozenset[tuple[str, Event]]
    """Each type, with what it tells of."""
    reissues: bool = False
    """One happening may be told again under a new event id."""
    lifetime: int | None = None
    """The minutes for which it waits for the buyer. None if it waits for ever."""
    approval_expires: bool = False
    """Once approved, it still expires if the shop does not take the money."""
    may_refuse_twins: bool = False
    """A capture whose twin is in flight succeeds, unless it is arranged to meet a `CONFLICT`."""
    has_strangers: bool = False
    """Somebody other than the shop can make a payment to the shop's account."""
    uses_tokens: bool = False
    """A shop trades its credentials for an access token, which lasts for hours."""
    subscribes: bool = False
    has_trial: bool = False


@dataclass(frozen=True)
class Notice:
    """A webhook event."""

    id: str
    type: str
    kind: Event | None
    payment: str
    body: bytes
    batch: int | None = None
    """Events that share it tell of one happening, and a scenario delivers them as one."""
    holds_up_billing: bool = False
    """The provider waits for the shop to acknowledge it before it collects the invoice."""


@dataclass(frozen=True)
class Return:
    """How a buyer comes back from the provider."""

    url: str | None
    values: Mapping[str, str]
    """Of the dialect's `payment_values`."""


class Billing(Protocol):
    """What becomes of subscriptions. `Provider.catch_up` does all that falls due as time passes."""

    def period_end(self) -> int | None:
        """When the last of the periods now under way ends, or would have if it had not been cancelled."""

    def next_period(self) -> int | None:
        """When the first of the live subscriptions renews or ends."""

    def next_charge(self) -> int | None:
        """When each invoice that waits for it will have had its next try."""

    def lacks_card(self, buyer: str) -> bool:
        """One that works, for one of the buyer's subscriptions."""

    def set_card(self, buyer: str, works: bool, moment: Moment) -> None: ...

    def pay_invoice(self, buyer: str, moment: Moment) -> None: ...

    def cancel(self, buyer: str, at_once: bool, moment: Moment) -> None:
        """Each of the buyer's subscriptions."""

    def resume(self, buyer: str, moment: Moment) -> None: ...

    def is_sent_to_portal(self, buyer: str) -> bool:
        """The shop has opened the provider's own pages for the buyer, who has yet to act there."""

    def use_portal(self, buyer: str, purpose: FlowName, moment: Moment) -> None:
        """The buyer does there what that flow was for."""


class Provider(OutsideHost, Protocol):
    @property
    def billing(self) -> Billing | None:
        """None if its subscriptions are not simulated."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def approval(self) -> str:
        """What a story says that the buyer did."""

    @property
    def pays_without_beginning(self) -> bool:
        """The shop may create a payment and take its money in one call. Until then, the payment's id is empty."""

    def begin_run(self, random: Random) -> None:
        """Forgets every payment. New ids come from `random`."""

    def arrange(self, outcome: CallOutcome) -> None:
        """If the next call captures, it is declined, pending or in conflict."""

    def approve(
        self, payment: str, email: str, moment: Moment, outcome: CallOutcome = CallOutcome.OK
    ) -> Mapping[str, str]:
        """The buyer's doing, which may take the money. Gives the `payment_values` that only this buyer learnt."""

    def way_back(self, payment: str) -> Return: ...

    def habits(self, payment: str) -> Habits: ...

    def has_pending(self) -> bool: ...

    def resolve(self, completes: bool, moment: Moment) -> None:
        """Ends every pending capture."""

    def refund(self, payment: str, minor: int, moment: Moment) -> None:
        """As the merchant would on the provider's own pages."""

    def pend_refunds(self) -> None:
        """Refunds that are made from now on stay pending, until `end_refunds`."""

    def has_pending_refunds(self) -> bool: ...

    def end_refunds(self, succeed: bool, moment: Moment) -> None:
        """Ends every pending refund. Later ones succeed at once."""

    def open_dispute(self, payment: str, moment: Moment) -> None:
        """The buyer disputes all that was captured."""

    def end_dispute(self, payment: str, is_won: bool, moment: Moment) -> None:
        """`is_won` by the merchant, who then keeps the money."""

    def catch_up(self, moment: Moment) -> None:
        """Whatever has outlived its time expires, with its events. `apply` and `approve` do this too."""

    def expire(self, moment: Moment) -> None:
        """Every payment and authorization that would expire if left alone does so now."""

    def pay_as_stranger(self, like: str, moment: Moment) -> None:
        """Makes and completes a payment of one minor unit, with the references that the shop put in that one.

        Its events are sent and it can be read like any other, but it is never among `payments`.
        """

    def payments(self) -> tuple[Payment, ...]: ...

    def notices(self) -> Sequence[Notice]:
        """Every event so far, once more for each resend."""

    def reissued(self, notice: Notice) -> Notice: ...

    def delivery(self, notice: Notice, path: str, time: int) -> Request:
        """Signed afresh."""

    def forgeries(self, payment: str, kind: Event, how: Forgery, path: str, time: int) -> list[tuple[Notice, Request]]:
        """Each event that would tell of that."""
