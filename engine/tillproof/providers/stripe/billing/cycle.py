"""What happens to subscriptions as time passes. Each thing happens at its own time, however late we hear of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from tillproof.core.cases import Event
from tillproof.providers.stripe.billing import periods
from tillproof.providers.stripe.billing.invoices import RENEWAL
from tillproof.providers.stripe.billing.periods import DAY, HOUR
from tillproof.providers.stripe.billing.subscriptions import ASKED_FOR, Subscriptions
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.records import Account, Invoice, Subscription
from tillproof.services.http.interface import Moment

TIME_TO_PAY = 23 * HOUR
_NOTICE = 3 * DAY

_Due = tuple[int, Callable[[Moment], None]]


class Cycle:
    def __init__(self, account: Account, events: Events, subscriptions: Subscriptions) -> None:
        self._account, self._events, self._subscriptions = account, events, subscriptions
        self._invoices = subscriptions.invoices

    def catch_up(self, moment: Moment) -> None:
        every = self._account.every(Subscription)
        while due := [one for subscription in every for one in self._to_come(subscription)]:
            when, happen = min(due, key=lambda one: one[0])
            if when * 1000 > moment.time:
                return
            with self._events.as_one():
                happen(replace(moment, time=when * 1000))

    def renew(self, subscription: Subscription, moment: Moment) -> None:
        """The period moves on now. The money follows an hour later."""
        if subscription.status == "trialing" and not self._account.card_of(subscription):
            ending = (subscription.given.get("trial_settings") or {}).get("end_behavior") or {}
            if ending.get("missing_payment_method") in ("cancel", "pause"):
                self._stop_without_a_card(subscription, ending["missing_payment_method"], moment)
                return
        ended = subscription.period
        with self._subscriptions.changing(subscription, moment):
            subscription.period = self._next_period(subscription)
            subscription.periods += 1
            subscription.status = "active" if subscription.status == "trialing" else subscription.status
            lines = self._invoices.period_lines(subscription, subscription.period)
            invoice = self._invoices.draft(subscription, RENEWAL, lines, ended, moment)
        if subscription.status != "unpaid":
            invoice.next_attempt = moment.time // 1000 + HOUR
        self._events.emit(Event.CHANGED, subscription, moment, {"invoice.created": invoice})

    def charge(self, invoice: Invoice, moment: Moment) -> None:
        if invoice.status == "draft":
            self._invoices.finalize(invoice, moment)
            self._invoices.announce(invoice, moment, is_new=False)
        self._subscriptions.collect(invoice, moment)

    def _to_come(self, subscription: Subscription) -> Iterator[_Due]:
        """Of two at one time, the first wins."""
        end = subscription.period[1]
        if subscription.status == "incomplete":
            yield subscription.made.time // 1000 + TIME_TO_PAY, partial(self._subscriptions.expire, subscription)
        for invoice in subscription.invoices:
            if invoice.next_attempt is not None:
                yield invoice.next_attempt, partial(self.charge, invoice)
        if subscription.renews:
            if subscription.cancel_at:
                yield subscription.cancel_at, partial(self._subscriptions.end, subscription, ASKED_FOR)
            if subscription.warned_of != end:
                yield max(end - _NOTICE, subscription.period[0] + 1), partial(self._warn, subscription)
            yield end, partial(self.renew, subscription)

    def _next_period(self, subscription: Subscription) -> tuple[int, int]:
        end = periods.after(subscription.anchor, subscription.recurring, subscription.periods + 1)
        return subscription.period[1], end

    def _warn(self, subscription: Subscription, moment: Moment) -> None:
        subscription.warned_of = subscription.period[1]
        if subscription.status == "trialing":
            self._events.emit(None, subscription, moment, {"customer.subscription.trial_will_end": subscription})
        if not subscription.cancel_at:
            lines = self._invoices.period_lines(subscription, self._next_period(subscription))
            upcoming = self._invoices.preview(subscription, lines, subscription.period, moment)
            self._events.emit(None, subscription, moment, {"invoice.upcoming": upcoming})

    def _stop_without_a_card(self, subscription: Subscription, how: str, moment: Moment) -> None:
        if how == "cancel":
            self._subscriptions.end(subscription, ASKED_FOR, moment)
            return
        with self._subscriptions.changing(subscription, moment):
            subscription.status = "paused"
        self._events.emit(Event.ENDED, subscription, moment, {"customer.subscription.paused": subscription})
