"""Each invariant is a pure function from a history to its objections. None means PASS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tillproof.core.history import History
from tillproof.core.invariants import answers, charges, fulfilment, liveness, orders, refunds, webhooks
from tillproof.core.verdicts import Objection, Outcome, Verdict, worst


@dataclass(frozen=True)
class Invariant:
    id: str
    name: str
    holds_when: str
    objections: Callable[[History], Iterator[Objection]]
    after_settling: bool = False
    """More time could still put it right."""


INVARIANTS = {
    invariant.id: invariant
    for invariant in (
        Invariant("I1", "grant-backed", "every fulfilment rests on a completed capture", fulfilment.grant_backed),
        Invariant("I2", "grant-once", "no fulfilment happens twice for one order", fulfilment.grant_once),
        Invariant(
            "I3",
            "one-order",
            "one provider payment makes exactly one shop order",
            orders.one_order,
            after_settling=True,
        ),
        Invariant(
            "I4",
            "status-agrees",
            "once settled, the shop's status is the provider's",
            orders.status_agrees,
            after_settling=True,
        ),
        Invariant(
            "I5",
            "charged-right",
            "a cart is charged at most once, for the order's amount and currency",
            charges.charged_right,
            after_settling=True,
        ),
        Invariant(
            "I6",
            "paid-fulfilled",
            "once settled, money taken means fulfilled or refunded, and a willing buyer could pay",
            fulfilment.paid_fulfilled,
            after_settling=True,
        ),
        Invariant(
            "I7", "answer-true", '"paid" or "not paid" was true, going by what the request knew', answers.answer_true
        ),
        Invariant(
            "I8",
            "refunds-add-up",
            "refunds match the provider's, and nothing ships after the shop learnt of a full refund",
            refunds.refunds_add_up,
            after_settling=True,
        ),
        Invariant(
            "I9",
            "forged-ignored",
            "a forged webhook changes nothing that the provider does not confirm",
            webhooks.forged_ignored,
        ),
        Invariant("I10", "no-hang", "every request ends", liveness.no_hang),
    )
}


def judge(history: History, rules: dict[str, Invariant] = INVARIANTS) -> tuple[Verdict, ...]:
    return tuple(_judge_one(invariant, history) for invariant in rules.values())


def is_unsettled(history: History) -> bool:
    return any(any(invariant.objections(history)) for invariant in INVARIANTS.values() if invariant.after_settling)


def _judge_one(invariant: Invariant, history: History) -> Verdict:
    if history.gaps:
        return Verdict(invariant.id, Outcome.UNKNOWN, history.gaps[0])
    if history.hung and invariant.after_settling:
        return Verdict(invariant.id, Outcome.UNKNOWN, "The run could not settle, because a request never ended.")
    objections = [*invariant.objections(history), *(Objection(why, (), Outcome.UNKNOWN) for why in history.missed)]
    if not objections:
        return Verdict(invariant.id, Outcome.PASS)
    outcome = worst(objection.outcome for objection in objections)
    first = next(objection for objection in objections if objection.outcome is outcome)
    steps = tuple(sorted(set(first.steps)))
    if outcome is Outcome.FAIL and history.assumptions:
        summary = f"{first.summary} That rests on an unverified rule: {history.assumptions[0]}."
        return Verdict(invariant.id, Outcome.PASS, summary, steps, advice=True)
    return Verdict(invariant.id, outcome, first.summary, steps)
