"""Reads what a shop asks for in a new subscription, through the API or through Checkout."""

from collections.abc import Sequence

from tillproof.providers.interface import Json
from tillproof.providers.stripe import catalogue
from tillproof.providers.stripe.billing import periods, shapes
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Account, Entry, Item, Subscription
from tillproof.services.http.interface import Moment

SHOWN = ("description", "payment_settings", "trial_settings")
_LONGEST_TRIAL = 730


def subscription(account: Account, params: Params, version: str, moment: Moment) -> Subscription:
    """It has no customer or items yet, and the account does not hold it."""
    mode = params.table("billing_mode").text("type", "classic", "flexible")
    is_flexible = mode == "flexible" if mode else version >= shapes.FLEXIBLE_FROM
    name, given = account.new_id("sub"), {**params.echoed(*SHOWN), "metadata": params.metadata()}
    made = Subscription(name, moment, name, "", given, is_flexible, waits_for_payment=True)
    made.trial_days = params.integer("trial_period_days")
    if made.trial_days > _LONGEST_TRIAL:
        raise Refusal(f"A trial lasts at most {_LONGEST_TRIAL} days.", param=params.name("trial_period_days"))
    if params.text("trial_end") not in (None, "now"):
        made.trial_end = in_the_future(params, "trial_end", moment)
    return made


def in_the_future(params: Params, key: str, moment: Moment) -> int:
    if (when := params.integer(key)) <= moment.time // 1000:
        raise Refusal(f"Invalid {params.name(key)}: it must be a time in the future.", param=params.name(key))
    return when


def price(account: Account, item: Params, moment: Moment) -> Entry:
    if name := item.text("price"):
        return account.entry("price", name, item.name("price"))
    return catalogue.price(account, item.table("price_data"), moment, lasts=False)


def item(account: Account, holder: Subscription, sold: Entry, quantity: int, metadata: Json, moment: Moment) -> Item:
    return Item(account.new_id("si", 14), moment, holder, sold, quantity, {"metadata": metadata})


def require_alike(prices: Sequence[Entry], param: str) -> None:
    if not prices:
        raise Refusal("A subscription needs at least one recurring price.", param=param)
    if not all(one.fields["recurring"] for one in prices):
        raise Refusal("The price is of type `one_time`, and only `recurring` ones are accepted here.", param=param)
    if len({(one.fields["currency"], periods.length_of(one.fields["recurring"])) for one in prices}) > 1:
        raise Refusal("All prices of a subscription must have one currency and one interval.", param=param)
    if len({one.id for one in prices}) < len(prices):
        raise Refusal("A subscription cannot have one price in two items.", param=param)
