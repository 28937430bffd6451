"""PayPal as the runner sees it: the API, and what buyers and forgers can do around it."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from random import Random

from tillproof.core import history
from tillproof.core.cases import CallOutcome, Event, Forgery
from tillproof.core.money import Money
from tillproof.net.authority import Authority
from tillproof.net.messages import Headers, Request, Response, with_query
from tillproof.providers import routing
from tillproof.providers.interface import Dialect, Habits, Json, Notice, Return
from tillproof.providers.paypal import api, disputes, forger, signing, webhooks
from tillproof.providers.paypal.amounts import written
from tillproof.providers.paypal.orders import Orders
from tillproof.providers.paypal.records import ORDER_LIFE, Order, Refund
from tillproof.providers.paypal.settings import Settings
from tillproof.providers.paypal.signing import Signer
from tillproof.services.http.interface import Applied, Moment

DIALECT = Dialect(
    settings={
        "paypal.client_id": api.CLIENT_ID,
        "paypal.client_secret": api.CLIENT_SECRET,
        "paypal.webhook_id": webhooks.WEBHOOK_ID,
    },
    credentials=("paypal.client_id", "paypal.client_secret"),
    payment_values=("payment.payer_id",),
    calls={
        "create": "POST /v2/checkout/orders",
        "get_order": "GET /v2/checkout/orders/[^/]*",
        "patch": "PATCH .*",
        "capture": "POST /.*/capture",
        "authorize": "POST /.*/authorize",
        "get_capture": "GET /v2/payments/captures/.*",
        "refund": "POST /.*/refund",
        "verify": "POST /.*/verify-webhook-signature",
    },
    forgeries=(Forgery.UNSIGNED, Forgery.WRONG_KEY, Forgery.ALTERED, Forgery.OWN_CERTIFICATE),
    dispute_openings=(disputes.OPENED,),
    dispute_endings=(disputes.ENDED,),
)

_HOSTS = tuple(f"{host}{mode}.paypal.com" for host in ("api-m", "api", "www") for mode in ("", ".sandbox"))
_MADE_UP_PAYER = "2222222222222"
_OUTCOMES = {Event.PENDING: CallOutcome.PENDING, Event.DENIED: CallOutcome.DECLINED_CAPTURE}
_SENDER = (("Content-Type", "application/json"), ("User-Agent", "PayPal/AUHD-214.0-58544216"))


class PayPal:
    name = "PayPal"
    hosts = (*_HOSTS, *forger.HOSTS)
    dialect = DIALECT
    billing = None
    label = staticmethod(routing.label)
    approval = "approved"
    pays_without_beginning = False

    def __init__(self, authority: Authority, account: Settings) -> None:
        self._account = account
        key = signing.key_of("PayPal")
        self._signer = Signer(key, authority.certify(key, signing.SIGNER_NAME))
        self.begin_run(Random(0))

    def begin_run(self, random: Random) -> None:
        self._random = random
        self._api = api.Api(random, self._signer, self._account)

    def operation(self, request: Request) -> str | None:
        return api.operation(request)

    def apply(self, request: Request, moment: Moment) -> Applied:
        return self._api.apply(request, moment)

    def error(self, status: int) -> Response:
        return self._api.error(status)

    def arrange(self, outcome: CallOutcome) -> None:
        self._api.orders.payments.outcome = outcome

    def approve(
        self, payment: str, email: str, moment: Moment, outcome: CallOutcome = CallOutcome.OK
    ) -> Mapping[str, str]:
        """A buyer who is declined here is still on PayPal's pages, and has approved nothing."""
        self.catch_up(moment)
        if outcome is not CallOutcome.DECLINE:
            self.arrange(outcome)
            self._api.orders.approve(self._api.orders.find(payment), email, moment)
            self.arrange(CallOutcome.OK)
        return self.way_back(payment).values

    def way_back(self, payment: str) -> Return:
        order = self._api.orders.find(payment)
        payer = order.payer["payer_id"] if order.payer else _MADE_UP_PAYER
        url = order.context.get("return_url")
        return Return(with_query(str(url), token=order.id, PayerID=payer) if url else None, {"payment.payer_id": payer})

    def habits(self, payment: str) -> Habits:
        order = self._api.orders.find(payment)
        types = frozenset((name, kind) for name, (kind, _, _) in webhooks.TYPES.items() if kind)
        return Habits(
            "approve" if order.is_taken_on_approval else "capture",
            can_pend=True,
            events=types,
            lifetime=ORDER_LIFE // 60_000,
            approval_expires=not order.is_taken_on_approval,
            may_refuse_twins=True,
            has_strangers=True,
            uses_tokens=True,
        )

    def has_pending(self) -> bool:
        return any(made.status == "PENDING" for order in self._api.orders.all.values() for made in order.captures)

    def resolve(self, completes: bool, moment: Moment) -> None:
        for order in self._api.orders.all.values():
            self._api.orders.payments.resolve(order, completes, moment)

    def refund(self, payment: str, minor: int, moment: Moment) -> None:
        order = self._api.orders.find(payment)
        for capture in order.completed:
            if not capture.is_charged_back and (share := min(minor, capture.left)):
                body = {"amount": written(Money(share, capture.amount.currency))}
                self._api.orders.refunds.make(order, capture, body, moment)
                minor -= share

    def pend_refunds(self) -> None:
        self._api.orders.refunds.pend = True

    def has_pending_refunds(self) -> bool:
        return any(made.status == "PENDING" for order in self._api.orders.all.values() for made in order.refunds)

    def end_refunds(self, succeed: bool, moment: Moment) -> None:
        self._api.orders.refunds.pend = False
        for order in self._api.orders.all.values():
            self._api.orders.refunds.end(order, succeed, moment)

    def open_dispute(self, payment: str, moment: Moment) -> None:
        self._api.orders.disputes.open(self._api.orders.find(payment), moment)

    def end_dispute(self, payment: str, is_won: bool, moment: Moment) -> None:
        self._api.orders.disputes.end(self._api.orders.find(payment), is_won, moment)

    def catch_up(self, moment: Moment) -> None:
        self._api.orders.expire(moment.time, moment)

    def expire(self, moment: Moment) -> None:
        self._api.orders.expire(math.inf, moment)

    def pay_as_stranger(self, like: str, moment: Moment) -> None:
        self._api.orders.pay_as_stranger(self._api.orders.find(like), moment)

    def payments(self) -> tuple[history.Payment, ...]:
        return tuple(map(_payment, self._api.orders.shops))

    def notices(self) -> Sequence[Notice]:
        return self._api.webhooks.notices

    def reissued(self, notice: Notice) -> Notice:
        """PayPal's events keep their ids."""
        return notice

    def delivery(self, notice: Notice, path: str, time: int) -> Request:
        sandbox = self._api.orders.find(notice.payment).sandbox
        return Request("POST", path, (*_SENDER, *self._api.webhooks.signature(notice.body, sandbox, time)), notice.body)

    def forgeries(self, payment: str, kind: Event, how: Forgery, path: str, time: int) -> list[tuple[Notice, Request]]:
        order = self._api.orders.find(payment)
        notice = self._hypothetical(order, kind, time)
        sign = self._api.webhooks.signature
        headers: Headers = ()
        if how is Forgery.WRONG_KEY:
            headers = sign(notice.body, order.sandbox, time, forger.signer())
        elif how is Forgery.OWN_CERTIFICATE:
            headers = sign(notice.body, order.sandbox, time, forger.signer(), forger.certificate_url(order.sandbox))
        elif how is Forgery.ALTERED:
            # PayPal really signed such an event, but another one.
            headers = sign(notice.body.replace(notice.id.encode(), notice.id[::-1].encode()), order.sandbox, time)
        return [(notice, Request("POST", path, (*_SENDER, *headers), notice.body))]

    def _hypothetical(self, order: Order, kind: Event, time: int) -> Notice:
        """The event that PayPal would send if that had happened to the order."""
        notices: list[Notice] = []

        def emit(event_type: str, order: Order, resource: Json, time: int, *, has_kind: bool = True) -> None:
            notices.append(self._api.webhooks.compose(event_type, order, resource, time))

        orders = Orders(self._random, emit, self._account)
        orders.payments.outcome = _OUTCOMES.get(kind, CallOutcome.OK)
        copy, moment = deepcopy(order), Moment(time, -1)
        for capture in copy.captures:
            capture.dispute = None
        # A forged refund names the real capture, where there is one, or the shop would find no order for it.
        if not (kind is Event.REFUNDED and any(capture.left for capture in copy.completed)):
            copy = replace(
                copy, intent="CAPTURE", payer=None, approved=None, captures=[], captures_on_approval=True, expired=None
            )
            orders.approve(copy, "forger@example.com", moment)
        if kind is Event.REFUNDED:
            orders.refunds.make(copy, next(capture for capture in copy.completed if capture.left), {}, moment)
        return next(notice for notice in notices if notice.kind is kind)


def simulator(settings: Json, authority: Authority) -> PayPal:
    return PayPal(authority, Settings(**settings))


def _payment(order: Order) -> history.Payment:
    captures = tuple(history.Capture(c.id, c.amount, c.completed.at) for c in order.captures if c.completed)
    unpaid = [capture.status for capture in order.captures if not capture.completed]
    status = f"{order.status}, capture {unpaid[-1]}" if unpaid and not captures else order.status
    expired = order.expired or next((made.expired for made in order.authorizations if made.expired), None)
    return history.Payment(
        order.id,
        order.made.buyer,
        order.amount,
        f"{status}, expired" if expired else status,
        captures,
        refunds=tuple(_refund(made) for made in order.refunds if made.status != "FAILED" and not made.is_reversal),
        other_ids=(*(made.id for made in order.authorizations), *(made.id for made in order.captures)),
        failed_refunds=tuple(_refund(made) for made in order.refunds if made.status == "FAILED"),
        charged_back_at=next((made.made.at for made in order.refunds if made.is_reversal), None),
        expired_at=expired.at if expired else None,
    )


def _refund(made: Refund) -> history.Refund:
    return history.Refund(made.id, made.amount, made.made.at)
