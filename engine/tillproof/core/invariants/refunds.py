"""I8: the shop's refunds against the provider's, and fulfilment against what its actor knew of them."""

from collections.abc import Iterator

from tillproof.core.history import Effect, History, Order, Payment
from tillproof.core.invariants.evidence import last_step_on_order, writes
from tillproof.core.money import Money
from tillproof.core.steps import Kind, root
from tillproof.core.verdicts import Objection


def refunds_add_up(history: History) -> Iterator[Objection]:
    yield from _refunded_more_than_asked(history)
    for effect in history.effects:
        behind = [payment for payment in history.payments_behind(effect) if payment.captures]
        if behind and all(payment.is_refunded for payment in behind):
            yield from _fulfilled_knowing(history, effect, behind[-1])
    for payment in history.captured:
        for order in history.orders_of(payment):
            yield from _booked_wrong(history, payment, order)


def _refunded_more_than_asked(history: History) -> Iterator[Objection]:
    refunds = [refund for payment in history.payments for refund in payment.refunds]
    for request in history.refund_requests:
        made = [refund for refund in refunds if root(history.steps[refund.at].actor) == request.actor]
        total = Money(sum(refund.amount.minor for refund in made), request.amount.currency)
        if made and total != request.amount:
            summary = (
                f"The merchant asked for one refund of {request.amount}; {history.rules.provider} refunded {total}."
            )
            yield Objection(summary, tuple(refund.at for refund in made))


def _booked_wrong(history: History, payment: Payment, order: Order) -> Iterator[Objection]:
    # The column may be this payment's or the whole order's. Giving back a second charge need not be booked at all.
    payments = history.payments_of(order.id)
    partial = sum(other.refunded.minor for other in payments if not other.is_refunded or len(payments) == 1)
    rightful = (payment.refunded.minor, sum(other.refunded.minor for other in payments), partial)
    if order.refunded is not None and order.refunded not in rightful:
        booked = Money(order.refunded, payment.amount.currency)
        yield Objection(
            f"{history.rules.provider} refunded {payment.refunded}; the shop has booked {booked}.",
            (*(refund.at for refund in payment.refunds), *writes(history, order.__eq__)[-1:]),
        )


def _fulfilled_knowing(history: History, effect: Effect, payment: Payment) -> Iterator[Objection]:
    actor = root(history.steps[effect.by].actor)
    summary = f"`{effect.name}` happened after the shop had learnt that the order was refunded in full."
    for call in history.calls:
        if (
            root(call.actor) == actor
            and call.says_refunded
            and call.replied_at is not None
            and call.replied_at < effect.by
        ):
            yield Objection(summary, (call.at, effect.by))
    requests = (at for at, step in enumerate(history.steps) if step.actor == actor and step.kind is Kind.REQUEST)
    knew = max(next(requests, -1), last_step_on_order(history, actor, payment, effect.by - 1))
    for snapshot in history.snapshots:
        if snapshot.at <= knew and any(_shows_refund(history, payment, order) for order in snapshot.orders):
            yield Objection(summary, (snapshot.by, knew, effect.by))
            return


def _shows_refund(history: History, payment: Payment, order: Order) -> bool:
    in_full = (
        order.status in history.rules.refunded if order.refunded is None else order.refunded >= payment.taken.minor
    )
    return payment.is_named(order.payment) and in_full
