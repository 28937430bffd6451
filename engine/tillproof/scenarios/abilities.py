"""What a shop can do, as its target file and its first purchase show. It decides which cases the shop gets."""

from dataclasses import dataclass

from tillproof.core.cases import Event, FlowName, Forgery
from tillproof.core.measure import Rivals


@dataclass(frozen=True)
class Abilities:
    has_webhook: bool = False
    events: frozenset[Event] = frozenset()
    """Those that its webhook is sent."""
    flows: frozenset[FlowName] = frozenset()
    has_jobs: bool = False
    shows_refunds: bool = False
    """Its observers would see one."""
    capture_call: str | None = "POST .*/capture"
    """A pattern for the call that takes the money. None if the buyer's approval takes it."""
    decided_by: str = "capture"
    """The operation at which a payment can be declined or left pending."""
    can_pend: bool = True
    reissues: bool = False
    forgeries: tuple[Forgery, ...] = (Forgery.UNSIGNED, Forgery.WRONG_KEY, Forgery.ALTERED)
    begins: bool = True
    """False if there is no payment until the buyer presses pay."""
    returns: bool = True
    """False if the buyer sends the shop nothing after approving."""
    calls_provider: bool = True
    """After the approval."""
    replicas: int = 1
    names_payment: bool = False
    """The buyer's return carries the payment's id."""
    names_buyers: bool = False
    """Its flows give each buyer's own address or id, so two buyers do not share an account and its cart."""
    serves_two: bool = False
    """Two buyers in turn both get the same."""
    has_stock: bool = False
    """A purchase lowers a column, and the shop still sells when one purchase's worth is left."""
    may_refuse_twins: bool = False
    has_strangers: bool = False
    uses_tokens: bool = False
    lifetime: int | None = None
    approval_expires: bool = False
    """These five are as in the provider's `Habits`."""
    hears_disputes: bool = False
    hears_dispute_endings: bool = False
    subscribes: bool = False
    has_trial: bool = False
    rivals: tuple[Rivals, ...] = ()

    @property
    def first_event(self) -> Event:
        """The one that the approval sends."""
        return Event.APPROVED if self.capture_call or Event.APPROVED in self.events else Event.CAPTURED
