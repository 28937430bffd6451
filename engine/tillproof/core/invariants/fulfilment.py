"""I1, I2 and I6: what was handed over, against what was paid."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tillproof.core.history import Effect, EffectRule, Guarantee, History, Payment
from tillproof.core.invariants.evidence import capture_steps, took
from tillproof.core.steps import Fault, Step, root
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
            if effect.name == rule.name:
                groups[effect.order, effect.buyer].append(effect)
        for effects in groups.values():
            # What names no order cannot be told apart, so there may be one for each payment that it could be for.
            paid = sum(bool(payment.captures) for payment in history.payments_behind(effects[0]))
            orders = 1 if effects[0].order else max(paid, 1)
            if len(effects) > rule.per_order * (orders + _repeats_excused(history, rule, effects)):
                whose = "one order" if orders == 1 else f"{orders} orders"
                yield Objection(
                    f"`{rule.name}` happened {times(len(effects))} for {whose}, "
                    f"and should happen {times(rule.per_order * orders)}.",
                    tuple(effect.by for effect in effects),
                )


def paid_fulfilled(history: History) -> Iterator[Objection]:
    kept = [payment for payment in history.captured if not payment.is_refunded]
    for payment in kept:
        for rule in history.rules.effects:
            yield from _owed(history, payment, rule, kept.index(payment))
        is_paid = any(order.status in history.rules.paid for order in history.orders_of(payment))
        if not history.rules.effects and not is_paid and not payment.refunds:
            yield Objection(f"{took(history, payment)}, and no order is paid.", capture_steps(history, payment))
    for buyer in history.buyers:
        if buyer.willing and not any(payment.buyer == buyer.name for payment in history.captured):
            last = tuple(call.at for call in history.calls[-1:])
            if any(answer.paid and answer.buyer == buyer.name for answer in history.answers):
                yield Objection('The buyer meant to pay and stopped on being told "paid", but never paid.', last)
            else:
                yield Objection("The buyer approved the payment and kept trying, but could never pay.", last)


def _owed(history: History, payment: Payment, rule: EffectRule, earlier: int) -> Iterator[Objection]:
    """`earlier` payments have had first claim on the effects that name no order."""
    effects = [effect for effect in history.effects if effect.name == rule.name]
    loose = max(sum(effect.is_loose for effect in effects) - earlier * rule.per_order, 0)
    count = loose + sum(payment in history.payments_behind(effect) for effect in effects if not effect.is_loose)
    if count >= rule.per_order or _loss_is_excused(history, rule, payment):
        return
    steps = capture_steps(history, payment)
    if any(not history.payments_behind(effect) for effect in effects):
        yield Objection(f"{took(history, payment)}; `{rule.name}` cannot be tied to it.", steps, Outcome.UNKNOWN)
    else:
        how = f"happened only {times(count)}" if count else "never happened"
        yield Objection(f"{took(history, payment)}, but `{rule.name}` {how}.", steps)


def _repeats_excused(history: History, rule: EffectRule, effects: Sequence[Effect]) -> int:
    if rule.guarantee is not Guarantee.EITHER:
        return history.faults if rule.guarantee is Guarantee.AT_LEAST_ONCE else 0
    senders = {root(history.steps[effect.by].actor) for effect in effects}
    window = history.steps[effects[0].at : effects[-1].at + 1]
    return sum(bool(step.fault and (step.fault.is_crash or root(step.actor) in senders)) for step in window)


def _loss_is_excused(history: History, rule: EffectRule, payment: Payment) -> bool:
    if rule.guarantee is not Guarantee.EITHER:
        return rule.guarantee is Guarantee.AT_MOST_ONCE and history.faults > 0
    about_payments = {history.steps[call.at].label for call in history.calls}

    def splits_a_send(step: Step) -> bool:
        """A fault on a call to the provider is far from any send."""
        return step.fault is not None and (
            step.fault.is_crash or step.fault is Fault.FAILED_STATEMENT or step.label not in about_payments
        )

    return any(map(splits_a_send, history.steps[payment.captures[0].at :]))
