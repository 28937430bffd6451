"""Plans in which a second order, or somebody else's payment, meets the first."""

from collections.abc import Iterator
from dataclasses import replace

from tillproof.core.cases import Action, CallOutcome, Event, Placement, Verb
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.plans import A_MINUTE, APPROVE, DELIVER_ALL, PAY, Group, Moves, Plan, deliver, second, together

_SALE = (APPROVE, PAY, DELIVER_ALL, A_MINUTE)
_SECOND_SALE = (second(APPROVE), second(PAY), DELIVER_ALL)
_PLACES = (("", Placement.SPREAD), (" on one replica", Placement.TOGETHER))


def _both(action: Action) -> Group:
    return together(action, second(action))


_CARTS, _BEGINS = _both(Action(Verb.FILL_CART)), _both(Action(Verb.BEGIN))

IN_TURN = Plan("two whole checkouts, in turn", (*_SALE, *_SECOND_SALE), buyers=2, late_buyers=1, swept=False)
"""What it gives is the limit for buyers at once."""


def _paying_at_once(shop: Abilities) -> Moves:
    news = _both(deliver(Event.CAPTURED)) if Event.CAPTURED in shop.events else together()
    return _both(APPROVE), _both(PAY), news


def two_buyers(shop: Abilities) -> Iterator[Plan]:
    news = (deliver(Event.CAPTURED), second(deliver(Event.CAPTURED))) if Event.CAPTURED in shop.events else ()
    for where, placement in _PLACES:
        plans = (
            Plan(f"two orders alike, at once{where}", _paying_at_once(shop)),
            Plan(f"two orders alike, in turn{where}", (_both(APPROVE), PAY, second(PAY), *news), swept=False),
            Plan(f"two carts are filled at once{where}", (_CARTS, *_SALE, *_SECOND_SALE), late_buyers=2),
            Plan(f"two payments are begun at once{where}", (_BEGINS, *_SALE, *_SECOND_SALE), late_buyers=2),
            Plan(f"both come back, and one has paid{where}", (APPROVE, _both(PAY)), only_if=lambda shop: shop.returns),
        )
        yield from (replace(plan, buyers=2, placement=placement) for plan in plans)
    yield IN_TURN
    moves, name = (APPROVE, PAY, *_SECOND_SALE), "one is declined and leaves, and the other pays"
    yield Plan(name, moves, decisions=(CallOutcome.DECLINE,), buyers=2, persists=False, swept=False)


def last_item(shop: Abilities) -> Iterator[Plan]:
    plans = (
        IN_TURN,
        Plan("both begin, and pay in turn", (*_SALE, *_SECOND_SALE), swept=False),
        Plan("both pay at once", _paying_at_once(shop)),
        Plan("both begin at once", (_BEGINS, *_SALE, *_SECOND_SALE), late_buyers=2),
        Plan("both fill their carts at once", (_CARTS, *_SALE, *_SECOND_SALE), late_buyers=2),
    )
    return (replace(plan, buyers=2, is_last_item=True) for plan in plans)


_AGAIN = (*_SALE, second(Action(Verb.BUY_AGAIN)))
REPEAT_BUYER = (
    Plan("the buyer buys the same again", (*_AGAIN, *_SECOND_SALE), buyers=2, late_buyers=1, swept=False),
    Plan("the buyer comes back without paying again", (*_AGAIN, second(PAY)), buyers=2, late_buyers=1, swept=False),
)

_SWAP = second(Action(Verb.PAY_SWAPPED))
SWAPPED_PAYMENT = (
    Plan("the payment has been used", (*_SALE, _SWAP), buyers=2, persists=False, swept=False),
    Plan("its own buyer has yet to return", (APPROVE, _SWAP, PAY), buyers=2, persists=False, swept=False),
)

_STRANGER = (Action(Verb.STRANGER_PAYS), DELIVER_ALL, A_MINUTE)
FOREIGN_EVENT = (
    Plan("the order is never paid", _STRANGER, persists=False, swept=False),
    Plan("the buyer then pays", (*_STRANGER, APPROVE, PAY), persists=False, swept=False),
)
