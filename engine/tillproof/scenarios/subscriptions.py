"""Plans for a subscription's life. Each ends where its point is made, since a later event could mend the harm."""

from collections.abc import Iterator
from dataclasses import replace

from tillproof.core.cases import Action, Event, FlowName, Forgery, Verb
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.plans import (
    A_DAY,
    APPROVE,
    DELIVER_ALL,
    DELIVER_BACKWARDS,
    PAY,
    IfSent,
    Moves,
    Plan,
    deliver,
    second,
    together,
    with_faults,
)

END_PERIOD, BILL, DAYS_PASS = Action(Verb.END_PERIOD), Action(Verb.BILL), Action(Verb.DAYS_PASS)
UNSUBSCRIBE, CHANGE_PLAN = Action(FlowName.UNSUBSCRIBE), Action(FlowName.CHANGE_PLAN)
_BREAK_CARD, _MEND_CARD = Action(Verb.BREAK_CARD), Action(Verb.MEND_CARD)
_END_NOW, _END_LATER = Action(Verb.END_NOW), Action(Verb.END_LATER)
_RUN_OUT, _AGAIN = Action(Verb.RUN_OUT), Action(Verb.SUBSCRIBE_AGAIN)
_PAID, _NEWS = deliver(Event.CAPTURED), with_faults(DELIVER_ALL)
_ALL_WAITING = Action(Verb.DELIVER, eager=True)

SALE = (APPROVE, PAY, DELIVER_ALL)
_TWO_SALES = (*SALE, second(APPROVE), second(PAY), DELIVER_ALL)
_ROLLED = (END_PERIOD, DELIVER_ALL)
_RENEWED = (*_ROLLED, BILL, DELIVER_ALL)
_BILLED = (*SALE, _MEND_CARD, END_PERIOD, BILL)
"""A trial may have begun without a card."""
_DECLINED = (*SALE, _BREAK_CARD, *_ROLLED, BILL)
_LATER = (END_PERIOD, DAYS_PASS)
"""By then a subscription that goes on has been billed again, and one that does not has run out."""


def _once(name: str, moves: Moves) -> Plan:
    return Plan(name, moves, only_if=lambda shop: shop.subscribes, swept=False)


def _swept(name: str, moves: Moves) -> Plan:
    return replace(_once(name, moves), swept=True)


def _beside_another(name: str, moves: Moves) -> Plan:
    """It happens to the second buyer, and must leave the first alone."""
    return replace(_once(name, (*_TWO_SALES, *moves)), only_if=lambda shop: shop.serves_two, buyers=2)


def _rivals(shop: Abilities, *, is_renewal: bool) -> Iterator[tuple[str, Moves]]:
    for pair in (pair for pair in shop.rivals if pair.is_renewal is is_renewal):
        both = (Action(Verb.DELIVER, event_type=name, eager=True) for name in (pair.first, pair.second))
        yield f"{pair.first} meets {pair.second}", (together(*both),)


def renewal(shop: Abilities) -> Iterator[Plan]:
    yield _once("two periods pass", (*SALE, _MEND_CARD, *_RENEWED, *_RENEWED, DAYS_PASS))
    yield _swept("one period passes", (*SALE, _MEND_CARD, END_PERIOD, _NEWS, BILL, _NEWS, DAYS_PASS))
    yield _once("its events come in reverse", (*_BILLED, DELIVER_BACKWARDS, DAYS_PASS))
    for name, meeting in _rivals(shop, is_renewal=True):
        yield _swept(name, (*_BILLED, *meeting, DAYS_PASS))


