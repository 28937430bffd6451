"""Carries out a case's actions."""

from collections.abc import Callable
from functools import partial

from tillproof.core.cases import ROLES, Action, Groups, Verb
from tillproof.core.money import Money
from tillproof.execution.buyer import Buyer
from tillproof.execution.stage import STRETCHES, Stage
from tillproof.steps.clients import Caller, Script
from tillproof.steps.clock import MINUTE

_ONE_BUYERS = (*ROLES, Verb.APPROVE, Verb.PAY_AGAIN, Verb.START_OVER, Verb.PROVIDER_REFUND)


def act(stage: Stage, group: tuple[Action, ...]) -> None:
    callers = []
    for action in group:
        buyer = stage.buyers[action.buyer]
        if buyer.was_turned_away and action.verb in _ONE_BUYERS:
            continue
        if action.verb not in ROLES:
            _do(stage, action, buyer)
        elif caller := _caller(stage, action, buyer):
            callers.append(caller)
    stage.callers.run_holding(callers, group, partial(_act_all, stage))


def _act_all(stage: Stage, groups: Groups) -> None:
    for group in groups:
        act(stage, group)


def _do(stage: Stage, action: Action, buyer: Buyer) -> None:
    provider = stage.workshop.provider
    match action.verb:
        case Verb.APPROVE:
            buyer.approve(stage.mishaps.for_approval())
        case Verb.PAY_AGAIN if buyer.would_pay_again:
            stage.start_again(buyer)
        case Verb.START_OVER if buyer.has_cancelled:
            stage.start_again(buyer)
        case Verb.CLEAR | Verb.DENY:
            stage.resolve(completes=action.verb is Verb.CLEAR)
        case Verb.DELIVER_ALL | Verb.DELIVER_BACKWARDS:
            stage.deliver_waiting(backwards=action.verb is Verb.DELIVER_BACKWARDS)
        case Verb.WAIT:
            stage.note(f"{action.minutes} min passed")
            # In growing stretches, so that pollers get turns all along.
            for span in (*(span for span in STRETCHES if span < action.minutes * MINUTE), action.minutes * MINUTE):
                stage.pass_time(span)
        case Verb.PROVIDER_REFUND:
            if amount := _refund(stage, action, buyer):
                stage.note(f"The merchant refunded {amount} at {provider.name}")
                provider.refund(buyer.payment, amount.minor, stage.journal.moment())
        case _:
            pass


def _caller(stage: Stage, action: Action, buyer: Buyer) -> Caller | None:
    script: Callable[[str], Script]
    match action.verb:
        case Verb.DELIVER:
            return _delivery(stage, action, buyer)
        case Verb.FORGE:
            assert action.event and action.forgery
            if not buyer.payment:
                return None
            script = partial(stage.courier.forge, action.event, action.forgery, buyer.payment)
        case Verb.SHOP_REFUND:
            if (amount := _refund(stage, action, buyer)) is None:
                return None
            script = partial(buyer.be_refunded, amount=amount, retries=action.retries)
        case Verb.PAY | Verb.PAY_WITHOUT_COOKIES:
            if action.verb is Verb.PAY_WITHOUT_COOKIES:
                buyer.forget_cookies()
            stage.review(buyer)
            script = partial(buyer.pay, retries=action.retries)
        case _:
            script = {Verb.REPEAT: buyer.repeat, Verb.CANCEL: buyer.cancel, Verb.CHANGE_CART: buyer.change_cart}[
                action.verb
            ]
    return Caller(ROLES[action.verb], script, action.actor)


def _delivery(stage: Stage, action: Action, buyer: Buyer) -> Caller:
    def find() -> list[int]:
        return stage.courier.find(action.event, [payment.id for payment in buyer.payments], action.nth)

    def script(actor: str) -> Script:
        return stage.courier.deliver(find(), actor, action.retries, anew=action.anew)

    if not action.eager:
        stage.wait_for(lambda: bool(find()), f"There was no {action.event} event to deliver.")
    return Caller(ROLES[action.verb], script, action.actor, lambda: bool(find()))


def _refund(stage: Stage, action: Action, buyer: Buyer) -> Money | None:
    """At most what is left."""
    stage.wait_for(lambda: any(payment.captures for payment in buyer.payments), "There was no capture to refund.")
    payment = next((payment for payment in buyer.payments if payment.id == buyer.payment), None)
    if payment is None:
        return None
    taken = payment.taken
    left = taken.minor - payment.refunded.minor
    is_whole = action.verb is Verb.SHOP_REFUND and not buyer.refunds_parts
    minor = left if is_whole else min(action.minor or taken.minor * action.percent // 100, left)
    return Money(minor, taken.currency) if minor > 0 else None
