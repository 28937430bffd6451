"""Another site on the shop's account, whose order happens to have the same references."""

from tillproof.core.cases import CallOutcome
from tillproof.core.money import Money
from tillproof.providers.interface import Json
from tillproof.providers.stripe import currencies
from tillproof.providers.stripe.api import Api
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Intent
from tillproof.services.http.interface import Moment


def pay(api: Api, like: Intent, moment: Moment) -> None:
    """The amount is under Stripe's least charge, so that it can be no order's price."""
    version = api.account.settings.api_version
    amount = max(1, currencies.amount_of(Money(1, like.currency.upper())))
    references = _copied(like.given, "description", "metadata")
    if like.session:
        price = {"currency": like.currency, "unit_amount": str(amount), "product_data": {"name": "Something else"}}
        form = {
            **_copied(like.session.given, "client_reference_id", "metadata"),
            "mode": "payment",
            "success_url": "https://other-site.example/paid",
            "line_items": {"0": {"quantity": "1", "price_data": price}},
            "payment_intent_data": references,
        }
        session = api.sessions.create(Params(form), version, moment, is_strangers=True)
        api.sessions.pay(session, "stranger@example.com", CallOutcome.OK, moment)
    else:
        intent = api.intents.draft(Params(references), amount, like.currency, version, moment)
        intent.is_strangers = True
        api.intents.attempt(intent, CallOutcome.OK, moment)
    api.intents.book(moment)


def _copied(given: Json, *keys: str) -> Json:
    return {key: given[key] for key in keys if given.get(key)}
