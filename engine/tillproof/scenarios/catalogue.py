"""The scenarios, each as the cases that it has for a given target."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from tillproof.core.cases import Action, CallOutcome, Case, Event, Forgery, Placement, Verb, cast
from tillproof.core.schedules import Pause, Point, Schedule

_Mishaps = tuple[tuple[str, tuple[CallOutcome, ...]], ...]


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
    capture_call: str | None = "POST .*/capture"
    """A pattern for the call that takes the money. None if the buyer's approval takes it."""
    decided_by: str = "capture"
    """The operation at which a payment can be declined or left pending."""
    can_pend: bool = True
    reissues: bool = False
    forgeries: tuple[Forgery, ...] = (Forgery.UNSIGNED, Forgery.WRONG_KEY, Forgery.ALTERED)
    begins: bool = True
    """False if there is no payment until the buyer presses pay."""
    returns: bool = True
    """False if the buyer sends the shop nothing after approving."""
    calls_provider: bool = True
    """After the approval."""
    replicas: int = 1

    @property
    def first_event(self) -> Event:
        """The one that the approval sends."""
        return Event.APPROVED if self.capture_call or Event.APPROVED in self.events else Event.CAPTURED

    def deciding(self, *outcomes: CallOutcome) -> _Mishaps:
        return ((self.decided_by, outcomes),)

    def failing(self, *mishaps: CallOutcome) -> _Mishaps:
        """A shop that does not capture learns of the money from whatever it asks first."""
        return (("capture" if self.capture_call else "any", mishaps),)


_Case = Callable[..., Case]
"""Makes a case of the scenario at hand."""


@dataclass(frozen=True)
class Scenario:
    name: str
    make: Callable[[_Case, Abilities], Iterator[Case]]
    lacking: str = ""
    """Why it would have no cases."""
    needs_webhook: bool = False
    needs_return: bool = False

    def cases(self, abilities: Abilities) -> list[Case]:
        cases = self.make(partial(Case, self.name), abilities)
        return [case for case in cases if abilities.calls_provider or all(on == "approve" for on, _ in case.mishaps)]

    def why_not(self, abilities: Abilities) -> str | None:
        if self.needs_webhook and not abilities.has_webhook:
            return "the target has no webhook"
        if self.needs_return and not abilities.returns:
            return "the buyer does not come back to the shop"
        return None if self.cases(abilities) else self.lacking or "the shop makes no call once the buyer has paid"


APPROVE, PAY, REPEAT = Action(Verb.APPROVE), Action(Verb.PAY), Action(Verb.REPEAT)
DELIVER_ALL = Action(Verb.DELIVER_ALL)
A_MINUTE, A_DAY = Action(Verb.WAIT, minutes=1), Action(Verb.WAIT, minutes=26 * 60)
PURCHASE = Case("happy-path", "one buyer pays once", cast(APPROVE, PAY, DELIVER_ALL, A_MINUTE), faults_in=(1, 2, 3))


def refund_of(percent: int) -> Action:
    return Action(Verb.SHOP_REFUND, percent=percent, retries=1)


def _deliver(event: Event, nth: int = 0, *, eager: bool = False, buyer: int = 0) -> Action:
    return Action(Verb.DELIVER, event=event, nth=nth, eager=eager, buyer=buyer)


def _if_sent(shop: Abilities, *deliveries: Action) -> tuple[Action, ...]:
    return tuple(delivery for delivery in deliveries if delivery.event in shop.events)


def _call(shop: Abilities) -> str:
    return "the capture" if shop.capture_call else "the status check"


