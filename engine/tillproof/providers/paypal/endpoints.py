"""What each endpoint does, and what a repeated PayPal-Request-Id does to it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from tillproof.core.cases import CallOutcome
from tillproof.net import reading
from tillproof.net.messages import Request
from tillproof.providers.interface import Json
from tillproof.providers.paypal import patching, resources
from tillproof.providers.paypal.errors import Refusal
from tillproof.providers.paypal.orders import Orders
from tillproof.providers.paypal.records import Order, Refund
from tillproof.providers.paypal.request_ids import Done, Key, RequestIds
from tillproof.providers.paypal.webhooks import Webhooks
from tillproof.services.http.interface import Moment

ROUTES = {
    "POST /v2/checkout/orders": "create",
    "GET /v2/checkout/orders/*": "get_order",
    "PATCH /v2/checkout/orders/*": "patch",
    "POST /v2/checkout/orders/*/capture": "capture",
    "POST /v2/checkout/orders/*/authorize": "authorize",
    "GET /v2/payments/authorizations/*": "get_authorization",
    "POST /v2/payments/authorizations/*/capture": "capture_authorized",
    "POST /v2/payments/authorizations/*/void": "void",
    "GET /v2/payments/captures/*": "get_capture",
    "POST /v2/payments/captures/*/refund": "refund",
    "GET /v2/payments/refunds/*": "get_refund",
    "GET /v1/customer/disputes/*": "get_dispute",
    "POST /v1/notifications/verify-webhook-signature": "verify",
    "GET /v1/notifications/webhooks-events/*": "get_event",
    "POST /v1/notifications/webhooks-events/*/resend": "resend",
}

# PayPal says that any twin may fail, but gives the error only for these. Another fails only where a case asks for
# that, since to refuse it every time would hide the races that follow when both succeed.
_KNOWN_TO_CONFLICT = ("refund", "void")
_CONFLICT = "a call whose twin is in flight gets 409 PREVIOUS_REQUEST_IN_PROGRESS"

Reply = tuple[int, Json | None]
_Made = TypeVar("_Made")


@dataclass
class Call:
    request: Request
    moment: Moment
    id: str
    """The one in the path."""
    order: Order | None = None
    """What it turned out to be about."""
    is_replay: bool = False
    assumes: str | None = None
    end: Callable[[], None] = lambda: None

    @property
    def parsed(self) -> object:
        try:
            return reading.json_of(self.request.body or b"{}")
        except ValueError:
            raise Refusal("MALFORMED_REQUEST_JSON") from None

    @property
    def body(self) -> Json:
        if not isinstance(parsed := self.parsed, dict):
            raise Refusal("MALFORMED_REQUEST_JSON")
        return parsed

    @property
    def wants_whole(self) -> bool:
        return "return=representation" in (self.request.header("prefer") or "")

    def shown(self, whole: Json) -> Json:
        return whole if self.wants_whole else {key: whole[key] for key in ("id", "status", "links")}


class Endpoints:
    def __init__(self, orders: Orders, webhooks: Webhooks) -> None:
        self._orders, self._payments, self._webhooks = orders, orders.payments, webhooks
        self._request_ids = RequestIds()

    def create(self, call: Call) -> Reply:
        sandbox = ".sandbox." in call.request.host
        call.order = self._once(call, "create", lambda: self._orders.create(call.body, sandbox, call.moment))
        return self._order_reply(call, call.order)

    def get_order(self, call: Call) -> Reply:
        order = self._living(call)
        call.assumes = _about_reversals(order.refunds)
        return 200, resources.order(order)

    def patch(self, call: Call) -> Reply:
        patching.patch(self._living(call), call.parsed)
        return 204, None

    def capture(self, call: Call) -> Reply:
        order = self._living(call)
        self._once(call, "capture", lambda: self._orders.capture(order, call.moment))
        return self._order_reply(call, order)

    def authorize(self, call: Call) -> Reply:
        order = self._living(call)
        self._once(call, "authorize", lambda: self._orders.authorize(order, call.moment))
        return self._order_reply(call, order)

    def get_authorization(self, call: Call) -> Reply:
        call.order, authorization = self._orders.find_in(call.id, lambda order: order.authorizations)
        return 200, resources.authorization(call.order, authorization)

    def capture_authorized(self, call: Call) -> Reply:
        order, authorization = self._orders.find_in(call.id, lambda order: order.authorizations)
        call.order = order
        made = self._once(call, "capture", lambda: self._payments.capture(order, authorization, call.body, call.moment))
        return 201, call.shown(resources.capture(order, made))

    def void(self, call: Call) -> Reply:
        order, authorization = self._orders.find_in(call.id, lambda order: order.authorizations)
        call.order = order
        self._once(call, "void", lambda: self._payments.void(order, authorization, call.moment))
        return (200, resources.authorization(order, authorization)) if call.wants_whole else (204, None)

    def get_capture(self, call: Call) -> Reply:
        call.order, capture = self._orders.find_in(call.id, lambda order: order.captures)
        call.assumes = _about_reversals(capture.refunds)
        return 200, resources.capture(call.order, capture)

    def refund(self, call: Call) -> Reply:
        order, capture = self._orders.find_in(call.id, lambda order: order.captures)
        call.order = order
        made = self._once(call, "refund", lambda: self._orders.refunds.make(order, capture, call.body, call.moment))
        return 201, call.shown(resources.refund(order, capture, made))

    def get_refund(self, call: Call) -> Reply:
        call.order, refund = self._orders.find_in(call.id, lambda order: order.refunds)
        capture = next(capture for capture in call.order.captures if refund in capture.refunds)
        return 200, resources.refund(call.order, capture, refund)

    def get_dispute(self, call: Call) -> Reply:
        call.order, dispute = self._orders.find_in(
            call.id, lambda order: [c.dispute for c in order.captures if c.dispute]
        )
        capture = next(capture for capture in call.order.captures if capture.dispute is dispute)
        return 200, resources.dispute(call.order, capture, dispute)

    def verify(self, call: Call) -> Reply:
        return 200, {"verification_status": "SUCCESS" if self._webhooks.verify(call.body) else "FAILURE"}

    def get_event(self, call: Call) -> Reply:
        return 200, json.loads(self._webhooks.find(call.id).body)

    def resend(self, call: Call) -> Reply:
        notice = self._webhooks.find(call.id)
        self._webhooks.notices.append(notice)
        return 202, json.loads(notice.body)

    def _living(self, call: Call) -> Order:
        """To the shop, an order that has expired never was."""
        call.order = self._orders.find(call.id)
        if call.order.expired:
            raise Refusal("INVALID_RESOURCE_ID")
        return call.order

    def _once(self, call: Call, action: str, act: Callable[[], _Made]) -> _Made:
        """A request id that has succeeded gives what it made, as that is now, whatever the body says this time."""
        api = "payments" if "/payments/" in call.request.path else "checkout"
        key = Key(api, action, call.id, call.request.header("paypal-request-id") or "")
        done = self._request_ids.recall(key, call.moment.time)
        is_refused = action in _KNOWN_TO_CONFLICT or self._orders.payments.outcome is CallOutcome.CONFLICT
        if done and done.is_in_flight and is_refused:
            raise Refusal("PREVIOUS_REQUEST_IN_PROGRESS", assumes=None if action in _KNOWN_TO_CONFLICT else _CONFLICT)
        if done and isinstance(done.made, Order) and done.made.expired:
            done, call.assumes = None, "a create that reuses the request id of an expired order makes a new order"
        call.is_replay = done is not None
        if done is None:
            self._request_ids.keep(key, done := Done(call.request.body, act(), call.moment.time))
            call.end = done.end
        if action == "refund" and done.body != call.request.body:
            call.assumes = "a refund that reuses a request id with another body gets the first refund back"
        return done.made  # type: ignore[no-any-return]

    def _order_reply(self, call: Call, order: Order) -> Reply:
        status = 200 if call.is_replay or order.status == "PAYER_ACTION_REQUIRED" else 201
        return status, resources.order(order) if call.wants_whole else resources.minimal_order(order)


def _about_reversals(refunds: list[Refund]) -> str | None:
    is_reversed = any(refund.is_reversal for refund in refunds)
    return "a capture that a chargeback took is shown as refunded" if is_reversed else None