RENEWAL_FAILS = (
    _swept("a retry pays", (*_DECLINED, _NEWS, _MEND_CARD, BILL, _NEWS, DAYS_PASS)),
    _once(
        "the buyer pays at once, and the events come in reverse",
        (*_DECLINED, Action(Verb.PAY_INVOICE), DELIVER_BACKWARDS, DAYS_PASS),
    ),
    _swept("the retries run out", (*_DECLINED, _RUN_OUT, _NEWS)),
    _once("the retries run out, and the last events come in reverse", (*_DECLINED, _RUN_OUT, DELIVER_BACKWARDS)),
    _beside_another("another buyer's retries run out", (_MEND_CARD, second(_BREAK_CARD), *_ROLLED, _RUN_OUT)),
)
UNSUBSCRIBING = (
    _swept("in the shop", (*SALE, with_faults(UNSUBSCRIBE), DELIVER_ALL, *_LATER)),
    _once("in the shop, with time left", (*SALE, UNSUBSCRIBE, DAYS_PASS)),
    _swept("in the shop, with two clicks", (*SALE, together(UNSUBSCRIBE, UNSUBSCRIBE), *_LATER)),
    _swept("in the shop, as the first events come", (APPROVE, PAY, together(UNSUBSCRIBE, IfSent(_PAID)), *_LATER)),
    _once("in the shop, after a decline", (*_DECLINED, DELIVER_ALL, UNSUBSCRIBE, _MEND_CARD, BILL, *_LATER)),
    _swept("at the provider, at once", (*SALE, _END_NOW, _NEWS, *_LATER)),
    _once("at the provider, with time left", (*SALE, _END_LATER, DAYS_PASS)),
    _once("at the provider, at the period's end", (*SALE, _END_LATER, *_LATER)),
    _once("an older change comes after the end", (*SALE, _END_LATER, _END_NOW, DELIVER_BACKWARDS, *_LATER)),
    _once("the payment's events come after the end", (APPROVE, PAY, _END_NOW, DELIVER_BACKWARDS, *_LATER)),
    _once(
        "the buyer takes it back, and the events come in reverse",
        (*SALE, _MEND_CARD, _END_LATER, Action(Verb.RESUME), DELIVER_BACKWARDS, *_LATER),
    ),
    replace(
        _once("the buyer opens the old return page after the end", (*SALE, _END_LATER, *_LATER, PAY)),
        only_if=lambda shop: shop.returns and shop.decided_by == "approve",
    ),
    _once("the buyer subscribes again, after the end", (*SALE, _END_LATER, *_LATER, _AGAIN, DAYS_PASS)),
    _once("the buyer subscribes again, with time left", (*SALE, _END_LATER, DELIVER_ALL, _AGAIN, _MEND_CARD, *_LATER)),
    _once("the end comes after a second subscription", (*SALE, _END_NOW, _AGAIN, DELIVER_BACKWARDS, DAYS_PASS)),
    _once(
        "a second subscription is cancelled too",
        (*SALE, _END_NOW, DELIVER_ALL, _AGAIN, DELIVER_ALL, UNSUBSCRIBE, *_LATER),
    ),
    _beside_another("another buyer cancels", (second(_END_NOW), DAYS_PASS)),
)
CHANGING_PLAN = (
    _swept("in the first period", (*SALE, _MEND_CARD, with_faults(CHANGE_PLAN), _NEWS, *_LATER)),
    _swept("with two clicks", (*SALE, _MEND_CARD, together(CHANGE_PLAN, CHANGE_PLAN), DAYS_PASS)),
    _swept("it meets a renewal", (*_BILLED, together(CHANGE_PLAN, _ALL_WAITING), DAYS_PASS)),
    _once("the renewal's events come after it", (*_BILLED, CHANGE_PLAN, DELIVER_BACKWARDS, DAYS_PASS)),
)
TWO_CLICKS = replace(
    _swept("two clicks begin it", (together(Action(Verb.BEGIN), Action(Verb.BEGIN)), *SALE, A_DAY)), late_buyers=1
)
TRIAL = (
    _once("it is under way", (*SALE, DAYS_PASS)),
    _swept("it ends in a payment", (*SALE, _MEND_CARD, END_PERIOD, _NEWS, BILL, _NEWS, DAYS_PASS)),
    _once("it ends in a payment, and the events come in reverse", (*_BILLED, DELIVER_BACKWARDS, DAYS_PASS)),
    _once("it ends in none", (*_DECLINED, _RUN_OUT, DAYS_PASS)),
    _once("the buyer cancels at the provider", (*SALE, _END_LATER, *_LATER)),
    _once("the buyer cancels in the shop", (*SALE, _MEND_CARD, UNSUBSCRIBE, *_LATER)),
    TWO_CLICKS,
)


def race(shop: Abilities) -> Iterator[Plan]:
    if not shop.has_trial:
        yield TWO_CLICKS
    for name, meeting in _rivals(shop, is_renewal=False):
        yield _swept(name, (APPROVE, *meeting, DELIVER_ALL, PAY))


DUPLICATES = (
    _once("a renewal's events twice, in turn", (*_BILLED, DELIVER_ALL, _PAID)),
    _swept("a renewal's events twice, at once", (*_BILLED, together(_PAID, _PAID))),
    _once("a renewal's events twice, under new ids", (*_BILLED, DELIVER_ALL, replace(_PAID, anew=True))),
    _once("a renewal's events twice, and then it ends", (*_BILLED, DELIVER_ALL, _PAID, _END_LATER, *_LATER)),
)
LATE = _once("a renewal's events come a day late", (*_BILLED, A_DAY, DAYS_PASS))


def forged(how: Forgery) -> Iterator[Plan]:
    end, payment = (Action(Verb.FORGE, event=event, forgery=how) for event in (Event.ENDED, Event.CAPTURED))
    yield _once(f"{how}, of a cancellation", (*SALE, end))
    yield _once(f"{how}, of a renewal after the end", (*SALE, _END_NOW, *_LATER, payment))
