"""How a run ended, at the provider and in the shop."""

from collections import Counter
from collections.abc import Iterator

from tillproof.core.history import History
from tillproof.core.ledger import Entry, Ledger
from tillproof.core.money import Money
from tillproof.core.wording import shortened, times


def titles(history: History) -> tuple[str, str]:
    return ("Outside", "The store") if history.ledger else (history.rules.provider, "The shop")


def of_entry(entry: Entry) -> str:
    return f"{entry.what} for {entry.subject}"


def in_the_store(ledger: Ledger, at: int | None = None) -> Iterator[str]:
    """Only the keys that the run touched."""
    read = {read.key for attempt in ledger.attempts for read in attempt.reads}
    for key in dict.fromkeys(write.key for write in ledger.writes if write.at >= 0 or write.key in read):
        if (value := ledger.stored(key, at).json) is not None:
            yield shortened(f"{key} = {value}", 160)


def at_the_provider(history: History) -> Iterator[str]:
    for entry in history.ledger.entries if history.ledger else ():
        yield f"{of_entry(entry)}: {entry.amount} {entry.currency} cents" if entry.amount else of_entry(entry)
    for payment in history.payments:
        yield f"{payment.subscription.id if payment.subscription else payment.id} {payment.status}"
        yield from [f"  captured {capture.amount}" for capture in payment.captures] or ["  nothing captured"]
        yield from (f"  refunded {refund.amount}" for refund in payment.refunds)
        yield from (f"  failed to refund {refund.amount}" for refund in payment.failed_refunds)
        if payment.charged_back_at is not None:
            yield "  taken back in a lost dispute"


def in_the_shop(history: History) -> Iterator[str]:
    if history.ledger:
        yield from in_the_store(history.ledger)
        return
    for order in history.orders:
        amount = f", {Money(order.amount, order.currency)}" if order.amount is not None and order.currency else ""
        refunded = f", {Money(order.refunded, order.currency or '')} refunded" if order.refunded else ""
        yield f"order {order.id}: {order.status}{amount}{refunded}"
    if not history.orders:
        yield "no order"
    counts = Counter(effect.name for effect in history.effects)
    for rule in history.rules.effects:
        yield f"{rule.name}: {times(counts[rule.name])}"
