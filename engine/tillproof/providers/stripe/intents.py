"""PaymentIntents as a state machine, with their charges."""

from collections.abc import Callable

from tillproof.core.cases import CallOutcome, Event
from tillproof.providers.interface import NotSimulated
from tillproof.providers.stripe import catalogue, currencies, objects
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.parts import nulls
from tillproof.providers.stripe.records import Account, Charge, Entry, Intent, Invoice, Record
from tillproof.services.http.interface import Moment

DECLINED = {
    "type": "card_error",
    "code": "card_declined",
    "decline_code": "generic_decline",
    "message": "Your card was declined.",
}

_ON_THE_CHARGE = (
    "customer",
    "description",
    "receipt_email",
    "shipping",
    "statement_descriptor_suffix",
    "transfer_group",
)
_ECHOED = (
    *_ON_THE_CHARGE,
    "setup_future_usage",
    "statement_descriptor",
    "payment_method_options",
    "confirmation_method",
    "automatic_payment_methods",
    "excluded_payment_method_types",
    "payment_details",
)
_FIXED_ONCE_PAID = ("amount", "capture_method", "currency", "payment_method")
_TEST_CARDS = {
    "Declined": CallOutcome.DECLINE,
    "chargeCustomerFail": CallOutcome.DECLINE,
    "authenticationRequired": CallOutcome.DECLINED_CAPTURE,
    "threeDSecure": CallOutcome.DECLINED_CAPTURE,
}


