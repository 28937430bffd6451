"""I11 and I12: limits that the shop keeps for buyers who come in turn, and rules that the target states."""

from collections.abc import Iterator

from tillproof.core.history import History, Payment
from tillproof.core.invariants.evidence import writes
from tillproof.core.money import Money
from tillproof.core.verdicts import Objection
from tillproof.core.wording import counted, listed


def sales(history: History) -> tuple[int, ...]:
    """The price of each purchase that was served and stands, the lowest first."""
    served = [payment for payment in history.payments if payment.is_kept and _is_served(history, payment)]
    free = {order.id for order in history.free_orders if order.status in history.rules.paid}
    return (0,) * len(free) + tuple(sorted(payment.taken.minor for payment in served))


def saw_buyers_meet(history: History) -> bool:
    return len(history.buyers) > 1 and history.rules.measure.in_turn is not None and bool(sales(history))


def limits_hold(history: History) -> Iterator[Objection]:
    in_turn, at_once = history.rules.measure.in_turn, sales(history)
    # A buyer who is charged twice is for I5 to tell of.
    payers = [payment.buyer for payment in history.payments if payment.is_kept]
    if not history.is_contested or not in_turn or len(set(payers)) < len(payers):
        return
    steps = writes(history, lambda order: order.status in history.rules.paid)
    steps += tuple(effect.by for effect in history.effects if effect.size and effect.size < 0)
    # One who paid more than anybody does in turn did not get what is limited, such as a coupon.
    at_once = tuple(price for price in at_once if price <= in_turn[-1])
    if len(at_once) > len(in_turn):
        summary = f"{counted(len(at_once), 'buyer')} at once were served, where in turn the shop serves {len(in_turn)}."
        yield Objection(summary, steps, topic="sold beyond its limit")
    elif sum(at_once) < sum(in_turn[: len(at_once)]):
        summary = (
            f"Buyers at once paid {_prices(history, at_once)}, where in turn they pay {_prices(history, in_turn)}."
        )
        yield Objection(summary, steps, topic="a discount beyond its limit")


def has_rules(history: History) -> bool:
    return bool(history.rules.own)


def shop_rules(history: History) -> Iterator[Objection]:
    for breach in history.breaches:
        summary = f'The rule "{breach.rule}" is broken. Its query returns:\n{breach.row}'
        yield Objection(summary, (breach.by,), topic=breach.rule)


def _is_served(history: History, payment: Payment) -> bool:
    is_paid = any(order.status in history.rules.paid for order in history.orders_of(payment))
    return is_paid or any(payment in history.payments_behind(one) for one in history.effects if one.order)


def _prices(history: History, prices: tuple[int, ...]) -> str:
    currencies = [payment.amount.currency for payment in history.payments]
    currencies += [(order.currency or "").upper() for order in history.orders]
    return listed([str(Money(price, currencies[0])).strip() for price in prices])
