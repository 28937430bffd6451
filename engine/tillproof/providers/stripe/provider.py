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
from tillproof.net.messages import Request, Response, with_query
from tillproof.providers import routing
from tillproof.providers.interface import Dialect, Habits, Notice, Return
from tillproof.providers.stripe import api, catalogue, coupons, currencies, disputes, events, strangers
from tillproof.providers.stripe.facts import payment_of
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Account, Entry, Intent, Session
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
        "create": "POST /v1/(payment_intents|checkout/sessions)",
        "get_order": "GET /v1/.*",
        "patch": "POST /v1/payment_intents/[^/]*",
        "capture": "POST /v1/payment_intents(/.*/(capture|confirm))?",
        "authorize": "POST /v1/payment_intents(/.*/confirm)?",
        "cancel": "POST /.*/(cancel|expire)",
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

    def approve(
        self, payment: str, email: str, moment: Moment, outcome: CallOutcome = CallOutcome.OK
    ) -> Mapping[str, str]:
        self.catch_up(moment)
        intent = self._intent(payment) if payment else None
        if intent is None or (self._is_left_to_the_shop(intent) and intent.status != "requires_action"):
            return {"payment.method": catalogue.method(self._account, moment).id}
        if session := intent.session:
            # Another buyer may have had the last redemption since this page was opened.
            if not (session.discount and any(offer.is_used_up for offer in session.discount.offers)):
                self._api.sessions.pay(session, email, outcome, moment)
        elif intent.is_open:
            self._api.intents.attempt(intent, outcome, moment)
        self._api.intents.book(moment)
        return {}

    def way_back(self, payment: str) -> Return:
        if not payment:
            return Return(None, {"payment.client_secret": "", "payment.method": _MADE_UP_METHOD})
        intent = self._intent(payment)
        secret, url = intent.secret, None
        if session := intent.session:
            secret, page = (
                session.given.get("client_secret", ""),
                session.given.get("success_url") or session.given.get("return_url"),
            )
            url = str(page).replace("{CHECKOUT_SESSION_ID}", session.id) if page else None
        elif intent.return_url:
            status = _REDIRECT_STATUSES.get(intent.status, "failed")
            url = with_query(
                intent.return_url, payment_intent=intent.id, payment_intent_client_secret=secret, redirect_status=status
            )
        return Return(url, {"payment.client_secret": secret, "payment.method": _MADE_UP_METHOD})

    def habits(self, payment: str) -> Habits:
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
        self._api.disputes.open(self._intent(payment), moment)

    def end_dispute(self, payment: str, is_won: bool, moment: Moment) -> None:
        self._api.disputes.end(self._intent(payment), is_won, moment)

    def catch_up(self, moment: Moment) -> None:
        self._api.catch_up(moment)

    def expire(self, moment: Moment) -> None:
        self._api.expiry.force(moment)

    def pay_as_stranger(self, like: str, moment: Moment) -> None:
        strangers.pay(self._api, self._intent(like), moment)

    def payments(self) -> tuple[history.Payment, ...]:
        return tuple(map(payment_of, self._account.payments()))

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

        notices = self._hypothetical(self._intent(payment), kind, time)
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

    def _is_left_to_the_shop(self, intent: Intent) -> bool:
        is_manual = intent.given.get("confirmation_method") == "manual"
        return intent.session is None and (self._settings.shop_confirms or is_manual)

    def _intent(self, payment: str) -> Intent:
        record = self._account.records[payment]
        assert isinstance(record, Session | Intent)
        return record.intent if isinstance(record, Session) else record


def _lifetime(session: Session) -> int:
    """In minutes, rounded up."""
    return -((session.made.time // 1000 - int(session.given["expires_at"])) // 60)


def _post(path: str, body: bytes, signature: str | None) -> Request:
    return Request("POST", path, (*_SENDER, *([("Stripe-Signature", signature)] if signature else [])), body)
