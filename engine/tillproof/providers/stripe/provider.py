"""Stripe as the runner sees it: the API, and what buyers and forgers can do around it."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from random import Random

from tillproof.core import history
from tillproof.core.cases import CallOutcome, Event, Forgery
from tillproof.core.money import Money
from tillproof.net.authority import Authority
from tillproof.net.messages import Request, Response, with_query
from tillproof.providers import routing
from tillproof.providers.interface import Dialect, Habits, Json, Notice, Return
from tillproof.providers.stripe import api, catalogue, coupons, currencies, disputes, events, facts, strangers
from tillproof.providers.stripe.billing import imagined
from tillproof.providers.stripe.billing.cycle import TIME_TO_PAY
from tillproof.providers.stripe.billing.office import Office
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Account, Entry, Intent, Session, Setup, Subscription
from tillproof.providers.stripe.settings import Settings
from tillproof.services.http.interface import Applied, Moment

DIALECT = Dialect(
    settings={
        "stripe.secret_key": api.SECRET_KEY,
        "stripe.publishable_key": api.PUBLISHABLE_KEY,
        "stripe.webhook_secret": events.SECRET,
        "stripe.old_webhook_secret": events.OLD_SECRET,
    },
    credentials=("stripe.secret_key",),
    payment_values=("payment.client_secret", "payment.method"),
    calls={
        "create": "POST /v1/(payment_intents|checkout/sessions|setup_intents|subscriptions)",
        "get_order": "GET /v1/.*",
        "patch": "POST /v1/(payment_intents|subscriptions)/[^/]*",
        "capture": "POST /v1/payment_intents(/.*/(capture|confirm))?|POST /v1/(subscriptions|invoices/.*/pay)",
        "authorize": "POST /v1/payment_intents(/.*/confirm)?",
        "cancel": "POST /.*/(cancel|expire)|DELETE /v1/subscriptions/.*",
        "refund": "POST /v1/refunds",
    },
    forgeries=(Forgery.UNSIGNED, Forgery.WRONG_KEY, Forgery.ALTERED, Forgery.STALE),
    dispute_openings=disputes.OPENINGS,
    dispute_endings=(disputes.ENDING,),
)

_MADE_UP_METHOD = "pm_3MadeUpByTheBuyer000000"
_MOST_KEPT = 1000
"""A shop that makes a price for each sale needs none of them again."""
_STALE_MS = 3600 * 1000
_OUTCOMES = {Event.PENDING: CallOutcome.PENDING, Event.DENIED: CallOutcome.DECLINED_CAPTURE}
_REDIRECT_STATUSES = {"succeeded": "succeeded", "requires_capture": "succeeded", "processing": "processing"}
_SENDER = (
    ("Content-Type", "application/json; charset=utf-8"),
    ("User-Agent", "Stripe/1.0 (+https://stripe.com/docs/webhooks)"),
)


class Stripe:
    name = "Stripe"
    hosts = ("api.stripe.com",)
    dialect = DIALECT
    label = staticmethod(routing.label)
    approval = "confirmed the payment"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._account = Account(settings, Random(0))
        self._lasting: dict[str, Entry] = {}
        long_ago = Moment(0, -1)
        for name, form in settings.prices.items():
            catalogue.price(self._account, Params(form), long_ago, name=name)
        for name, form in settings.coupons.items():
            coupons.coupon(self._account, Params({**form, "id": name}), long_ago)
        for name, form in settings.promotion_codes.items():
            coupons.promotion_code(self._account, Params(form), long_ago, name=name)
        self.begin_run(Random(0))

    def begin_run(self, random: Random) -> None:
        lasting = self._lasting | {entry.id: entry for entry in self._account.every(Entry) if entry.lasts}
        self._lasting = {name: entry.restored() for name, entry in islice(lasting.items(), _MOST_KEPT)}
        self._random, self._account = random, Account(self._settings, random)
        self._account.records.update(self._lasting)
        self._api = api.Api(self._account, Random(random.random()))

    def operation(self, request: Request) -> str | None:
        return self._api.operation(request)

    def apply(self, request: Request, moment: Moment) -> Applied:
        return self._api.apply(request, moment)

    def error(self, status: int) -> Response:
        return self._api.error(status)

    def arrange(self, outcome: CallOutcome) -> None:
        self._api.intents.outcome = outcome

    @property
    def pays_without_beginning(self) -> bool:
        return self._settings.shop_confirms

    @property
    def billing(self) -> Office:
        return self._api.office

    def approve(
        self, payment: str, email: str, moment: Moment, outcome: CallOutcome = CallOutcome.OK
    ) -> Mapping[str, str]:
        self.catch_up(moment)
        return self._approve(self._api, payment, email, moment, outcome)

    def _approve(self, on: api.Api, payment: str, email: str, moment: Moment, outcome: CallOutcome) -> dict[str, str]:
        asked = _asked_of_the_buyer(on.account, payment)
        if isinstance(asked, Setup):
            on.office.setups.attempt(asked, catalogue.method(on.account, moment), outcome, moment)
            return {"payment.method": asked.method or _MADE_UP_METHOD}
        if asked is None or (self._is_left_to_the_shop(asked) and asked.status != "requires_action"):
            return {"payment.method": catalogue.method(on.account, moment).id}
        if session := asked.session:
            # Another buyer may have had the last redemption since this page was opened.
            if not (session.discount and any(offer.is_used_up for offer in session.discount.offers)):
                on.sessions.pay(session, email, outcome, moment)
        elif asked.is_open:
            on.intents.attempt(asked, outcome, moment)
        on.intents.book(moment)
        return {}

    def way_back(self, payment: str) -> Return:
        asked = _asked_of_the_buyer(self._account, payment)
        secret, url = asked.secret if asked else "", None
        if isinstance(asked, Intent) and (session := asked.session):
            secret = session.given.get("client_secret", "")
            page = session.given.get("success_url") or session.given.get("return_url")
            url = str(page).replace("{CHECKOUT_SESSION_ID}", session.id) if page else None
        elif isinstance(asked, Intent) and asked.return_url:
            status = _REDIRECT_STATUSES.get(asked.status, "failed")
            url = with_query(
                asked.return_url, payment_intent=asked.id, payment_intent_client_secret=secret, redirect_status=status
            )
        return Return(url, {"payment.client_secret": secret, "payment.method": _MADE_UP_METHOD})

    def habits(self, payment: str) -> Habits:
        if subscription := self._account.subscription_of(payment):
            return self._habits_of(subscription)
        intent = self._intent(payment)
        call = "authorize" if intent.is_manual else "capture"
        types = frozenset((notice.type, kind) for kind in Event for notice in self._hypothetical(intent, kind, 0))
        decided_by = call if self._is_left_to_the_shop(intent) else "approve"
        return Habits(
            decided_by,
            intent.can_pend(self._settings),
            types,
            reissues=True,
            lifetime=_lifetime(intent.session) if intent.session else None,
            approval_expires=intent.is_manual,
            has_strangers=self._settings.shared_account,
        )

    def _habits_of(self, subscription: Subscription) -> Habits:
        begun, first = self._account.records[subscription.payment], subscription.invoices[0]
        session = begun if isinstance(begun, Session) else None
        is_shops = begun is not subscription and not (session and session.subscription)
        types = {(one.type, one.kind) for one in self.notices() if one.payment == subscription.payment and one.kind}
        types |= {("customer.subscription.updated", Event.CHANGED), ("customer.subscription.deleted", Event.ENDED)}
        if first.due:
            types |= {("charge.failed", Event.DENIED), ("payment_intent.payment_failed", Event.DENIED)}
            types |= {("charge.refunded", Event.REFUNDED), ("refund.created", Event.REFUNDED)}
        if first.due and subscription.waits_for_payment:
            types.add(("invoice.payment_failed", Event.DENIED))
        waits = first.due and subscription.waits_for_payment
        return Habits(
            "capture" if is_shops or (self._settings.shop_confirms and not session) else "approve",
            can_pend=False,
            events=frozenset(types),
            reissues=True,
            lifetime=_lifetime(session) if session else TIME_TO_PAY // 60 if waits else None,
            has_strangers=self._settings.shared_account and session is not None and not session.setup,
            subscribes=True,
            has_trial=subscription.trial_end is not None,
        )

    def has_pending(self) -> bool:
        return any(intent.status == "processing" for intent in self._account.every(Intent))

    def resolve(self, completes: bool, moment: Moment) -> None:
        for intent in self._account.every(Intent):
            self._api.intents.resolve(intent, completes, moment)
        self._api.intents.book(moment)

    def refund(self, payment: str, minor: int, moment: Moment) -> None:
        intent = self._intent(payment)
        if amount := currencies.amount_of(Money(minor, intent.currency.upper())):
            self._api.refunds.create(intent, Params({"amount": str(amount)}), moment)

    def pend_refunds(self) -> None:
        self._api.refunds.first_status = "pending"

    def has_pending_refunds(self) -> bool:
        return bool(self._api.refunds.pending())

    def end_refunds(self, succeed: bool, moment: Moment) -> None:
        self._api.refunds.end(succeed, moment)

    def open_dispute(self, payment: str, moment: Moment) -> None:
        if intent := self._charged(payment):
            self._api.disputes.open(intent, moment)

    def end_dispute(self, payment: str, is_won: bool, moment: Moment) -> None:
        if intent := self._charged(payment):
            self._api.disputes.end(intent, is_won, moment)

    def catch_up(self, moment: Moment) -> None:
        self._api.catch_up(moment)

    def expire(self, moment: Moment) -> None:
        self._api.expiry.force(moment)
        for subscription in self._account.every(Subscription):
            if subscription.status == "incomplete":
                self.billing.subscriptions.expire(subscription, moment)

    def pay_as_stranger(self, like: str, moment: Moment) -> None:
        strangers.pay(self._api, self._intent(like), moment)

    def payments(self) -> tuple[history.Payment, ...]:
        return facts.payments(self._account)

    def notices(self) -> Sequence[Notice]:
        return self._api.events.notices

    def reissued(self, notice: Notice) -> Notice:
        fields = json.loads(notice.body) | {"id": self._account.new_id("evt")}
        return replace(notice, id=self._account.add(Entry(fields["id"], fields)).id, body=events.encoded(fields))

    def delivery(self, notice: Notice, path: str, time: int) -> Request:
        secrets = [events.SECRET, events.OLD_SECRET] if self._settings.rotating_secret else [events.SECRET]
        return _post(path, notice.body, events.signature(notice.body, time, secrets))

    def forgeries(self, payment: str, kind: Event, how: Forgery, path: str, time: int) -> list[tuple[Notice, Request]]:
        def signature(body: bytes) -> str | None:
            if how is Forgery.UNSIGNED:
                return None
            if how is Forgery.ALTERED:
                body = body.replace(b'"livemode"', b'"other": 1, "livemode"')
            secret = "whsec_forger" if how is Forgery.WRONG_KEY else events.SECRET
            return events.signature(body, time - _STALE_MS if how is Forgery.STALE else time, [secret])

        begun = self._account.records[payment]
        if isinstance(begun, Intent) or (isinstance(begun, Session) and begun.mode == "payment"):
            notices = self._hypothetical(self._intent(payment), kind, time)
        else:
            notices = self._imagined(payment, kind, Moment(time, -1))
        return [(notice, _post(path, notice.body, signature(notice.body))) for notice in notices]

    def _hypothetical(self, real: Intent, kind: Event, time: int) -> list[Notice]:
        """The events that Stripe would send if that had happened to the payment."""
        other, moment = api.Api(Account(self._settings, self._random), self._random), Moment(time, -1)
        intent, outcome = deepcopy(real), _OUTCOMES.get(kind, CallOutcome.OK)
        for charge in intent.charges:
            charge.refunds, charge.dispute = [], None
        # A forged refund names the real charge, where there is one, or the shop might find no order for it.
        if kind is Event.REFUNDED and intent.status == "succeeded":
            other.refunds.create(intent, Params({}), moment)
            return [notice for notice in other.events.notices if notice.kind is kind]
        intent.status, intent.charges = "requires_payment_method", []
        if intent.session:
            intent.session.status = "open"
            other.sessions.pay(intent.session, "forger@example.com", outcome, moment)
        else:
            other.intents.attempt(intent, outcome, moment)
        if intent.status == "requires_capture":
            other.intents.capture(intent, Params({}), moment)
        if kind is Event.REFUNDED and intent.paid_charge:
            other.refunds.create(intent, Params({}), moment)
        return [notice for notice in other.events.notices if notice.kind is kind]

    def _imagined(self, payment: str, kind: Event, moment: Moment) -> list[Notice]:
        """The same for a subscription. If its first invoice is paid, the news is of a later one."""
        other = imagined.twin(self._account, self._random)
        subscription = other.account.subscription_of(payment)
        if subscription is None or subscription.status == "incomplete":
            self._approve(other, payment, "forger@example.com", moment, _OUTCOMES.get(kind, CallOutcome.OK))
        elif kind is not Event.REFUNDED:
            imagined.befall(other, subscription, kind, moment)
        elif (intent := _last_paid(subscription)) and intent.paid_charge and not intent.paid_charge.refunds:
            other.refunds.create(intent, Params({}), moment)
        return [notice for notice in other.events.notices if notice.kind is kind]

    def _is_left_to_the_shop(self, intent: Intent) -> bool:
        is_manual = intent.given.get("confirmation_method") == "manual"
        return intent.session is None and (self._settings.shop_confirms or is_manual)

    def _charged(self, payment: str) -> Intent | None:
        """A trial has taken no money yet."""
        subscription = self._account.subscription_of(payment)
        return _last_paid(subscription) if subscription else self._intent(payment)

    def _intent(self, payment: str) -> Intent:
        """The one that has its money, or would have."""
        subscription = self._account.subscription_of(payment)
        intent = (subscription and _last_paid(subscription)) or _asked_of_the_buyer(self._account, payment)
        assert isinstance(intent, Intent)
        return intent


def simulator(settings: Json, authority: Authority) -> Stripe:
    return Stripe(Settings(**settings))


def _asked_of_the_buyer(account: Account, payment: str) -> Intent | Setup | None:
    begun = account.records.get(payment)
    if isinstance(begun, Subscription):
        return begun.invoices[0].intent or (begun.setup if begun.setup and begun.setup.is_shown else None)
    assert begun is None or isinstance(begun, Session | Intent | Setup)
    return begun.intent if isinstance(begun, Session) else begun


def _last_paid(subscription: Subscription) -> Intent | None:
    return next((one.intent for one in reversed(subscription.invoices) if one.intent and one.status == "paid"), None)


def _lifetime(session: Session) -> int:
    """In minutes, rounded up."""
    return -((session.made.time // 1000 - int(session.given["expires_at"])) // 60)


def _post(path: str, body: bytes, signature: str | None) -> Request:
    return Request("POST", path, (*_SENDER, *([("Stripe-Signature", signature)] if signature else [])), body)
