"""Gives a shop every fair chance to put things right. docs/scenarios.md states these rules for users."""

from collections.abc import Callable

from tillproof.core import flows
from tillproof.execution.buyer import Buyer
from tillproof.execution.checkout import Checkout
from tillproof.execution.provider_side import ProviderSide
from tillproof.steps.clients import Client
from tillproof.steps.clock import DAY, HOUR, MINUTE, SECOND
from tillproof.steps.pace import Pace

_EXTRA_ROUNDS = 6


class Settling:
    def __init__(
        self,
        scheduler: Pace,
        checkout: Checkout,
        provider: ProviderSide,
        changes: Callable[[], int],
        missed: list[str],
    ) -> None:
        self._scheduler, self._checkout, self._provider = scheduler, checkout, provider
        self._changes, self._missed = changes, missed

    def for_hours(self, *, buyers_persist: bool) -> None:
        self._scheduler.revive()
        self._scheduler.fire_timers(SECOND)
        self._provider.end_pending(completes=True)
        self._provider.end_refunds(succeed=True)
        self._round(MINUTE)
        self._round(10 * MINUTE)
        if buyers_persist:
            for buyer in self._checkout.buyers:
                self._persist(buyer)
        self._until_stable(HOUR)

    def for_a_day(self) -> None:
        self._until_stable(DAY + HOUR)

    def _persist(self, buyer: Buyer) -> None:
        if not buyer.has_approved or buyer.was_told_paid or buyer.has_moved_on:
            return
        if buyer.has_pressed:
            self._scheduler.run(Client(flows.PAY.role, buyer.repeat))
            self._round(MINUTE)
        if not buyer.was_told_paid and not any(payment.captures for payment in buyer.payments):
            self._checkout.start_again(buyer)

    def _until_stable(self, span: int) -> None:
        """The last round must change nothing."""
        self._round(span)
        for _ in range(_EXTRA_ROUNDS):
            before = self._changes()
            self._round(MINUTE)
            if self._changes() == before:
                return
        self._missed.append("The shop was still changing its orders when settling ended.")

    def _round(self, span: int) -> None:
        self._provider.deliver_waiting()
        self._provider.pass_time(span)
