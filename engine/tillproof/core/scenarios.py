"""The scenarios, each as the cases that it has for a given target."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from tillproof.core.cases import Action, Case, Event, Forgery, Mishap, Verb, cast
from tillproof.core.search.schedules import Pause, Point, Schedule


@dataclass(frozen=True)
class Abilities:
    """What a target has for scenarios to work with."""

    has_webhook: bool = False
    events: frozenset[Event] = frozenset()
    """Those that its webhook is sent."""
    flows: frozenset[str] = frozenset()
    has_jobs: bool = False
    shows_refunds: bool = False
    """Its observers would see one."""
    calls_capture: bool = True
    """False if the provider captures by itself on approval."""


_Case = Callable[..., Case]
"""Makes a case of the scenario at hand."""


@dataclass(frozen=True)
class Scenario:
    name: str
    make: Callable[[_Case, Abilities], Iterator[Case]]
    lacking: str = ""
    """Why it would have no cases."""
    needs_webhook: bool = False

    def cases(self, abilities: Abilities) -> list[Case]:
        cases = self.make(partial(Case, self.name), abilities)
        return [case for case in cases if abilities.calls_capture or not case.mishaps]

    def why_not(self, abilities: Abilities) -> str | None:
        if self.needs_webhook and not abilities.has_webhook:
            return "the target has no webhook"
        return None if self.cases(abilities) else self.lacking or "the shop makes no capture call"


APPROVE, PAY, REPEAT = Action(Verb.APPROVE), Action(Verb.PAY), Action(Verb.REPEAT)
DELIVER_ALL = Action(Verb.DELIVER_ALL)
A_MINUTE, A_DAY = Action(Verb.WAIT, minutes=1), Action(Verb.WAIT, minutes=26 * 60)
PURCHASE = Case("happy-path", "one buyer pays once", cast(APPROVE, PAY, DELIVER_ALL, A_MINUTE), faults_in=(1, 2, 3))

_LOST = (("capture", (Mishap.TIMEOUT_AFTER,)),)
_PENDING = (("capture", (Mishap.PENDING,)),)
_DECLINED = (("capture", (Mishap.DECLINED_CAPTURE,)),)


def _deliver(event: Event, nth: int = 0, *, eager: bool = False, buyer: int = 0) -> Action:
    return Action(Verb.DELIVER, event=event, nth=nth, eager=eager, buyer=buyer)


def _if_sent(shop: Abilities, *deliveries: Action) -> tuple[Action, ...]:
    return tuple(delivery for delivery in deliveries if delivery.event in shop.events)


def _race(case: _Case, shop: Abilities) -> Iterator[Case]:
    hook = _if_sent(shop, _deliver(Event.APPROVED))
    for count in (1, 2, 4):
        calls = "1 call" if count == 1 else f"{count} calls"
        # After a fault, the third and fourth calls would only repeat the second.
        common = {"in_matrix": True, "faults_in": (1, 2) if count + len(hook) in (2, 3) else ()}
        orders = {", webhook first": 0, ", webhook last": count, ", interleaved": (count + 1) // 2} if hook else {"": 0}
        for order, before in orders.items():
            group = (PAY,) * before + hook + (PAY,) * (count - before)
            yield case(calls + order, cast(APPROVE, group, A_MINUTE), swept=order in ("", ", webhook last"), **common)
    if early := _if_sent(shop, _deliver(Event.CAPTURED, eager=True)):
        yield case("1 call meets the capture webhook", cast(APPROVE, (PAY, *early)))


def _lost_reply(case: _Case, _: Abilities) -> Iterator[Case]:
    yield case("the capture's reply is lost", cast(APPROVE, PAY, REPEAT), _LOST, faults_in=(2,), in_matrix=True)


def _duplicate_webhook(case: _Case, shop: Abilities) -> Iterator[Case]:
    approval, capture = _deliver(Event.APPROVED), _deliver(Event.CAPTURED)
    sale = (APPROVE, PAY, _if_sent(shop, approval))
    if Event.CAPTURED in shop.events:
        yield case("capture twice, in turn", cast(*sale, capture, capture), faults_in=(3,), in_matrix=True)
        yield case("capture twice, at once", cast(*sale, (capture, capture)))
    if Event.APPROVED in shop.events:
        yield case("approval twice, in turn", cast(APPROVE, approval, approval, PAY), faults_in=(1,))
        yield case("approval twice, at once", cast(APPROVE, (approval, approval), PAY))


def _forged_webhook(case: _Case, shop: Abilities) -> Iterator[Case]:
    events = [event for event in (Event.APPROVED, Event.CAPTURED, Event.DENIED) if event in shop.events]
    for forgery in Forgery if events else ():
        groups = cast(*(Action(Verb.FORGE, event=event, forgery=forgery) for event in events))
        yield case(forgery.value, groups, faults_in=tuple(range(len(events))) if forgery is Forgery.WRONG_KEY else ())
        # Some shops have no row to forge an event about until the buyer has tried to pay.
        if forgeries := [group[0] for group in groups if group[0].event is not Event.APPROVED]:
            faults_in = (2,) if forgery is Forgery.WRONG_KEY else ()
            name, declined = f"{forgery}, after a decline", (("capture", (Mishap.DECLINE,)),)
            yield case(name, cast(APPROVE, PAY, *forgeries), declined, persists=False, faults_in=faults_in)


def _decline_then_pay(case: _Case, _: Abilities) -> Iterator[Case]:
    once = (("capture", (Mishap.DECLINE,)),)
    yield case("declined, then paid", cast(APPROVE, PAY, PAY), once, faults_in=(1,))
    capture = Point("pay#2", "call POST .*/capture", regex=True)
    for name, declines, point in (("is declined too", 2, replace(capture, after=True)), ("comes late", 1, capture)):
        slow_twin = Schedule(("pay#1", "pay#2", "pay#3"), (Pause(point, "pay#3"),))
        mishaps = (("capture", (Mishap.DECLINE,) * declines),)
        yield case(f"a slow twin {name}", cast(APPROVE, (PAY,) * 3), mishaps, schedule=slow_twin)


def _pending_capture(case: _Case, _: Abilities) -> Iterator[Case]:
    for name, ending in (("it completes", Verb.CLEAR), ("it is denied", Verb.DENY)):
        groups = cast(APPROVE, PAY, DELIVER_ALL, A_MINUTE, Action(ending), DELIVER_ALL)
        yield case(name, groups, _PENDING, faults_in=(1, 5) if ending is Verb.CLEAR else (5,))


def _declined_capture(case: _Case, _: Abilities) -> Iterator[Case]:
    yield case("a successful reply holds a declined capture", cast(APPROVE, PAY), _DECLINED, faults_in=(1,))


def _unpaid_return(case: _Case, _: Abilities) -> Iterator[Case]:
    yield case("the buyer comes back without approving", cast(PAY), faults_in=(0,))


def _sessionless_return(case: _Case, _: Abilities) -> Iterator[Case]:
    yield case("the buyer comes back without cookies", cast(APPROVE, Action(Verb.PAY_WITHOUT_COOKIES)))


def _abandoned_return(case: _Case, _: Abilities) -> Iterator[Case]:
    yield case("the buyer never comes back", cast(APPROVE, DELIVER_ALL), persists=False, faults_in=(1,))
    yield case("the buyer tries once", cast(APPROVE, PAY), persists=False, faults_in=(1,))
    yield case("the buyer leaves after a lost reply", cast(APPROVE, PAY), _LOST, persists=False)


def _pay_again(case: _Case, _: Abilities) -> Iterator[Case]:
    groups = cast(APPROVE, PAY, Action(Verb.PAY_AGAIN))
    yield case("after a lost reply", groups, _LOST, persists=False)
    yield case("after any error", groups, persists=False, faults_in=(1,))


def _cart_changed(case: _Case, shop: Abilities) -> Iterator[Case]:
    if "change_cart" in shop.flows:
        change = Action(Verb.CHANGE_CART)
        yield case("before the buyer returns", cast(APPROVE, change, PAY), faults_in=(1,))
        yield case("as the buyer returns", cast(APPROVE, (PAY, change)))


def _cancel_race(case: _Case, shop: Abilities) -> Iterator[Case]:
    if "cancel" in shop.flows:
        cancel, start_over = Action(Verb.CANCEL), Action(Verb.START_OVER)
        yield case("the cancel meets the payment", cast(APPROVE, (PAY, cancel), start_over), faults_in=(1,))
        yield case("the cancel comes after the return", cast(APPROVE, PAY, cancel, start_over), swept=False)


def _refund_race(case: _Case, shop: Abilities) -> Iterator[Case]:
    sale, fulfilment = (APPROVE, PAY), _if_sent(shop, _deliver(Event.CAPTURED))
    if not shop.shows_refunds:
        return
    if "refund" in shop.flows:
        part, whole = (Action(Verb.SHOP_REFUND, percent=percent, retries=1) for percent in (30, 100))
        news = _if_sent(shop, _deliver(Event.REFUNDED, eager=True))
        groups = cast(*sale, DELIVER_ALL, (part, *news))
        yield case("the shop's partial refund meets its webhook", groups, faults_in=(3,))
        yield case("two partial refunds by the shop", cast(*sale, DELIVER_ALL, (part, part)))
        yield case("the shop's full refund meets fulfilment", cast(*sale, (whole, *fulfilment)))
    if Event.REFUNDED in shop.events:
        part, whole = (Action(Verb.PROVIDER_REFUND, percent=percent) for percent in (30, 100))
        first, second = _deliver(Event.REFUNDED, 1), _deliver(Event.REFUNDED, 2)
        yield case("the provider refunds in two parts", cast(*sale, DELIVER_ALL, part, whole, (first, second), first))
        yield case(
            "the provider's full refund meets fulfilment", cast(*sale, whole, (first, *fulfilment)), faults_in=(3,)
        )


def _late_event(case: _Case, shop: Abilities) -> Iterator[Case]:
    approved, captured, pending, denied = map(_deliver, (Event.APPROVED, Event.CAPTURED, Event.PENDING, Event.DENIED))
    if {Event.APPROVED, Event.CAPTURED} <= shop.events:
        yield case("the approval comes last", cast(APPROVE, PAY, captured, approved))
    if {Event.PENDING, Event.CAPTURED} <= shop.events:
        # All else comes before it, or the approval or the buyer's repeat would mend what it undoes.
        paid = (APPROVE, PAY, _if_sent(shop, approved), Action(Verb.CLEAR), captured, REPEAT)
        yield case("pending comes last", cast(*paid, pending), _PENDING)
    if Event.DENIED in shop.events:
        groups = cast(APPROVE, PAY, Action(Verb.PAY_AGAIN), DELIVER_ALL, replace(denied, nth=1))
        yield case("a first attempt's failure comes last", groups, _DECLINED)
    if shop.has_webhook or shop.has_jobs:
        yield case("events come a day late", cast(APPROVE, PAY, A_DAY))
        yield case("events come a day after a lost reply", cast(APPROVE, PAY, A_DAY), _LOST)


def _outage(case: _Case, _: Abilities) -> Iterator[Case]:
    """Each is a fixed number of calls, so that it ends even for a shop that retries without waiting."""
    for name, operation, mishaps in (
        ("rate limits", "any", (Mishap.RATE_LIMITED,) * 3),
        ("unavailable", "any", (Mishap.UNAVAILABLE,) * 3),
        ("the capture times out", "capture", (Mishap.TIMEOUT_BEFORE, Mishap.SLOW)),
        ("the capture goes through, and errs", "capture", (Mishap.ERROR_AFTER, Mishap.UNAVAILABLE)),
    ):
        yield case(name, cast(APPROVE, PAY, REPEAT), ((operation, mishaps),))


def _two_buyers(case: _Case, shop: Abilities) -> Iterator[Case]:
    approvals, presses = (tuple(replace(action, buyer=n) for n in (0, 1)) for action in (APPROVE, PAY))
    news = _if_sent(shop, *(_deliver(Event.CAPTURED, buyer=n) for n in (0, 1)))
    yield case("two orders alike, at once", cast(approvals, presses, news), buyers=2)
    yield case("two orders alike, in turn", cast(approvals, *presses, *news), buyers=2, swept=False)


_NO_EVENTS = "the target's webhook takes neither approvals nor captures"

SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("happy-path", lambda *_: iter([PURCHASE])),
        Scenario("race", _race),
        Scenario("lost-reply", _lost_reply),
        Scenario("duplicate-webhook", _duplicate_webhook, _NO_EVENTS, needs_webhook=True),
        Scenario("forged-webhook", _forged_webhook, _NO_EVENTS, needs_webhook=True),
        Scenario("decline-then-pay", _decline_then_pay),
        Scenario("pending-capture", _pending_capture),
        Scenario("declined-capture", _declined_capture),
        Scenario("unpaid-return", _unpaid_return),
        Scenario("sessionless-return", _sessionless_return),
        Scenario("abandoned-return", _abandoned_return),
        Scenario("pay-again", _pay_again),
        Scenario("cart-changed", _cart_changed, "the target has no flow.change_cart"),
        Scenario("cancel-race", _cancel_race, "the target has no flow.cancel"),
        Scenario("refund-race", _refund_race, "the target observes no refunds, or has no way to learn of one"),
        Scenario("late-event", _late_event, "the target has no webhook and no jobs"),
        Scenario("outage", _outage),
        Scenario("two-buyers", _two_buyers),
    )
}
