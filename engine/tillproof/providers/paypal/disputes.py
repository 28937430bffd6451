"""Disputes. Each is a chargeback: the buyer went to their bank, and the merchant can no longer refund."""

from random import Random

from tillproof.core.money import Money
from tillproof.providers.paypal import resources
from tillproof.providers.paypal.records import Dispute, Emit, Order
from tillproof.providers.paypal.refunds import Refunds
from tillproof.services.http.interface import Moment

OPENED, ENDED = "CUSTOMER.DISPUTE.CREATED", "CUSTOMER.DISPUTE.RESOLVED"


class Disputes:
    def __init__(self, random: Random, emit: Emit, refunds: Refunds) -> None:
        self._random, self._emit, self._refunds = random, emit, refunds

    def open(self, order: Order, moment: Moment) -> None:
        for capture in order.completed:
            if capture.left and not capture.dispute:
                name = f"PP-D-{self._random.randrange(10**8, 10**9)}"
                capture.dispute = Dispute(name, Money(capture.left, capture.amount.currency), moment)
                self._emit(OPENED, order, resources.dispute(order, capture, capture.dispute), moment.time)

    def end(self, order: Order, is_won: bool, moment: Moment) -> None:
        for capture in order.completed:
            if (dispute := capture.dispute) and not dispute.ended:
                dispute.ended, dispute.is_won = moment, is_won
                if not is_won:
                    self._refunds.reverse(order, capture, dispute.amount, moment)
                self._emit(ENDED, order, resources.dispute(order, capture, dispute), moment.time)
