"""What Stripe remembers. Amounts are in Stripe's own minor units, and `given` holds what is only shown again."""

import string
from copy import deepcopy
from dataclasses import dataclass, field
from random import Random
from typing import Self, TypeVar

from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import errors
from tillproof.providers.stripe.settings import Settings
from tillproof.services.http.interface import Moment

# Any other method is taken to give its result at once.
_DELAYED_METHODS = {
    *("acss_debit", "au_becs_debit", "bacs_debit", "nz_bank_account", "sepa_debit", "us_bank_account"),
    *("boleto", "customer_balance", "konbini", "multibanco", "oxxo", "pay_by_bank", "sofort"),
}
_DECLARED_UNDER = {"price": "prices", "product": "prices", "coupon": "coupons", "promotion_code": "promotion_codes"}


@dataclass(eq=False)
class Entry:
    """An object with no life of its own, such as a customer, a price or an event."""

    id: str
    fields: Json
    lasts: bool = False
    """It outlives the run, since a shop may have seeded or cached its id."""
    original: Json | None = None
    """Its fields before this run's buyers changed them."""

    @property
    def is_deleted(self) -> bool:
        return "deleted" in self.fields

    def before_change(self, moment: Moment) -> Self:
        if moment.buyer and self.original is None:
            self.original = deepcopy(self.fields)
        return self

    def restored(self) -> Self:
        self.fields, self.original = self.original or self.fields, None
        return self


@dataclass(eq=False)
class Offer(Entry):
    redeemed: int = 0
    is_late: bool = False

    @property
    def is_used_up(self) -> bool:
        limit = self.fields["max_redemptions"]
        return limit is not None and self.redeemed >= limit


@dataclass(eq=False, kw_only=True)
class Coupon(Offer):
    products: tuple[str, ...]
    """Empty if it is for all of them."""

    @property
    def is_valid(self) -> bool:
        return not (self.is_used_up or self.is_late or self.is_deleted)


@dataclass(eq=False, kw_only=True)
class PromotionCode(Offer):
    coupon: Coupon

    @property
    def is_active(self) -> bool:
        return bool(self.fields["active"]) and self.coupon.is_valid and not (self.is_used_up or self.is_late)


@dataclass(frozen=True)
class Discount:
    id: str
    coupon: Coupon
    code: PromotionCode | None
    assumes: str | None
    """An unverified rule that decided its amount."""

    @property
    def offers(self) -> tuple[Offer, ...]:
        return (self.coupon, self.code) if self.code else (self.coupon,)


@dataclass(eq=False)
class Intent:
    id: str
    secret: str
    made: Moment
    amount: int
    currency: str
    capture_method: str
    method_types: list[str]
    """Empty if the account's settings decide."""
    given: Json
    excluded_types: list[str] = field(default_factory=list)
    status: str = "requires_payment_method"
    method: str | None = None
    charges: list["Charge"] = field(default_factory=list)
    error: Json | None = None
    return_url: str | None = None
    session: "Session | None" = None
    is_hidden: bool = False
    """A session's, which Stripe makes only when the buyer pays."""
    is_strangers: bool = False
    expired: Moment | None = None
    invoice: "Invoice | None" = None

    @property
    def payment(self) -> str:
        if self.invoice:
            return self.invoice.subscription.payment
        return self.session.id if self.session else self.id

    @property
    def is_open(self) -> bool:
        return self.status in ("requires_payment_method", "requires_confirmation", "requires_action")

    @property
    def paid_charge(self) -> "Charge | None":
        return next((charge for charge in self.charges if charge.captured), None)

    @property
    def card_options(self) -> Json:
        return (self.given.get("payment_method_options") or {}).get("card") or {}

    @property
    def is_manual(self) -> bool:
        """Paying only authorizes."""
        return self.amount > 0 and "manual" in (self.capture_method, self.card_options.get("capture_method"))

    @property
    def keeps_method(self) -> bool:
        usage = self.card_options.get("setup_future_usage") or self.given.get("setup_future_usage")
        return usage not in (None, "none")

    def can_pend(self, settings: Settings) -> bool:
        """A shop that excludes a delayed method may have excluded each one that its account has."""
        excluded = _DELAYED_METHODS.intersection(self.excluded_types)
        is_allowed = (
            bool(_DELAYED_METHODS.intersection(self.method_types) - excluded) if self.method_types else not excluded
        )
        is_by_card = self.is_manual or self.invoice or (self.session and self.session.mode != "payment")
        return settings.delayed_methods and is_allowed and self.amount > 0 and not is_by_card


