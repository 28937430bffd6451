"""`expand`: puts objects in place of their ids, in one reply."""

from collections.abc import Sequence

from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe import objects
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.parts import listing
from tillproof.providers.stripe.records import Account, Invoice, Record, Subscription

_DEEPEST = 4
# Real Stripe includes these on request. Here they are empty.
_EMPTY = ("applies_to", "discounts", "taxes", "tax", "tax_ids", "sources", "currency_options", "tiers")
# On an invoice it takes these without complaint, even in a version that has dropped them.
_UNSHOWN = ("charge", "confirmation_secret", "discount", "payment_intent", "payments", "subscription")


def check(paths: Sequence[str]) -> None:
    for path in paths:
        if path.count(".") >= _DEEPEST:
            raise Refusal(f"You cannot expand more than {_DEEPEST} levels of a property: {path}")


def expand(account: Account, shown: Json, paths: Sequence[str], version: str) -> Json:
    def descend(holder: object, owner: Record | None, names: list[str], path: str) -> None:
        if isinstance(holder, list):
            for item in holder:
                descend(item, owner, names, path)
        elif names and isinstance(holder, dict):
            name, owner = names[0], account.records.get(holder["id"]) if "id" in holder else owner
            if name == "subscriptions" and holder.get("object") == "customer":
                holder[name] = _subscriptions(account, holder["id"], version)
            elif name not in holder and (field := objects.included(owner, name, version)):
                holder[name] = field
            value = holder.get(name)
            record = account.records.get(value) if isinstance(value, str) and name != "id" else None
            if record:
                holder[name] = objects.show(record, version)
            elif name == "discounts" and holder.get("amount_discount"):
                raise NotSimulated("the expanded discounts of a line item")
            elif name not in (*holder, *_EMPTY, "invoice", *(_UNSHOWN if isinstance(owner, Invoice) else ())):
                raise Refusal(f"This property cannot be expanded ({path}).")
            descend(holder.get(name), owner, names[1:], path)

    for path in paths:
        descend(shown, None, path.split("."), path)
    return shown


def _subscriptions(account: Account, customer: str, version: str) -> Json:
    own = (one for one in reversed(account.every(Subscription)) if one.customer == customer and not one.ended)
    return listing([objects.show(one, version) for one in own], f"/v1/customers/{customer}/subscriptions")
