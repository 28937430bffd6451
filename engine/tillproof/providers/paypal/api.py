"""PayPal's REST API without I/O: a request goes in, and what it did comes out."""

import base64
import json
import re
from random import Random
from urllib.parse import parse_qs

from tillproof.core.cases import CallOutcome
from tillproof.net.messages import Request, Response
from tillproof.providers import routing
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.paypal import errors, forger, webhooks
from tillproof.providers.paypal.endpoints import ROUTES, Call, Endpoints, Reply
from tillproof.providers.paypal.errors import Refusal
from tillproof.providers.paypal.ids import new_hex, timestamp
from tillproof.providers.paypal.orders import Orders
from tillproof.providers.paypal.settings import Settings
from tillproof.providers.paypal.signing import CERTIFICATES, Signer
from tillproof.services.http.interface import Applied, Moment

CLIENT_ID = "AZ-simulated-client-id"
CLIENT_SECRET = "EL-simulated-client-secret"
TOKEN = "A21AA-simulated-access-token"

_TOKEN = "POST /v1/oauth2/token"
_BASIC = f"basic {base64.b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}"


def operation(request: Request) -> str | None:
    if _line(request) == _TOKEN or _is_for_certificate(request):
        return None
    route = routing.find(ROUTES, request.method, _path(request))
    return route[0].removesuffix("_authorized") if route else "unknown"


class Api:
    def __init__(self, random: Random, signer: Signer, account: Settings) -> None:
        self.webhooks = webhooks.Webhooks(random, signer)
        self.orders = Orders(random, self.webhooks.emit, account)
        self._endpoints = Endpoints(self.orders, self.webhooks)
        self._signer = signer
        # Apart, because tokens are fetched only by a cold shop, and must not shift the ids that follow.
        self._noise = Random(random.random())

    def apply(self, request: Request, moment: Moment) -> Applied:
        try:
            if _is_for_certificate(request):
                return self._certificate(request)
            if _line(request) == _TOKEN:
                return self._plain(*self._token(request, moment))
            # Not before those two, which only a cold shop fetches.
            self.orders.expire(moment.time, moment)
            if route := routing.find(ROUTES, request.method, _path(request)):
                return self._serve(route[0], Call(request, moment, route[1].get("id", "")))
            raise NotSimulated(routing.label(request))
        except NotSimulated as lacking:
            body = {"name": "NOT_IMPLEMENTED", "message": f"tillproof does not simulate {lacking}."}
            return Applied(self._response(501, body), "501", lacks=str(lacking))
        finally:
            self.orders.payments.outcome = CallOutcome.OK

    def error(self, status: int) -> Response:
        return self._response(status, errors.outage(status, new_hex(self._noise, 13)))

    def _serve(self, name: str, call: Call) -> Applied:
        if _credentials(call.request) not in (_BASIC, f"bearer {TOKEN}"):
            return self._plain(
                401, {"error": "invalid_token", "error_description": "Token signature verification failed"}
            )
        completed_before = self._completed()
        refused = None
        try:
            status, body = getattr(self._endpoints, name)(call)
        except Refusal as refusal:
            status, body, refused = refusal.status, refusal.body(new_hex(self._noise, 13)), refusal.issue
            call.assumes = refusal.assumes or call.assumes
        order = call.order
        shops = None if order and order.is_strangers else order
        shown = body or {}
        said = refused or shown.get("status") or shown.get("verification_status") or ""
        if order and not refused and order.captures and name == "capture":
            said = order.captures[-1].status
        tells = refused in (None, "ORDER_ALREADY_CAPTURED", "AUTHORIZATION_ALREADY_CAPTURED")
        return Applied(
            self._response(status, body),
            f"{status} {said}".strip(),
            shops.id if shops else None,
            changed=order is not None and not refused and not call.is_replay and call.request.method != "GET",
            took_money=self._completed() > completed_before,
            says_paid=bool(shops and tells and shops.completed),
            says_refunded=bool(shops and not refused and shops.is_refunded),
            assumes=call.assumes,
            end=call.end,
        )

    def _completed(self) -> int:
        return sum(len(order.completed) for order in self.orders.all.values())

    def _plain(self, status: int, body: Json | None) -> Applied:
        return Applied(self._response(status, body), str(status))

    def _response(self, status: int, body: Json | None) -> Response:
        debug_id = (body or {}).get("debug_id") or new_hex(self._noise, 13)
        headers = (("Content-Type", "application/json"), ("Paypal-Debug-Id", debug_id))
        return Response(status, headers, b"" if body is None else json.dumps(body, separators=(",", ":")).encode())

    def _certificate(self, request: Request) -> Applied:
        is_forgers = request.host in forger.HOSTS
        if _line(request) != f"GET {CERTIFICATES}{forger.CERTIFICATE if is_forgers else webhooks.CERTIFICATE}":
            return self._plain(404, Refusal("INVALID_RESOURCE_ID").body(new_hex(self._noise, 13)))
        pem = forger.certificate() if is_forgers else self._signer.certificate
        return Applied(Response(200, (("Content-Type", "application/x-pem-file"),), pem), "200")

    def _token(self, request: Request, moment: Moment) -> Reply:
        form = parse_qs(f"{request.target.partition('?')[2]}&{request.body.decode(errors='replace')}")
        # Before the login is checked, since some shops ask for these with a bearer token.
        if others := [kind for kind in form.get("response_type", ()) if kind != "token"]:
            raise NotSimulated(f"{_TOKEN} with the response_type `{others[0][:40]}`")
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


def _is_for_certificate(request: Request) -> bool:
    """A forger's host serves nothing else."""
    return request.host in forger.HOSTS or _line(request).startswith(f"GET {CERTIFICATES}")


def _path(request: Request) -> str:
    return re.sub("/+", "/", request.path).rstrip("/")


def _line(request: Request) -> str:
    return f"{request.method} {_path(request)}"


def _credentials(request: Request) -> str:
    scheme, _, value = (request.header("authorization") or "").partition(" ")
    return f"{scheme.lower()} {value.strip()}"