@dataclass(eq=False)
class Charge:
    id: str
    made: Moment
    intent: Intent
    amount: int
    method: str
    given: Json
    status: str = "pending"
    captured: int = 0
    completed: Moment | None = None
    transaction: str | None = None
    refunds: list["Refund"] = field(default_factory=list)
    dispute: "Dispute | None" = None

    @property
    def refunded(self) -> int:
        return sum(refund.amount for refund in self.refunds if refund.status != "failed")


@dataclass(eq=False)
class Refund:
    id: str
    made: Moment
    charge: Charge
    amount: int
    given: Json
    status: str


@dataclass(eq=False)
class Dispute:
    id: str
    made: Moment
    charge: Charge
    given: Json
    status: str = "needs_response"
    ended: Moment | None = None


@dataclass(eq=False)
class Session:
    id: str
    made: Moment
    intent: Intent
    items: list[Json]
    given: Json
    discount: Discount | None
    saves: tuple[str, ...]
    """Those of the buyer's details that go to the customer."""
    status: str = "open"
    given_away: Moment | None = None
    """When the buyer completed one that costs nothing."""
    mode: str = "payment"
    subscription: "Subscription | None" = None
    """It has not started until the buyer has tried to pay."""
    setup: "Setup | None" = None


@dataclass(eq=False)
class Setup:
    """A SetupIntent, which keeps a card for later."""

    id: str
    secret: str
    made: Moment
    given: Json
    payment: str
    """Its own id, or that of the session or subscription that made it."""
    status: str = "requires_payment_method"
    method: str | None = None
    error: Json | None = None
    is_shown: bool = False
    """The shop has read its secret, so a buyer can be asked to confirm it."""


@dataclass(eq=False)
class Item:
    id: str
    made: Moment
    subscription: "Subscription"
    price: Entry
    quantity: int
    given: Json

    @property
    def amount(self) -> int:
        return int(self.price.fields["unit_amount"]) * self.quantity


Period = tuple[int, int]
"""Its start and end, in seconds."""


@dataclass(frozen=True)
class Line:
    id: str
    price: Entry
    quantity: int
    amount: int
    period: Period
    item: str | None = None
    """None for what is bought once, with the first invoice."""
    is_proration: bool = False


@dataclass(eq=False)
class Invoice:
    id: str
    made: Moment
    subscription: "Subscription"
    reason: str
    lines: list[Line]
    looks_back_on: Period
    """Stripe shows the period that has ended as the invoice's own. The one that it is for is on its lines."""
    given: Json
    price: int
    """Of one period."""
    until: int
    """When the subscription's period ended, as it stood then."""
    status: str = "draft"
    starting_balance: int = 0
    intent: Intent | None = None
    payment: "InvoicePayment | None" = None
    attempts: int = 0
    next_attempt: int | None = None
    finalized: Moment | None = None
    ended: Moment | None = None
    """When it was paid or made void."""

    @property
    def total(self) -> int:
        return sum(line.amount for line in self.lines)

    @property
    def due(self) -> int:
        return max(self.total + self.starting_balance, 0)


@dataclass(eq=False)
class InvoicePayment:
    id: str
    made: Moment
    invoice: Invoice
    given: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Standing:
    status: str
    price: int
    is_ending: bool
    since: Moment


@dataclass(eq=False)
class Subscription:
    id: str
    made: Moment
    payment: str
    """Its own id, or that of the session or setup that it came of."""
    customer: str
    given: Json
    is_flexible: bool
    waits_for_payment: bool
    """It is `incomplete` until its first invoice is paid. A newer Checkout makes it only then."""
    trial_days: int = 0
    trial_end: int | None = None
    items: list[Item] = field(default_factory=list)
    status: str = "incomplete"
    method: str | None = None
    anchor: int = 0
    periods: int = 0
    """How many have begun since the anchor."""
    period: Period = (0, 0)
    warned_of: int = 0
    """The end of a period that the shop has been told is near."""
    cancel_at: int | None = None
    ends_with_period: bool = False
    canceled_at: int | None = None
    ended: Moment | None = None
    pending: list[Line] = field(default_factory=list)
    """For the next invoice."""
    invoices: list[Invoice] = field(default_factory=list)
    setup: Setup | None = None
    standings: list[Standing] = field(default_factory=list)

    @property
    def has_started(self) -> bool:
        return bool(self.standings)

    @property
    def price(self) -> int:
        return sum(item.amount for item in self.items)

    @property
    def currency(self) -> str:
        return str(self.items[0].price.fields["currency"])

    @property
    def recurring(self) -> Json:
        return dict(self.items[0].price.fields["recurring"])

    @property
    def renews(self) -> bool:
        return self.status in ("trialing", "active", "past_due", "unpaid")


