"""I8: the shop's refunds against the provider's, and fulfilment against what its actor knew of them."""

from collections.abc import Iterator

from tillproof.core import flows
from tillproof.core.actors import OUTSIDE
from tillproof.core.cases import FlowName
from tillproof.core.history import Effect, History, Order, Payment
from tillproof.core.invariants.evidence import distinct_orders, is_split, last_step_on_order, writes
from tillproof.core.money import Money
from tillproof.core.steps import Kind
from tillproof.core.verdicts import Objection

_REFUNDED_WRONG, _BOOKED_WRONG = ABOUT_AMOUNTS = "refunded another amount", "booked another amount"


def saw_a_refund(history: History) -> bool:
    return any(payment.refunds or payment.failed_refunds for payment in history.payments)


def refunds_add_up(history: History) -> Iterator[Objection]:
    yield from _not_as_asked(history)
    for payment in history.captured:
        yield from _more_than_asked(history, payment)
        yield from _less_than_accepted(history, payment)
        yield from _given_away(history, payment)
    for effect in history.grants:
        behind = [payment for payment in history.payments_behind(effect) if payment.captures]
        if behind and all(payment.is_refunded for payment in behind):
            yield from _fulfilled_knowing(history, effect, behind[-1])
    for payment in history.captured:
        for order in history.orders_of(payment):
            yield from _booked_wrong(history, payment, order)


def _not_as_asked(history: History) -> Iterator[Objection]:
    refunds = [refund for payment in history.payments for refund in payment.refunds]
    for request in history.refund_requests:
        made = [refund for refund in refunds if history.steps[refund.at].actor.root == request.actor]
        total = Money(sum(refund.amount.minor for refund in made), request.amount.currency)
        if made and total != request.amount:
            summary = (
                f"The merchant asked for one refund of {request.amount}; {history.rules.provider} refunded {total}."
            )
            yield Objection(summary, tuple(refund.at for refund in made), topic=_REFUNDED_WRONG)


def _more_than_asked(history: History, payment: Payment) -> Iterator[Objection]:
    """Whichever part of the shop makes them: a request may leave its refund to a worker."""
    requests = [request for request in history.refund_requests if request.payment in (None, payment.id)]
    made = [refund for refund in payment.refunds if history.steps[refund.at].actor != OUTSIDE]
    asked = Money(sum(request.amount.minor for request in requests), payment.amount.currency)
    total = Money(sum(refund.amount.minor for refund in made), payment.amount.currency)
    # Of its own accord, a shop may give back a second charge, or one that it could not serve.
    is_served = not history.rules.effects or any(payment in history.payments_behind(e) for e in history.effects)
    may_be_its_own = payment.is_refunded and (len(history.captured) > 1 or not is_served)
    if requests and total > asked and not may_be_its_own:
        summary = f"The merchant asked for {asked} to be refunded; {history.rules.provider} refunded {total}."
        yield Objection(summary, tuple(refund.at for refund in made), topic=_REFUNDED_WRONG)


def _less_than_accepted(history: History, payment: Payment) -> Iterator[Objection]:
    # A shop that the provider lets down may leave the refund for the merchant to try again.
    if any(step.fault and not step.fault.is_crash for step in history.steps):
        return
    replies = history.rules.measure.refund_replies
    accepted = {
        flow.actor: flow.at
        for flow in history.flows
        if flow.flow == FlowName.REFUND and (flow.status, flow.wording) in replies
    }
    requests = [one for one in history.refund_requests if one.actor in accepted and one.payment == payment.id]
    # Without an id, a second request for the same amount may be taken for a double click.
    distinct = {one.actor if one.has_id else one.amount: one.amount.minor for one in requests}
    owed = Money(sum(distinct.values()), payment.amount.currency)
    failed = sum(refund.amount.minor for refund in payment.failed_refunds)
    if payment.refunded.minor + failed < owed.minor <= payment.taken.minor:
        summary = f"The shop accepted refunds of {owed}; {history.rules.provider} refunded {payment.refunded}."
        steps = (*(refund.at for refund in payment.refunds), *(accepted[one.actor] for one in requests))
        yield Objection(summary, steps, topic=_REFUNDED_WRONG)


