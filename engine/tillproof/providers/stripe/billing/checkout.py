"""Checkout Sessions that begin a subscription, or only keep a card."""

from tillproof.core.cases import CallOutcome
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import catalogue
from tillproof.providers.stripe.billing import shapes, terms
from tillproof.providers.stripe.billing.setups import Setups
from tillproof.providers.stripe.billing.subscriptions import Subscriptions
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.records import Account, Line, Session, Subscription
from tillproof.services.http.interface import Moment


class Checkout:
    def __init__(
        self, account: Account, events: Events, intents: Intents, subscriptions: Subscriptions, setups: Setups
    ) -> None:
        self._account, self._events, self._intents = account, events, intents
        self._subscriptions, self._setups = subscriptions, setups

    def offer(self, params: Params, items: list[Json], version: str, moment: Moment) -> Subscription:
        """What the buyer will subscribe to. A trial takes the recurring `items` off what is owed today."""
        if "discounts" in params:
            raise NotSimulated("a discount on a subscription")
        account, now = self._account, moment.time // 1000
        offered = terms.subscription(account, params.table("subscription_data"), version, moment)
        offered.waits_for_payment = version < shapes.BASIL
        for item in items:
            price, quantity = account.entry("price", item["price"]["id"]), item["quantity"]
            if not price.fields["recurring"]:
                offered.pending.append(Line(account.new_id("il"), price, quantity, item["amount_total"], (now, now)))
                continue
            offered.items.append(terms.item(account, offered, price, quantity, {}, moment))
            if params.table("subscription_data").flag("trial_from_plan"):
                offered.trial_days = offered.trial_days or price.fields["recurring"]["trial_period_days"] or 0
            if offered.trial_days or offered.trial_end:
                item["amount_subtotal"] = item["amount_total"] = 0
        terms.require_alike([item.price for item in offered.items], "line_items")
        return offered

    def add_setup(self, session: Session, params: Params, moment: Moment) -> None:
        customer = {"customer": params.form["customer"]} if "customer" in params else {}
        session.setup = self._setups.create(
            Params(params.table("setup_intent_data").form | customer), moment, session.id
        )

    def pay(self, session: Session, outcome: CallOutcome, moment: Moment) -> None:
        """The buyer has filled in the page."""
        with self._events.as_one():
            if setup := session.setup:
                setup.given["customer"] = session.given.get("customer")
                self._setups.attempt(setup, catalogue.method(self._account, moment), outcome, moment)
                is_done = setup.status == "succeeded"
            else:
                is_done = self._subscribe(session, outcome, moment)
            if is_done:
                session.status = "complete"
                self._events.emit(None, session.intent, moment, {"checkout.session.completed": session})

    def _subscribe(self, session: Session, outcome: CallOutcome, moment: Moment) -> bool:
        subscription, intent = session.subscription, session.intent
        assert subscription
        is_declined = intent.amount > 0 and outcome in (CallOutcome.DECLINE, CallOutcome.DECLINED_CAPTURE)
        if subscription.ended:
            return False
        if is_declined and not subscription.waits_for_payment:
            self._intents.attempt(intent, CallOutcome.DECLINE, moment)
            return False
        subscription.customer = session.given["customer"]
        card = None
        if not is_declined and (intent.amount or session.given.get("payment_method_collection") != "if_required"):
            card = catalogue.method(self._account, moment)
            self._setups.attach(card, subscription.customer, subscription, moment)
            subscription.method = card.id
        if not subscription.has_started:
            self._subscriptions.start(subscription, moment, intent)
        if intent.invoice:
            intent.method = card.id if card else None
            self._intents.attempt(intent, CallOutcome.DECLINE if is_declined else CallOutcome.OK, moment)
        return not is_declined
