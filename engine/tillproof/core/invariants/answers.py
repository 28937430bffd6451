"""I7: what the buyer was told, against what the request knew. Later news is never held against it."""

from collections.abc import Iterator

from tillproof.core.history import Answer, Call, History, Payment
from tillproof.core.invariants.evidence import took
from tillproof.core.steps import root
from tillproof.core.verdicts import Objection


def answer_true(history: History) -> Iterator[Objection]:
    for answer in history.answers:
        captured = [p for p in history.payments if p.buyer == answer.buyer and p.is_captured_by(answer.at)]
        if not answer.paid:
            for payment in captured:
                yield from _knew_better(history, answer, payment)
        elif not captured:
            summary = f'The buyer was told "paid" when {history.rules.provider} had captured nothing.'
            yield Objection(summary, (*_last_line(history, answer), answer.at))


def _knew_better(history: History, answer: Answer, payment: Payment) -> Iterator[Objection]:
    if payment.id != answer.payment:
        return
    told = f'{took(history, payment)}, yet the buyer was told "not paid"'
    own = [c for c in history.calls if root(c.actor) == answer.actor and c.payment == payment.id and c.at <= answer.at]
    heard = [call for call in own if call.replied_at is not None and call.replied_at <= answer.at]
    for call in own:
        if call in heard and call.says_paid:
            yield Objection(f"{told} by a request that {history.rules.provider} had told so.", (call.at, answer.at))
        elif call.took_money:
            faults = (at for at, step in enumerate(history.steps) if step.fault and step.actor == call.actor)
            yield Objection(f"{told} by the request whose own capture went through.", (call.at, *faults, answer.at))
    last = _last_step_on_order(history, answer, payment, heard)
    for snapshot in history.snapshots:
        if snapshot.at <= last and _is_paid(history, payment, snapshot.at) and _is_paid(history, payment, last):
            yield Objection(f"{told} after the shop had marked the order paid.", (snapshot.by, last, answer.at))
            break


def _last_step_on_order(history: History, answer: Answer, payment: Payment, heard: list[Call]) -> int:
    touches = [
        touch.at
        for touch in history.touches
        if root(touch.actor) == answer.actor and touch.at <= answer.at and payment in history.payments_of(touch.order)
    ]
    return max([*touches, *(call.replied_at for call in heard if call.replied_at is not None)], default=-1)


def _is_paid(history: History, payment: Payment, at: int) -> bool:
    return any(
        payment.is_named(order.payment) and order.status in history.rules.paid for order in history.orders_at(at)
    )


def _last_line(history: History, answer: Answer) -> list[int]:
    steps = enumerate(history.steps[: answer.at])
    return [at for at, step in steps if root(step.actor) == answer.actor and step.stack][-1:]
