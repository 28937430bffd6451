"""What each endpoint does. One gives a record, or a page of them."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

from tillproof.providers.interface import Json
from tillproof.providers.stripe import catalogue, coupons, currencies, lists, merchant, objects, search
from tillproof.providers.stripe.billing.endpoints import BillingEndpoints
from tillproof.providers.stripe.billing.office import Office
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.records import Account, Charge, Entry, Intent, Record, Session, kind_of, owner_of
from tillproof.providers.stripe.refunds import Refunds
from tillproof.providers.stripe.routes import Call
from tillproof.providers.stripe.sessions import Sessions
from tillproof.services.http.interface import Moment

_MAKERS: dict[str, Callable[[Account, Params, Moment], Record | Json]] = {
    "coupon": coupons.coupon,
    "customer": catalogue.customer,
    "price": catalogue.price,
    "product": catalogue.product,
    "promotion_code": coupons.promotion_code,
    "webhook_endpoint": merchant.add_endpoint,
}


class Endpoints:
    def __init__(
        self, account: Account, intents: Intents, sessions: Sessions, refunds: Refunds, office: Office
    ) -> None:
        self._account, self._intents, self._sessions, self._refunds = account, intents, sessions, refunds
        self._handlers: dict[str, Callable[[Call], Record | Json]] = {
            **BillingEndpoints(account, office).handlers,
            "account retrieve": lambda call: merchant.account(),
            "checkout.session create": lambda call: sessions.create(call.params, call.version, call.moment),
            "payment_intent create": self._create_intent,
            "payment_intent update": self._update_intent,
            "refund create": self._refund,
            "attach": self._attach,
            "cancel": self._cancel,
            "capture": self._capture,
            "confirm": self._confirm,
            "create": lambda call: _MAKERS[call.route.kind](account, call.params, call.moment),
            "delete": self._delete,
            "detach": self._detach,
            "expire": self._expire,
            "list": self._list,
            "list_line_items": self._line_items,
            "list_payment_methods": self._list_methods,
            "retrieve": self._retrieve,
            "search": lambda call: search.search(self._newest_first(call), call.params, call.path),
            "update": self._update,
        }

    def serve(self, call: Call) -> Record | Json:
        return (self._handlers.get(call.route.operation) or self._handlers[call.route.action])(call)

    def _create_intent(self, call: Call) -> Record:
        params = call.params
        params.require("amount", "currency")
        confirms = params.flag("confirm")
        currency = currencies.code(params.text("currency"))
        intent = call.about = self._intents.draft(params, params.integer("amount"), currency, call.version, call.moment)
        self._intents.reveal(intent, call.moment)
        if confirms:
            flags = {key: params.form[key] for key in ("error_on_requires_action", "off_session") if key in params}
            self._intents.confirm(intent, Params(flags), call.moment)
        return intent

    def _update_intent(self, call: Call) -> Record:
        self._intents.update(intent := self._intent(call), call.params, call.moment)
        return intent

    def _confirm(self, call: Call) -> Record:
        self._intents.confirm(intent := self._intent(call), call.params, call.moment)
        return intent

    def _capture(self, call: Call) -> Record:
        self._intents.capture(intent := self._intent(call), call.params, call.moment)
        return intent

    def _cancel(self, call: Call) -> Record:
        intent = self._intent(call)
        if intent.invoice:
            raise Refusal("An invoice made this PaymentIntent, so it cannot be canceled.", was_executed=True)
        if intent.session and intent.status != "requires_capture":
            raise Refusal("Checkout made this PaymentIntent. Expire its session instead.", was_executed=True)
        self._intents.cancel(intent, call.params.text("cancellation_reason"), call.moment)
        return intent

    def _expire(self, call: Call) -> Record:
        session = self._account.find(Session, call.route.id)
        call.about = session.intent
        self._sessions.expire(session, call.moment)
        return session

    def _line_items(self, call: Call) -> Json:
        return lists.page(deepcopy(self._account.find(Session, call.route.id).items), call.params, call.path)

    def _refund(self, call: Call) -> Record:
        params = call.params
        if "charge" in params:
            intent = self._account.find(Charge, params.text("charge"), "charge").intent
        else:
            params.require("payment_intent")
            intent = self._account.find(Intent, params.text("payment_intent"), "payment_intent")
        call.about = intent
        return self._refunds.create(intent, params, call.moment)

    def _attach(self, call: Call) -> Record:
        is_a_test_card = call.route.id.startswith("pm_card_")
        method = (
            catalogue.method_named(self._account, call.route.id, call.moment) if is_a_test_card else self._entry(call)
        )
        method.fields["customer"] = self._account.entry("customer", call.params.text("customer"), "customer").id
        return method

    def _detach(self, call: Call) -> Record:
        method = self._entry(call)
        method.fields["customer"] = None
        self._account.broken_cards.add(method.id)
        return method

    def _list_methods(self, call: Call) -> Json:
        form = call.params.form | {"customer": self._entry(call).id}
        return self._list(replace(call, route=replace(call.route, kind="payment_method"), params=Params(form)))

    def _update(self, call: Call) -> Record:
        record = self._retrieve(call)
        if not isinstance(record, Entry):
            record.given |= call.params.as_fields(record.given["metadata"])
            return record
        record.before_change(call.moment)
        if call.route.kind == "price":
            return catalogue.update_price(self._account, record, call.params, call.moment)
        if call.route.kind == "webhook_endpoint":
            return merchant.update_endpoint(record, call.params)
        return catalogue.fill(record, call.params)

    def _delete(self, call: Call) -> Json:
        entry = self._entry(call)
        entry.before_change(call.moment).fields["deleted"] = True
        return {"id": entry.id, "object": call.route.kind, "deleted": True}

    def _entry(self, call: Call) -> Entry:
        return self._account.entry(call.route.kind, call.route.id)

    def _retrieve(self, call: Call) -> Record:
        return self._account.named(call.route.kind, call.route.id)

    def _list(self, call: Call) -> Json:
        every = self._newest_first(call)
        if not any(lists.passes(fields, call.params, ignoring=("active", "created")) for fields in every):
            self._account.doubt_absence(call.route.kind, f"a list of {call.route.kind}s that finds none")
        page = lists.page(every, call.params, call.path)
        about = {owner_of(self._account.records[fields["id"]]) for fields in page["data"]}
        call.about = about.pop() if len(about) == 1 else None
        return page

    def _newest_first(self, call: Call) -> list[Json]:
        records = (record for record in reversed(self._account.records.values()) if kind_of(record) == call.route.kind)
        shown = (objects.show(record, call.version) for record in records)
        return [fields for fields in shown if not fields.get("deleted")]

    def _intent(self, call: Call) -> Intent:
        intent = call.about = self._account.find(Intent, call.route.id)
        return intent