def _race(case: _Case, shop: Abilities) -> Iterator[Case]:
    hook = _if_sent(shop, _deliver(shop.first_event))
    for count in (1, 2, 4):
        calls = "1 call" if count == 1 else f"{count} calls"
        # After a fault, the third and fourth calls would only repeat the second.
        common = {"in_matrix": True, "faults_in": (1, 2) if count + len(hook) in (2, 3) else ()}
        orders = {", webhook first": 0, ", webhook last": count, ", interleaved": (count + 1) // 2} if hook else {"": 0}
        for order, before in orders.items():
            group = (PAY,) * before + hook + (PAY,) * (count - before)
            yield case(calls + order, cast(APPROVE, group, A_MINUTE), swept=order in ("", ", webhook last"), **common)
    if shop.first_event is Event.APPROVED and (early := _if_sent(shop, _deliver(Event.CAPTURED, eager=True))):
        yield case("1 call meets the capture webhook", cast(APPROVE, (PAY, *early)))
    if shop.replicas > 1:
        yield case("2 calls, on one replica", cast(APPROVE, (PAY, PAY)), placement=Placement.TOGETHER)


def _lost_reply(case: _Case, shop: Abilities) -> Iterator[Case]:
    name, lost = f"{_call(shop)}'s reply is lost", shop.failing(CallOutcome.TIMEOUT_AFTER)
    yield case(name, cast(APPROVE, PAY, REPEAT), lost, faults_in=(2,), in_matrix=True)


def _duplicate_webhook(case: _Case, shop: Abilities) -> Iterator[Case]:
    approval, capture = _deliver(Event.APPROVED), _deliver(Event.CAPTURED)
    sale = (APPROVE, PAY, _if_sent(shop, approval))
    if Event.CAPTURED in shop.events:
        yield case("capture twice, in turn", cast(*sale, capture, capture), faults_in=(3,), in_matrix=True)
        yield case("capture twice, at once", cast(*sale, (capture, capture)))
        yield case("capture twice, a day apart", cast(*sale, capture, A_DAY, capture), swept=False)
    if Event.CAPTURED in shop.events and not shop.capture_call and shop.returns:
        yield case("capture twice in turn, before the return", cast(APPROVE, capture, capture, PAY), faults_in=(1,))
        yield case("capture twice at once, before the return", cast(APPROVE, (capture, capture), PAY))
    if Event.CAPTURED in shop.events and shop.reissues:
        yield case("capture twice, as two events", cast(*sale, capture, replace(capture, anew=True)), swept=False)
    if Event.APPROVED in shop.events:
        yield case("approval twice, in turn", cast(APPROVE, approval, approval, PAY), faults_in=(1,))
        yield case("approval twice, at once", cast(APPROVE, (approval, approval), PAY))


def _forged_webhook(case: _Case, shop: Abilities) -> Iterator[Case]:
    events = [event for event in (Event.APPROVED, Event.CAPTURED, Event.DENIED) if event in shop.events]
    # A denial that the provider would confirm is no forgery to ignore.
    untrue = (Event.CAPTURED, Event.DENIED) if shop.decided_by == "capture" else (Event.CAPTURED,)
    for forgery in shop.forgeries if events else ():
        groups = cast(*(Action(Verb.FORGE, event=event, forgery=forgery) for event in events))
        if shop.begins:
            yield case(
                forgery.value, groups, faults_in=tuple(range(len(events))) if forgery is Forgery.WRONG_KEY else ()
            )
        # Some shops have no row to forge an event about until the buyer has tried to pay.
        if forgeries := [group[0] for group in groups if group[0].event in untrue]:
            faults_in = (2,) if forgery is Forgery.WRONG_KEY else ()
            name, declined = f"{forgery}, after a decline", shop.deciding(CallOutcome.DECLINE)
            yield case(name, cast(APPROVE, PAY, *forgeries), declined, persists=False, faults_in=faults_in)
        if Event.REFUNDED in shop.events and shop.shows_refunds:
            refund = Action(Verb.FORGE, event=Event.REFUNDED, forgery=forgery)
            groups = cast(APPROVE, PAY, DELIVER_ALL, A_MINUTE, refund)
            yield case(f"{forgery}, of a refund", groups, faults_in=(4,) if forgery is Forgery.WRONG_KEY else ())


def _decline_then_pay(case: _Case, shop: Abilities) -> Iterator[Case]:
    once = shop.deciding(CallOutcome.DECLINE)
    if shop.decided_by == "approve":
        denied = _if_sent(shop, _deliver(Event.DENIED, eager=True))
        yield case("declined, then paid", cast(APPROVE, DELIVER_ALL, APPROVE, PAY), once, faults_in=(1,))
        yield case("the decline's event meets the return", cast(APPROVE, APPROVE, (PAY, *denied)), once)
        return
    yield case("declined, then paid", cast(APPROVE, PAY, PAY), once, faults_in=(1,))
    if shop.decided_by != "capture":
        return
    capture = Point("pay#2", f"call {shop.capture_call}", regex=True)
    for name, declines, point in (("is declined too", 2, replace(capture, after=True)), ("comes late", 1, capture)):
        slow_twin = Schedule(("pay#1", "pay#2", "pay#3"), (Pause(point, "pay#3"),))
        mishaps = shop.deciding(*[CallOutcome.DECLINE] * declines)
        yield case(f"a slow twin {name}", cast(APPROVE, (PAY,) * 3), mishaps, schedule=slow_twin)


def _pending_capture(case: _Case, shop: Abilities) -> Iterator[Case]:
    for name, ending in (("it completes", Verb.CLEAR), ("it is denied", Verb.DENY)) if shop.can_pend else ():
        groups = cast(APPROVE, PAY, DELIVER_ALL, A_MINUTE, Action(ending), DELIVER_ALL)
        yield case(name, groups, shop.deciding(CallOutcome.PENDING), faults_in=(1, 5) if ending is Verb.CLEAR else (5,))


def _declined_capture(case: _Case, shop: Abilities) -> Iterator[Case]:
    declined = shop.deciding(CallOutcome.DECLINED_CAPTURE)
    yield case("a successful reply holds a declined capture", cast(APPROVE, PAY), declined, faults_in=(1,))


def _unpaid_return(case: _Case, _: Abilities) -> Iterator[Case]:
    yield case("the buyer comes back without approving", cast(PAY), faults_in=(0,))


def _sessionless_return(case: _Case, _: Abilities) -> Iterator[Case]:
    yield case("the buyer comes back without cookies", cast(APPROVE, Action(Verb.PAY_WITHOUT_COOKIES)))


def _abandoned_return(case: _Case, shop: Abilities) -> Iterator[Case]:
    yield case("the buyer never comes back", cast(APPROVE, DELIVER_ALL), persists=False, faults_in=(1,))
    yield case("the buyer tries once", cast(APPROVE, PAY), persists=False, faults_in=(1,))
    yield case(
        "the buyer leaves after a lost reply",
        cast(APPROVE, PAY),
        shop.failing(CallOutcome.TIMEOUT_AFTER),
        persists=False,
    )


def _pay_again(case: _Case, shop: Abilities) -> Iterator[Case]:
    groups = cast(APPROVE, PAY, Action(Verb.PAY_AGAIN))
    yield case("after a lost reply", groups, shop.failing(CallOutcome.TIMEOUT_AFTER), persists=False)
    yield case("after any error", groups, persists=False, faults_in=(1,))


def _cart_changed(case: _Case, shop: Abilities) -> Iterator[Case]:
    if "change_cart" in shop.flows:
        change = Action(Verb.CHANGE_CART)
        yield case("before the buyer returns", cast(APPROVE, change, PAY), faults_in=(1,))
        yield case("as the buyer returns", cast(APPROVE, (PAY, change)))
        if not shop.capture_call:
            yield case("before the buyer pays the old price", cast(change, APPROVE, PAY), faults_in=(0,))


def _cancel_race(case: _Case, shop: Abilities) -> Iterator[Case]:
    if "cancel" in shop.flows:
        cancel, start_over = Action(Verb.CANCEL), Action(Verb.START_OVER)
        yield case("the cancel meets the payment", cast(APPROVE, (PAY, cancel), start_over), faults_in=(1,))
        yield case("the cancel comes after the return", cast(APPROVE, PAY, cancel, start_over), swept=False)
        if not shop.capture_call:
            yield case("the buyer pays after cancelling", cast(cancel, APPROVE, PAY), faults_in=(0,))


def _refund_race(case: _Case, shop: Abilities) -> Iterator[Case]:
    sale, fulfilment = (APPROVE, PAY), _if_sent(shop, _deliver(Event.CAPTURED))
    if not shop.shows_refunds:
        return
    if "refund" in shop.flows:
        part, whole = refund_of(30), refund_of(100)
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
    if not shop.capture_call and shop.has_webhook:
        yield case("events come in reverse", cast(APPROVE, Action(Verb.DELIVER_BACKWARDS), PAY))
    if {Event.PENDING, Event.CAPTURED} <= shop.events and shop.can_pend:
        # All else comes before it, or the approval or the buyer's repeat would mend what it undoes.
        paid = (APPROVE, PAY, _if_sent(shop, approved), Action(Verb.CLEAR), replace(captured, eager=True), REPEAT)
        yield case("pending comes last", cast(*paid, pending), shop.deciding(CallOutcome.PENDING))
    if Event.DENIED in shop.events:
        groups = cast(APPROVE, PAY, Action(Verb.PAY_AGAIN), DELIVER_ALL, replace(denied, nth=1))
        yield case("a first attempt's failure comes last", groups, shop.deciding(CallOutcome.DECLINED_CAPTURE))
    if {Event.DENIED, Event.CAPTURED} <= shop.events and shop.decided_by == "approve":
        groups = cast(APPROVE, APPROVE, PAY, captured, replace(denied, eager=True))
        yield case("the same payment's decline comes last", groups, shop.deciding(CallOutcome.DECLINE))
    if shop.has_webhook or shop.has_jobs:
        yield case("events come a day late", cast(APPROVE, PAY, A_DAY))
        yield case(
            "events come a day after a lost reply", cast(APPROVE, PAY, A_DAY), shop.failing(CallOutcome.TIMEOUT_AFTER)
        )


def _outage(case: _Case, shop: Abilities) -> Iterator[Case]:
    """Each is a fixed number of calls, so that it ends even for a shop that retries without waiting."""
    for name, mishaps in (
        ("rate limits", (("any", (CallOutcome.RATE_LIMITED,) * 3),)),
        ("unavailable", (("any", (CallOutcome.UNAVAILABLE,) * 3),)),
        (f"{_call(shop)} times out", shop.failing(CallOutcome.TIMEOUT_BEFORE, CallOutcome.SLOW)),
        (f"{_call(shop)} goes through, and errs", shop.failing(CallOutcome.ERROR_AFTER, CallOutcome.UNAVAILABLE)),
    ):
        yield case(name, cast(APPROVE, PAY, REPEAT), mishaps)


def _two_buyers(case: _Case, shop: Abilities) -> Iterator[Case]:
    approvals, presses = (tuple(replace(action, buyer=n) for n in (0, 1)) for action in (APPROVE, PAY))
    news = _if_sent(shop, *(_deliver(Event.CAPTURED, buyer=n) for n in (0, 1)))
    yield case("two orders alike, at once", cast(approvals, presses, news), buyers=2)
    yield case("two orders alike, in turn", cast(approvals, *presses, *news), buyers=2, swept=False)
    if shop.replicas > 1:
        together = partial(case, buyers=2, placement=Placement.TOGETHER)
        yield together("two orders alike, at once on one replica", cast(approvals, presses, news))
        yield together("two orders alike, in turn on one replica", cast(approvals, *presses, *news), swept=False)


_NO_EVENTS = "the target's webhook takes neither approvals nor captures"

SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("happy-path", lambda *_: iter([PURCHASE])),
        Scenario("race", _race, needs_return=True),
        Scenario("lost-reply", _lost_reply),
        Scenario("duplicate-webhook", _duplicate_webhook, _NO_EVENTS, needs_webhook=True),
        Scenario("forged-webhook", _forged_webhook, _NO_EVENTS, needs_webhook=True),
        Scenario("decline-then-pay", _decline_then_pay),
        Scenario("pending-capture", _pending_capture, "the shop takes only ways to pay that succeed or fail at once"),
        Scenario("declined-capture", _declined_capture),
        Scenario("unpaid-return", _unpaid_return, needs_return=True),
        Scenario("sessionless-return", _sessionless_return, needs_return=True),
        Scenario("abandoned-return", _abandoned_return),
        Scenario("pay-again", _pay_again, needs_return=True),
        Scenario("cart-changed", _cart_changed, "the target has no flow.change_cart"),
        Scenario("cancel-race", _cancel_race, "the target has no flow.cancel"),
        Scenario("refund-race", _refund_race, "the target observes no refunds, or has no way to learn of one"),
        Scenario("late-event", _late_event, "the target has no webhook and no jobs"),
        Scenario("outage", _outage),
        Scenario("two-buyers", _two_buyers),
    )
}
