"""Tells a finding that is cured from one that is only out of its check's sight."""

from collections.abc import Iterable, Iterator, Sequence

from tillproof.core import ids
from tillproof.core.cases import FlowName
from tillproof.core.history import Answer, FlowRun, History
from tillproof.core.ids import InvariantId
from tillproof.core.invariants import answers
from tillproof.core.runs import Run

_NOT_YET = 202
"""HTTP's own word for a request whose outcome is still open."""


def doubts(invariant: InvariantId, before: Sequence[Run], after: Sequence[Run]) -> Iterator[str]:
    """Both are runs of one case. Some before fail the invariant, and none after does."""
    failing = [run for run in before if invariant in run.failures]
    verdicts = [verdict for run in after for verdict in run.verdicts if verdict.invariant == invariant]
    if invariant == ids.CHARGED_RIGHT:
        is_judged = any(run.history.captured for run in after)  # a second charge is, though the orders have no amount
    else:
        is_judged = any(verdict.held for verdict in verdicts)
    if any(verdict.advice for verdict in verdicts):
        yield "it now rests on an unverified rule of the provider"
    elif invariant == ids.ANSWER_TRUE:
        yield from _reworded(failing, before, after)
    # Where the shop served a buyer who had not paid, or took money too late, the cure rightly leaves nothing to judge.
    elif not is_judged and any(run.history.captured and not run.case.may_lapse for run in failing):
        yield f"{invariant} no longer has anything to judge in its case"


def could_hide_a_lie(before: Iterable[Run], after: Iterable[Run]) -> bool:
    """`doubts` might object to a reply in the runs after, if more runs before showed a false answer."""
    known = {(run.key, reply.status, reply.wording) for run in before for reply in _mute(run.history)}
    known_anywhere = {entry[1:] for entry in known}
    for run in after:
        for reply in _mute(run.history):
            if (run.key, reply.status, reply.wording) in known:
                continue
            # Words that the original has for an error are not those of its false answer.
            wording = "" if (reply.status, reply.wording) in known_anywhere else reply.wording
            if any(_could_be_the_lie(run.history, reply, paid, wording) for paid in (True, False)):
                return True
    return False


def _reworded(failing: Sequence[Run], before: Sequence[Run], after: Sequence[Run]) -> Iterator[str]:
    lies = [(answer.paid, _wording(run.history, answer)) for run in failing for answer in _lies(run.history)]
    already_mute = {(reply.status, reply.wording) for run in before for reply in _mute(run.history)}
    for run in after:
        for reply in _mute(run.history):
            is_new = (reply.status, reply.wording) not in already_mute
            if is_new and any(_could_be_the_lie(run.history, reply, paid, wording) for paid, wording in lies):
                yield (
                    f"in place of the false answer the buyer now gets a {reply.status} that matches no answer. "
                    "If it says that the outcome is not known yet, describe it as answers.pending"
                )
                return


def _lies(history: History) -> list[Answer]:
    return [answer for answer in history.answers if any(answers.falsehoods(history, answer))]


def _wording(history: History, answer: Answer) -> str:
    return next((flow.wording for flow in history.flows if flow.actor == answer.actor and flow.at >= answer.at), "")


def _mute(history: History) -> list[FlowRun]:
    return [flow for flow in history.flows if flow.flow == FlowName.PAY and flow.status and not flow.is_answered]


def _could_be_the_lie(history: History, reply: FlowRun, paid: bool, wording: str) -> bool:
    """It comes where that answer would be false, and is no honest way to say that the outcome is unknown."""
    assert reply.status
    if not any(answers.falsehoods(history, Answer(reply.actor, reply.buyer, reply.payment, paid, reply.at))):
        return False
    if wording and reply.wording == wording:
        return True
    if reply.status == _NOT_YET:
        return False
    if paid:
        return reply.status < 400
    was_struck = any(step.fault and step.actor.root == reply.actor for step in history.steps)
    return not (was_struck and reply.status >= 500)
