"""Plans in which something happens to the second buyer's order, and must leave the first buyer's alone.

With one order in the database, a statement that has lost its WHERE does no harm.
"""

from collections.abc import Iterator
from dataclasses import replace

from tillproof.core.cases import Action, CallOutcome, Event, FlowName, Verb
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.plans import (
    A_MINUTE,
    APPROVE,
    CANCEL,
    CHANGE_CART,
    DELIVER_ALL,
    PAY,
    PAY_AGAIN,
    Moves,
    Plan,
    provider_refund,
    second,
    shop_refund,
)

SCENARIOS = ("pending-capture", "pay-again", "cart-changed", "refund-race", "refund-fails", "dispute")
FOR_SUBSCRIBERS = ("renewal-fails", "unsubscribe")
"""Those that have such a plan."""

_TWO_SALES = (APPROVE, PAY, DELIVER_ALL, second(APPROVE), second(PAY), DELIVER_ALL, A_MINUTE)


def _plan(name: str, moves: Moves) -> Plan:
    return Plan(name, moves, only_if=lambda shop: shop.serves_two, buyers=2, swept=False)


CART_CHANGED = replace(
    _plan("another buyer's cart changes", (APPROVE, second(CHANGE_CART), PAY)),
    only_if=lambda shop: shop.serves_two and shop.names_buyers,
)
PAY_AGAIN_AFTER_A_CANCEL = replace(
    _plan("after a lost reply, and another buyer's cancel", (APPROVE, PAY, second(CANCEL), PAY_AGAIN)),
    captures=(CallOutcome.TIMEOUT_AFTER,),
    persists=False,
)
PENDING_CAPTURE = replace(
    _plan(
        "it completes hours after another buyer gave up",
        (second(APPROVE), second(PAY), APPROVE, PAY, Action(Verb.WAIT, minutes=65), Action(Verb.CLEAR), DELIVER_ALL),
    ),
    decisions=(CallOutcome.DECLINE, CallOutcome.PENDING),
    persists=False,
)
REFUNDS = (
    _plan("the shop refunds the second of two orders", (*_TWO_SALES, second(shop_refund(30)), DELIVER_ALL)),
    replace(
        _plan(
            "the provider refunds the second of two orders", (*_TWO_SALES, second(provider_refund(100)), DELIVER_ALL)
        ),
        only_if=lambda shop: shop.serves_two and Event.REFUNDED in shop.events,
    ),
)
DISPUTE = _plan(
    "it is lost for the second of two orders",
    (*_TWO_SALES, second(Action(Verb.DISPUTE)), DELIVER_ALL, second(Action(Verb.LOSE_DISPUTE)), DELIVER_ALL),
)


def refund_fails(shop: Abilities) -> Iterator[Plan]:
    refund = shop_refund if FlowName.REFUND in shop.flows else provider_refund
    failing = (Action(Verb.PEND_REFUNDS), second(refund(100)), DELIVER_ALL, Action(Verb.FAIL_REFUNDS), DELIVER_ALL)
    if FlowName.REFUND in shop.flows or Event.REFUNDED in shop.events:
        yield _plan("one order's refund fails, and another's stands", (*_TWO_SALES, refund(30), DELIVER_ALL, *failing))
