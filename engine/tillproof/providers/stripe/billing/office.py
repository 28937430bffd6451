"""All the parts of billing, put together. It is also what the runner asks to have happen to a buyer's subscriptions."""

from tillproof.core.cases import FlowName
from tillproof.providers.stripe import catalogue
from tillproof.providers.stripe.billing.checkout import Checkout
from tillproof.providers.stripe.billing.cycle import Cycle
from tillproof.providers.stripe.billing.portal import Portal
from tillproof.providers.stripe.billing.setups import Setups
from tillproof.providers.stripe.billing.subscriptions import Subscriptions
from tillproof.providers.stripe.billing.updates import Updates
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.records import Account, Invoice, Subscription
from tillproof.services.http.interface import Moment


class Office:
    def __init__(self, account: Account, events: Events, intents: Intents) -> None:
        self.events, self.intents = events, intents
        self.subscriptions = subscriptions = Subscriptions(account, events, intents)
        self.cycle = Cycle(account, events, subscriptions)
        self.updates = Updates(account, events, subscriptions)
        self.setups = Setups(account, events, intents, subscriptions)
        self.checkout = Checkout(account, events, intents, subscriptions, self.setups)
        self.portal = Portal(account, subscriptions, self.updates)
        self._account = account

    def pay(self, invoice: Invoice, moment: Moment, card: str | None = None) -> None:
        """Ahead of Stripe's own next try."""
        with self.events.as_one():
            if invoice.status == "draft":
                invoice.next_attempt = moment.time // 1000
                self.subscriptions.invoices.finalize(invoice, moment)
                self.subscriptions.invoices.announce(invoice, moment, is_new=False)
            self.subscriptions.collect(invoice, moment, card)

    def period_end(self) -> int | None:
        ends = (one.period[1] * 1000 for one in self._account.every(Subscription) if one.invoices[0].status == "paid")
        return max(ends, default=None)

    def next_period(self) -> int | None:
        return min((one.period[1] * 1000 for one in self._account.every(Subscription) if one.renews), default=None)

    def next_charge(self) -> int | None:
        return max((one.next_attempt * 1000 for one in self._account.every(Invoice) if one.next_attempt), default=None)

    def lacks_card(self, buyer: str) -> bool:
        return any(
            card is None or card in self._account.broken_cards for card in map(self._account.card_of, self._of(buyer))
        )

    def set_card(self, buyer: str, works: bool, moment: Moment) -> None:
        for subscription in self._of(buyer):
            card = self._account.card_of(subscription)
            if card and works:
                self._account.broken_cards.discard(card)
            elif card:
                self._account.broken_cards.add(card)
            elif works:
                given = catalogue.method(self._account, moment)
                self.setups.attach(given, subscription.customer, subscription, moment)
                with self.subscriptions.changing(subscription, moment):
                    subscription.method = given.id

    def pay_invoice(self, buyer: str, moment: Moment) -> None:
        self.set_card(buyer, True, moment)
        for invoice in (invoice for subscription in self._of(buyer) for invoice in subscription.invoices):
            if invoice.status == "open":
                self.pay(invoice, moment)

    def cancel(self, buyer: str, at_once: bool, moment: Moment) -> None:
        for subscription in self._of(buyer):
            self.portal.cancel(subscription, at_once, moment)

    def resume(self, buyer: str, moment: Moment) -> None:
        for subscription in self._of(buyer):
            with self.subscriptions.changing(subscription, moment):
                self.subscriptions.end_at(subscription, None, moment, with_period=False)

    def is_sent_to_portal(self, buyer: str) -> bool:
        return bool(self.portal.waiting_for(buyer))

    def use_portal(self, buyer: str, purpose: FlowName, moment: Moment) -> None:
        self.portal.use(buyer, purpose, moment)

    def _of(self, buyer: str) -> list[Subscription]:
        own = {owner.payment for owner in self._account.payments() if owner.made.buyer == buyer}
        return [one for one in self._account.every(Subscription) if one.renews and one.payment in own]
