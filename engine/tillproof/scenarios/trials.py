"""A trial is a run in which one thing that the target declares is tried alone, to see that it works.

Its actors take no turns, so what it shows does not depend on a race.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from tillproof.core.cases import Action, Case, Event, Placement, Verb, cast
from tillproof.core.measure import CANCEL, CHANGE_CART, NOT_PAID, PAID, REFUND, WEBHOOK
from tillproof.core.schedules import Schedule
from tillproof.scenarios.catalogue import A_MINUTE, APPROVE, DELIVER_ALL, PAY, PURCHASE, SCENARIOS, Abilities, refund_of

_IN_TURN = Schedule(order=())
_A_WHILE = Action(Verb.WAIT, minutes=61)
_CANCEL, _START_OVER, _CHANGE = Action(Verb.CANCEL), Action(Verb.START_OVER), Action(Verb.CHANGE_CART)

FIRST_PURCHASE = replace(PURCHASE, schedule=_IN_TURN)
ACROSS_REPLICAS = replace(FIRST_PURCHASE, name="one buyer pays, across two replicas", placement=Placement.CROSSED)
PAYS_AFTER_CANCELLING = Case(
    "cancel-race", "the buyer cancels, and pays all the same", cast(_CANCEL, APPROVE, PAY), persists=False
)


@dataclass(frozen=True)
class Trial:
    case: Case
    could_show: tuple[str, ...]
    """A scan plays it only while one of these is still unseen. A proof plays every trial."""


def trials_for(shop: Abilities, *, changes_before_begin: bool) -> list[Trial]:
    """Those that follow the purchase, the likeliest first."""
    found = (*_of_flows(shop, changes_before_begin), *_of_answers_and_webhooks(shop))
    return [replace(trial, case=replace(trial.case, schedule=_IN_TURN)) for trial in found]


def _of_flows(shop: Abilities, changes_before_begin: bool) -> Iterator[Trial]:
    if "cancel" in shop.flows:
        case = partial(Case, "cancel-race")
        yield Trial(case("the buyer cancels, and starts again", cast(_CANCEL, _START_OVER)), (CANCEL,))
        yield Trial(PAYS_AFTER_CANCELLING, (CANCEL, NOT_PAID))
        yield Trial(case("the buyer approves, and then cancels", cast(APPROVE, _CANCEL, _START_OVER)), (CANCEL,))
    if "change_cart" in shop.flows:
        case = partial(Case, "cart-changed")
        yield Trial(case("the buyer pays for a changed cart", cast(_CHANGE, Action(Verb.PAY_AGAIN))), (CHANGE_CART,))
        if changes_before_begin:
            early = case("the cart changes before the payment", cast(APPROVE, PAY), changes_cart_first=True)
            yield Trial(early, (CHANGE_CART,))
    sale = (APPROVE, PAY, DELIVER_ALL, _A_WHILE)
    case = partial(Case, "refund-race")
    if "refund" in shop.flows:
        part = (refund_of(30), DELIVER_ALL, A_MINUTE)
        yield Trial(case("the shop refunds two parts, in turn", cast(*sale, *part, *part)), (REFUND,))
        yield Trial(case("the shop refunds it all", cast(*sale, refund_of(100))), (REFUND,))
    if Event.REFUNDED in shop.events and shop.shows_refunds:
        groups = cast(*sale, Action(Verb.PROVIDER_REFUND, percent=100), DELIVER_ALL, A_MINUTE)
        yield Trial(case("the provider refunds it all", groups), (WEBHOOK,))


def _of_answers_and_webhooks(shop: Abilities) -> Iterator[Trial]:
    if shop.has_webhook:
        groups = cast(APPROVE, DELIVER_ALL, A_MINUTE, PAY)
        yield Trial(Case("happy-path", "the webhook comes before the buyer", groups), (PAID, WEBHOOK))
    for name, could_show in (
        ("unpaid-return", (NOT_PAID,)),
        ("abandoned-return", (WEBHOOK,)),
        ("declined-capture", (NOT_PAID, WEBHOOK)),
        ("decline-then-pay", (NOT_PAID,)),
        ("pending-capture", (NOT_PAID, WEBHOOK)),
    ):
        scenario = SCENARIOS[name]
        cases = [] if scenario.why_not(shop) else scenario.cases(shop)
        yield from (Trial(case, could_show) for case in cases if case.crowd <= 1)
