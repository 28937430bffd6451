"""I1, I2 and I6: what was handed over, against what was paid."""

from collections import defaultdict
from collections.abc import Iterator

from tillproof.core.history import Effect, EffectRule, Guarantee, History, Payment
from tillproof.core.invariants.evidence import capture_steps, took
from tillproof.core.verdicts import Objection, Outcome
from tillproof.core.wording import times


def grant_backed(history: History) -> Iterator[Objection]:
    provider = history.rules.provider
    for effect in history.effects:
        behind = history.payments_behind(effect)
        if any(payment.is_captured_by(effect.at) for payment in behind):
            continue
        if not behind and any(payment.is_captured_by(effect.at) for payment in history.payments):
            why = f"`{effect.name}` happened for order {effect.order}, which the orders query ties to no payment."
            yield Objection(why, (effect.by,), Outcome.UNKNOWN)
        else:
            when = "before" if any(payment.captures for payment in behind) else "although"
            what = "had captured the money" if when == "before" else "captured nothing for it"
            yield Objection(f"`{effect.name}` happened for an order {when} {provider} {what}.", (effect.by,))


def grant_once(history: History) -> Iterator[Objection]:
    for rule in history.rules.effects:
        groups: dict[tuple[str | None, str | None], list[Effect]] = defaultdict(list)
        for effect in history.effects:
            if effect.name == rule.name and (effect.order, effect.buyer) != (None, None):
                groups[effect.order, effect.buyer].append(effect)
        for (_, buyer), effects in groups.items():
            # Mail cannot be told apart by order, so a buyer may have it once for each payment.
            orders = max(1, sum(payment.buyer == buyer for payment in history.captured))
            excused = history.faults if rule.guarantee is Guarantee.AT_LEAST_ONCE else 0
            if len(effects) > rule.per_order * (orders + excused):
                yield Objection(
                    f"`{rule.name}` happened {times(len(effects))} for one order, "
                    f"and should happen {times(rule.per_order)}.",
                    tuple(effect.by for effect in effects),
                )


def paid_fulfilled(history: History) -> Iterator[Objection]:
    for payment in history.captured:
        for rule in history.rules.effects:
            yield from _owed(history, payment, rule)
        is_paid = any(order.status in history.rules.paid for order in history.orders_of(payment))
        if not history.rules.effects and not is_paid:
            yield Objection(f"{took(history, payment)}, and no order is paid.", capture_steps(history, payment))
    for buyer in history.buyers:
        if buyer.willing and not any(payment.buyer == buyer.name for payment in history.captured):
            last = tuple(call.at for call in history.calls[-1:])
            yield Objection("The buyer approved the payment and kept trying, but could never pay.", last)


def _owed(history: History, payment: Payment, rule: EffectRule) -> Iterator[Objection]:
    effects = [effect for effect in history.effects if effect.name == rule.name]
    count = sum(payment in history.payments_behind(effect) for effect in effects)
    if count >= rule.per_order or (history.faults and rule.guarantee is Guarantee.AT_MOST_ONCE):
        return
    steps = capture_steps(history, payment)
    if any(not history.payments_behind(effect) for effect in effects):
        yield Objection(f"{took(history, payment)}; `{rule.name}` cannot be tied to it.", steps, Outcome.UNKNOWN)
    else:
        how = f"happened only {times(count)}" if count else "never happened"
        yield Objection(f"{took(history, payment)}, but `{rule.name}` {how}.", steps)
