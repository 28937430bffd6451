"""I1, I2 and I6: what was handed over, against what was paid."""

from collections import defaultdict
from collections.abc import Iterator

from tillproof.core.history import Effect, EffectRule, History, Payment
from tillproof.core.invariants import excuses, refusals, subscriptions
from tillproof.core.invariants.evidence import capture_steps, distinct_orders, took
from tillproof.core.measure import Portion, effect_named
from tillproof.core.money import Money
from tillproof.core.verdicts import Objection, Outcome
from tillproof.core.wording import times


def saw_an_effect(history: History) -> bool:
    return bool(history.effects)


def saw_money(history: History) -> bool:
    return bool(history.captured)


def grant_backed(history: History) -> Iterator[Objection]:
    provider = history.rules.provider
    for rule in history.rules.effects:
        if subscriptions.is_for_invoices(history, rule):
            yield from subscriptions.granted_early(history, rule)
    for effect in history.grants:
        behind = history.payments_behind(effect)
        is_free = any(effect.order in (None, order.id) for order in history.free_orders)
        if is_free or any(payment.is_captured_by(effect.at) for payment in behind):
            continue
        if not behind and any(payment.is_captured_by(effect.at) for payment in history.payments):
            why = f"`{effect.name}` happened for order {effect.order}, which the orders query ties to no payment."
            yield Objection(why, (effect.by,), Outcome.UNKNOWN)
        else:
            when = "before" if any(payment.captures for payment in behind) else "although"
            what = "had captured the money" if when == "before" else "captured nothing for it"
            summary = f"`{effect.name}` happened for an order {when} {provider} {what}."
            yield Objection(summary, (effect.by,), topic=effect.name)


def grant_once(history: History) -> Iterator[Objection]:
    for rule in history.rules.effects:
        if subscriptions.is_for_invoices(history, rule):
            yield from subscriptions.granted_too_often(history, rule)
            continue
        for effects in by_order(history, rule.name):
            paid = [payment for payment in history.payments_behind(effects[0]) if payment.captures]
            portions, is_measured = _portions(history, rule, paid)
            per_order = max(portion.per_order for portion in portions)
            if len(history.captured) == 1 and paid and rule.name not in history.rules.measure.held:
                yield from _a_dearer_carts_worth(history, effects, portions, paid[0])
            # What names no order cannot be told apart, so there may be one for each payment that it could be for.
            orders = 1 if effects[0].order else max(len(paid) + len(history.free_orders), 1)
            orders = max(orders, sum(payment.subscription is not None for payment in paid))
            if rule.name in history.rules.measure.held and not effects[0].order:
                orders = max(len(history.payments), len(history.buyers))  # paid or not
            standing = len(effects) - _given_again(history, rule)
            if standing <= per_order * (orders + excuses.repeats_excused(history, rule, effects)):
                continue
            whose = "one order" if orders == 1 else f"{orders} orders"
            told = f"`{rule.name}` happened {times(len(effects))} for {whose}"
            steps = tuple(effect.by for effect in effects)
            if is_measured:
                due = f"should happen {times(per_order * orders)}.{_hint(paid, len(effects))}"
                yield Objection(f"{told}, and {due}", steps, topic=rule.name)
            else:
                yield Objection(
                    f"{told}, and no trial showed how often a cart of that price gets it.", steps, Outcome.UNKNOWN
                )


def _hint(paid: list[Payment], count: int) -> str:
    follows_invoices = any(payment.subscription and len(payment.subscription.paid) == count for payment in paid)
    return ' If it is due for each invoice, give it `per = "invoice"`.' if follows_invoices else ""


def _given_again(history: History, rule: EffectRule) -> int:
    """What was taken back may be given anew: a hold that was let go, or goods whose money came back after all."""
    was_in_doubt = history.was_disputed or any(payment.failed_refunds for payment in history.payments)
    return history.taken_back.count(rule.name) if was_in_doubt or rule.name in history.rules.measure.held else 0


