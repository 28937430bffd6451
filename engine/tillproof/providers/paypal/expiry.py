"""Orders that nobody finishes, and authorizations that nobody captures, run out of time."""

from collections.abc import Iterable

from tillproof.providers.paypal import resources
from tillproof.providers.paypal.records import AUTHORIZATION_LIFE, ORDER_LIFE, Emit, Order
from tillproof.services.http.interface import Moment

_OPEN = ("CREATED", "PARTIALLY_CAPTURED")


def end_what_is_due(orders: Iterable[Order], by: float, moment: Moment, emit: Emit) -> None:
    """An event bears the time at which the thing was due, however late that is noticed."""
    for order in orders:
        # Until it is completed, only an approval updates an order.
        if order.status != "COMPLETED" and not order.expired and (due := order.updated + ORDER_LIFE) <= by:
            order.expired = moment
            if order.status == "APPROVED":
                shown = resources.reversed_approval(order)
                emit("CHECKOUT.PAYMENT-APPROVAL.REVERSED", order, shown, min(due, moment.time))
        for made in order.authorizations:
            if made.status in _OPEN and (due := made.made.time + AUTHORIZATION_LIFE) <= by:
                made.status, made.expired, order.updated = "VOIDED", moment, min(due, moment.time)
                emit("PAYMENT.AUTHORIZATION.VOIDED", order, resources.authorization(order, made), order.updated)
