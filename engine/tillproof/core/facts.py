"""How a run ended, at the provider and in the shop."""

from collections import Counter
from collections.abc import Iterator

from tillproof.core.history import History
from tillproof.core.money import Money
from tillproof.core.wording import times


def at_the_provider(history: History) -> Iterator[str]:
    for payment in history.payments:
        yield f"{payment.id} {payment.status}"
        yield from [f"  captured {capture.amount}" for capture in payment.captures] or ["  nothing captured"]
        yield from (f"  refunded {refund.amount}" for refund in payment.refunds)


def in_the_shop(history: History) -> Iterator[str]:
    for order in history.orders:
        amount = f", {Money(order.amount, order.currency)}" if order.amount is not None and order.currency else ""
        refunded = f", {Money(order.refunded, order.currency or '')} refunded" if order.refunded else ""
        yield f"order {order.id}: {order.status}{amount}{refunded}"
    if not history.orders:
        yield "no order"
    counts = Counter(effect.name for effect in history.effects)
    for rule in history.rules.effects:
        yield f"{rule.name}: {times(counts[rule.name])}"
