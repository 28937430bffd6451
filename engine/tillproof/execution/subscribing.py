"""Lets a subscription's time pass, and does what its buyer does at the provider."""

from tillproof.core.cases import FlowName, Verb
from tillproof.core.subscriptions import GRACE, NEARLY_OVER
from tillproof.execution.provider_side import ProviderSide
from tillproof.execution.services import Services
from tillproof.providers.interface import Billing
from tillproof.steps.clock import DAY, HOUR, MINUTE
from tillproof.steps.pace import Pace

_STRETCHES = (HOUR, DAY)
"""A provider gives an event up after three days, so each gets its chances early in a long wait."""
_LAST_DAYS = 2 * DAY
"""Reminders of a period's end come before these."""
_MOST_TRIES = 10


class Subscribing:
    """Months pass in a few stretches, in each of which a poller has its turns and the jobs run once."""

    def __init__(self, billing: Billing, services: Services, scheduler: Pace, side: ProviderSide) -> None:
        self._billing, self._scheduler, self._side = billing, scheduler, side
        self._provider, self._clock, self._store = services.provider, services.clock, services.store
        self._note, self._moment, self._changes = services.queue.note, services.outside.moment, services.changes

    def perform(self, verb: Verb, buyer: str) -> None:
        billing, where = self._billing, self._provider.name
        match verb:
            case Verb.END_PERIOD if (end := billing.period_end()) and end > self._clock.now:
                has_days = end - _LAST_DAYS > self._clock.now + DAY
                self._wait_until(end - _LAST_DAYS)
                if has_days:
                    self._arrive_at(self._clock.now, NEARLY_OVER)
                self._arrive_at(end, "The period ended")
            case Verb.BILL:
                self._bill()
            case Verb.RUN_OUT:
                for _ in range(_MOST_TRIES):
                    self._bill()
            case Verb.DAYS_PASS:
                self._let_days_pass()
            case Verb.BREAK_CARD:
                self._note("The buyer's card stopped working")
                billing.set_card(buyer, False, self._moment())
            case Verb.MEND_CARD if billing.lacks_card(buyer):
                self._note(f"The buyer saw to it that {where} has a card that works")
                billing.set_card(buyer, True, self._moment())
            case Verb.PAY_INVOICE:
                self._note(f"The buyer paid the open invoice at {where}")
                billing.pay_invoice(buyer, self._moment())
            case Verb.END_NOW | Verb.END_LATER:
                when = "at once" if verb is Verb.END_NOW else "from the period's end"
                self._note(f"The subscription was cancelled at {where}, {when}")
                billing.cancel(buyer, verb is Verb.END_NOW, self._moment())
            case Verb.RESUME:
                self._note(f"The buyer took the cancellation back at {where}")
                billing.resume(buyer, self._moment())

    def follow_to_portal(self, buyer: str, purpose: FlowName) -> None:
        if self._billing.is_sent_to_portal(buyer):
            deed = "cancelled" if purpose is FlowName.UNSUBSCRIBE else "changed the plan"
            self._note(f"The shop sent the buyer to {self._provider.name}, and the buyer {deed} there")
            self._billing.use_portal(buyer, purpose, self._moment())

    def _bill(self) -> None:
        if (when := self._billing.next_charge()) is None:
            return
        if when > self._clock.now + DAY:
            self._wait_until(when - HOUR)
        self._side.deliver_what_holds_up_billing()
        self._arrive_at(when, f"{self._provider.name} tried to collect the invoice")

    def _let_days_pass(self) -> None:
        if (self._billing.next_charge() or self._clock.now + DAY) < self._clock.now + DAY:
            self._side.deliver_waiting()
            self._bill()
        now, span = self._clock.now, GRACE * MINUTE + DAY
        if (renewal := self._billing.next_period()) is not None:
            span = min(span, (renewal - now) // 2)
        self._wait_until(now + span)
        self._arrive_at(now + span, "Days passed")

    def _wait_until(self, moment: int) -> None:
        self._side.deliver_waiting()
        for span in _STRETCHES:
            before = self._changes()
            self._pass(min(span, moment - self._clock.now))
            if self._changes() == before and not self._side.webhooks.waiting():
                break
        self._pass(moment - self._clock.now)

    def _pass(self, span: int) -> None:
        if span > 0:
            self._side.pass_time(span)
            self._side.deliver_waiting()

    def _arrive_at(self, moment: int, what: str) -> None:
        """The orders are read again, since whether a row gives access may depend on the time."""
        if moment > self._clock.now:
            self._scheduler.pass_time(moment - self._clock.now)
        self._note(what)
        self._provider.catch_up(self._moment())
        self._store.look()
