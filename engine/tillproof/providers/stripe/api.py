"""Stripe's API without I/O: a request goes in, and what it did comes out."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from tillproof.core.cases import CallOutcome
from tillproof.net import reading
from tillproof.net.messages import Headers, Request, Response
from tillproof.providers import routing
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import discounts, errors, expansion, forms, objects
from tillproof.providers.stripe.billing.office import Office
from tillproof.providers.stripe.disputes import Disputes
from tillproof.providers.stripe.endpoints import Endpoints
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.expiry import Expiry
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.keys import Keys
from tillproof.providers.stripe.parameters import checking
from tillproof.providers.stripe.records import Account, Charge, Intent, Record, Setup, owner_of
from tillproof.providers.stripe.refunds import Refunds
from tillproof.providers.stripe.routes import Call, route_of
from tillproof.providers.stripe.sessions import Sessions
from tillproof.services.http.interface import Applied, Moment

SECRET_KEY = "sk_test_simulated"
PUBLISHABLE_KEY = "pk_test_simulated"

_URLS = ("success_url", "cancel_url", "return_url")
_CONNECT_HEADERS = ("Stripe-Account", "Stripe-Context")
_NO_RETRY = ("Stripe-Should-Retry", "false")
_PAID = (("payment_intent", "succeeded"), ("subscription", "active"), ("subscription", "trialing"), ("invoice", "paid"))
_OPERATIONS = {
    **dict.fromkeys(("retrieve", "list", "list_line_items", "list_payment_methods", "search"), "get_order"),
    **dict.fromkeys(("payment_intent create", "checkout.session create", "setup_intent create"), "create"),
    "refund create": "refund",
    "update": "patch",
    **dict.fromkeys(("cancel", "expire"), "cancel"),
    **dict.fromkeys(("capture", "pay"), "capture"),
}


class Api:
    def __init__(self, account: Account, random: Random) -> None:
        self.account = account
        self.events = Events(account)
        self.intents = Intents(account, self.events)
        self.office = Office(account, self.events, self.intents)
        self.sessions = Sessions(account, self.events, self.intents, self.office.checkout)
        self.refunds = Refunds(account, self.events)
        self.disputes = Disputes(account, self.events)
        self.expiry = Expiry(account, self.intents, self.sessions)
        self._endpoints = Endpoints(account, self.intents, self.sessions, self.refunds, self.office)
        self._keys = Keys()
        self._noise = random

    def operation(self, request: Request) -> str:
        """Whichever call takes the money is the capture."""
        if (route := route_of(request)) is None:
            return "unknown"
        if route.operation == "subscription create":
            return "create" if b"default_incomplete" in request.body else "capture"
        confirms = route.operation == "payment_intent create" and re.search(rb"(?i)(^|&)confirm=(true|1)", request.body)
        if confirms or route.operation == "payment_intent confirm":
            intent = self.account.records.get(route.id)
            asks_manual = re.search(rb"(?i)capture_method(\]|%5D)?=manual", request.body)
            return "authorize" if asks_manual or (isinstance(intent, Intent) and intent.is_manual) else "capture"
        return _OPERATIONS.get(route.operation) or _OPERATIONS.get(route.action) or f"{route.action}_{route.kind}"

    def catch_up(self, moment: Moment) -> None:
        self.account.now = moment.time
        self.expiry.catch_up(moment)
        # How a case wants the shop's next call to go says nothing of a renewal that fell due before it.
        arranged, self.intents.outcome = self.intents.outcome, CallOutcome.OK
        self.office.cycle.catch_up(moment)
        self.intents.outcome = arranged
        discounts.recount(self.account, moment)

    def apply(self, request: Request, moment: Moment) -> Applied:
        self.catch_up(moment)
        try:
            if _key_in(request) != SECRET_KEY:
                raise Refusal("Invalid API Key provided.", 401)
            return self._once(request, moment)
        except Refusal as refusal:
            return Applied(self.refused(refusal), f"{refusal.status} {refusal.error.get('code', '')}".strip())
        except NotSimulated as lacking:
            unknown = Refusal(f"tillproof does not simulate {lacking}.", 501, type="api_error")
            return Applied(self.refused(unknown, (_NO_RETRY,)), "501", lacks=str(lacking))
        finally:
            self.events.request = {"id": None, "idempotency_key": None}
            self._follow_up(moment)

    def refused(self, refusal: Refusal, headers: Headers = ()) -> Response:
        return _response(refusal.status, {"error": refusal.error}, (("Request-Id", self._request_id()), *headers))

    def _follow_up(self, moment: Moment) -> None:
        """A reply that a case wants to hold no money asks for authentication, which the buyer then fails."""
        outcome, self.intents.outcome = self.intents.outcome, CallOutcome.OK
        for intent in self.account.every(Intent):
            if outcome is CallOutcome.DECLINED_CAPTURE and intent.status == "requires_action":
                self.intents.attempt(intent, CallOutcome.DECLINE, moment)
        self.intents.book(moment)
        if self.account.test_cards:
            self._play_test_cards(moment)

    def _play_test_cards(self, moment: Moment) -> None:
        for charge in self.account.every(Charge):
            card = self.account.test_cards.get(charge.method)
            if card == "pm_card_createDispute":
                self.disputes.open(charge.intent, moment)
            for refund in charge.refunds if card == "pm_card_refundFail" else ():
                if refund.status != "failed":
                    self.refunds.conclude(refund, False, moment)

    def _once(self, request: Request, moment: Moment) -> Applied:
        form = forms.decode(f"{request.target.partition('?')[2]}&{request.body.decode(errors='replace')}")
        key = (request.header("idempotency-key") or "") if request.method == "POST" else ""
        asked = request.path, form
        if replay := self._keys.replay(key, asked, moment.time):
            others = (pair for pair in replay.response.headers if pair[0] != "Request-Id")
            headers = (*others, ("Request-Id", self._request_id()), ("Idempotent-Replayed", "true"))
            return replace(replay, response=replace(replay.response, headers=headers))
        applied = replace(self._execute(request, forms.Params(form), key, moment), fail=self._failure)
        return self._keys.store(key, asked, moment.time, applied, self._failure) if key else applied

    def _failure(self) -> Response:
        """A 500 after the work was done. A retry would only get it again."""
        return self.refused(errors.outage(500), (_NO_RETRY,))

    def _checked(self, request: Request, params: forms.Params, moment: Moment) -> Call:
        if (route := route_of(request)) is None:
            raise NotSimulated(routing.label(request))
        if header := next(filter(request.header, _CONNECT_HEADERS), None):
            raise NotSimulated(f"Connect (the {header} header)")
        named = request.header("stripe-version") or self.account.settings.named_version
        version = named or self.account.settings.api_version
        objects.require_version(version)
        params = forms.Params(checking.check(route.operation, params.form, named))
        expansion.check(params.texts("expand"))
        if odd := [field for field in _URLS if not reading.is_url(params.text(field) or "")]:
            raise Refusal("Not a valid URL", code="url_invalid", param=odd[0])
        return Call(route, request.path, params, version, moment)

    def _execute(self, request: Request, params: forms.Params, key: str, moment: Moment) -> Applied:
        call = self._checked(request, params, moment)
        version = call.version
        paths, request_id, taken = params.texts("expand"), self._request_id(), self._taken()
        self.events.request = {"id": request_id, "idempotency_key": key or None}
        try:
            made = self._endpoints.serve(call)
            if isinstance(made, Record):
                call.about, made = owner_of(made), objects.show(made, version)
            status, body = 200, expansion.expand(self.account, made, paths, version)
        except Refusal as refusal:
            if not refusal.was_executed:
                raise
            shown = {k: objects.show(v, version) if isinstance(v, Intent) else v for k, v in refusal.error.items()}
            status, body = refusal.status, {"error": shown}

        headers = [("Request-Id", request_id), ("Stripe-Version", version)]
        if request.method == "POST":
            headers += [("Original-Request", request_id), _NO_RETRY]
            headers += [("Idempotency-Key", key)] if key else []
        said = body["error"].get("code") if status != 200 else body.get("payment_status") or body.get("status")
        intent = call.about if isinstance(call.about, Intent) else None
        session = intent.session if intent else None
        for part in _objects_in(body):
            if isinstance(setup := self.account.records.get(part.get("id") or ""), Setup):
                setup.is_shown = True
        return Applied(
            _response(status, body, tuple(headers)),
            f"{status} {said or ''}".strip(),
            call.about.payment if call.about and not (intent and intent.is_strangers) else None,
            changed=request.method != "GET" and status != 400,
            took_money=self._taken() > taken,
            says_paid=any(map(_is_paid, _objects_in(body))),
            says_refunded=any(part.get("refunded") is True for part in _objects_in(body)),
            assumes=session.discount.assumes if session and session.discount else None,
        )

    def _taken(self) -> int:
        return sum(charge.captured for charge in self.account.every(Charge))

    def _request_id(self) -> str:
        return f"req_{self._noise.getrandbits(56):014x}"

    def error(self, status: int) -> Response:
        """It comes before any work is done, so no key keeps it."""
        return self.refused(errors.outage(status))


def _response(status: int, body: Json, headers: Headers) -> Response:
    return Response(status, (("Content-Type", "application/json"), *headers), json.dumps(body, indent=2).encode())


def _key_in(request: Request) -> str:
    scheme, _, value = (request.header("authorization") or "").partition(" ")
    if scheme.lower() != "basic":
        return value.strip()
    try:
        return base64.b64decode(value).decode().partition(":")[0]
    except ValueError:
        return ""


def _objects_in(value: object) -> Iterator[Json]:
    if isinstance(value, dict):
        if "object" in value:
            yield value
        value = [inner for key, inner in value.items() if key != "metadata"]
    if isinstance(value, list):
        for inner in value:
            yield from _objects_in(inner)


def _is_paid(shown: Json) -> bool:
    if shown["object"] == "checkout.session":
        return shown["mode"] != "setup" and shown["payment_status"] in ("paid", "no_payment_required")
    return (shown["object"], shown.get("status")) in _PAID or shown.get("captured") is True
