"""Lookups that several invariants share."""

from collections.abc import Callable

from tillproof.core.cases import FlowName
from tillproof.core.history import FlowRun, History, Order, Payment
from tillproof.core.wording import listed


def took(history: History, payment: Payment) -> str:
    if payment.subscription and not payment.taken.minor:
        return f"A subscription began at {history.rules.provider}"
    return f"{history.rules.provider} captured {listed([str(capture.amount) for capture in payment.captures])}"


def capture_steps(history: History, payment: Payment) -> tuple[int, ...]:
    """What took the money: the shop's call to capture, and the moment that a pending capture completed."""
    calls = [call.at for call in history.calls if call.payment == payment.id and history.steps[call.at].lasting]
    return tuple(at for capture in payment.captures for at in (*[c for c in calls if c <= capture.at][-1:], capture.at))


def accepted_cancels(history: History) -> list[FlowRun]:
    return [flow for flow in history.flows if flow.flow == FlowName.CANCEL and flow.status and not flow.problem]


def distinct_orders(history: History, payment: Payment) -> list[Order]:
    """A query that joins may give one order as several rows."""
    return list({order.id: order for order in history.orders_of(payment)}.values())


def is_split(history: History, payment: Payment) -> bool:
    """Its orders are shares of it, as when each seller gets one."""
    amounts = [order.amount or 0 for order in distinct_orders(history, payment)]
    is_measured = len(amounts) == history.rules.measure.orders
    return len(amounts) > 1 and sum(amounts) == payment.amount.minor and (is_measured or all(amounts))


def last_line(history: History, actor: str, before: int) -> tuple[int, ...]:
    """The actor's last step that has a line of the shop's."""
    return tuple([at for at, step in enumerate(history.steps[:before]) if step.actor.root == actor and step.stack][-1:])


def last_call(history: History, before: int) -> tuple[int, ...]:
    """What the actor of that step had last asked the provider about a payment."""
    actor = history.steps[before].actor.root
    return tuple([call.at for call in history.calls if call.actor.root == actor and call.at < before][-1:])


def last_step_on_order(history: History, actor: str, payment: Payment, before: int) -> int:
    """A statement on its row, or a provider's reply about it. The actor knew all that was committed by then."""
    touches = [
        touch.at
        for touch in history.touches
        if touch.actor.root == actor and payment in history.payments_of(touch.order)
    ]
    replies = [call.replied_at for call in history.calls if call.actor.root == actor and call.payment == payment.id]
    return max((at for at in (*touches, *replies) if at is not None and at <= before), default=-1)


def writes(history: History, wanted: Callable[[Order], bool]) -> tuple[int, ...]:
    """The statements that made a wanted row appear."""
    found = []
    before: tuple[Order, ...] = ()
    for snapshot in history.snapshots:
        if any(wanted(order) and order not in before for order in snapshot.orders):
            found.append(snapshot.by)
        before = snapshot.orders
    return tuple(found)
