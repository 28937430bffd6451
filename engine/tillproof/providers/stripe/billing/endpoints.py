"""What each endpoint about subscriptions does."""

from collections.abc import Callable, Sequence

from tillproof.core.cases import CallOutcome
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import currencies, errors, lists, objects
from tillproof.providers.stripe.billing import portal, shapes, terms, updates
from tillproof.providers.stripe.billing.office import Office
from tillproof.providers.stripe.billing.subscriptions import ASKED_FOR
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.intents import DECLINED
from tillproof.providers.stripe.records import Account, Invoice, InvoicePayment, Item, Record, Setup, Subscription
from tillproof.providers.stripe.routes import Call

_BEHAVIOURS = ("allow_incomplete", "default_incomplete", "error_if_incomplete")
_ENDED = ("canceled", "incomplete_expired")


class BillingEndpoints:
    def __init__(self, account: Account, office: Office) -> None:
        self._account, self._office = account, office
        self.handlers: dict[str, Callable[[Call], Record | Json]] = {
            "billing_portal.configuration create": lambda call: portal.configuration(account, call.params, call.moment),
            "billing_portal.session create": lambda call: office.portal.open(call.params, call.moment),
            "invoice list": self._list_invoices,
            "invoice list_line_items": self._lines,
            "invoice pay": self._pay,
            "invoice_payment list": self._list_payments,
            "setup_intent cancel": self._cancel_setup,
            "setup_intent confirm": self._confirm_setup,
            "setup_intent create": self._create_setup,
            "subscription cancel": self._cancel,
            "subscription create": self._create,
            "subscription list": self._list,
            "subscription update": self._update,
            "subscription_item update": self._update_item,
        }

    def _create(self, call: Call) -> Record:
        params, office = call.params, self._office
        behaviour = params.text("payment_behavior", *_BEHAVIOURS)
        subscription = self._asked_for(call)
        card = self._account.card_of(subscription)
        is_free = bool(subscription.trial_days or subscription.trial_end or not subscription.price)
        if not is_free and behaviour != "default_incomplete":
            if card is None:
                message = "This customer has no attached payment source or default payment method."
                raise Refusal(message, code="resource_missing")
            is_taken = office.intents.outcome_with(card) is CallOutcome.OK
            if not is_taken and behaviour == "error_if_incomplete":
                raise Refusal(status=402, was_executed=True, **DECLINED)
            subscription.waits_for_payment = not is_taken
        call.about = subscription
        with office.events.as_one():
            if is_free and subscription.price and card is None:
                form = Params({"customer": subscription.customer})
                subscription.setup = office.setups.create(form, call.moment, subscription.payment)
            invoice = office.subscriptions.start(subscription, call.moment)
            if invoice.due and behaviour != "default_incomplete":
                office.subscriptions.collect(invoice, call.moment)
        if params.flag("cancel_at_period_end"):
            subscription.cancel_at, subscription.ends_with_period = subscription.period[1], True
        return subscription

    def _asked_for(self, call: Call) -> Subscription:
        account, params, moment = self._account, call.params, call.moment
        params.require("customer", "items")
        _require_automatic(params)
        subscription = terms.subscription(account, params, call.version, moment)
        subscription.customer = account.entry("customer", params.text("customer"), "customer").id
        for asked in params.tables("items"):
            price, quantity = terms.price(account, asked, moment), asked.integer("quantity", 1)
            subscription.items.append(terms.item(account, subscription, price, quantity, asked.metadata(), moment))
        terms.require_alike([item.price for item in subscription.items], "items")
        if subscription.price:
            currencies.chargeable(subscription.price, subscription.currency)
        if params.flag("trial_from_plan"):
            subscription.trial_days = subscription.recurring["trial_period_days"] or 0
        if card := params.text("default_payment_method"):
            updates.require_attached(account, card, subscription.customer)
            subscription.method = card
        # To the buyer, keeping a card and subscribing with it are one checkout.
        card = account.card_of(subscription)
        kept = (one.payment for one in account.every(Setup) if card and one.method == card)
        subscription.payment = next((one for one in kept if not account.subscription_of(one)), subscription.id)
        return subscription

    def _update(self, call: Call) -> Record:
        subscription = call.about = self._account.find(Subscription, call.route.id)
        self._change(subscription, call.params, call)
        return subscription

    def _update_item(self, call: Call) -> Record:
        item, form = self._account.find(Item, call.route.id), dict(call.params.form)
        call.about = item.subscription
        whole: Json = {key: form.pop(key) for key in ("payment_behavior", "proration_behavior") if key in form}
        self._change(item.subscription, Params({**whole, "items": {"0": {**form, "id": item.id}}}), call)
        return self._account.records[item.id]

    def _change(self, subscription: Subscription, params: Params, call: Call) -> None:
        _require_automatic(params)
        card = self._account.card_of(subscription)
        would_fail = card is None or self._office.intents.outcome_with(card) is not CallOutcome.OK
        behaviour = params.text("payment_behavior") or "allow_incomplete"
        if behaviour == "default_incomplete" or (behaviour != "allow_incomplete" and would_fail):
            raise NotSimulated(f"a change of plan that waits for its payment ({behaviour[:30]})")
        self._office.updates.apply(subscription, params, call.moment)

    def _cancel(self, call: Call) -> Record:
        subscription = call.about = self._account.find(Subscription, call.route.id)
        if subscription.ended:
            raise errors.missing("subscription", subscription.id)
        subscription.given |= call.params.echoed("cancellation_details")
        self._office.subscriptions.end(subscription, ASKED_FOR, call.moment)
        return subscription

    def _list(self, call: Call) -> Json:
        status, price = call.params.text("status"), call.params.text("price")

        def is_wanted(one: Subscription) -> bool:
            named = {None: one.status != "canceled", "all": True, "ended": one.status in _ENDED}
            return named.get(status, one.status == status) and price in (None, *(item.price.id for item in one.items))

        found = [one for one in self._account.every(Subscription) if is_wanted(one)]
        return self._page(call, found, "status", "price")

    def _list_invoices(self, call: Call) -> Json:
        wanted = call.params.text("subscription")
        found = (one for one in self._account.every(Invoice) if wanted in (None, one.subscription.id))
        return self._page(call, list(found), "subscription")

    def _list_payments(self, call: Call) -> Json:
        wanted = call.params.table("payment").text("payment_intent")
        every = self._account.every(InvoicePayment)
        found = (one for one in every if one.invoice.intent and wanted in (None, one.invoice.intent.id))
        return self._page(call, list(found), "payment")

    def _page(self, call: Call, records: Sequence[Record], *applied: str) -> Json:
        rest = Params({key: value for key, value in call.params.form.items() if key not in applied})
        return lists.page([objects.show(record, call.version) for record in reversed(records)], rest, call.path)

    def _lines(self, call: Call) -> Json:
        return lists.page(
            shapes.lines(self._account.find(Invoice, call.route.id), call.version), call.params, call.path
        )

    def _pay(self, call: Call) -> Record:
        invoice, card = self._account.find(Invoice, call.route.id), call.params.text("payment_method")
        call.about = invoice.subscription
        if invoice.ended:
            raise Refusal(f"Invoice is already {invoice.status}.", was_executed=True)
        if card:
            updates.require_attached(self._account, card, invoice.subscription.customer)
        self._office.pay(invoice, call.moment, card)
        if invoice.status != "paid":
            raise Refusal(status=402, was_executed=True, **DECLINED)
        return invoice

    def _create_setup(self, call: Call) -> Record:
        setup = call.about = self._office.setups.create(call.params, call.moment)
        if call.params.flag("confirm"):
            self._office.setups.confirm(setup, call.params, call.moment)
        elif "payment_method" in call.params:
            raise NotSimulated("a SetupIntent that is given its payment method before it is confirmed")
        return setup

    def _confirm_setup(self, call: Call) -> Record:
        setup = call.about = self._account.find(Setup, call.route.id)
        self._office.setups.confirm(setup, call.params, call.moment)
        return setup

    def _cancel_setup(self, call: Call) -> Record:
        setup = call.about = self._account.find(Setup, call.route.id)
        self._office.setups.cancel(setup, call.params, call.moment)
        return setup


def _require_automatic(params: Params) -> None:
    if params.text("collection_method") == "send_invoice":
        raise NotSimulated("a subscription whose invoices are sent by mail")