def _given_away(history: History, payment: Payment) -> Iterator[Objection]:
    """A lone buyer got everything, and the money back, though nobody asked and nothing in the shop had failed."""
    was_asked = history.refund_requests or any(flow.flow in flows.GIVING_UP for flow in history.flows)
    about_payments = {history.steps[call.at].label for call in history.calls}
    broke = any(step.fault and (step.fault.is_crash or step.label not in about_payments) for step in history.steps)
    if payment.subscription and not payment.subscription.latest.goes_on:
        return  # a shop may give back what is left of the period
    if was_asked or broke or len(history.payments) > 1 or not history.flows or not history.rules.effects:
        return
    made = [refund for refund in payment.refunds if history.steps[refund.at].actor != OUTSIDE]
    given = {effect.name for effect in history.effects if payment in history.payments_behind(effect)}
    if made and given == {rule.name for rule in history.rules.effects}:
        summary = f"The order was fulfilled, and the shop refunded {payment.refunded} that nobody had asked for."
        yield Objection(summary, tuple(refund.at for refund in made), topic="refunded unasked")


def _booked_wrong(history: History, payment: Payment, order: Order) -> Iterator[Objection]:
    # The column may be this payment's or the whole order's. Giving back a second charge need not be booked at all.
    payments = history.payments_of(order.id)
    partial = sum(other.refunded.minor for other in payments if not other.is_refunded or len(payments) == 1)
    rightful = (payment.refunded.minor, sum(other.refunded.minor for other in payments), partial)
    if payment.charged_back_at is not None:
        return  # a shop may book that as a refund
    if order.refunded is None and payment.failed_refunds and not payment.refunds:
        yield from _still_marked_refunded(history, payment, order)
    if order.refunded is None or order.refunded in rightful:
        return
    shares = distinct_orders(history, payment)
    is_shared = is_split(history, payment) or 1 < len(shares) <= history.rules.measure.orders
    booked = sum(share.refunded or 0 for share in shares) if is_shared else order.refunded
    if booked not in rightful:
        why = ", since a refund failed" if payment.failed_refunds else ""
        yield Objection(
            f"{history.rules.provider} refunded {payment.refunded}{why}; "
            f"the shop has booked {Money(booked, payment.amount.currency)}.",
            (*(one.at for one in (*payment.refunds, *payment.failed_refunds)), *writes(history, order.__eq__)[-1:]),
            topic=_BOOKED_WRONG,
        )


def _still_marked_refunded(history: History, payment: Payment, order: Order) -> Iterator[Objection]:
    if order.status in history.rules.refunded:
        yield Objection(
            f"The refund failed at {history.rules.provider}; the shop's order is still {order.status}.",
            (*(refund.at for refund in payment.failed_refunds), *writes(history, order.__eq__)[-1:]),
            topic=_BOOKED_WRONG,
        )


def _fulfilled_knowing(history: History, effect: Effect, payment: Payment) -> Iterator[Objection]:
    actor = history.steps[effect.by].actor.root
    summary = f"`{effect.name}` happened after the shop had learnt that the order was refunded in full."
    for call in history.calls:
        if (
            call.actor.root == actor
            and call.says_refunded
            and call.replied_at is not None
            and call.replied_at < effect.by
        ):
            yield Objection(summary, (call.at, effect.by), topic=effect.name)
    requests = (at for at, step in enumerate(history.steps) if step.actor == actor and step.kind is Kind.REQUEST)
    knew = max(next(requests, -1), last_step_on_order(history, actor, payment, effect.by - 1))
    for snapshot in history.snapshots:
        if snapshot.at <= knew and any(_shows_refund(history, payment, order) for order in snapshot.orders):
            yield Objection(summary, (snapshot.by, knew, effect.by), topic=effect.name)
            return


def _shows_refund(history: History, payment: Payment, order: Order) -> bool:
    in_full = (
        order.status in history.rules.refunded if order.refunded is None else order.refunded >= payment.taken.minor
    )
    return payment.is_named(order.payment) and in_full
