"""I3 and I4: the shop's orders, against the provider's."""

from collections.abc import Iterator

from tillproof.core.history import History, Payment
from tillproof.core.invariants import subscriptions
from tillproof.core.invariants.evidence import capture_steps, distinct_orders, is_split, took, writes
from tillproof.core.verdicts import Objection


def saw_an_order(history: History) -> bool:
    return bool(history.orders)


def saw_an_order_or_money(history: History) -> bool:
    return bool(history.orders or history.captured)


def one_order(history: History) -> Iterator[Objection]:
    usual = history.rules.measure.orders
    for payment in history.payments:
        made = distinct_orders(history, payment)
        if is_split(history, payment):
            continue
        # A row that names only the customer stands for each of that customer's subscriptions.
        named = {other.id for order in made for other in history.payments if other.is_named(order.payment)}
        if len(made) > usual * max(len(named), 1):
            summary = f"One {history.rules.provider} payment made {len(made)} orders in the shop."
            yield Objection(summary, tuple(_first_write(history, order.id) for order in made), topic="too many orders")
        elif len(made) < usual and _needs_an_order(history, payment):
            has = f"only {len(made)} of the {usual} orders" if made else "no order"
            summary = f"{took(history, payment)}; the shop has {has} for that payment."
            yield Objection(summary, capture_steps(history, payment), topic="an order is missing")


def _needs_an_order(history: History, payment: Payment) -> bool:
    if payment.subscription is None:
        return bool(payment.captures) and not payment.is_refunded
    # A row that it has lost together with its access is for I4 to tell of.
    return subscriptions.is_owed_access(payment) and not any(
        subscriptions.access_agrees(history, payment, payment.subscription)
    )


def status_agrees(history: History) -> Iterator[Objection]:
    for payment in history.captured:
        if payment.subscription:
            yield from subscriptions.access_agrees(history, payment, payment.subscription)
        elif payment.charged_back_at is not None:
            yield from _paid_after_a_lost_dispute(history, payment, payment.charged_back_at)
        else:
            yield from (_not_marked_refunded if payment.is_refunded else _not_marked_paid)(history, payment)
    for order in (order for order in history.orders if order not in history.free_orders):
        # An order may have a row for each attempt, and only one of them need have taken money.
        if order.status in history.rules.paid and not any(p.captures for p in history.payments_of(order.id)):
            yield Objection(
                f"The shop's order is {order.status}, but it names no payment that {history.rules.provider} captured.",
                _marked_paid(history, order.id),
                topic="marked paid with no money",
            )


def _not_marked_paid(history: History, payment: Payment) -> Iterator[Objection]:
    for order in history.orders_of(payment):
        ended = order.status in (*history.rules.failed, *history.rules.refunded)
        # Shops have names of their own for an order that is partly refunded, or whose refund has failed.
        partly_refunded = payment.refunds and order.status not in history.rules.failed
        if order.status not in history.rules.paid and not partly_refunded and (ended or not payment.failed_refunds):
            last_write = writes(history, order.__eq__)[-1:]
            blamed = tuple(at for at in last_write if ended or payment.is_captured_by(at))
            yield Objection(
                f"{took(history, payment)}; the shop's order is {'' if ended else 'still '}{order.status}.",
                capture_steps(history, payment) + blamed,
                topic="not marked paid",
            )


def _not_marked_refunded(history: History, payment: Payment) -> Iterator[Objection]:
    # A shop that took money twice and gave one payment back is still rightly paid.
    for order in history.orders_of(payment):
        kept = any(other.captures and not other.is_refunded for other in history.payments_of(order.id))
        if order.status in history.rules.paid and history.rules.refunded and not kept:
            yield Objection(
                f"{history.rules.provider} refunded all {payment.taken}; the shop's order is {order.status}.",
                (payment.refunds[-1].at, *writes(history, order.__eq__)[-1:]),
                topic="not marked refunded",
            )


def _paid_after_a_lost_dispute(history: History, payment: Payment, lost_at: int) -> Iterator[Objection]:
    for order in history.orders_of(payment):
        if order.status in history.rules.paid and not any(other.is_kept for other in history.payments_of(order.id)):
            yield Objection(
                f"A lost dispute took back {payment.taken}; the shop's order is still {order.status}.",
                (lost_at, *writes(history, order.__eq__)[-1:]),
                topic="paid after a lost dispute",
            )


def _marked_paid(history: History, order: str) -> tuple[int, ...]:
    return writes(history, lambda row: row.id == order and row.status in history.rules.paid)[:1]


def _first_write(history: History, order: str) -> int:
    return writes(history, lambda row: row.id == order)[0]
