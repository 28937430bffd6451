"""I5: how often a cart was charged, and for how much. Money that was given back in full does not count."""

from collections.abc import Iterator

from tillproof.core.cases import FlowName
from tillproof.core.history import History, Order, Payment
from tillproof.core.invariants import subscriptions
from tillproof.core.invariants.evidence import capture_steps, distinct_orders, is_split, took, writes
from tillproof.core.money import Money
from tillproof.core.verdicts import Objection
from tillproof.core.wording import listed, times


def saw_a_priced_charge(history: History) -> bool:
    return any(order.amount is not None for payment in history.captured for order in history.orders_of(payment))


def charged_right(history: History) -> Iterator[Objection]:
    yield from subscriptions.billed_right(history)
    kept = [payment for payment in history.captured if not payment.is_refunded and not payment.subscription]
    for buyer in history.buyers:
        # Each buyer has one cart.
        if len(own := [payment for payment in kept if payment.buyer == buyer.name]) > 1:
            yield Objection(
                f"One cart was charged {times(len(own))}: {listed([str(payment.taken) for payment in own])}.",
                tuple(at for payment in own for at in capture_steps(history, payment)),
                topic="charged twice",
            )
    yield from _for_anothers_change(history, kept)
    for payment in kept:
        # Some shops lower the total as they refund.
        rightful = (payment.taken, Money(payment.taken.minor - payment.refunded.minor, payment.taken.currency))
        for order, minor in _prices(history, payment):
            price = Money(minor, (order.currency or payment.taken.currency).upper())
            if price not in rightful:
                steps = (*capture_steps(history, payment), *_priced(history, order.id, order.amount))
                yield Objection(f"{took(history, payment)} for an order of {price}.", steps, topic="the wrong amount")


def _for_anothers_change(history: History, kept: list[Payment]) -> Iterator[Objection]:
    """The order agrees with the charge, but neither is what this buyer chose."""
    changers = {flow.buyer: flow.at for flow in history.flows if flow.flow == FlowName.CHANGE_CART}
    for payment in (payment for payment in kept if changers and payment.buyer not in changers):
        begun = next(one for one in history.payments if one.buyer == payment.buyer)
        if payment.amount != begun.amount:
            summary = f"{took(history, payment)} for a cart of {begun.amount}, after another buyer's cart had changed."
            steps = (*changers.values(), *capture_steps(history, payment))
            yield Objection(summary, steps, topic="charged for another buyer's change")


def _prices(history: History, payment: Payment) -> list[tuple[Order, int]]:
    """Each order, with the price of the purchase that it is part of."""
    shares = distinct_orders(history, payment)
    if is_split(history, payment) or 1 < len(shares) <= history.rules.measure.orders:
        total = sum(order.amount or 0 for order in shares)
        return [(order, payment.taken.minor if order.amount is None else total) for order in shares]
    rows = history.orders_of(payment)
    return [(order, payment.taken.minor if order.amount is None else order.amount) for order in rows]


def _priced(history: History, order: str, amount: int | None) -> tuple[int, ...]:
    return writes(history, lambda row: (row.id, row.amount) == (order, amount))[:1]
