"""Each invariant is two pure functions of a history: what it objects to, and whether it had anything to judge."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tillproof.core import ids, measure
from tillproof.core.history import History
from tillproof.core.ids import InvariantId
from tillproof.core.invariants import answers, charges, fulfilment, limits, liveness, orders, refunds, webhooks
from tillproof.core.verdicts import Objection, Outcome, Verdict, worst


def _has_steps(history: History) -> bool:
    return bool(history.steps)


@dataclass(frozen=True)
class Invariant:
    id: InvariantId
    name: str
    holds_when: str
    objections: Callable[[History], Iterator[Objection]]
    after_settling: bool = False
    """More time could still put it right."""
    witness: Callable[[History], bool] = _has_steps
    """Whether a run gave it something to judge."""
    needs: str = "took a step"
    """The witness in words. It ends the sentence "No run ..."."""
    scenario: str = "happy-path"
    """One that is sure to give it something to judge, if there is one."""


INVARIANTS = {
    invariant.id: invariant
    for invariant in (
        Invariant(
            ids.GRANT_BACKED,
            "grant-backed",
            "every fulfilment rests on a completed capture",
            fulfilment.grant_backed,
            witness=fulfilment.saw_an_effect,
            needs="fulfilled an order",
        ),
        Invariant(
            ids.GRANT_ONCE,
            "grant-once",
            "no fulfilment happens twice for one order",
            fulfilment.grant_once,
            witness=fulfilment.saw_an_effect,
            needs="fulfilled an order",
        ),
        Invariant(
            ids.ONE_ORDER,
            "one-order",
            "one provider payment makes exactly one purchase's orders",
            orders.one_order,
            after_settling=True,
            witness=orders.saw_an_order_or_money,
            needs="made an order or took money",
        ),
        Invariant(
            ids.STATUS_AGREES,
            "status-agrees",
            "once settled, the shop's status is the provider's",
            orders.status_agrees,
            after_settling=True,
            witness=orders.saw_an_order,
            needs="made an order",
        ),
        Invariant(
            ids.CHARGED_RIGHT,
            "charged-right",
            "a cart is charged at most once, for the order's amount and currency",
            charges.charged_right,
            after_settling=True,
            witness=charges.saw_a_priced_charge,
            needs="took money for an order with an amount",
        ),
        Invariant(
            ids.PAID_FULFILLED,
            "paid-fulfilled",
            "once settled, money taken means fulfilled or refunded, and a willing buyer could pay",
            fulfilment.paid_fulfilled,
            after_settling=True,
            witness=fulfilment.saw_money,
            needs="took money",
        ),
        Invariant(
            ids.ANSWER_TRUE,
            "answer-true",
            '"paid" or "not paid" was true, going by what the request knew',
            answers.answer_true,
            witness=answers.saw_an_answer,
            needs='told a buyer "paid" or "not paid"',
        ),
        Invariant(
            ids.REFUNDS_ADD_UP,
            "refunds-add-up",
            "refunds match the provider's, and nothing ships after the shop learnt of a full refund",
            refunds.refunds_add_up,
            after_settling=True,
            witness=refunds.saw_a_refund,
            needs="made a refund",
            scenario="refund-race",
        ),
        Invariant(
            ids.FORGED_IGNORED,
            "forged-ignored",
            "a forged webhook changes nothing that the provider does not confirm",
            webhooks.forged_ignored,
            witness=webhooks.saw_a_forgery,
            needs="forged a webhook",
            scenario="forged-webhook",
        ),
        Invariant(ids.NO_HANG, "no-hang", "every request ends", liveness.no_hang),
        Invariant(
            ids.LIMITS_HOLD,
            "limits-hold",
            "buyers at once keep no more, in goods or discounts, than the same buyers get in turn",
            limits.limits_hold,
            after_settling=True,
            witness=limits.saw_buyers_meet,
            needs="let two buyers compete",
            scenario="",
        ),
        Invariant(
            ids.SHOP_RULES,
            "shop-rules",
            "once settled, none of the target's own rules returns a row",
            limits.shop_rules,
            after_settling=True,
            witness=limits.has_rules,
            needs="had a rule of the target's to check",
            scenario="",
        ),
    )
}


def judge(history: History, rules: dict[InvariantId, Invariant] = INVARIANTS) -> tuple[Verdict, ...]:
    return tuple(_judge_one(invariant, history) for invariant in rules.values())


def is_unsettled(history: History) -> bool:
    return any(any(invariant.objections(history)) for invariant in INVARIANTS.values() if invariant.after_settling)


def topics(invariant: Invariant, history: History) -> list[str]:
    """Every way in which a run breaks an invariant. Its verdict tells only of the first."""
    failing = (one for one in invariant.objections(history) if one.outcome is Outcome.FAIL)
    return list(dict.fromkeys(one.topic for one in failing if not _rests_on_an_assumption(history, one)))


def _judge_one(invariant: Invariant, history: History) -> Verdict:
    if history.gaps:
        return Verdict(invariant.id, Outcome.UNKNOWN, history.gaps[0])
    if history.hung and invariant.after_settling:
        return Verdict(invariant.id, Outcome.UNKNOWN, "The run could not settle, because a request never ended.")

    found = list(invariant.objections(history))
    if found and invariant.after_settling and measure.WEBHOOK in history.rules.measure.unseen:
        why = f"{invariant.id} cannot be judged, because a webhook that works might have put the run right."
        return Verdict(invariant.id, Outcome.UNKNOWN, why)

    firm = [objection for objection in found if not _rests_on_an_assumption(history, objection)]
    firm += [Objection(why, (), Outcome.UNKNOWN) for why in history.missed]
    if firm:
        outcome = worst(objection.outcome for objection in firm)
        return _verdict(invariant, next(objection for objection in firm if objection.outcome is outcome))
    if found:
        summary = f"{found[0].summary} That rests on an unverified rule: {history.assumptions[0]}."
        return replace(_verdict(invariant, found[0]), outcome=Outcome.PASS, summary=summary, advice=True)
    return Verdict(invariant.id, Outcome.PASS, exercised=invariant.witness(history))


def _verdict(invariant: Invariant, objection: Objection) -> Verdict:
    return Verdict(invariant.id, objection.outcome, objection.summary, tuple(sorted(set(objection.steps))))


def _rests_on_an_assumption(history: History, objection: Objection) -> bool:
    """It blames the call whose reply was assumed, or what that call's actor did next."""
    if not history.assumptions or objection.outcome is not Outcome.FAIL:
        return False
    assumed = [at for at, step in enumerate(history.steps) if step.assumes]
    if not assumed:
        # A stored run may name the rule and not the call. The only rule that such a run can name is about refunds.
        return objection.topic in refunds.ABOUT_AMOUNTS
    return any(
        at <= blamed and history.steps[at].actor.root == history.steps[blamed].actor.root
        for at in assumed
        for blamed in objection.steps
    )
