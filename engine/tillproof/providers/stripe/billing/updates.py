"""Changes to a subscription: its plan, its trial, its card and its end."""

from dataclasses import replace
from fractions import Fraction

from tillproof.providers.interface import NotSimulated
from tillproof.providers.stripe.billing import periods, terms
from tillproof.providers.stripe.billing.invoices import CHANGE
from tillproof.providers.stripe.billing.subscriptions import Subscriptions
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Account, Invoice, Item, Line, Subscription
from tillproof.services.http.interface import Moment

_ONCE_ENDED = {"cancellation_details", "expand", "metadata"}
_WHILE_INCOMPLETE = {*_ONCE_ENDED, "default_payment_method", "description", "payment_settings"}


class Updates:
    def __init__(self, account: Account, events: Events, subscriptions: Subscriptions) -> None:
        self._account, self._events, self._subscriptions = account, events, subscriptions

    def apply(self, subscription: Subscription, params: Params, moment: Moment) -> None:
        """All that can be refused is read before anything is changed."""
        _require_changeable(subscription, params)
        items = self._items(subscription, params, moment)
        prorates = params.text("proration_behavior", "always_invoice", "create_prorations", "none")
        trial_end = _trial_end(subscription, params, moment)
        ending = ending_of(subscription, params, moment)
        given = {**params.echoed(*terms.SHOWN, "cancellation_details"), "metadata": params.metadata(_own(subscription))}
        restarts = params.form.get("billing_cycle_anchor") in ("now", {"type": "now"})
        card = params.text("default_payment_method")
        if card:
            require_attached(self._account, card, subscription.customer)

        with self._events.as_one():
            with self._subscriptions.changing(subscription, moment):
                subscription.given |= given
                subscription.method = card if "default_payment_method" in params.form else subscription.method
                if trial_end:
                    subscription.trial_end = subscription.anchor = trial_end
                    subscription.period = subscription.period[0], trial_end
                invoice = self._change_plan(subscription, items, prorates, restarts, moment)
                when, with_period = ending or (subscription.cancel_at, subscription.ends_with_period)
                when = subscription.period[1] if with_period else when
                self._subscriptions.end_at(subscription, when, moment, with_period=with_period)
            if invoice:
                self._subscriptions.invoices.announce(invoice, moment, is_new=True)
                self._subscriptions.collect(invoice, moment)

    def _items(self, subscription: Subscription, params: Params, moment: Moment) -> list[Item]:
        """As they will be. One that changes is a copy."""
        items = {item.id: item for item in subscription.items}
        for asked in params.tables("items"):
            if (name := asked.text("id")) is None:
                price, quantity = terms.price(self._account, asked, moment), asked.integer("quantity", 1)
                added = terms.item(self._account, subscription, price, quantity, asked.metadata(), moment)
                items[added.id] = added
            elif name not in items:
                raise Refusal(f"This subscription has no item {name[:80]}.", param=asked.name("id"))
            elif asked.flag("deleted"):
                del items[name]
            else:
                old = items[name]
                names_price = "price" in asked or "price_data" in asked
                price = terms.price(self._account, asked, moment) if names_price else old.price
                quantity = asked.integer("quantity", old.quantity if price is old.price else 1)
                items[name] = replace(
                    old, price=price, quantity=quantity, given={"metadata": asked.metadata(_own(old))}
                )
        terms.require_alike([item.price for item in items.values()], "items")
        if next(iter(items.values())).price.fields["currency"] != subscription.currency:
            raise Refusal("A subscription's currency cannot be changed.", param="items")
        return list(items.values())

    def _change_plan(
        self, subscription: Subscription, items: list[Item], prorates: str | None, restarts: bool, moment: Moment
    ) -> Invoice | None:
        """Gives the invoice, if the change is to be paid for at once."""
        now, old = moment.time // 1000, subscription.items
        was, length = subscription.price, periods.length_of(subscription.recurring)
        for item in old:
            del self._account.records[item.id]
        subscription.items = [self._account.add(item) for item in items]
        if subscription.status == "trialing":
            if subscription.period[1] > now:
                return None
            subscription.status, restarts, old = "active", True, []
        restarts |= length != periods.length_of(subscription.recurring) or was == 0 < subscription.price
        if prorates != "none":
            kept = set() if restarts else set(map(_sold, old)) & set(map(_sold, items))
            subscription.pending += [self._prorated(item, -1, now) for item in old if _sold(item) not in kept]
            if not restarts:
                subscription.pending += [self._prorated(item, 1, now) for item in items if _sold(item) not in kept]
        if restarts:
            self._subscriptions.restart_periods(subscription, now)
            lines = self._subscriptions.invoices.period_lines(subscription, subscription.period)
            return self._subscriptions.bill_now(subscription, CHANGE, lines, moment)
        if prorates == "always_invoice" and subscription.pending:
            return self._subscriptions.bill_now(subscription, CHANGE, [], moment)
        return None

    def _prorated(self, item: Item, sign: int, now: int) -> Line:
        """For the rest of the period, by the second."""
        start, end = item.subscription.period
        amount = sign * round(item.amount * Fraction(end - now, end - start))
        return Line(self._account.new_id("il"), item.price, item.quantity, amount, (now, end), item.id, True)


def ending_of(subscription: Subscription, params: Params, moment: Moment) -> tuple[int | None, bool] | None:
    """When it is to be cancelled, and whether that is whenever its period ends. None if the request does not say."""
    if params.flag("cancel_at_period_end"):
        return subscription.period[1], True
    if params.text("cancel_at") in ("max_period_end", "min_period_end"):
        return subscription.period[1], False
    if "cancel_at" in params:
        if (when := terms.in_the_future(params, "cancel_at", moment)) != subscription.period[1]:
            raise NotSimulated("a subscription that is cancelled at a time other than its period's end")
        return when, False
    if "cancel_at" in params.form or ("cancel_at_period_end" in params and subscription.ends_with_period):
        return None, False
    return None


def require_attached(account: Account, card: str, customer: str) -> None:
    if account.entry("payment_method", card, "default_payment_method").fields["customer"] != customer:
        message = "The customer does not have that payment method. It must be attached to the customer."
        raise Refusal(message, param="default_payment_method")


def _require_changeable(subscription: Subscription, params: Params) -> None:
    if subscription.ended and set(params.form) - _ONCE_ENDED:
        message = "A canceled subscription can only update its cancellation_details and metadata."
        raise Refusal(message, was_executed=True, code="invalid_canceled_subscription_fields")
    if subscription.status == "incomplete" and set(params.form) - _WHILE_INCOMPLETE:
        raise Refusal("A subscription in `incomplete` status cannot be updated in that way.", was_executed=True)


def _trial_end(subscription: Subscription, params: Params, moment: Moment) -> int | None:
    asked = params.text("trial_end")
    if asked is None or (asked == "now" and subscription.status != "trialing"):
        return None
    if subscription.status != "trialing":
        raise NotSimulated("a trial for a subscription that is under way")
    return moment.time // 1000 if asked == "now" else terms.in_the_future(params, "trial_end", moment)


def _sold(item: Item) -> tuple[str, int]:
    return item.price.id, item.quantity


def _own(record: Subscription | Item) -> dict[str, str]:
    return dict(record.given["metadata"])
