"""Stripe's API without I/O: a request goes in, and what it did comes out."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from tillproof.core.cases import CallOutcome
from tillproof.net import reading
from tillproof.net.messages import Headers, Request, Response
from tillproof.providers import routing
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import errors, expansion, forms, objects
from tillproof.providers.stripe.disputes import Disputes
from tillproof.providers.stripe.endpoints import KINDS, ROUTES, Call, Endpoints
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.expiry import Expiry
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.records import Account, Charge, Intent, Record, intent_of
from tillproof.providers.stripe.refunds import Refunds
from tillproof.providers.stripe.sessions import Sessions
from tillproof.services.http.interface import Applied, Moment

SECRET_KEY = "sk_test_simulated"
PUBLISHABLE_KEY = "pk_test_simulated"

_LONGEST_KEY = 255
_URLS = ("success_url", "cancel_url", "return_url")
_OPERATIONS = {
    **dict.fromkeys(("create_intent", "create_session"), "create"),
    **dict.fromkeys(("get", "get_all", "line_items"), "get_order"),
    **dict.fromkeys(("update", "update_intent"), "patch"),
    "expire": "cancel",
}


@dataclass
class _StoredReply:
    """What an idempotency key stands for."""

    asked: tuple[str, Json]
    applied: Applied
    is_running: bool = True


class Api:
    def __init__(self, account: Account, random: Random) -> None:
        self.account = account
        self.events = Events(account)
        self.intents = Intents(account, self.events)
        self.sessions = Sessions(account, self.events, self.intents)
        self.refunds = Refunds(account, self.events)
        self.disputes = Disputes(account, self.events)
        self.expiry = Expiry(account, self.intents, self.sessions)
        self._endpoints = Endpoints(account, self.intents, self.sessions, self.refunds)
        self._kept: dict[str, _StoredReply] = {}
        self._noise = random

    def operation(self, request: Request) -> str:
        """Whichever call takes the money is the capture."""
        name, found = routing.find(ROUTES, request.method, request.path) or ("unknown", {})
        if name == "confirm" or (name == "create_intent" and re.search(rb"(?i)(^|&)confirm=(true|1)", request.body)):
            intent = self.account.records.get(found.get("id", ""))
            is_manual = isinstance(intent, Intent) and intent.capture_method == "manual"
            return "authorize" if is_manual or b"capture_method=manual" in request.body else "capture"
        return _OPERATIONS.get(name, name)

    def apply(self, request: Request, moment: Moment) -> Applied:
        self.expiry.catch_up(moment)
        try:
            if _key_in(request) != SECRET_KEY:
                raise Refusal("Invalid API Key provided.", 401)
            return self._once(request, moment)
        except Refusal as refusal:
            return Applied(self.refused(refusal), f"{refusal.status} {refusal.error.get('code', '')}".strip())
        except NotSimulated as lacking:
            unknown = Refusal(f"tillproof does not simulate {lacking}.", 501, type="api_error")
            return Applied(self.refused(unknown, (("Stripe-Should-Retry", "false"),)), "501", lacks=str(lacking))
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

    def _once(self, request: Request, moment: Moment) -> Applied:
        """A key gives back the very reply that it first got, even an error."""
        form = forms.decode(f"{request.target.partition('?')[2]}&{request.body.decode(errors='replace')}")
        key = (request.header("idempotency-key") or "") if request.method == "POST" else ""
        if len(key) > _LONGEST_KEY:
            raise Refusal(f"An idempotency key has at most {_LONGEST_KEY} characters.")
        if (kept := self._kept.get(key)) is None:
            applied = self._execute(request, forms.Params(form), key, moment)
            if not key:
                return applied
            new = self._kept[key] = _StoredReply((request.path, form), applied)
            return replace(applied, end=lambda: setattr(new, "is_running", False))
        if kept.asked != (request.path, form):
            raise Refusal("This idempotency key was first used with other parameters.", type="idempotency_error")
        if kept.is_running:
            raise Refusal(
                "Another request with this idempotency key is in progress.", 409, code="idempotency_key_in_use"
            )
        response = kept.applied.response
        others = tuple(pair for pair in response.headers if pair[0] != "Request-Id")
        response = replace(
            response, headers=(*others, ("Request-Id", self._request_id()), ("Idempotent-Replayed", "true"))
        )
        return replace(kept.applied, response=response, changed=False, took_money=False)

    def _execute(self, request: Request, params: forms.Params, key: str, moment: Moment) -> Applied:
        if (route := routing.find(ROUTES, request.method, request.path)) is None:
            raise NotSimulated(routing.label(request))
        name, found = route
        version = request.header("stripe-version") or self.account.settings.api_version
        if not re.fullmatch(r"\d{4}-\d\d-\d\d[ -~]*", version):
            raise Refusal("Invalid Stripe API version.")
        call = Call(request.path, params, version, moment, KINDS.get(found.get("kind", ""), ""), found.get("id", ""))
        paths, request_id, taken = params.texts("expand"), self._request_id(), self._taken()
        expansion.check(paths)
        if odd := [field for field in _URLS if not reading.is_url(params.text(field) or "")]:
            raise Refusal("Not a valid URL", code="url_invalid", param=odd[0])
        self.events.request = {"id": request_id, "idempotency_key": key or None}
        try:
            made = getattr(self._endpoints, name)(call)
            if isinstance(made, Record):
                call.intent, made = intent_of(made), objects.show(made, version)
            status, body = 200, expansion.expand(self.account, made, paths, version)
        except Refusal as refusal:
            if not refusal.was_executed:
                raise
            shown = {k: objects.show(v, version) if isinstance(v, Intent) else v for k, v in refusal.error.items()}
            status, body = refusal.status, {"error": shown}

        headers = [("Request-Id", request_id), ("Stripe-Version", version)]
        if request.method == "POST":
            headers += [("Original-Request", request_id), ("Stripe-Should-Retry", "false")]
            headers += [("Idempotency-Key", key)] if key else []
        said = body["error"].get("code") if status != 200 else body.get("payment_status") or body.get("status")
        return Applied(
            _response(status, body, tuple(headers)),
            f"{status} {said or ''}".strip(),
            call.intent.payment if call.intent and not call.intent.is_strangers else None,
            changed=request.method == "POST" and status != 400,
            took_money=self._taken() > taken,
            says_paid=any(map(_is_paid, _objects_in(body))),
            says_refunded=any(part.get("refunded") is True for part in _objects_in(body)),
        )

    def _taken(self) -> int:
        return sum(charge.captured for charge in self.account.every(Charge))

    def _request_id(self) -> str:
        return f"req_{self._noise.getrandbits(56):014x}"

    def error(self, status: int) -> Response:
        """It comes before the key is stored, since a stored error would never heal."""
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
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _objects_in(inner)


def _is_paid(shown: Json) -> bool:
    is_settled_intent = shown["object"] == "payment_intent" and shown.get("status") == "succeeded"
    return is_settled_intent or shown.get("payment_status") == "paid" or shown.get("captured") is True
