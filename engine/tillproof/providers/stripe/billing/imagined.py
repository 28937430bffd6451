"""The events that a subscription would have, if something had happened to it that has not."""

from copy import deepcopy
from random import Random

from tillproof.core.cases import Event
from tillproof.providers.stripe import catalogue
from tillproof.providers.stripe.api import Api
from tillproof.providers.stripe.billing.subscriptions import ASKED_FOR
from tillproof.providers.stripe.records import Account, Entry, Subscription, kind_of
from tillproof.services.http.interface import Moment


def twin(real: Account, random: Random) -> Api:
    """What is done to it leaves the real account as it was."""
    other = Account(real.settings, random)
    shared = (one for one in real.every(Entry) if kind_of(one) not in ("customer", "payment_method"))
    other.records = deepcopy(real.records, {id(entry): entry for entry in shared})
    return Api(other, random)


def befall(api: Api, subscription: Subscription, kind: Event, moment: Moment) -> None:
    """It is first brought back to life, if it had ended."""
    office = api.office
    subscription.status, subscription.ended, subscription.method = (
        "active",
        None,
        catalogue.method(api.account, moment).id,
    )
    office.subscriptions.end_at(subscription, None, moment, with_period=False)
    if kind is Event.ENDED:
        office.subscriptions.end(subscription, ASKED_FOR, moment)
        return
    if kind is Event.DENIED:
        api.account.broken_cards.add(subscription.method)
    with api.events.as_one():
        office.cycle.renew(subscription, moment)
        if kind is not Event.CHANGED:
            office.cycle.charge(subscription.invoices[-1], moment)