def _a_dearer_carts_worth(
    history: History, effects: list[Effect], portions: list[Portion], payment: Payment
) -> Iterator[Objection]:
    """A column may change by any amount, unless that is just what a dearer cart is known to get."""
    effect, rightful = effects[0], [portion.size for portion in portions]
    for other in history.rules.measure.portions:
        is_dearer = other.effect == effect.name and other.amount > max(portion.amount for portion in portions)
        is_paid_for = any(portion.amount == payment.amount.minor for portion in portions)
        if is_dearer and is_paid_for and effect.size and effect.size == other.size and other.size not in rightful:
            worth = Money(other.amount, payment.amount.currency)
            summary = (
                f"{took(history, payment)}, but `{effect.name}` changed by {effect.size:g}, as for a cart of {worth}."
            )
            yield Objection(summary, (*capture_steps(history, payment), effect.by), topic=f"too much {effect.name}")


def by_order(history: History, name: str) -> list[list[Effect]]:
    groups: dict[tuple[str | None, str | None], list[Effect]] = defaultdict(list)
    for effect in history.effects:
        if effect.name == name:
            groups[effect.order, effect.buyer].append(effect)
    return list(groups.values())


def paid_fulfilled(history: History) -> Iterator[Objection]:
    rules = [rule for rule in history.rules.effects if effect_named(rule.name) not in history.rules.measure.unseen]
    for_invoices = [rule for rule in rules if subscriptions.is_for_invoices(history, rule)]
    for rule in for_invoices:
        yield from subscriptions.granted_too_seldom(history, rule)
    kept = [payment for payment in history.payments if payment.is_due and not _subscribes_again(history, payment)]
    for payment in kept:
        for rule in (rule for rule in rules if rule not in for_invoices):
            yield from _owed(history, payment, rule, kept.index(payment))
        is_paid = any(order.status in history.rules.paid for order in history.orders_of(payment))
        if not (rules or is_paid or payment.refunds or payment.subscription):
            summary = f"{took(history, payment)}, and no order is paid."
            yield Objection(summary, capture_steps(history, payment), topic="no order is paid")
    yield from refusals.could_not_pay(history)


def _subscribes_again(history: History, payment: Payment) -> bool:
    """A shop need not welcome a buyer twice."""
    earlier = history.payments[: history.payments.index(payment)]
    return any(one.subscription and one.captures and one.buyer == payment.buyer for one in earlier)


def _portions(history: History, rule: EffectRule, paid: list[Payment]) -> tuple[list[Portion], bool]:
    """Those that fit what was paid or ordered. False if they depend on the price, and this one was never tried."""
    measured = [portion for portion in history.rules.measure.portions if portion.effect == rule.name]
    amounts = {payment.amount.minor for payment in paid}
    amounts |= {sum(order.amount or 0 for order in distinct_orders(history, payment)) for payment in paid}
    if fitting := [portion for portion in measured if portion.amount in amounts]:
        return fitting, True
    depends_on_price = len({portion.per_order for portion in measured}) > 1
    return measured[:1] or [Portion(rule.name, 0, rule.per_order, rule.per_order)], not (paid and depends_on_price)


def _stands_for(effect: Effect, portion: Portion) -> int:
    """One change of a column may book several orders."""
    return max(int(effect.size / portion.size), 1) if effect.size and portion.size else 1


def _owed(history: History, payment: Payment, rule: EffectRule, earlier: int) -> Iterator[Objection]:
    """`earlier` payments have had first claim on the effects that name no order."""
    portion = min(_portions(history, rule, [payment])[0], key=lambda portion: portion.per_payment)
    due = portion.per_payment
    effects = [effect for effect in history.effects if effect.name == rule.name]
    loose = max(sum(_stands_for(effect, portion) for effect in effects if effect.is_loose) - earlier * due, 0)
    count = loose + sum(payment in history.payments_behind(effect) for effect in effects if not effect.is_loose)
    if count >= due or excuses.loss_is_excused(history, rule, payment):
        return
    steps = capture_steps(history, payment)
    if any(not history.payments_behind(effect) for effect in effects):
        yield Objection(f"{took(history, payment)}; `{rule.name}` cannot be tied to it.", steps, Outcome.UNKNOWN)
    else:
        how = f"happened only {times(count)}" if count else "never happened"
        how = "does not show it" if portion.size and not count else how
        yield Objection(f"{took(history, payment)}, but `{rule.name}` {how}.", steps, topic=rule.name)
