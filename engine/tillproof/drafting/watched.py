"""What purchases left behind. A table's meaning shows in how a paid one differs from those that were not."""

from dataclasses import dataclass, replace
from functools import cached_property

from tillproof.core.history import History, Payment
from tillproof.net import fields
from tillproof.services.http.server import Called
from tillproof.services.interface import Table, Write
from tillproof.steps.clients import Overheard

Row = dict[str, str]

AFTER_AN_ID = "_secret_"
"""Stripe's client secret begins with the payment's id, and some shops keep only that secret."""


@dataclass(frozen=True)
class Watched:
    history: History
    writes: tuple[Write, ...] = ()
    subjects: tuple[str, ...] = ()
    """Of the mails that the shop sent."""
    calls: tuple[Called, ...] = ()
    requests: tuple[Overheard, ...] = ()
    webhook_values: frozenset[str] = frozenset()
    """What the statements of the webhook's handler held."""

    @property
    def payment(self) -> Payment | None:
        return next(reversed(self.history.captured or self.history.payments), None)

    @cached_property
    def references(self) -> dict[str, str]:
        """All that the shop sent in the call that made the payment."""
        made = (call for call in self.calls if self.payment and call.payment == self.payment.id)
        return next((fields.of(call.request) for call in made), {})

    def by_reference(self, name: str) -> "Watched":
        """As if the payment went by that, too."""
        payments = tuple(payment.also_named(self.references.get(name)) for payment in self.history.payments)
        return replace(self, history=replace(self.history, payments=payments))

    def names_payment(self, value: str) -> bool:
        name = value.partition(AFTER_AN_ID)[0]
        return bool(name) and any(payment.is_named(name) for payment in self.history.payments)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {write.table.name: write.table for write in self.writes}

    def versions(self, table: str) -> list[Row]:
        """Every form that the run gave to a row."""
        return [dict(write.after) for write in self.writes if write.table.name == table and write.after]

    def left(self, table: str) -> list[Row]:
        """The rows that the run wrote, as it left them."""
        rows = self.versions(table)
        for write in self.writes:
            if write.table.name == table and write.before in rows:
                rows.remove(dict(write.before or {}))
        return rows

    def added(self, table: str) -> list[Row]:
        """The rows that the run inserted, as they were then."""
        return [dict(one.after) for one in self.writes if one.table.name == table and one.after and not one.before]


@dataclass(frozen=True)
class Sales:
    abandoned: Watched
    paid: Watched
    paid_late: tuple[Watched, ...]
    """Twice, with the webhook before the buyer's return."""
    unapproved: Watched
    declined: Watched
    denied: Watched
    part_refunded: Watched
    refunded: Watched
    renewed: Watched | None = None
    ended: Watched | None = None
    """These two are of a subscription: after one more period, and long after it was cancelled."""
    unpaid_again: Watched | None = None
    """A buyer who has paid begins another purchase, and comes back without paying."""

    def by_reference(self, name: str) -> "Sales":
        single = {key: run.by_reference(name) for key, run in vars(self).items() if isinstance(run, Watched)}
        return Sales(**single, paid_late=tuple(run.by_reference(name) for run in self.paid_late))

    @property
    def every_paid(self) -> list[Watched]:
        return [one for one in (self.paid, *self.paid_late) if one.history.captured]

    @property
    def unpaid(self) -> list[Watched]:
        runs = (self.abandoned, self.unapproved, self.declined, self.denied)
        return [one for one in runs if not one.history.captured]
