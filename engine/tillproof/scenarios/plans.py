"""The words that scenarios are written in. A plan is a case for any shop that can play it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from tillproof.core.cases import Action, CallOutcome, Case, Event, FlowName, Groups, Placement, Verb
from tillproof.core.flows import ROLES
from tillproof.core.schedules import Schedule
from tillproof.scenarios.abilities import Abilities

APPROVE = Action(Verb.APPROVE)
PAY = Action(Verb.PAY)
REVIEW = Action(Verb.REVIEW)
REPEAT = Action(Verb.REPEAT)
PAY_AGAIN = Action(Verb.PAY_AGAIN)
CANCEL = Action(FlowName.CANCEL)
START_OVER = Action(Verb.START_OVER)
CHANGE_CART = Action(FlowName.CHANGE_CART)
DELIVER_ALL = Action(Verb.DELIVER_ALL)
DELIVER_BACKWARDS = Action(Verb.DELIVER_BACKWARDS)
A_MINUTE = Action(Verb.WAIT, minutes=1)
A_DAY = Action(Verb.WAIT, minutes=26 * 60)


def deliver(event: Event, nth: int = 0, *, eager: bool = False, buyer: int = 0) -> Action:
    return Action(Verb.DELIVER, event=event, nth=nth, eager=eager, buyer=buyer)


def second(action: Action) -> Action:
    """By the second buyer."""
    return replace(action, buyer=1)


def shop_refund(percent: int) -> Action:
    return Action(Verb.SHOP_REFUND, percent=percent, retries=1)


def provider_refund(percent: int) -> Action:
    return Action(Verb.PROVIDER_REFUND, percent=percent)


@dataclass(frozen=True)
class IfSent:
    """A delivery that the plan can do without, where the shop's webhook is not sent that event."""

    delivery: Action


@dataclass(frozen=True)
class Group:
    actions: tuple[Action | IfSent, ...]
    takes_faults: bool = False


def together(*actions: Action | IfSent) -> Group:
    """They start at once, and the search tries the orders of their steps."""
    return Group(actions)


def with_faults(*actions: Action | IfSent) -> Group:
    """As `together`, and the search also adds faults and crashes to their steps."""
    return Group(actions, takes_faults=True)


Moves = tuple[Action | IfSent | Group, ...]


@dataclass(frozen=True)
class Plan:
    name: str
    """`{call}` in it stands for the call by which the shop learns of the money."""
    moves: Moves
    """One after another."""
    decisions: tuple[CallOutcome, ...] = ()
    """How the next attempts to pay end, wherever this shop's payments are decided."""
    captures: tuple[CallOutcome, ...] = ()
    """How the next captures go. A shop that does not capture learns of the money from whatever it asks first."""
    calls: tuple[CallOutcome, ...] = ()
    """How the next calls to the provider go, whatever they ask."""
    only_if: Callable[[Abilities], bool] = lambda _: True
    """What it needs besides the flows and events in its moves."""
    # The rest are as in a `Case`.
    buyers: int = 1
    persists: bool = True
    schedule: Schedule = Schedule()  # noqa: RUF009
    swept: bool = True
    in_matrix: bool = False
    placement: Placement = Placement.SPREAD
    changes_cart_first: bool = False
    late_buyers: int = 0
    is_last_item: bool = False

    def case_for(self, scenario: str, shop: Abilities) -> Case:
        groups = [move if isinstance(move, Group) else together(move) for move in self.moves]
        outcomes = (
            (shop.decided_by, self.decisions),
            ("capture" if shop.capture_call else "any", self.captures),
            ("any", self.calls),
        )
        return Case(
            scenario,
            self.name.format(call="the capture" if shop.capture_call else "the status check"),
            _with_actors(_playable(group, shop) for group in groups),
            tuple((operation, queue) for operation, queue in outcomes if queue),
            buyers=self.buyers,
            persists=self.persists,
            schedule=self.schedule,
            swept=self.swept,
            faults_in=tuple(number for number, group in enumerate(groups) if group.takes_faults),
            in_matrix=self.in_matrix,
            placement=self.placement,
            changes_cart_first=self.changes_cart_first,
            late_buyers=self.late_buyers,
            is_last_item=self.is_last_item,
        )


def cases_of(scenario: str, plans: Iterable[Plan], shop: Abilities) -> list[Case]:
    cases = (plan.case_for(scenario, shop) for plan in plans if plan.only_if(shop))
    return [case for case in cases if _can_play(shop, case)]


@dataclass(frozen=True)
class Need:
    is_met: Callable[[Abilities], bool]
    otherwise: str


@dataclass(frozen=True)
class Scenario:
    name: str
    plans: tuple[Plan, ...] | Callable[[Abilities], Iterable[Plan]]
    """A function, where the moves themselves depend on the shop."""
    needs: tuple[Need, ...] = ()
    lacking: str = "the shop makes no call once the buyer has paid"
    """Why a shop that meets its needs may still have none of its cases."""

    def cases(self, shop: Abilities) -> list[Case]:
        if not all(need.is_met(shop) for need in self.needs):
            return []
        return cases_of(self.name, self.plans(shop) if callable(self.plans) else self.plans, shop)

    def why_not(self, shop: Abilities) -> str | None:
        if self.cases(shop):
            return None
        return next((need.otherwise for need in self.needs if not need.is_met(shop)), self.lacking)


def _playable(group: Group, shop: Abilities) -> list[Action]:
    kept = (action for action in group.actions if isinstance(action, Action) or action.delivery.event in shop.events)
    return [action if isinstance(action, Action) else action.delivery for action in kept]


def _with_actors(groups: Iterable[list[Action]]) -> Groups:
    """Names each actor for its role."""
    counts: Counter[str] = Counter()

    def named(action: Action) -> Action:
        if (role := ROLES.get(action.verb)) is None:
            return action
        counts[role] += 1
        return replace(action, actor=f"{role}#{counts[role]}")

    return tuple(tuple(map(named, group)) for group in groups)


def _can_play(shop: Abilities, case: Case) -> bool:
    if case.placement is not Placement.SPREAD and shop.replicas == 1:
        return False
    for operation, outcomes in case.call_outcomes:
        if operation != "approve" and not shop.calls_provider:
            return False
        if CallOutcome.PENDING in outcomes and not shop.can_pend:
            return False
    return all(_can_take(shop, action) for action in case.actions)


def _can_take(shop: Abilities, action: Action) -> bool:
    if isinstance(action.verb, FlowName):
        return action.verb in shop.flows
    if action.verb is Verb.SHOP_REFUND:
        return FlowName.REFUND in shop.flows
    if action.verb is Verb.REVIEW:
        return FlowName.REVIEW in shop.flows
    if action.verb is Verb.FILL_CART:
        return FlowName.CART in shop.flows
    return action.event is None or action.event in shop.events
