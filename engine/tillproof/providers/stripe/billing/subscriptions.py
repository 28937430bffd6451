"""Subscriptions as a state machine. Their status follows what becomes of their latest invoice."""

from collections.abc import Iterator
from contextlib import contextmanager

from tillproof.core.cases import CallOutcome, Event
from tillproof.providers.stripe import objects
from tillproof.providers.stripe.billing import periods
from tillproof.providers.stripe.billing.invoices import FIRST, Invoices
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.records import Account, Intent, Invoice, Line, Standing, Subscription
from tillproof.services.http.interface import Moment

ASKED_FOR, UNPAID = "cancellation_requested", "payment_failed"


class Subscriptions:
    def __init__(self, account: Account, events: Events, intents: Intents) -> None:
        self.invoices = Invoices(account, events, intents)
        self._account, self._events, self._intents = account, events, intents
        intents.after_attempt = self._follow

    def start(self, subscription: Subscription, moment: Moment, intent: Intent | None = None) -> Invoice:
        """Gives its first invoice, which is paid already if it asks for nothing."""
        now = moment.time // 1000
        subscription.made = moment
        if subscription.trial_days:
            subscription.trial_end = now + subscription.trial_days * periods.DAY
        if subscription.trial_end:
            subscription.anchor, subscription.period = subscription.trial_end, (now, subscription.trial_end)
        else:
            self.restart_periods(subscription, now)
        self._account.add(subscription)
        for item in subscription.items:
            self._account.add(item)
        lines = self.invoices.period_lines(subscription, subscription.period)
        invoice = self.invoices.draft(subscription, FIRST, lines, (now, now), moment)
        self.invoices.finalize(invoice, moment, intent)
        if not (invoice.due and subscription.waits_for_payment):
            subscription.status = "trialing" if subscription.trial_end else "active"
        _note_standing(subscription, moment)
        with self._events.as_one():
            self._events.emit(None, subscription, moment, {"customer.subscription.created": subscription})
            self.invoices.announce(invoice, moment, is_new=True)
            if not invoice.due:
                self._follow(invoice, moment)
        return invoice

    def restart_periods(self, subscription: Subscription, now: int) -> None:
        subscription.anchor, subscription.periods = now, 1
        subscription.period = now, periods.after(now, subscription.recurring, 1)

    def bill_now(self, subscription: Subscription, reason: str, lines: list[Line], moment: Moment) -> Invoice:
        """It is open, and still to be announced and collected."""
        now = moment.time // 1000
        invoice = self.invoices.draft(subscription, reason, lines, (now, now), moment)
        invoice.next_attempt = now
        self.invoices.finalize(invoice, moment)
        return invoice

    def collect(self, invoice: Invoice, moment: Moment, card: str | None = None) -> None:
        card = card or self._account.card_of(invoice.subscription)
        if invoice.intent is None or card is None:
            with self._events.as_one():
                self._follow(invoice, moment)
            return
        invoice.intent.method = card
        is_taken = self._intents.outcome_with(card) in (CallOutcome.OK, CallOutcome.PENDING, CallOutcome.CONFLICT)
        self._intents.attempt(invoice.intent, CallOutcome.OK if is_taken else CallOutcome.DECLINE, moment)

    @contextmanager
    def changing(self, subscription: Subscription, moment: Moment) -> Iterator[None]:
        """Tells of whatever is changed inside this, with what it was before."""
        before = objects.show(subscription, self._events.version)
        yield
        after = objects.show(subscription, self._events.version)
        _note_standing(subscription, moment)
        if was := {key: before.get(key) for key in after if before.get(key) != after[key]}:
            self._events.emit(Event.CHANGED, subscription, moment, {"customer.subscription.updated": subscription}, was)

    def end_at(self, subscription: Subscription, when: int | None, moment: Moment, *, with_period: bool) -> None:
        """With None, it is not to end after all."""
        if (subscription.cancel_at, subscription.ends_with_period) != (when, with_period):
            subscription.cancel_at, subscription.ends_with_period = when, with_period
            subscription.canceled_at = moment.time // 1000 if when else None
            _give_reason(subscription, ASKED_FOR if when else None)

    def end(self, subscription: Subscription, reason: str, moment: Moment) -> None:
        """Nothing that is still open is collected."""
        with self._events.as_one():
            if subscription.status == "incomplete":
                self.invoices.void(subscription.invoices[0], moment)
            subscription.status = "incomplete_expired" if subscription.status == "incomplete" else "canceled"
            subscription.ended, subscription.pending = moment, []
            if subscription.cancel_at != moment.time // 1000:
                subscription.cancel_at, subscription.ends_with_period = None, False
                subscription.canceled_at = moment.time // 1000
            for invoice in subscription.invoices:
                invoice.next_attempt = None
            _give_reason(subscription, reason)
            _note_standing(subscription, moment)
            self._events.emit(Event.ENDED, subscription, moment, {"customer.subscription.deleted": subscription})

    def expire(self, subscription: Subscription, moment: Moment) -> None:
        """Its first invoice was not paid in time."""
        with self.changing(subscription, moment):
            subscription.status, subscription.ended = "incomplete_expired", moment
        self.invoices.void(subscription.invoices[0], moment)

    def _follow(self, invoice: Invoice, moment: Moment) -> None:
        subscription, intent = invoice.subscription, invoice.intent
        self.invoices.conclude(invoice, moment)
        if subscription.ended or invoice is not subscription.invoices[-1]:
            return
        if invoice.status == "paid":
            saves = (subscription.given.get("payment_settings") or {}).get("save_default_payment_method")
            with self.changing(subscription, moment):
                subscription.status = "trialing" if subscription.status == "trialing" else "active"
                if intent and saves == "on_subscription":
                    subscription.method = intent.method
        elif subscription.status != "incomplete":
            status = "past_due" if invoice.next_attempt else self._account.settings.after_retries
            if status == "canceled":
                self.end(subscription, UNPAID, moment)
            else:
                with self.changing(subscription, moment):
                    subscription.status = status


def _note_standing(subscription: Subscription, moment: Moment) -> None:
    now = subscription.status, subscription.price, bool(subscription.cancel_at and not subscription.ended)
    if not any((last.status, last.price, last.is_ending) == now for last in subscription.standings[-1:]):
        subscription.standings.append(Standing(*now, moment))


def _give_reason(subscription: Subscription, reason: str | None) -> None:
    details = subscription.given.get("cancellation_details") or {}
    subscription.given["cancellation_details"] = {"comment": None, "feedback": None, **details, "reason": reason}
