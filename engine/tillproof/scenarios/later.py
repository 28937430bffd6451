"""Plans in which time passes, and the provider has more to say of a payment than it had at first."""

from collections.abc import Iterator

from tillproof.core.cases import Action, Event, Verb
from tillproof.scenarios import bystanders
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.plans import (
    A_MINUTE,
    APPROVE,
    CANCEL,
    DELIVER_ALL,
    DELIVER_BACKWARDS,
    PAY,
    PAY_AGAIN,
    START_OVER,
    Plan,
    provider_refund,
    shop_refund,
    together,
    with_faults,
)

_SALE = (APPROVE, PAY, DELIVER_ALL, A_MINUTE)
_EXPIRE = Action(Verb.EXPIRE)
_MOST_OF_A_DAY = 22 * 60


def slow_buyer(shop: Abilities) -> Iterator[Plan]:
    """The buyer does not try again, since a shop may have given the order up."""
    waits = {"two hours": 65}  # a wait begins with shorter stretches, of 71 minutes in all
    if shop.lifetime is None or shop.lifetime > _MOST_OF_A_DAY:
        waits["most of a day"] = _MOST_OF_A_DAY
    for span, minutes in waits.items():
        wait = Action(Verb.WAIT, minutes=minutes)
        yield Plan(f"{span} before the approval", (wait, DELIVER_ALL, APPROVE, PAY), persists=False, swept=False)
        yield Plan(f"{span} after the approval", (APPROVE, wait, PAY), persists=False, swept=False)


def expiry(shop: Abilities) -> Iterator[Plan]:
    """A buyer who finds the payment dead comes back to the shop, and begins another."""
    if shop.lifetime is not None:
        yield Plan("an abandoned payment", (_EXPIRE, with_faults(DELIVER_ALL), PAY, PAY_AGAIN), persists=False)
        late_news = {
            "its event comes after a second payment": (_EXPIRE, PAY, PAY_AGAIN, DELIVER_BACKWARDS),
            "after a second payment": (PAY_AGAIN, DELIVER_ALL, A_MINUTE, _EXPIRE, DELIVER_ALL),
            "after a cancel and a second payment": (CANCEL, START_OVER, A_MINUTE, _EXPIRE, DELIVER_BACKWARDS),
        }
        yield from (Plan(name, moves, persists=False, swept=False) for name, moves in late_news.items())
    if shop.approval_expires:
        yield Plan("an approval, before its capture", (APPROVE, _EXPIRE, PAY), persists=False, swept=False)
        moves = (APPROVE, _EXPIRE, PAY, PAY_AGAIN, DELIVER_BACKWARDS)
        yield Plan("an approval, whose event comes after a second payment", moves, persists=False, swept=False)


def refund_fails(shop: Abilities) -> Iterator[Plan]:
    pends, fails, clears = (Action(verb) for verb in (Verb.PEND_REFUNDS, Verb.FAIL_REFUNDS, Verb.CLEAR_REFUNDS))
    refunds = {"the shop's refund": shop_refund(100), "the shop's partial refund": shop_refund(30)}
    if Event.REFUNDED in shop.events:
        refunds["a refund at the provider"] = provider_refund(100)
    for name, refund in refunds.items():
        pending = (*_SALE, pends, refund, DELIVER_ALL, A_MINUTE)
        yield Plan(f"{name} fails", (*pending, fails, with_faults(DELIVER_ALL)), swept=refund.percent == 100)
        if refund.percent == 100:
            yield Plan(f"{name} succeeds", (*pending, clears, DELIVER_ALL), swept=False)
            backwards = (*_SALE, pends, refund, fails, DELIVER_BACKWARDS)
            yield Plan(f"{name} fails, and its events come in reverse", backwards, swept=False)
    news = Action(Verb.DELIVER, eager=True)
    moves = (*_SALE, pends, shop_refund(30), DELIVER_ALL, A_MINUTE, fails, together(news, shop_refund(40)))
    yield Plan("the news of its failure meets another refund", moves, only_if=lambda shop: shop.has_webhook)
    if Event.REFUNDED in shop.events:
        again = (*_SALE, pends, provider_refund(100), DELIVER_ALL, fails, provider_refund(100), DELIVER_BACKWARDS)
        yield Plan("it is made again, and the news of its failure comes last", again, swept=False)
    yield from bystanders.refund_fails(shop)


def dispute(shop: Abilities) -> Iterator[Plan]:
    opens, wins, loses = (Action(verb) for verb in (Verb.DISPUTE, Verb.WIN_DISPUTE, Verb.LOSE_DISPUTE))
    endings = {"lost": loses, "won": wins} if shop.hears_dispute_endings else {"lost": loses}
    for how, ends in endings.items():
        yield Plan(f"it is {how}", (*_SALE, opens, DELIVER_ALL, A_MINUTE, ends, with_faults(DELIVER_ALL)))
        yield Plan(
            f"it is {how}, and its events come in reverse", (*_SALE, opens, ends, DELIVER_BACKWARDS), swept=False
        )
    yield bystanders.DISPUTE
