"""SetupIntents, which keep a card for later payments."""

from tillproof.core.cases import CallOutcome
from tillproof.providers.stripe import catalogue
from tillproof.providers.stripe.billing.subscriptions import Subscriptions
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.intents import DECLINED, Intents
from tillproof.providers.stripe.records import Account, Entry, Owner, Setup, Subscription
from tillproof.services.http.interface import Moment

_SHOWN = ("automatic_payment_methods", "customer", "description", "payment_method_options", "payment_method_types")


class Setups:
    def __init__(self, account: Account, events: Events, intents: Intents, subscriptions: Subscriptions) -> None:
        self._account, self._events, self._intents, self._subscriptions = account, events, intents, subscriptions

    def create(self, params: Params, moment: Moment, payment: str = "") -> Setup:
        if "customer" in params:
            self._account.entry("customer", params.text("customer"), "customer")
        name, given = self._account.new_id("seti"), {**params.echoed(*_SHOWN, "usage"), "metadata": params.metadata()}
        setup = self._account.add(Setup(name, self._account.new_id(f"{name}_secret"), moment, given, payment or name))
        self._events.emit(None, setup, moment, {"setup_intent.created": setup})
        return setup

    def confirm(self, setup: Setup, params: Params, moment: Moment) -> None:
        """The shop's doing."""
        _require_open(setup, "confirm")
        params.require("payment_method")
        card = catalogue.method_named(self._account, str(params.text("payment_method")), moment)
        self.attempt(setup, card, self._intents.outcome_with(card.id), moment)
        if setup.error:
            raise Refusal(status=402, was_executed=True, **setup.error)

    def attempt(self, setup: Setup, card: Entry, outcome: CallOutcome, moment: Moment) -> None:
        if setup.status != "requires_payment_method":
            return
        if outcome in (CallOutcome.DECLINE, CallOutcome.DECLINED_CAPTURE):
            setup.error = dict(DECLINED)
            self._events.emit(None, setup, moment, {"setup_intent.setup_failed": setup})
            return
        self.attach(card, setup.given.get("customer"), setup, moment)
        setup.method, setup.error = card.id, None
        if trial := next((one for one in self._account.every(Subscription) if one.setup is setup), None):
            with self._subscriptions.changing(trial, moment):
                trial.method, setup.status = card.id, "succeeded"
        setup.status = "succeeded"
        self._events.emit(None, setup, moment, {"setup_intent.succeeded": setup})

    def attach(self, card: Entry, customer: str | None, owner: Owner, moment: Moment) -> None:
        if customer and card.fields["customer"] != customer:
            card.fields["customer"] = customer
            self._events.emit(None, owner, moment, {"payment_method.attached": card})

    def cancel(self, setup: Setup, params: Params, moment: Moment) -> None:
        _require_open(setup, "cancel")
        setup.status = "canceled"
        setup.given |= params.echoed("cancellation_reason")
        self._events.emit(None, setup, moment, {"setup_intent.canceled": setup})


def _require_open(setup: Setup, verb: str) -> None:
    if setup.status != "requires_payment_method":
        message = f"You cannot {verb} this SetupIntent because it has a status of {setup.status}."
        raise Refusal(message, was_executed=True, code="setup_intent_unexpected_state")
