"""The billing portal: Stripe's own pages, on which a buyer changes a subscription behind the shop's back."""

from tillproof.core.cases import FlowName
from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import catalogue
from tillproof.providers.stripe.billing.subscriptions import ASKED_FOR, Subscriptions
from tillproof.providers.stripe.billing.updates import Updates
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.parts import nulls
from tillproof.providers.stripe.records import Account, Entry, PortalSession, Subscription
from tillproof.services.http.interface import Moment

_CONFIGURATION = "billing_portal.configuration"
_DEFAULT = "bpc_1SimulatedDefault000000"
_FEATURES = (
    "customer_update",
    "invoice_history",
    "payment_method_update",
    "subscription_cancel",
    "subscription_update",
)


def configuration(account: Account, params: Params, moment: Moment) -> Entry:
    params.require("features")
    fields = {
        **nulls("application default_return_url name"),
        "active": True,
        "business_profile": nulls("headline privacy_policy_url terms_of_service_url"),
        "is_default": not account.entries(_CONFIGURATION),
        "login_page": {"enabled": False, "url": None},
        "updated": moment.time // 1000,
    }
    made = Entry(account.new_id("bpc"), catalogue.common(_CONFIGURATION, moment) | fields, lasts=True)
    catalogue.fill(made, params)
    made.fields["features"] = {name: {"enabled": False} for name in _FEATURES} | made.fields["features"]
    return account.add(made)


class Portal:
    def __init__(self, account: Account, subscriptions: Subscriptions, updates: Updates) -> None:
        self._account, self._subscriptions, self._updates = account, subscriptions, updates

    def open(self, params: Params, moment: Moment) -> PortalSession:
        params.require("customer")
        self._account.entry("customer", params.text("customer"), "customer")
        flow = params.table("flow_data")
        kind = str(flow.text("type"))
        if kind.startswith("subscription_"):
            asked = flow.table(kind)
            about = self._account.find(Subscription, asked.text("subscription"), asked.name("subscription"))
            if about.ended:
                raise Refusal(f"The subscription `{about.id}` has been canceled.")
            if about.cancel_at and kind == "subscription_cancel":
                raise Refusal(f"The subscription `{about.id}` is already set to be canceled at period end.")
        name = self._account.new_id("bps")
        fields = {
            "object": "billing_portal.session",
            **nulls("customer_account locale on_behalf_of return_url"),
            "configuration": _DEFAULT,
            **params.echoed("configuration", "customer", "locale", "return_url"),
            "created": moment.time // 1000,
            "flow": params.echoed("flow_data").get("flow_data"),
            "livemode": False,
            "url": f"https://billing.stripe.com/p/session/test_{name[4:]}",
        }
        return self._account.add(PortalSession(name, fields, buyer=moment.buyer))

    def waiting_for(self, buyer: str) -> list[PortalSession]:
        return [one for one in self._account.every(PortalSession) if one.buyer == buyer and not one.is_used]

    def use(self, buyer: str, purpose: FlowName, moment: Moment) -> None:
        sessions = self.waiting_for(buyer)
        for session in sessions:
            session.is_used = True
        fields = sessions[-1].fields
        asked = fields["flow"].get(fields["flow"].get("type")) or {} if fields["flow"] else {}
        features = self._features(fields["configuration"])
        for subscription in self._account.every(Subscription):
            is_meant = asked.get("subscription", subscription.id) == subscription.id
            if not (is_meant and subscription.renews and subscription.customer == fields["customer"]):
                continue
            if purpose is FlowName.UNSUBSCRIBE:
                self.cancel(subscription, features.get("subscription_cancel", {}).get("mode") == "immediately", moment)
            else:
                self._change_plan(subscription, asked.get("items"), features.get("subscription_update", {}), moment)

    def cancel(self, subscription: Subscription, at_once: bool, moment: Moment) -> None:
        if at_once:
            self._subscriptions.end(subscription, ASKED_FOR, moment)
            return
        with self._subscriptions.changing(subscription, moment):
            end, is_classic = subscription.period[1], not subscription.is_flexible
            self._subscriptions.end_at(subscription, end, moment, with_period=is_classic)

    def _features(self, name: str) -> Json:
        known = self._account.entries(_CONFIGURATION)
        found = (one for one in known if one.id == name or (name == _DEFAULT and one.fields["is_default"]))
        return next((dict(one.fields["features"]) for one in found), {})

    def _change_plan(self, subscription: Subscription, items: list[Json] | None, rules: Json, moment: Moment) -> None:
        items = items or [{"id": subscription.items[0].id, "price": self._another_price(subscription)}]
        form = {str(place): {key: str(value) for key, value in item.items()} for place, item in enumerate(items)}
        prorates = rules.get("proration_behavior", "create_prorations")
        try:
            self._updates.apply(subscription, Params({"items": form, "proration_behavior": prorates}), moment)
        except Refusal as refusal:
            raise NotSimulated(f"a change of plan that the portal would refuse ({refusal})") from None

    def _another_price(self, subscription: Subscription) -> str:
        for price in self._account.entries("price"):
            fields = price.fields
            is_offered = fields["active"] and fields["recurring"] and fields["currency"] == subscription.currency
            if is_offered and price is not subscription.items[0].price:
                return price.id
        raise NotSimulated("a change of plan in the portal (declare a second recurring price in [stripe.prices])")
