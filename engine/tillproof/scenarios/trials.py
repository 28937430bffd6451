"""A trial is a run in which one thing that the target declares is tried alone, to see that it works.

Its actors take no turns, so what it shows does not depend on a race.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tillproof.core import flows
from tillproof.core.cases import Action, Case, Event, FlowName, Placement, Verb
from tillproof.core.measure import NOT_PAID, PAID, WEBHOOK
from tillproof.core.schedules import Schedule
from tillproof.scenarios import several_orders
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import PURCHASE, SCENARIOS
from tillproof.scenarios.plans import (
    A_MINUTE,
    APPROVE,
    CANCEL,
    CHANGE_CART,
    DELIVER_ALL,
    PAY,
    PAY_AGAIN,
    START_OVER,
    Plan,
    cases_of,
    provider_refund,
    shop_refund,
)
from tillproof.scenarios.subscriptions import BILL, CHANGE_PLAN, END_PERIOD, UNSUBSCRIBE

A_RENEWAL = "a renewal"
"""No target declares it, but it shows which events the shop acts on."""

_IN_TURN = Schedule(order=())
_SALE = (APPROVE, PAY, DELIVER_ALL, Action(Verb.WAIT, minutes=61))

FIRST_PURCHASE = replace(PURCHASE, schedule=_IN_TURN)
ACROSS_REPLICAS = replace(FIRST_PURCHASE, name="one buyer pays, across two replicas", placement=Placement.CROSSED)
TWO_IN_TURN = replace(several_orders.IN_TURN.case_for("two-buyers", Abilities()), schedule=_IN_TURN)
LAST_ITEM_IN_TURN = replace(TWO_IN_TURN, scenario="last-item", is_last_item=True)


@dataclass(frozen=True)
class Trial:
    case: Case
    could_show: tuple[str, ...]
    """A scan plays it only while one of these is still unseen. A proof plays every trial."""


def trials_for(shop: Abilities, *, changes_before_begin: bool) -> list[Trial]:
    """Those that follow the purchase, the likeliest first."""
    found = [
        (case, could_show)
        for scenario, plan, could_show in _plans(shop, changes_before_begin)
        for case in cases_of(scenario, [plan], shop)
    ]
    for scenario, could_show in (
        ("unpaid-return", (NOT_PAID,)),
        ("abandoned-return", (WEBHOOK,)),
        ("declined-capture", (NOT_PAID, WEBHOOK)),
        ("decline-then-pay", (NOT_PAID,)),
        ("pending-capture", (NOT_PAID, WEBHOOK)),
    ):
        found += [(case, could_show) for case in SCENARIOS[scenario].cases(shop) if case.crowd <= 1]
    return [Trial(replace(case, schedule=_IN_TURN), could_show) for case, could_show in found]


def _plans(shop: Abilities, changes_before_begin: bool) -> Iterator[tuple[str, Plan, tuple[str, ...]]]:
    """Each with its scenario, and what it could show."""
    cancel, change, refund = flows.CANCEL.key, flows.CHANGE_CART.key, flows.REFUND.key
    scenario, name = flows.PAYS_AFTER_CANCELLING
    yield scenario, Plan("the buyer cancels, and starts again", (CANCEL, START_OVER)), (cancel,)
    yield scenario, Plan(name, (CANCEL, APPROVE, PAY), persists=False), (cancel, NOT_PAID)
    yield scenario, Plan("the buyer approves, and then cancels", (APPROVE, CANCEL, START_OVER)), (cancel,)

    yield "cart-changed", Plan("the buyer pays for a changed cart", (CHANGE_CART, PAY_AGAIN)), (change,)
    if FlowName.CHANGE_CART in shop.flows and changes_before_begin:
        early = Plan("the cart changes before the payment", (APPROVE, PAY), changes_cart_first=True)
        yield "cart-changed", early, (change,)

    part = (shop_refund(30), DELIVER_ALL, A_MINUTE)
    yield "refund-race", Plan("the shop refunds two parts, in turn", (*_SALE, *part, *part)), (refund,)
    yield "refund-race", Plan("the shop refunds it all", (*_SALE, shop_refund(100))), (refund,)
    if Event.REFUNDED in shop.events and shop.shows_refunds:
        moves = (*_SALE, provider_refund(100), DELIVER_ALL, A_MINUTE)
        yield "refund-race", Plan("the provider refunds it all", moves), (WEBHOOK,)

    if shop.subscribes:
        life = (APPROVE, DELIVER_ALL, A_MINUTE, PAY, Action(Verb.MEND_CARD), END_PERIOD, BILL, DELIVER_ALL, A_MINUTE)
        yield "renewal", Plan("one period passes, in peace", life), (A_RENEWAL,)
        for scenario, action in (("unsubscribe", UNSUBSCRIBE), ("change-plan", CHANGE_PLAN)):
            moves = (*_SALE, action, DELIVER_ALL, A_MINUTE)
            yield scenario, Plan("the buyer asks for it, in peace", moves), (f"flow.{action.verb}",)
        yield "unsubscribe", Plan("the provider ends it", (*_SALE, Action(Verb.END_NOW), DELIVER_ALL)), (WEBHOOK,)

    if shop.has_webhook:
        late_return = Plan("the webhook comes before the buyer", (APPROVE, DELIVER_ALL, A_MINUTE, PAY))
        yield "happy-path", late_return, (PAID, WEBHOOK)
