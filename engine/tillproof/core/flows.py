"""The flows that a target may declare: who follows each, and what in a history shows that it worked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from tillproof.core.actors import OUTSIDE
from tillproof.core.cases import CaseKey, FlowName, PlainFlow, Verb
from tillproof.core.history import FlowRun, History
from tillproof.core.steps import WRITES

PAYS_AFTER_CANCELLING = CaseKey("cancel-race", "the buyer cancels, and pays all the same")
"""The trial that shows whether a cancel stops the payment."""


@dataclass(frozen=True)
class Flow:
    name: FlowName
    role: str
    """Its actors are named for this, as in `cancel#1`."""
    worked: Callable[[History], bool] | None = None
    """None for the flows of the purchase itself, which worked if money moved."""
    otherwise: str = "changed nothing"
    """What the shop did, if it accepted the flow and that did not work."""
    gives_up_payment: bool = False
    """After it, the shop may rightly refuse the payment that was begun."""

    @property
    def key(self) -> str:
        """As the target file and messages name it."""
        return f"flow.{self.name}"


def accepted(history: History, name: FlowName) -> list[FlowRun]:
    return [flow for flow in history.flows if flow.flow == name and not flow.problem]


def changed_something(history: History, actor: str) -> bool:
    return any(step.lasting and step.actor.root == actor for step in history.steps)


def cancel_stopped_the_payment(history: History) -> bool:
    """The buyer went on to approve and return, and the shop kept no money."""
    returns = [flow.at for flow in history.flows if flow.flow == FlowName.PAY]
    returned = any(at > cancel.at for at in returns for cancel in accepted(history, FlowName.CANCEL))
    return returned and all(payment.is_refunded for payment in history.captured)


def _cancelled(history: History) -> bool:
    cancels = accepted(history, FlowName.CANCEL)
    return any(changed_something(history, cancel.actor) for cancel in cancels) or cancel_stopped_the_payment(history)


def _changed_the_cart(history: History) -> bool:
    return any(changed_something(history, change.actor) for change in accepted(history, FlowName.CHANGE_CART))


def _refunded(history: History) -> bool:
    refunders = {history.steps[refund.at].actor for payment in history.payments for refund in payment.refunds}
    return bool(accepted(history, FlowName.REFUND) and refunders - {OUTSIDE})


def _unsubscribed(history: History) -> bool:
    """A shop that only marks its own row has worked as it was written, and I5 tells what comes of that."""
    actors = {flow.actor for flow in accepted(history, FlowName.UNSUBSCRIBE)}
    order_tables = {table for snapshot in history.snapshots for table in history.steps[snapshot.by].tables}
    writes = (step for step in history.steps if step.actor.root in actors and step.outcome.startswith(WRITES))
    stopped = any(one.subscription and not one.subscription.latest.goes_on for one in history.captured)
    return bool(actors) and (stopped or any(order_tables.intersection(step.tables) for step in writes))


def changed_the_price(history: History) -> bool:
    prices = {one.price for paid in history.captured if paid.subscription for one in paid.subscription.standings}
    return bool(accepted(history, FlowName.CHANGE_PLAN)) and len(prices) > 1


def _changed_the_plan(history: History) -> bool:
    changes = accepted(history, FlowName.CHANGE_PLAN)
    return changed_the_price(history) or any(changed_something(history, one.actor) for one in changes)


CART = Flow(FlowName.CART, "cart")
BEGIN = Flow(FlowName.BEGIN, "begin")
REVIEW = Flow(FlowName.REVIEW, "review")
PAY = Flow(FlowName.PAY, "pay")
CANCEL = Flow(FlowName.CANCEL, "cancel", _cancelled, gives_up_payment=True)
CHANGE_CART = Flow(FlowName.CHANGE_CART, "change", _changed_the_cart, gives_up_payment=True)
REFUND = Flow(FlowName.REFUND, "refund", _refunded, otherwise="made no refund")
SIGN_IN = Flow(FlowName.SIGN_IN, "login")
UNSUBSCRIBE = Flow(FlowName.UNSUBSCRIBE, "unsubscribe", _unsubscribed, otherwise="cancelled no subscription")
CHANGE_PLAN = Flow(FlowName.CHANGE_PLAN, "plan", _changed_the_plan)

OPTIONAL = {flow.name: flow for flow in (CANCEL, CHANGE_CART, REFUND, UNSUBSCRIBE, CHANGE_PLAN)}
"""Those that a purchase does not need. Each that a target declares must be seen to work in a trial."""

OF_A_SUBSCRIBER = (FlowName.UNSUBSCRIBE, FlowName.CHANGE_PLAN)
GIVING_UP = tuple(flow.name for flow in OPTIONAL.values() if flow.gives_up_payment)

ROLES: dict[Verb | FlowName, str] = {
    **dict.fromkeys((Verb.PAY, Verb.PAY_WITHOUT_COOKIES, Verb.PAY_SWAPPED, Verb.REPEAT), PAY.role),
    # Not `cart` and `begin`, since stories leave out the first of each as the way to the payment.
    Verb.FILL_CART: "fill",
    Verb.BEGIN: "start",
    Verb.REVIEW: REVIEW.role,
    **{name: OPTIONAL[name].role for name in get_args(PlainFlow)},
    Verb.SHOP_REFUND: REFUND.role,
    Verb.DELIVER: "webhook",
    Verb.FORGE: "forger",
}
"""The actions that are one actor each. The others are done before their group's actors start."""