@dataclass(eq=False, kw_only=True)
class PortalSession(Entry):
    buyer: str
    is_used: bool = False


OfBilling = Subscription | Item | Invoice | InvoicePayment | Setup
Record = Entry | Intent | Charge | Refund | Dispute | Session | OfBilling
Owner = Intent | Subscription | Setup
"""What knows the payment that a record belongs to."""
_Kind = TypeVar("_Kind", bound=Record)
_NAMES = {
    Intent: "payment_intent",
    Charge: "charge",
    Refund: "refund",
    Dispute: "dispute",
    Session: "checkout.session",
    Subscription: "subscription",
    Item: "subscription_item",
    Invoice: "invoice",
    InvoicePayment: "invoice_payment",
    Setup: "setup_intent",
}


def kind_of(record: Record) -> str:
    return str(record.fields["object"]) if isinstance(record, Entry) else _NAMES[type(record)]


def owner_of(record: Record) -> Owner | None:
    match record:
        case Intent() | Subscription() | Setup():
            return record
        case Refund() | Dispute():
            return record.charge.intent
        case Charge() | Session():
            return record.intent
        case Item() | Invoice():
            return record.subscription
        case InvoicePayment():
            return record.invoice.subscription
    return None


class Account:
    def __init__(self, settings: Settings, random: Random) -> None:
        self.settings = settings
        self.records: dict[str, Record] = {}
        self.test_cards: dict[str, str] = {}
        """By the id of a payment method, the `pm_card_` name that made it."""
        self.broken_cards: set[str] = set()
        self.now = 0
        self._random = random

    def new_id(self, prefix: str, length: int = 24) -> str:
        while True:
            name = f"{prefix}_3{''.join(self._random.choices(string.ascii_letters + string.digits, k=length - 1))}"
            if name not in self.records:
                return name

    def add(self, record: _Kind) -> _Kind:
        self.records[record.id] = record
        return record

    def every(self, kind: type[_Kind]) -> list[_Kind]:
        return [record for record in self.records.values() if isinstance(record, kind)]

    def payments(self) -> list[Owner]:
        """Those that the shop began, in that order. A session's intent stands for it."""
        owners = ((record, owner_of(record)) for record in self.records.values())
        own = (owner for record, owner in owners if owner and owner.payment == record.id)
        return [owner for owner in own if not (isinstance(owner, Intent) and owner.is_strangers)]

    def subscription_of(self, payment: str) -> Subscription | None:
        return next((one for one in self.every(Subscription) if one.payment == payment), None)

    def card_of(self, subscription: Subscription) -> str | None:
        customer = self.entry("customer", subscription.customer)
        return subscription.method or (customer.fields["invoice_settings"] or {}).get("default_payment_method")

    def find(self, kind: type[_Kind], name: str | None, param: str | None = None) -> _Kind:
        record = self.records.get(name or "")
        if not isinstance(record, kind):
            raise errors.missing(_NAMES[kind], str(name), param)
        return record

    def entries(self, kind: str) -> list[Entry]:
        return [entry for entry in self.every(Entry) if kind_of(entry) == kind and not entry.is_deleted]

    def named(self, kind: str, name: str | None, param: str | None = None) -> Record:
        record = self.records.get(name or "")
        if record is None:
            self.doubt_absence(kind, f"the {kind} {str(name)[:80]}")
        if record is None or kind_of(record) != kind or (isinstance(record, Entry) and record.is_deleted):
            raise errors.missing(kind, str(name), param)
        return record

    def entry(self, kind: str, name: str | None, param: str | None = None) -> Entry:
        record = self.named(kind, name, param)
        assert isinstance(record, Entry)
        return record

    def doubt_absence(self, kind: str, what: str) -> None:
        """The merchant may have made it on the dashboard, and a 404 would then make a sound shop look broken."""
        if kind in _DECLARED_UNDER and not self.settings.whole_catalogue:
            remedy = f"declare it in [stripe.{_DECLARED_UNDER[kind]}], or set stripe.whole_catalogue if there is none"
            raise NotSimulated(f"{what} ({remedy})")