class Intents:
    def __init__(self, account: Account, events: Events) -> None:
        self.outcome = CallOutcome.OK
        """How a payment goes if one is tried now."""
        self.after_attempt: Callable[[Invoice, Moment], None] = lambda *_: None
        """Is told when a payment of an invoice has been tried, whoever tried it."""
        self._account, self._events = account, events

    def draft(self, params: Params, amount: int, currency: str, version: str, moment: Moment) -> Intent:
        """One that the account does not hold yet."""
        name = self._account.new_id("pi")
        default = "automatic" if version < objects.ASYNC_CAPTURE_FROM else "automatic_async"
        secret = self._account.new_id(f"{name}_secret")
        intent = Intent(name, secret, moment, amount, currency, default, [], {"metadata": {}}, is_hidden=True)
        self.update(intent, params, moment)
        return intent

    def reveal(self, intent: Intent, moment: Moment) -> None:
        if intent.is_hidden:
            intent.is_hidden = False
            self._events.emit(None, self._account.add(intent), moment, {"payment_intent.created": intent})

    def update(self, intent: Intent, params: Params, moment: Moment) -> None:
        if not intent.is_open and any(key in params for key in _FIXED_ONCE_PAID):
            raise _unexpected(intent, "update")
        currency = currencies.code(params.text("currency") or intent.currency)
        amount = params.integer("amount", intent.amount)
        if "amount" in params or "currency" in params:
            currencies.chargeable(amount, currency)
        given = {**params.echoed(*_ECHOED), "metadata": params.metadata(intent.given["metadata"])}
        if "customer" in params:
            self._account.entry("customer", params.text("customer"), params.name("customer"))
        if configuration := params.text("payment_method_configuration"):
            given["payment_method_configuration_details"] = {"id": configuration, "parent": None}
        types = params.texts("payment_method_types") or params.texts("allowed_payment_method_types")
        excluded, url = params.texts("excluded_payment_method_types"), params.text("return_url")
        capture_method = params.text("capture_method", "automatic", "automatic_async", "manual")
        if name := params.text("payment_method"):
            intent.method, intent.status = self._method(name, moment), "requires_confirmation"
        intent.amount, intent.currency, intent.given = amount, currency, intent.given | given
        intent.method_types, intent.return_url = types or intent.method_types, url or intent.return_url
        intent.excluded_types = excluded or intent.excluded_types
        intent.capture_method = capture_method or intent.capture_method

    def confirm(self, intent: Intent, params: Params, moment: Moment) -> None:
        """The shop's doing."""
        if not intent.is_open or intent.session:
            raise _unexpected(intent, "confirm")
        self.update(intent, params, moment)
        if intent.method is None:
            raise _unexpected(intent, "confirm")
        outcome = self.outcome_with(intent.method)
        is_absent = params.text("off_session") in ("one_off", "recurring") or params.flag("off_session")
        can_ask = not (is_absent or params.flag("error_on_requires_action"))
        if outcome is CallOutcome.DECLINED_CAPTURE and can_ask:
            intent.status = "requires_action"
            self._events.emit(None, intent, moment, {"payment_intent.requires_action": intent})
            return
        self.attempt(intent, CallOutcome.DECLINE if outcome is CallOutcome.DECLINED_CAPTURE else outcome, moment)
        if intent.error:
            raise Refusal(status=402, was_executed=True, **intent.error, payment_intent=intent)

    def outcome_with(self, method: str) -> CallOutcome:
        if method in self._account.broken_cards:
            return CallOutcome.DECLINE
        card = self._account.test_cards.get(method, "")
        return next((how for word, how in _TEST_CARDS.items() if word in card), self.outcome)

    def attempt(self, intent: Intent, outcome: CallOutcome, moment: Moment) -> None:
        if intent.invoice is None:
            self._attempt(intent, outcome, moment)
            return
        with self._events.as_one():
            self._attempt(intent, outcome, moment)
            self.after_attempt(intent.invoice, moment)

    def _attempt(self, intent: Intent, outcome: CallOutcome, moment: Moment) -> None:
        """A session's declined capture is a delayed payment that fails: the session is complete, and unpaid."""
        self.reveal(intent, moment)
        method = intent.method = intent.method or catalogue.method(self._account, moment).id
        given = {key: intent.given[key] for key in (*_ON_THE_CHARGE, "metadata") if key in intent.given}
        charge = self._account.add(Charge(self._account.new_id("ch"), moment, intent, intent.amount, method, given))
        intent.charges.append(charge)
        intent.error = None
        saved = self._account.records.get(method)
        if intent.keeps_method and outcome is CallOutcome.OK and isinstance(saved, Entry):
            saved.fields["customer"] = saved.fields["customer"] or intent.given.get("customer")
        is_late = outcome is CallOutcome.PENDING or (
            outcome is CallOutcome.DECLINED_CAPTURE and intent.session is not None
        )
        if is_late and intent.can_pend(self._account.settings):
            intent.status = "processing"
            self._tell(Event.PENDING, charge, moment, "pending", "processing", "completed")
            if outcome is CallOutcome.DECLINED_CAPTURE:
                self.resolve(intent, False, moment)
        elif outcome in (CallOutcome.DECLINE, CallOutcome.DECLINED_CAPTURE):
            self._fail(charge, moment)
        elif intent.is_manual:
            intent.status, charge.status = "requires_capture", "succeeded"
            self._tell(Event.APPROVED, charge, moment, "succeeded", "amount_capturable_updated", "completed")
        else:
            self._succeed(charge, intent.amount, moment, "succeeded", "completed")

    def resolve(self, intent: Intent, completes: bool, moment: Moment) -> None:
        if intent.status == "processing" and completes:
            self._succeed(intent.charges[-1], intent.amount, moment, "succeeded", "async_payment_succeeded")
        elif intent.status == "processing":
            self._fail(intent.charges[-1], moment, "async_payment_failed")

    def book(self, moment: Moment) -> None:
        """What `automatic_async` leaves until after the reply."""
        for charge in self._account.every(Charge):
            if charge.captured and not charge.transaction:
                self._transaction(charge, moment)
                self._events.emit(None, charge.intent, moment, {"charge.updated": charge})

    def capture(self, intent: Intent, params: Params, moment: Moment) -> None:
        amount = params.integer("amount_to_capture", intent.amount, least=1)
        if "final_capture" in params and not params.flag("final_capture"):
            raise NotSimulated("a capture in several parts")
        if intent.status != "requires_capture":
            raise _unexpected(intent, "capture")
        if amount > intent.amount:
            raise Refusal("That is more than can be captured.", code="amount_too_large", param="amount_to_capture")
        for record in (intent, intent.charges[-1]):
            record.given |= params.as_fields(record.given["metadata"], but=("amount_to_capture", "final_capture"))
        self._succeed(intent.charges[-1], amount, moment, "captured", "")

    def cancel(self, intent: Intent, reason: str | None, moment: Moment) -> None:
        if intent.status != "requires_capture" and not intent.is_open:
            raise _unexpected(intent, "cancel")
        intent.status = "canceled"
        intent.given |= {"canceled_at": moment.time // 1000, "cancellation_reason": reason}
        self._events.emit(None, intent, moment, {"payment_intent.canceled": None if intent.is_hidden else intent})

    def lapse(self, intent: Intent, moment: Moment) -> None:
        """Its authorization was not captured in time."""
        self._events.emit(None, intent, moment, {"charge.expired": intent.charges[-1]})
        self.cancel(intent, "automatic", moment)

    def _method(self, name: str, moment: Moment) -> str:
        method = catalogue.method_named(self._account, name, moment)
        uses = (
            charge.intent
            for charge in self._account.every(Charge)
            if charge.method == name and charge.status != "failed"
        )
        if not method.fields["customer"] and any(not use.keeps_method for use in uses):
            message = "This PaymentMethod was previously used without being attached to a Customer."
            raise Refusal(message, param="payment_method")
        return method.id

    def _succeed(self, charge: Charge, amount: int, moment: Moment, on_charge: str, on_session: str) -> None:
        charge.intent.status = charge.status = "succeeded"
        charge.captured, charge.completed = amount, moment
        if charge.intent.capture_method != "automatic_async":
            self._transaction(charge, moment)
        self._tell(Event.CAPTURED, charge, moment, on_charge, "succeeded", on_session)

    def _fail(self, charge: Charge, moment: Moment, on_session: str = "") -> None:
        intent, charge.status = charge.intent, "failed"
        intent.status, intent.method, intent.error = "requires_payment_method", None, {**DECLINED, "charge": charge.id}
        self._tell(Event.DENIED, charge, moment, "failed", "payment_failed", on_session)

    def _tell(
        self, kind: Event, charge: Charge, moment: Moment, on_charge: str, on_intent: str, on_session: str
    ) -> None:
        intent = charge.intent
        session = intent.session if on_session and not intent.invoice else None
        if session:
            session.status = "complete"
        about: dict[str, Record | None] = {
            f"charge.{on_charge}": charge,
            f"payment_intent.{on_intent}": intent,
            f"checkout.session.{on_session}": session,
        }
        self._events.emit(kind, intent, moment, about)

    def _transaction(self, charge: Charge, moment: Moment) -> None:
        fee = min(charge.captured, charge.captured * 29 // 1000 + 30)
        fields = {
            "object": "balance_transaction",
            **nulls("description exchange_rate"),
            **dict.fromkeys(("available_on", "created"), moment.time // 1000),
            **dict.fromkeys(("reporting_category", "type"), "charge"),
            "amount": charge.captured,
            "fee": fee,
            "net": charge.captured - fee,
            "currency": charge.intent.currency,
            "balance_type": "payments",
            "fee_details": [],
            "source": charge.id,
            "status": "pending",
        }
        charge.transaction = self._account.add(Entry(self._account.new_id("txn"), fields)).id


def _unexpected(intent: Intent, verb: str) -> Refusal:
    why = "has already succeeded" if intent.status == "succeeded" else f"has a status of {intent.status}"
    why = "has already been captured" if intent.status == "succeeded" and verb == "capture" else why
    message = f"You cannot {verb} this PaymentIntent because it {why}."
    return Refusal(message, was_executed=True, code="payment_intent_unexpected_state", payment_intent=intent)
