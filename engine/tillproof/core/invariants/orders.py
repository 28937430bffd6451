"""I3 and I4: the shop's orders, against the provider's."""

from collections.abc import Iterator

from tillproof.core.history import History, Payment
from tillproof.core.invariants.evidence import capture_steps, took, writes
from tillproof.core.verdicts import Objection


def one_order(history: History) -> Iterator[Objection]:
    for payment in history.payments:
        ids = {order.id for order in history.orders_of(payment)}
        if len(ids) > 1:
            made = tuple(_first_write(history, order) for order in ids)
            yield Objection(f"One {history.rules.provider} payment made {len(ids)} orders in the shop.", made)
        elif payment.captures and not ids and not payment.is_refunded:
            summary = f"{took(history, payment)}; the shop has no order for that payment."
            yield Objection(summary, capture_steps(history, payment))


def status_agrees(history: History) -> Iterator[Objection]:
    for payment in history.captured:
        yield from (_not_marked_refunded if payment.is_refunded else _not_marked_paid)(history, payment)
    for order in history.orders:
        # An order may have a row for each attempt, and only one of them need have taken money.
        if order.status in history.rules.paid and not any(p.captures for p in history.payments_of(order.id)):
            yield Objection(
                f"The shop's order is {order.status}, but it names no payment that {history.rules.provider} captured.",
                _marked_paid(history, order.id),
            )


def _not_marked_paid(history: History, payment: Payment) -> Iterator[Objection]:
    for order in history.orders_of(payment):
        # Shops have names of their own for a partly refunded order.
        partly_refunded = payment.refunds and order.status not in history.rules.failed
        if order.status not in history.rules.paid and not partly_refunded:
            ended = order.status in (*history.rules.failed, *history.rules.refunded)
            last_write = writes(history, order.__eq__)[-1:]
            blamed = tuple(at for at in last_write if ended or payment.is_captured_by(at))
            yield Objection(
                f"{took(history, payment)}; the shop's order is {'' if ended else 'still '}{order.status}.",
                capture_steps(history, payment) + blamed,
            )


def _not_marked_refunded(history: History, payment: Payment) -> Iterator[Objection]:
    # A shop that took money twice and gave one payment back is still rightly paid.
    for order in history.orders_of(payment):
        kept = any(other.captures and not other.is_refunded for other in history.payments_of(order.id))
        if order.status in history.rules.paid and history.rules.refunded and not kept:
            yield Objection(
                f"{history.rules.provider} refunded all {payment.taken}; the shop's order is {order.status}.",
                (payment.refunds[-1].at, *writes(history, order.__eq__)[-1:]),
            )


def _marked_paid(history: History, order: str) -> tuple[int, ...]:
    return writes(history, lambda row: row.id == order and row.status in history.rules.paid)[:1]


def _first_write(history: History, order: str) -> int:
    return writes(history, lambda row: row.id == order)[0]
