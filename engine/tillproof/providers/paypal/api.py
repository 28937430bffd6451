"""PayPal's REST API without I/O: a request goes in, and what it did comes out."""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from tillproof.net.messages import Request, Response, route_of
from tillproof.providers.interface import Applied, Moment
from tillproof.providers.paypal import resources, webhooks
from tillproof.providers.paypal.errors import Json, NotSimulated, Refusal
from tillproof.providers.paypal.ids import new_hex, timestamp
from tillproof.providers.paypal.orders import Orders
from tillproof.providers.paypal.records import Order
from tillproof.providers.paypal.signing import Signer

CLIENT_ID = "AZ-simulated-client-id"
CLIENT_SECRET = "EL-simulated-client-secret"
TOKEN = "A21AA-simulated-access-token"
TOKEN_PATH = "/v1/oauth2/token"
CERTIFICATE_PATH = "/v1/notifications/certs/"

_BASIC = f"basic {base64.b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}"


@dataclass
class _Call:
    request: Request
    moment: Moment
    id: str
    """The one in the path."""
    order: Order | None = None
    """What it turned out to be about."""

    @property
    def sandbox(self) -> bool:
        return ".sandbox." in (self.request.header("host") or "")

    @property
    def body(self) -> Json:
        try:
            parsed = json.loads(self.request.body or b"{}")
        except (ValueError, RecursionError):
            raise Refusal("MALFORMED_REQUEST_JSON") from None
        if not isinstance(parsed, dict):
            raise Refusal("MALFORMED_REQUEST_JSON")
        return parsed

    def shown(self, order: Order) -> Json:
        whole = "return=representation" in (self.request.header("prefer") or "")
        return resources.order(order) if whole else resources.minimal_order(order)


_Reply = tuple[int, Json]


class Api:
    def __init__(self, random: Random, signer: Signer) -> None:
        self.webhooks = webhooks.Webhooks(random, signer)
        self.orders = Orders(random, self.webhooks.emit)
        self._signer = signer
        self._replays: dict[tuple[str, str], Order] = {}
        # Apart, because tokens are fetched only by a cold shop, and must not shift the ids that follow.
        self._noise = Random(random.random())
        self._routes: dict[str, Callable[[_Call], _Reply]] = {
            "POST /v2/checkout/orders": self._create,
            "GET /v2/checkout/orders/*": self._get_order,
            "POST /v2/checkout/orders/*/capture": self._capture,
            "GET /v2/payments/captures/*": self._get_capture,
            "POST /v1/notifications/verify-webhook-signature": self._verify,
            "GET /v1/notifications/webhooks-events/*": self._get_event,
            "POST /v1/notifications/webhooks-events/*/resend": self._resend,
        }

    def apply(self, request: Request, moment: Moment) -> Applied:
        line = f"{request.method} {re.sub('/+', '/', request.path).rstrip('/')}"
        if line == f"GET {CERTIFICATE_PATH}{webhooks.CERTIFICATE}":
            return Applied(
                Response(200, (("Content-Type", "application/x-pem-file"),), self._signer.certificate), "200"
            )
        if line == f"POST {TOKEN_PATH}":
            return self._plain(*self._token(request, moment))
        try:
            for pattern, handler in self._routes.items():
                if found := re.fullmatch(pattern.replace("*", "([^/]+)"), line):
                    return self._serve(handler, _Call(request, moment, "".join(found.groups())))
            raise NotSimulated(f"{request.method} {route_of(request.target)}")
        except NotSimulated as lacking:
            body = {"name": "NOT_IMPLEMENTED", "message": f"tillproof does not simulate {lacking}."}
            return Applied(self._response(501, body), "501", lacks=str(lacking))

    def _serve(self, handler: Callable[[_Call], _Reply], call: _Call) -> Applied:
        if _credentials(call.request) not in (_BASIC, f"bearer {TOKEN}"):
            return self._plain(
                401, {"error": "invalid_token", "error_description": "Token signature verification failed"}
            )
        paid_before = {order.id for order in self.orders.all.values() if order.is_paid}
        try:
            status, body = handler(call)
            outcome, says_paid = f"{status} {body.get('status', body.get('verification_status', ''))}", True
        except Refusal as refusal:
            status, body = refusal.status, refusal.body(new_hex(self._noise, 13))
            outcome, says_paid = f"{status} {refusal.issue}", refusal.issue == "ORDER_ALREADY_CAPTURED"
        response, order = self._response(status, body), call.order
        if order is None:
            return Applied(response, outcome.strip())
        took_money = order.is_paid and order.id not in paid_before
        return Applied(response, outcome.strip(), order.id, took_money, says_paid and order.is_paid)

    def _plain(self, status: int, body: Json) -> Applied:
        return Applied(self._response(status, body), f"{status} {body.get('error', '')}".strip())

    def _response(self, status: int, body: Json) -> Response:
        debug_id = body.get("debug_id") or new_hex(self._noise, 13)
        headers = (("Content-Type", "application/json"), ("Paypal-Debug-Id", debug_id))
        return Response(status, headers, json.dumps(body, separators=(",", ":")).encode())

    def _token(self, request: Request, moment: Moment) -> _Reply:
        if _credentials(request) != _BASIC:
            return 401, {"error": "invalid_client", "error_description": "Client Authentication failed"}
        if b"client_credentials" not in request.body + request.target.encode():
            return 400, {"error": "unsupported_grant_type", "error_description": "Grant Type is NULL"}
        return 200, {
            "scope": "https://uri.paypal.com/services/payments/payment https://api.paypal.com/v1/payments/.*",
            "access_token": TOKEN,
            "token_type": "Bearer",
            "app_id": "APP-80W284485P519543T",
            "expires_in": 32400,
            "nonce": f"{timestamp(moment.time)}{new_hex(self._noise, 32)}",
        }

    def _once(self, call: _Call, action: str, act: Callable[[], Order]) -> _Reply:
        """A request id that has succeeded gives the order as it is now, whatever the body says this time."""
        key = (action, call.request.header("paypal-request-id") or "")
        is_replay = bool(key[1]) and key in self._replays
        call.order = self._replays[key] = self._replays[key] if is_replay else act()
        created = not is_replay and call.order.status != "PAYER_ACTION_REQUIRED"
        return 201 if created else 200, call.shown(call.order)

    def _create(self, call: _Call) -> _Reply:
        return self._once(call, "create", lambda: self.orders.create(call.body, call.sandbox, call.moment))

    def _get_order(self, call: _Call) -> _Reply:
        call.order = self.orders.find(call.id)
        return 200, resources.order(call.order)

    def _capture(self, call: _Call) -> _Reply:
        order = call.order = self.orders.find(call.id)

        def act() -> Order:
            self.orders.capture(order, call.moment)
            return order

        return self._once(call, f"capture {order.id}", act)

    def _get_capture(self, call: _Call) -> _Reply:
        call.order, capture = self.orders.find_capture(call.id)
        return 200, resources.capture(call.order, capture)

    def _verify(self, call: _Call) -> _Reply:
        return 200, {"verification_status": "SUCCESS" if self.webhooks.verify(call.body) else "FAILURE"}

    def _get_event(self, call: _Call) -> _Reply:
        return 200, json.loads(self.webhooks.find(call.id).body)

    def _resend(self, call: _Call) -> _Reply:
        notice = self.webhooks.find(call.id)
        self.webhooks.notices.append(notice)
        return 202, json.loads(notice.body)


def _credentials(request: Request) -> str:
    scheme, _, value = (request.header("authorization") or "").partition(" ")
    return f"{scheme.lower()} {value.strip()}"
