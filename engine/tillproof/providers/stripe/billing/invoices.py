"""A subscription's invoices: a draft, then open, then paid or void."""

from tillproof.core.cases import Event
from tillproof.providers.stripe.billing.periods import DAY
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.records import (
    Account,
    Intent,
    Invoice,
    InvoicePayment,
    Line,
    Period,
    Record,
    Subscription,
)
from tillproof.services.http.interface import Moment

FIRST, RENEWAL, CHANGE = "subscription_create", "subscription_cycle", "subscription_update"

_RETRIES = (3 * DAY, 5 * DAY, 7 * DAY)
"""Each is counted from the attempt before it. Stripe picks its own times, and more of them, within about as long."""


class Invoices:
    def __init__(self, account: Account, events: Events, intents: Intents) -> None:
        self._account, self._events, self._intents = account, events, intents

    def period_lines(self, subscription: Subscription, period: Period) -> list[Line]:
        is_free = subscription.trial_end is not None and period[1] <= subscription.trial_end
        return [
            Line(self._account.new_id("il"), item.price, item.quantity, 0 if is_free else item.amount, period, item.id)
            for item in reversed(subscription.items)
        ]

    def preview(self, subscription: Subscription, lines: list[Line], ended: Period, moment: Moment) -> Invoice:
        """It has no id, and the account does not hold it."""
        customer = self._account.entry("customer", subscription.customer).fields
        given = {"customer_email": customer["email"], "customer_name": customer["name"], "metadata": {}}
        lines = [*reversed(subscription.pending), *lines]
        price, until = subscription.price, subscription.period[1]
        return Invoice("", moment, subscription, "upcoming", lines, ended, given, price, until)

    def draft(
        self, subscription: Subscription, reason: str, lines: list[Line], ended: Period, moment: Moment
    ) -> Invoice:
        invoice = self.preview(subscription, lines, ended, moment)
        invoice.id, invoice.reason, subscription.pending = self._account.new_id("in"), reason, []
        subscription.invoices.append(self._account.add(invoice))
        return invoice

    def finalize(self, invoice: Invoice, moment: Moment, intent: Intent | None = None) -> None:
        """Checkout has an `intent` ready. One that asks for nothing is paid at once."""
        subscription = invoice.subscription
        customer = self._account.entry("customer", subscription.customer).before_change(moment).fields
        invoice.status, invoice.finalized, invoice.starting_balance = "open", moment, customer["balance"] or 0
        customer["balance"] = min(invoice.total + invoice.starting_balance, 0)
        if not invoice.due:
            invoice.status, invoice.ended, invoice.next_attempt = "paid", moment, None
            return
        version = self._account.settings.api_version
        intent = intent or self._intents.draft(Params({}), invoice.due, subscription.currency, version, moment)
        purpose = "creation" if invoice.reason == FIRST else "update"
        intent.given |= {"customer": subscription.customer, "description": f"Subscription {purpose}"}
        intent.given["setup_future_usage"] = "off_session" if invoice.reason == FIRST else None
        intent.amount, intent.capture_method, intent.invoice, invoice.intent = invoice.due, "automatic", invoice, intent
        invoice.payment = self._account.add(InvoicePayment(self._account.new_id("inpay"), moment, invoice))

    def announce(self, invoice: Invoice, moment: Moment, *, is_new: bool) -> None:
        about = {"invoice.created": invoice if is_new else None, "invoice.finalized": invoice}
        self._events.emit(None, invoice.subscription, moment, dict(about))
        if invoice.intent:
            self._intents.reveal(invoice.intent, moment)

    def conclude(self, invoice: Invoice, moment: Moment) -> None:
        """After a try at its payment, or at once if it asks for nothing."""
        is_scheduled = invoice.next_attempt is not None and invoice.next_attempt <= moment.time // 1000
        if invoice.intent and (is_scheduled or not invoice.attempts):
            invoice.attempts += 1
        if invoice.intent is None or invoice.intent.status == "succeeded":
            invoice.status, invoice.ended, invoice.next_attempt = "paid", moment, None
            self._events.emit(None, invoice.subscription, moment, {"invoice.updated": invoice}, {"status": "open"})
            paid = {"invoice.paid": invoice, "invoice.payment_succeeded": invoice}
            self._events.emit(
                Event.CAPTURED, invoice.subscription, moment, {**paid, "invoice_payment.paid": invoice.payment}
            )
            return
        if is_scheduled:
            wait = _RETRIES[invoice.attempts - 1 :]
            invoice.next_attempt = moment.time // 1000 + wait[0] if wait else None
        failed: dict[str, Record | None] = {"invoice.updated": invoice, "invoice.payment_failed": invoice}
        self._events.emit(Event.DENIED, invoice.subscription, moment, failed)

    def void(self, invoice: Invoice, moment: Moment) -> None:
        invoice.status, invoice.ended, invoice.next_attempt = "void", moment, None
        if invoice.intent and invoice.intent.is_open:
            self._intents.cancel(invoice.intent, "void_invoice", moment)
        self._events.emit(None, invoice.subscription, moment, {"invoice.voided": invoice})
