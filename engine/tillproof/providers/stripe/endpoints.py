"""What each endpoint does. One gives a record, or a page of them."""

from dataclasses import dataclass

from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import catalogue, currencies, errors, objects
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.records import Account, Charge, Entry, Intent, Record, Session, intent_of, kind_of
from tillproof.providers.stripe.refunds import Refunds
from tillproof.providers.stripe.sessions import Sessions
from tillproof.services.http.interface import Moment

KINDS = {
    **{f"{kind}s": kind for kind in ("payment_intent", "charge", "refund", "customer", "payment_method", "product")},
    **{f"{kind}s": kind for kind in ("price", "event", "balance_transaction", "dispute")},
    "checkout/sessions": "checkout.session",
}
_ANY = f"(?P<kind>{'|'.join(KINDS)})"

ROUTES = {
    "POST /v1/payment_intents": "create_intent",
    "POST /v1/payment_intents/*": "update_intent",
    "POST /v1/payment_intents/*/confirm": "confirm",
    "POST /v1/payment_intents/*/capture": "capture",
    "POST /v1/payment_intents/*/cancel": "cancel",
    "POST /v1/checkout/sessions": "create_session",
    "POST /v1/checkout/sessions/*/expire": "expire",
    "GET /v1/checkout/sessions/*/line_items": "line_items",
    "POST /v1/refunds": "refund",
    "POST /v1/customers": "create_customer",
    "POST /v1/products": "create_product",
    "POST /v1/prices": "create_price",
    "POST /v1/payment_methods/*/attach": "attach",
    f"POST /v1/{_ANY}/*": "update",
    f"GET /v1/{_ANY}/(?!search)*": "get",
    f"GET /v1/{_ANY}": "get_all",
}
_FILTERS = ("email", "customer", "payment_intent", "charge", "status", "product", "type")


@dataclass
class Call:
    path: str
    params: Params
    version: str
    moment: Moment
    kind: str
    id: str
    """The one in the path."""
    intent: Intent | None = None
    """What it turned out to be about."""


class Endpoints:
    def __init__(self, account: Account, intents: Intents, sessions: Sessions, refunds: Refunds) -> None:
        self._account, self._intents, self._sessions, self._refunds = account, intents, sessions, refunds

    def create_intent(self, call: Call) -> Record:
        params = call.params
        params.require("amount", "currency")
        if lacking := [key for key in ("confirmation_token", "payment_method_data") if key in params]:
            raise NotSimulated(f"a PaymentIntent with `{lacking[0]}`")
        confirms = params.flag("confirm")
        currency = currencies.code(params.text("currency"))
        call.intent = self._intents.draft(params, params.integer("amount"), currency, call.version, call.moment)
        self._intents.reveal(call.intent, call.moment)
        if confirms:
            flags = {key: params.form[key] for key in ("error_on_requires_action", "off_session") if key in params}
            self._intents.confirm(call.intent, Params(flags), call.moment)
        return call.intent

    def update_intent(self, call: Call) -> Record:
        self._intents.update(intent := self._intent(call), call.params, call.moment)
        return intent

    def confirm(self, call: Call) -> Record:
        self._intents.confirm(intent := self._intent(call), call.params, call.moment)
        return intent

    def capture(self, call: Call) -> Record:
        self._intents.capture(intent := self._intent(call), call.params, call.moment)
        return intent

    def cancel(self, call: Call) -> Record:
        intent = self._intent(call)
        if intent.session and intent.status != "requires_capture":
            raise Refusal("Checkout made this PaymentIntent. Expire its session instead.", was_executed=True)
        self._intents.cancel(intent, call.params.text("cancellation_reason"), call.moment)
        return intent

    def create_session(self, call: Call) -> Record:
        return self._sessions.create(call.params, call.version, call.moment)

    def expire(self, call: Call) -> Record:
        session = self._account.find(Session, call.id)
        call.intent = session.intent
        self._sessions.expire(session, call.moment)
        return session

    def line_items(self, call: Call) -> Json | None:
        return objects.included(self._account.find(Session, call.id), "line_items", call.version)

    def refund(self, call: Call) -> Record:
        params = call.params
        if "charge" in params:
            call.intent = self._account.find(Charge, params.text("charge"), "charge").intent
        else:
            params.require("payment_intent")
            call.intent = self._account.find(Intent, params.text("payment_intent"), "payment_intent")
        return self._refunds.create(call.intent, params, call.moment)

    def create_customer(self, call: Call) -> Record:
        return catalogue.customer(self._account, call.params, call.moment)

    def create_product(self, call: Call) -> Record:
        return catalogue.product(self._account, call.params, call.moment)

    def create_price(self, call: Call) -> Record:
        return catalogue.price(self._account, call.params, call.moment)

    def attach(self, call: Call) -> Record:
        method = self._account.entry("payment_method", call.id)
        method.fields["customer"] = self._account.entry("customer", call.params.text("customer"), "customer").id
        return method

    def update(self, call: Call) -> Record:
        record = self.get(call)
        if isinstance(record, Entry):
            return catalogue.update(record, call.params)
        record.given["metadata"] = call.params.metadata(record.given["metadata"])
        return record

    def get(self, call: Call) -> Record:
        record = self._account.records.get(call.id)
        if record is None or kind_of(record) != call.kind:
            raise errors.missing(call.kind, call.id)
        return record

    def get_all(self, call: Call) -> Json:
        params = call.params
        records = [record for record in reversed(self._account.records.values()) if kind_of(record) == call.kind]
        names = [record.id for record in records]
        start = names.index(after) + 1 if (after := params.text("starting_after")) in names else 0
        shown = (objects.show(record, call.version) for record in records[start:])
        found = [fields for fields in shown if _passes(fields, params)]
        limit = params.integer("limit", 10, least=1)
        about = {intent_of(self._account.records[fields["id"]]) for fields in found[:limit]}
        call.intent = about.pop() if len(about) == 1 else None
        return objects.listing(found[:limit], call.path, has_more=len(found) > limit)

    def _intent(self, call: Call) -> Intent:
        call.intent = self._account.find(Intent, call.id)
        return call.intent


def _passes(fields: Json, params: Params) -> bool:
    created, age = fields["created"], params.table("created")
    is_in_time = max(age.integer("gte"), age.integer("gt", -1) + 1) <= created
    is_in_time &= created <= min(age.integer("lte", created), age.integer("lt", created + 1) - 1)
    among = {"type": params.texts("types"), "lookup_key": params.texts("lookup_keys")}
    among |= {key: [str(params.text(key))] for key in _FILTERS if key in params}
    return is_in_time and all(fields.get(key) in allowed for key, allowed in among.items() if allowed)
