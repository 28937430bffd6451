"""Gives a shop every fair chance to put things right. docs/scenarios.md states these rules for users."""

from collections.abc import Callable

from tillproof.execution.buyer import Buyer
from tillproof.execution.stage import Stage
from tillproof.steps.clients import Caller
from tillproof.steps.clock import DAY, HOUR, MINUTE, SECOND

_EXTRA_ROUNDS = 6


def settle(stage: Stage, *, buyers_persist: bool, is_unsettled: Callable[[], bool]) -> None:
    """A fault may strike while it does. The shop then gets every chance again."""
    while True:
        began = len(stage.journal.board.steps)
        _settle_once(stage, buyers_persist, is_unsettled)
        if not any(step.fault for step in stage.journal.board.steps[began:]):
            return


def _settle_once(stage: Stage, buyers_persist: bool, is_unsettled: Callable[[], bool]) -> None:
    stage.scheduler.revive()
    stage.scheduler.pass_time(SECOND)
    stage.resolve(completes=True)
    _round(stage, MINUTE)
    _round(stage, 10 * MINUTE)
    for buyer in stage.buyers if buyers_persist else ():
        _persist(stage, buyer)
    _until_stable(stage, HOUR)
    if is_unsettled():
        _until_stable(stage, DAY + HOUR)


def _persist(stage: Stage, buyer: Buyer) -> None:
    if not buyer.has_approved or buyer.was_told_paid:
        return
    if buyer.has_pressed:
        stage.callers.run(Caller("pay", buyer.repeat))
        _round(stage, MINUTE)
    if not buyer.was_told_paid and not any(payment.captures for payment in buyer.payments):
        stage.start_again(buyer)


def _until_stable(stage: Stage, span: int) -> None:
    """The last round must change nothing."""
    _round(stage, span)
    for _ in range(_EXTRA_ROUNDS):
        changes = stage.recorder.changes
        _round(stage, MINUTE)
        if stage.recorder.changes == changes:
            return
    stage.missed.append("The shop was still changing its orders when settling ended.")


def _round(stage: Stage, span: int) -> None:
    stage.deliver_waiting()
    stage.pass_time(span)
