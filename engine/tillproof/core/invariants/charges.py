"""I5: how often a cart was charged, and for how much. Money that was given back in full does not count."""

from collections.abc import Iterator

from tillproof.core.history import History
from tillproof.core.invariants.evidence import capture_steps, took, writes
from tillproof.core.money import Money
from tillproof.core.verdicts import Objection
from tillproof.core.wording import listed, times


def charged_right(history: History) -> Iterator[Objection]:
    kept = [payment for payment in history.captured if not payment.is_refunded]
    for buyer in history.buyers:
        # Each buyer has one cart.
        if len(own := [payment for payment in kept if payment.buyer == buyer.name]) > 1:
            yield Objection(
                f"One cart was charged {times(len(own))}: {listed([str(payment.taken) for payment in own])}.",
                tuple(at for payment in own for at in capture_steps(history, payment)),
            )
    for payment in kept:
        for order in history.orders_of(payment):
            currency = (order.currency or payment.taken.currency).upper()
            price = Money(payment.taken.minor if order.amount is None else order.amount, currency)
            # Some shops lower the total as they refund.
            if price not in (
                payment.taken,
                Money(payment.taken.minor - payment.refunded.minor, payment.taken.currency),
            ):
                steps = (*capture_steps(history, payment), *_priced(history, order.id, order.amount))
                yield Objection(f"{took(history, payment)} for an order of {price}.", steps)


def _priced(history: History, order: str, amount: int | None) -> tuple[int, ...]:
    return writes(history, lambda row: (row.id, row.amount) == (order, amount))[:1]
