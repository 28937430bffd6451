"""A subscription's life in one run: its periods, its invoices and the buyer's access, day by day."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from tillproof.core.history import History, Payment
from tillproof.core.subscriptions import MINUTES_A_DAY, NEARLY_OVER, Invoice, Subscription


@dataclass(frozen=True)
class Entry:
    day: int
    """From 1."""
    at_the_provider: str = ""
    in_the_shop: str = ""


@dataclass(frozen=True)
class _Happening:
    at: int
    minute: int
    told: str


def of(history: History) -> list[Entry]:
    """Empty if no subscription began. What the shop did is dated by the provider's last happening before it."""
    begun = [(payment, payment.subscription) for payment in history.payments if payment.subscription]
    if not begun:
        return []
    news = [
        _Happening(one.at, one.minute, f"{_name(history, payment, len(begun))}{one.told}")
        for payment, subscription in begun
        for one in _happenings(subscription)
    ]
    news += _noticed_lapses(history, begun[0][1])
    news.sort(key=lambda one: (one.at, one.minute))
    entries = [(one.at, Entry(_day(one.minute), one.told)) for one in news]
    for at, told in _in_the_shop(history):
        minute = max((one.minute for one in news if one.at <= at), default=0)
        entries.append((at, Entry(_day(minute), in_the_shop=told)))
    entries.sort(key=lambda entry: entry[0])
    last = Entry(_day(begun[0][1].minute), "the run ends", _access(history, len(history.steps)))
    return [*(entry for _, entry in entries), last]


def told(history: History) -> list[str]:
    """As lines of text."""
    lines = []
    for entry in of(history):
        sides = ((history.rules.provider, entry.at_the_provider), ("the shop", entry.in_the_shop))
        lines += [f"Day {entry.day}, {side}: {what}" for side, what in sides if what]
    return lines


def _name(history: History, payment: Payment, subscriptions: int) -> str:
    number = [one for one in history.payments if one.subscription].index(payment) + 1
    return f"subscription {number}: " if subscriptions > 1 else ""


def _happenings(subscription: Subscription) -> Iterator[_Happening]:
    first = subscription.standings[0]
    yield _Happening(first.at, first.minute, f"{first.status}, at {first.price} a period")
    for invoice in subscription.invoices:
        yield from _of_invoice(invoice, is_first=invoice is subscription.invoices[0])
    for before, now in pairwise(subscription.standings):
        if now.status != before.status:
            yield _Happening(now.at, now.minute, now.status)
        elif now.is_ending != before.is_ending:
            yield _Happening(now.at, now.minute, "set to end with its period" if now.is_ending else "set to go on")
        if now.price != before.price:
            yield _Happening(now.at, now.minute, f"now {now.price} a period")


def _noticed_lapses(history: History, subscription: Subscription) -> Iterator[_Happening]:
    """Access that runs out by itself is seen only when the orders are next read."""
    checked = {at for at, step in enumerate(history.steps) if step.label == NEARLY_OVER}
    for at in (snapshot.at for snapshot in history.snapshots if snapshot.at in checked):
        ends = [invoice.until for invoice in subscription.invoices if invoice.at < at]
        yield from (_Happening(at, end - 2 * MINUTES_A_DAY, "two days of the period are left") for end in ends[-1:])


def _of_invoice(invoice: Invoice, *, is_first: bool) -> Iterator[_Happening]:
    purpose = "a change of plan" if invoice.is_for_a_change else f"the period until day {_day(invoice.until)}"
    if not is_first and not invoice.is_for_a_change:
        yield _Happening(invoice.at, invoice.minute, "a new period begins")
    if invoice.paid_at is None:
        yield _Happening(invoice.at, invoice.minute, f"{invoice.amount} for {purpose} is never paid")
    else:
        yield _Happening(invoice.paid_at, invoice.paid_minute, f"{invoice.amount} paid for {purpose}")


def _in_the_shop(history: History) -> Iterator[tuple[int, str]]:
    before = _access(history, -1)
    for snapshot in history.snapshots:
        if (now := _access(history, snapshot.at)) != before:
            yield snapshot.at, (before := now)
    yield from ((effect.at, effect.name) for effect in history.effects)


def _access(history: History, at: int) -> str:
    count = len({order.id for order in history.orders_at(at) if order.status in history.rules.paid})
    return {0: "no access", 1: "access"}.get(count, f"access for {count}")


def _day(minute: int) -> int:
    return minute // MINUTES_A_DAY + 1
