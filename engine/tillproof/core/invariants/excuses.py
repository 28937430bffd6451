"""When a fault excuses an effect that was repeated or lost. It must be a fault that could have done that."""

from collections.abc import Sequence

from tillproof.core.actors import Actor
from tillproof.core.history import Effect, EffectRule, Guarantee, History, Payment
from tillproof.core.steps import Fault, Kind, Step


def repeats_excused(history: History, rule: EffectRule, effects: Sequence[Effect]) -> int:
    """A sender that is interrupted cannot record its send, so it sends again."""
    if rule.guarantee is not Guarantee.EITHER:
        return history.faults if rule.guarantee is Guarantee.AT_LEAST_ONCE else 0
    senders = {history.steps[effect.by].actor.root for effect in effects}
    between = history.steps[effects[0].at : effects[-1].at + 1]
    # One that has lost its lock cannot record it either.
    stalls = [step for step in history.steps[: effects[0].at] if step.fault is Fault.STALL]
    return sum(not senders.isdisjoint(_interrupted(step)) for step in (*stalls, *between))


def loss_is_excused(history: History, rule: EffectRule, payment: Payment) -> bool:
    """The send itself failed, or its sender was stopped after it had committed the record that prevents a second."""
    paid_at = payment.captures[0].at
    faults = [(at, step) for at, step in enumerate(history.steps) if step.fault and at >= paid_at]
    if rule.guarantee is not Guarantee.EITHER:
        return rule.guarantee is Guarantee.AT_MOST_ONCE and bool(faults)
    for at, step in faults:
        assert step.fault
        if _is_the_send(rule, step) and step.fault is not Fault.STALL:
            return True
        stops_work = step.fault.is_crash or step.fault is Fault.FAILED_STATEMENT
        if stops_work and any(_had_committed(history, actor, paid_at, at) for actor in _interrupted(step)):
            return True
    return False


def _interrupted(step: Step) -> tuple[Actor, ...]:
    return (step.actor.root, *step.kills) if step.fault else ()


def _is_the_send(rule: EffectRule, step: Step) -> bool:
    return bool(rule.host) and step.kind is Kind.CALL and step.label.partition(" ")[2].startswith(f"{rule.host}/")


def _had_committed(history: History, actor: Actor, since: int, before: int) -> bool:
    """A worker lives on from task to task, so only what it did since it last found nothing to do counts."""
    changed_orders = {snapshot.at for snapshot in history.snapshots}
    wakings = 0
    for at in reversed(range(since, before)):
        step = history.steps[at]
        if step.actor.root != actor:
            continue
        if at in changed_orders or (step.lasting and step.kind in (Kind.STATEMENT, Kind.RESUME)):
            return True
        wakings += actor.is_background and step.kind in (Kind.TIMER, Kind.NOTIFY)
        if wakings > 1:  # one may be a pause between the record and the send
            return False
    return False
