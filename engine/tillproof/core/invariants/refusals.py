"""The half of I6 that is about a buyer who never paid: was that the shop's right, or its fault?"""

from collections.abc import Iterator

from tillproof.core.cases import FlowName
from tillproof.core.history import Buyer, History
from tillproof.core.steps import Kind
from tillproof.core.verdicts import Objection, Outcome


def could_not_pay(history: History) -> Iterator[Objection]:
    last_call = tuple(call.at for call in history.calls[-1:])
    for buyer in history.buyers:
        if any(payment.buyer == buyer.name for payment in history.captured):
            continue
        if buyer.is_repeat and (calls := _calls_that_failed(history, buyer)):
            summary = f"A buyer who has paid cannot buy again: the shop's call fails at {history.rules.provider}"
            if not history.steps[calls[0]].outcome.startswith("4"):
                summary = (
                    f"A buyer who has paid cannot buy again: {history.rules.provider} gives the first payment back"
                )
            yield Objection(f"{summary}.", calls[:1], topic="the buyer cannot buy again")
        elif buyer.is_repeat and (error := _error_at_the_end(history, buyer)):
            why = f"A buyer who has paid cannot buy again: {error.rstrip('.')}. To refuse that, answer with a 4xx."
            yield Objection(why, (), Outcome.UNKNOWN)
        elif buyer.willing and not _was_rightly_refused(history, buyer):
            if _was_told_paid(history, buyer):
                summary = 'The buyer meant to pay and stopped on being told "paid", but never paid.'
            else:
                summary = "The buyer approved the payment and kept trying, but could never pay."
            yield Objection(summary, last_call, topic="the buyer never paid")


def _error_at_the_end(history: History, buyer: Buyer) -> str:
    """It may be a clumsy refusal, or a bug. One in the cart may only mean that the flow signs up twice."""
    own = [flow for flow in history.flows if flow.buyer == buyer.name and flow.flow != FlowName.CART]
    was_stopped = own and (buyer.willing or own[-1].flow == FlowName.BEGIN)
    return own[-1].problem if was_stopped and not own[-1].is_refused else ""


def _was_told_paid(history: History, buyer: Buyer) -> bool:
    return any(answer.paid and answer.buyer == buyer.name for answer in history.answers)


def _calls_that_failed(history: History, buyer: Buyer) -> tuple[int, ...]:
    """Those that the provider refused, or answered with an earlier payment, where that stopped the buyer."""
    own = [flow for flow in history.flows if flow.buyer == buyer.name]
    if not own or not (buyer.willing or (own[-1].flow == FlowName.BEGIN and own[-1].problem)):
        return ()
    actors = {flow.actor for flow in own}
    earlier = {payment.id for payment in history.captured}
    about_earlier = {call.at for call in history.calls if call.payment in earlier}
    return tuple(
        at
        for at, step in enumerate(history.steps)
        if step.kind is Kind.CALL and step.actor.root in actors and step.label.startswith("POST /")
        if step.outcome.startswith("4") != (at in about_earlier and not step.lasting)
    )


def _was_rightly_refused(history: History, buyer: Buyer) -> bool:
    """The buyer gave the cart up, in a shop where that is final, or was too late. Or another had the last one."""
    own = [flow for flow in history.flows if flow.buyer == buyer.name]
    if not own:
        return False
    is_limited = bool(history.captured) and (buyer.is_repeat or history.is_contested)
    if (is_limited or _was_too_late(history, buyer)) and not _was_told_paid(history, buyer):
        return True
    if not own[-1].is_refused:
        return False
    closing = history.rules.measure.closing_flows
    # One that got an error, or no reply, may still have taken effect.
    return bool(history.captured) or any(flow.flow in closing and not flow.is_refused for flow in own)


def _was_too_late(history: History, buyer: Buyer) -> bool:
    """A payment that expires only while the run settles was held up by the shop."""
    expiries = (payment.expired_at for payment in history.payments if payment.buyer == buyer.name)
    return any(at is not None and at < (history.settling_at or 0) for at in expiries)
