"""What Stripe remembers. Amounts are in Stripe's own minor units, and `given` holds what is only shown again."""

import string
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from tillproof.providers.interface import Json
from tillproof.providers.stripe import errors
from tillproof.services.http.interface import Moment

LATEST_VERSION = "2026-12-16.endive"

_INSTANT_METHODS = ("card", "link", "apple_pay", "google_pay")


@dataclass(frozen=True)
class Settings:
    """What a merchant would set on Stripe's own pages, and who confirms a payment."""

    api_version: str = LATEST_VERSION
    prices: tuple[tuple[str, int, str], ...] = ()
    """Each has an id, an amount and a currency."""
    delayed_methods: bool = True
    rotating_secret: bool = False
    shop_confirms: bool = False
    shared_account: bool = False


@dataclass(eq=False)
class Entry:
    """An object with no life of its own: a customer, payment method, product, price, event or balance transaction."""

    id: str
    fields: Json
    lasts: bool = False
    """It outlives the run, since a shop may have seeded or cached its id."""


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

    @property
    def payment(self) -> str:
        return self.session.id if self.session else self.id

    @property
    def is_open(self) -> bool:
        return self.status in ("requires_payment_method", "requires_confirmation", "requires_action")

    @property
    def paid_charge(self) -> "Charge | None":
        return next((charge for charge in self.charges if charge.captured), None)

    def can_pend(self, settings: Settings) -> bool:
        is_allowed = not self.method_types or any(name not in _INSTANT_METHODS for name in self.method_types)
        return settings.delayed_methods and is_allowed and self.capture_method != "manual"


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
    status: str = "open"


Record = Entry | Intent | Charge | Refund | Dispute | Session
_Kind = TypeVar("_Kind", bound=Record)
_NAMES = {Intent: "payment_intent", Charge: "charge", Refund: "refund", Dispute: "dispute", Session: "checkout.session"}


def kind_of(record: Record) -> str:
    return str(record.fields["object"]) if isinstance(record, Entry) else _NAMES[type(record)]


def intent_of(record: Record) -> Intent | None:
    if isinstance(record, Refund | Dispute):
        return record.charge.intent
    if isinstance(record, Entry):
        return None
    return record if isinstance(record, Intent) else record.intent


class Account:
    def __init__(self, settings: Settings, random: Random) -> None:
        self.settings = settings
        self.records: dict[str, Record] = {}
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

    def payments(self) -> list[Intent]:
        """The shop's own, in the order in which they were begun. A session's intent stands for it."""
        begun = (record for record in self.records.values() if isinstance(record, Session | Intent))
        intents = dict.fromkeys(record.intent if isinstance(record, Session) else record for record in begun)
        return [intent for intent in intents if not intent.is_strangers]

    def find(self, kind: type[_Kind], name: str | None, param: str | None = None) -> _Kind:
        record = self.records.get(name or "")
        if not isinstance(record, kind):
            raise errors.missing(_NAMES[kind], str(name), param)
        return record

    def entry(self, kind: str, name: str | None, param: str | None = None) -> Entry:
        record = self.records.get(name or "")
        if not isinstance(record, Entry) or kind_of(record) != kind:
            raise errors.missing(kind, str(name), param)
        return record
