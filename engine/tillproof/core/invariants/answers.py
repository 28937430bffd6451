"""I7: what the buyer was told, against what the request knew. Later news is never held against it."""

from collections.abc import Iterator
from dataclasses import replace

from tillproof.core import measure
from tillproof.core.history import Answer, Call, History, Payment
from tillproof.core.invariants.evidence import last_line, last_step_on_order, took
from tillproof.core.subscriptions import SERVED
from tillproof.core.verdicts import Objection


def saw_an_answer(history: History) -> bool:
    return bool(_trusted(history))


def answer_true(history: History) -> Iterator[Objection]:
    for answer in _trusted(history):
        yield from falsehoods(history, answer)


def falsehoods(history: History, answer: Answer) -> Iterator[Objection]:
    captured = [p for p in history.payments if p.buyer == answer.buyer and p.is_captured_by(answer.at)]
    if not answer.paid:
        for payment in captured:
            yield from (replace(one, topic='a false "not paid"') for one in _knew_better(history, answer, payment))
    elif not captured:
        summary = f'The buyer was told "paid" when {history.rules.provider} had captured nothing.'
        yield Objection(summary, (*last_line(history, answer.actor, answer.at), answer.at), topic='a false "paid"')


def _trusted(history: History) -> list[Answer]:
    unseen = history.rules.measure.unseen
    return [one for one in history.answers if (measure.PAID if one.paid else measure.NOT_PAID) not in unseen]


def _knew_better(history: History, answer: Answer, payment: Payment) -> Iterator[Objection]:
    if payment.id != answer.payment or (payment.is_refunded and payment.refunds[-1].at <= answer.at):
        return
    if payment.subscription and not (payment.is_due and payment.subscription.standing_at(answer.at).status in SERVED):
        return
    told = f'{took(history, payment)}, yet the buyer was told "not paid"'
    own = [c for c in history.calls if c.actor.root == answer.actor and c.payment == payment.id and c.at <= answer.at]
    heard = [call for call in own if call.replied_at is not None and call.replied_at <= answer.at]
    for call in own:
        if call in heard and call.says_paid:
            yield Objection(f"{told} by a request that had just heard that it was paid.", (call.at, answer.at))
        elif call.took_money:
            since = (later.at for later in own if later.at >= call.at)
            yield Objection(f"{told} by the request whose own capture went through.", (*since, answer.at))
        elif call in heard and _met_its_twin(history, call) and payment.is_captured_by(call.at):
            yield Objection(f"{told} by a request that had heard of another capture under way.", (call.at, answer.at))
    last = last_step_on_order(history, answer.actor, payment, answer.at)
    for snapshot in history.snapshots:
        if snapshot.at <= last and _is_paid(history, payment, snapshot.at) and _is_paid(history, payment, last):
            yield Objection(f"{told} after the shop had marked the order paid.", (snapshot.by, last, answer.at))
            break


def _met_its_twin(history: History, call: Call) -> bool:
    return history.steps[call.at].outcome.startswith("409")


def _is_paid(history: History, payment: Payment, at: int) -> bool:
    return any(
        payment.is_named(order.payment) and order.status in history.rules.paid for order in history.orders_at(at)
    )
