"""Lookups that several invariants share."""

from collections.abc import Callable

from tillproof.core.history import History, Order, Payment
from tillproof.core.wording import listed


def took(history: History, payment: Payment) -> str:
    return f"{history.rules.provider} captured {listed([str(capture.amount) for capture in payment.captures])}"


def capture_steps(history: History, payment: Payment) -> tuple[int, ...]:
    """The captures, and the faults that struck."""
    faults = (at for at, step in enumerate(history.steps) if step.fault)
    return (*(capture.at for capture in payment.captures), *faults)


def writes(history: History, wanted: Callable[[Order], bool]) -> tuple[int, ...]:
    """The statements that made a wanted row appear."""
    found = []
    before: tuple[Order, ...] = ()
    for snapshot in history.snapshots:
        if any(wanted(order) and order not in before for order in snapshot.orders):
            found.append(snapshot.by)
        before = snapshot.orders
    return tuple(found)
