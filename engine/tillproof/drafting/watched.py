"""What purchases left behind. A table's meaning shows in how a paid one differs from those that were not."""

from dataclasses import dataclass
from functools import cached_property

from tillproof.core.history import History, Payment
from tillproof.services.http.server import Called
from tillproof.services.interface import Table, Write
from tillproof.steps.clients import Overheard

Row = dict[str, str]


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

    def names_payment(self, value: str) -> bool:
        return bool(value) and any(payment.is_named(value) for payment in self.history.payments)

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

    @property
    def every_paid(self) -> list[Watched]:
        return [one for one in (self.paid, *self.paid_late) if one.history.captured]

    @property
    def unpaid(self) -> list[Watched]:
        runs = (self.abandoned, self.unapproved, self.declined, self.denied)
        return [one for one in runs if not one.history.captured]
