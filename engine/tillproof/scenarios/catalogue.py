"""Every scenario. docs/scenarios.md tells users of each."""

from collections.abc import Iterator
from dataclasses import replace

from tillproof.core.cases import Action, CallOutcome, Case, Event, Forgery, Placement, Verb
from tillproof.core.schedules import Pause, Point, Schedule
from tillproof.scenarios import bystanders, later, several_orders, subscriptions
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.plans import (
    A_DAY,
    A_MINUTE,
    APPROVE,
    CANCEL,
    CHANGE_CART,
    DELIVER_ALL,
    DELIVER_BACKWARDS,
    PAY,
    PAY_AGAIN,
    REPEAT,
    REVIEW,
    START_OVER,
    IfSent,
    Moves,
    Need,
    Plan,
    Scenario,
    deliver,
    provider_refund,
    shop_refund,
    together,
    with_faults,
)

_HAS_WEBHOOK = Need(lambda shop: shop.has_webhook, "the target has no webhook")
_BUYER_RETURNS = Need(lambda shop: shop.returns, "the buyer does not come back to the shop")
_NO_EVENTS = "the target's webhook takes neither approvals nor captures"
_NO_REFUNDS = "the target observes no refunds, or has no way to learn of one"
_SHOWS_REFUNDS = Need(lambda shop: shop.shows_refunds, _NO_REFUNDS)
_HAS_STOCK = Need(lambda shop: shop.has_stock, "no effect's column counts down to a last item that the shop sells")
_NAMES_PAYMENT = Need(lambda shop: shop.names_payment, "the buyer's return does not carry the payment's id")
_HAS_STRANGERS = Need(
    lambda shop: shop.has_strangers, "only the shop can make payments to its account, unless that is a shared_account"
)
_BEGINS = Need(lambda shop: shop.begins, "there is no payment until the buyer presses pay")
_HEARS_DISPUTES = Need(lambda shop: shop.hears_disputes, "webhook.events names no dispute event")
_SUBSCRIBES = Need(lambda shop: shop.subscribes, "the shop sells no subscription")
_HAS_TRIAL = Need(lambda shop: shop.has_trial, "the subscription has no trial")

_APPROVAL, _CAPTURE = deliver(Event.APPROVED), deliver(Event.CAPTURED)
_LOST_REPLY, _DECLINE = (CallOutcome.TIMEOUT_AFTER,), (CallOutcome.DECLINE,)


def _approval_pays(shop: Abilities) -> bool:
    return shop.capture_call is None


def _approval_decides(shop: Abilities) -> bool:
    return shop.decided_by == "approve"


def _race(shop: Abilities) -> Iterator[Plan]:
    if shop.returns:
        yield from _racing_presses(shop)
    yield from subscriptions.race(shop)


def _racing_presses(shop: Abilities) -> Iterator[Plan]:
    hook = [deliver(shop.first_event)] if shop.first_event in shop.events else []
    for count in (1, 2, 4):
        calls = "1 call" if count == 1 else f"{count} calls"
        # After a fault, the third and fourth calls would only repeat the second.
        group = with_faults if count + len(hook) in (2, 3) else together
        orders = {", webhook first": 0, ", webhook last": count, ", interleaved": (count + 1) // 2} if hook else {"": 0}
        for order, before in orders.items():
            moves = (APPROVE, group(*[PAY] * before, *hook, *[PAY] * (count - before)), group(A_MINUTE))
            yield Plan(calls + order, moves, swept=order in ("", ", webhook last"), in_matrix=True)
    if shop.first_event is Event.APPROVED:
        yield Plan("1 call meets the capture webhook", (APPROVE, together(PAY, deliver(Event.CAPTURED, eager=True))))
    yield Plan("2 calls, on one replica", (APPROVE, together(PAY, PAY)), placement=Placement.TOGETHER)
    if shop.may_refuse_twins and shop.capture_call:
        twins, name = (CallOutcome.OK, CallOutcome.CONFLICT), "2 calls, and the second capture is refused as a twin"
        yield Plan(name, (APPROVE, together(PAY, PAY)), captures=twins)
    yield Plan("2 reviews", (APPROVE, together(REVIEW, REVIEW), PAY))
    yield Plan("a second review meets the call", (APPROVE, together(PAY, REVIEW)))
    if hook:
        yield Plan("the review meets the webhook", (APPROVE, together(REVIEW, *hook), PAY))


def _duplicate_webhook(shop: Abilities) -> Iterator[Plan]:
    sale = (APPROVE, PAY, IfSent(_APPROVAL))
    yield Plan("capture twice, in turn", (*sale, with_faults(_CAPTURE), _CAPTURE), in_matrix=True)
    yield Plan("capture twice, at once", (*sale, together(_CAPTURE, _CAPTURE)))
    yield Plan("capture twice, a day apart", (*sale, _CAPTURE, A_DAY, _CAPTURE), swept=False)
    if _approval_pays(shop) and shop.returns:
        yield Plan("capture twice in turn, before the return", (APPROVE, with_faults(_CAPTURE), _CAPTURE, PAY))
        yield Plan("capture twice at once, before the return", (APPROVE, together(_CAPTURE, _CAPTURE), PAY))
    if shop.reissues:
        yield Plan("capture twice, as two events", (*sale, _CAPTURE, replace(_CAPTURE, anew=True)), swept=False)
    yield Plan("approval twice, in turn", (APPROVE, with_faults(_APPROVAL), _APPROVAL, PAY))
    yield Plan("approval twice, at once", (APPROVE, together(_APPROVAL, _APPROVAL), PAY))
    yield from subscriptions.DUPLICATES


def _forged_webhook(shop: Abilities) -> Iterator[Plan]:
    events = [event for event in (Event.APPROVED, Event.CAPTURED, Event.DENIED) if event in shop.events]
    # A denial that the provider would confirm is no forgery to ignore.
    untrue = (Event.CAPTURED, Event.DENIED) if shop.decided_by == "capture" else (Event.CAPTURED,)
    for forgery in shop.forgeries if events else ():
        forged = {event: Action(Verb.FORGE, event=event, forgery=forgery) for event in Event}
        group = with_faults if forgery is Forgery.WRONG_KEY else together
        if shop.begins:
            yield Plan(forgery.value, tuple(group(forged[event]) for event in events))
        # Some shops have no row to forge an event about until the buyer has tried to pay.
        if lies := [forged[event] for event in events if event in untrue]:
            moves: Moves = (APPROVE, PAY, group(lies[0]), *lies[1:])
            yield Plan(f"{forgery}, after a decline", moves, decisions=_DECLINE, persists=False)
        if shop.shows_refunds:
            yield Plan(f"{forgery}, of a refund", (APPROVE, PAY, DELIVER_ALL, A_MINUTE, group(forged[Event.REFUNDED])))
        yield from subscriptions.forged(forgery)


def _decline_then_pay(shop: Abilities) -> Iterator[Plan]:
    if _approval_decides(shop):
        denial = IfSent(deliver(Event.DENIED, eager=True))
        yield Plan("declined, then paid", (APPROVE, with_faults(DELIVER_ALL), APPROVE, PAY), _DECLINE)
        yield Plan("the decline's event meets the return", (APPROVE, APPROVE, together(PAY, denial)), _DECLINE)
    else:
        yield Plan("declined, then paid", (APPROVE, with_faults(PAY), PAY), _DECLINE)
    if shop.decided_by == "capture":
        capture = Point("pay#2", f"call {shop.capture_call}", regex=True)
        for name, declines, point in (("is declined too", 2, replace(capture, after=True)), ("comes late", 1, capture)):
            slow = Schedule(("pay#1", "pay#2", "pay#3"), (Pause(point, "pay#3"),))
            yield Plan(f"a slow twin {name}", (APPROVE, together(PAY, PAY, PAY)), _DECLINE * declines, schedule=slow)


def _has_background_work(shop: Abilities) -> bool:
    return shop.has_webhook or shop.has_jobs


_PURCHASE = Plan("one buyer pays once", (APPROVE, with_faults(PAY), with_faults(DELIVER_ALL), with_faults(A_MINUTE)))
_REVIEW_IS_STRUCK = Plan("one buyer reviews the order, and pays", (APPROVE, with_faults(REVIEW), PAY))
_PENDING_CAPTURE = (
    Plan(
        "it completes",
        (APPROVE, with_faults(PAY), DELIVER_ALL, A_MINUTE, Action(Verb.CLEAR), with_faults(DELIVER_ALL)),
        decisions=(CallOutcome.PENDING,),
    ),
    Plan(
        "it is denied",
        (APPROVE, PAY, DELIVER_ALL, A_MINUTE, Action(Verb.DENY), with_faults(DELIVER_ALL)),
        decisions=(CallOutcome.PENDING,),
    ),
    bystanders.PENDING_CAPTURE,
)
_ABANDONED_RETURN = (
    Plan("the buyer never comes back", (APPROVE, with_faults(DELIVER_ALL)), persists=False),
    Plan("the buyer tries once", (APPROVE, with_faults(PAY)), persists=False),
    Plan("the buyer leaves after a lost reply", (APPROVE, PAY), captures=_LOST_REPLY, persists=False),
)
_PAY_AGAIN = (
    Plan("after a lost reply", (APPROVE, PAY, PAY_AGAIN), captures=_LOST_REPLY, persists=False),
    Plan("after any error", (APPROVE, with_faults(PAY), PAY_AGAIN), persists=False),
    bystanders.PAY_AGAIN_AFTER_A_CANCEL,
)
_CART_CHANGED = (
    Plan("before the buyer returns", (APPROVE, with_faults(CHANGE_CART), PAY)),
    Plan("as the buyer returns", (APPROVE, together(PAY, CHANGE_CART))),
    Plan("before the buyer pays the old price", (with_faults(CHANGE_CART), APPROVE, PAY), only_if=_approval_pays),
    bystanders.CART_CHANGED,
)
_CANCEL_RACE = (
    Plan("the cancel meets the payment", (APPROVE, with_faults(PAY, CANCEL), START_OVER)),
    Plan("the cancel comes after the return", (APPROVE, PAY, CANCEL, START_OVER), swept=False),
    Plan("the buyer pays after cancelling", (with_faults(CANCEL), APPROVE, PAY), only_if=_approval_pays),
)
_FIRST_REFUND, _SECOND_REFUND = deliver(Event.REFUNDED, 1), deliver(Event.REFUNDED, 2)
_REFUND_RACE = (
    Plan(
        "the shop's partial refund meets its webhook",
        (APPROVE, PAY, DELIVER_ALL, with_faults(shop_refund(30), IfSent(deliver(Event.REFUNDED, eager=True)))),
    ),
    Plan("two partial refunds by the shop", (APPROVE, PAY, DELIVER_ALL, together(shop_refund(30), shop_refund(30)))),
    Plan("the shop's full refund meets fulfilment", (APPROVE, PAY, together(shop_refund(100), IfSent(_CAPTURE)))),
    Plan(
        "the provider refunds in two parts",
        (
            *(APPROVE, PAY, DELIVER_ALL, provider_refund(30), provider_refund(100)),
            *(together(_FIRST_REFUND, _SECOND_REFUND), _FIRST_REFUND),
        ),
    ),
    Plan(
        "the provider's full refund meets fulfilment",
        (APPROVE, PAY, provider_refund(100), with_faults(_FIRST_REFUND, IfSent(_CAPTURE))),
    ),
    *bystanders.REFUNDS,
)
_LATE_EVENT = (
    Plan("the approval comes last", (APPROVE, PAY, _CAPTURE, _APPROVAL)),
    Plan(
        "events come in reverse",
        (APPROVE, DELIVER_BACKWARDS, PAY),
        only_if=lambda shop: _approval_pays(shop) and shop.has_webhook,
    ),
    # All else comes before it, or the approval or the buyer's repeat would mend what it undoes.
    Plan(
        "pending comes last",
        (
            *(APPROVE, PAY, IfSent(_APPROVAL), Action(Verb.CLEAR), deliver(Event.CAPTURED, eager=True), REPEAT),
            deliver(Event.PENDING),
        ),
        decisions=(CallOutcome.PENDING,),
    ),
    Plan(
        "a first attempt's failure comes last",
        (APPROVE, PAY, PAY_AGAIN, DELIVER_ALL, deliver(Event.DENIED, 1)),
        decisions=(CallOutcome.DECLINED_CAPTURE,),
    ),
    Plan(
        "the same payment's decline comes last",
        (APPROVE, APPROVE, PAY, _CAPTURE, deliver(Event.DENIED, eager=True)),
        decisions=_DECLINE,
        only_if=_approval_decides,
    ),
    Plan("events come a day late", (APPROVE, PAY, A_DAY), only_if=_has_background_work),
    Plan(
        "events come a day after a lost reply",
        (APPROVE, PAY, A_DAY),
        captures=_LOST_REPLY,
        only_if=_has_background_work,
    ),
    subscriptions.LATE,
)
_TOKEN_IS_REFUSED = Plan(
    "a new access token is refused once",
    (APPROVE, PAY, Action(Verb.REFUSE_TOKEN), A_DAY),
    only_if=lambda shop: shop.uses_tokens and _has_background_work(shop),
    swept=False,
)
# Each is a fixed number of calls, so that it ends even for a shop that retries without waiting.
_RETRY = (APPROVE, PAY, REPEAT)
_OUTAGE = (
    Plan("rate limits", _RETRY, calls=(CallOutcome.RATE_LIMITED,) * 3),
    Plan("unavailable", _RETRY, calls=(CallOutcome.UNAVAILABLE,) * 3),
    Plan("{call} times out", _RETRY, captures=(CallOutcome.TIMEOUT_BEFORE, CallOutcome.SLOW)),
    Plan("{call} goes through, and errs", _RETRY, captures=(CallOutcome.ERROR_AFTER, CallOutcome.UNAVAILABLE)),
    # A shop keeps its token, so only after a day is it sure to ask for another.
    _TOKEN_IS_REFUSED,
    # A sound replica would do the work of one that never gets a token again.
    replace(_TOKEN_IS_REFUSED, name=f"{_TOKEN_IS_REFUSED.name}, on one replica", placement=Placement.TOGETHER),
)
_REPLY_IS_LOST = Plan(
    "{call}'s reply is lost", (APPROVE, PAY, with_faults(REPEAT)), captures=_LOST_REPLY, in_matrix=True
)
_DECLINED_CAPTURE = Plan(
    "a successful reply holds a declined capture",
    (APPROVE, with_faults(PAY)),
    decisions=(CallOutcome.DECLINED_CAPTURE,),
)
_UNPAID_RETURN = Plan("the buyer comes back without approving", (with_faults(PAY),))
_SESSIONLESS_RETURN = Plan("the buyer comes back without cookies", (APPROVE, Action(Verb.PAY_WITHOUT_COOKIES)))

SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("happy-path", (_PURCHASE, _REVIEW_IS_STRUCK)),
        Scenario("race", _race, lacking=_BUYER_RETURNS.otherwise),
        Scenario("lost-reply", (_REPLY_IS_LOST,)),
        Scenario("duplicate-webhook", _duplicate_webhook, (_HAS_WEBHOOK,), _NO_EVENTS),
        Scenario("forged-webhook", _forged_webhook, (_HAS_WEBHOOK,), _NO_EVENTS),
        Scenario("decline-then-pay", _decline_then_pay),
        Scenario(
            "pending-capture", _PENDING_CAPTURE, lacking="the shop takes only ways to pay that succeed or fail at once"
        ),
        Scenario("declined-capture", (_DECLINED_CAPTURE,)),
        Scenario("unpaid-return", (_UNPAID_RETURN,), (_BUYER_RETURNS,)),
        Scenario("sessionless-return", (_SESSIONLESS_RETURN,), (_BUYER_RETURNS,)),
        Scenario("abandoned-return", _ABANDONED_RETURN),
        Scenario("pay-again", _PAY_AGAIN, (_BUYER_RETURNS,)),
        Scenario("cart-changed", _CART_CHANGED, lacking="the target has no flow.change_cart"),
        Scenario("cancel-race", _CANCEL_RACE, lacking="the target has no flow.cancel"),
        Scenario("refund-race", _REFUND_RACE, (_SHOWS_REFUNDS,), _NO_REFUNDS),
        Scenario("late-event", _LATE_EVENT, lacking="the target has no webhook and no jobs"),
        Scenario("outage", _OUTAGE),
        Scenario("two-buyers", several_orders.two_buyers),
        Scenario("last-item", several_orders.last_item, (_HAS_STOCK,)),
        Scenario("repeat-buyer", several_orders.REPEAT_BUYER),
        Scenario("swapped-payment", several_orders.SWAPPED_PAYMENT, (_BUYER_RETURNS, _BEGINS, _NAMES_PAYMENT)),
        Scenario("foreign-event", several_orders.FOREIGN_EVENT, (_HAS_WEBHOOK, _HAS_STRANGERS, _BEGINS)),
        Scenario("slow-buyer", later.slow_buyer),
        Scenario("expiry", later.expiry, (_BEGINS,), "the shop's kind of payment never expires"),
        Scenario("refund-fails", later.refund_fails, (_SHOWS_REFUNDS,), _NO_REFUNDS),
        Scenario("dispute", later.dispute, (_HEARS_DISPUTES,)),
        Scenario("renewal", subscriptions.renewal, (_SUBSCRIBES,)),
        Scenario("renewal-fails", subscriptions.RENEWAL_FAILS, (_SUBSCRIBES,)),
        Scenario("unsubscribe", subscriptions.UNSUBSCRIBING, (_SUBSCRIBES,)),
        Scenario("trial", subscriptions.TRIAL, (_SUBSCRIBES, _HAS_TRIAL)),
        Scenario("change-plan", subscriptions.CHANGING_PLAN, (_SUBSCRIBES,), "the target has no flow.change_plan"),
    )
}

PURCHASE = _PURCHASE.case_for("happy-path", Abilities())


FOR_VARIANTS = ("happy-path", "two-buyers", "refund-race")


def of_variant(scenario: Scenario, name: str, variant: Abilities, usual: Abilities) -> list[Case]:
    """Another cart runs a few scenarios lightly. Another way of selling runs code of its own, so it is searched."""
    if variant.subscribes != usual.subscribes or (scenario.name == "trial" and not usual.has_trial):
        return [replace(case, name=f"{case.name} ({name})", variant=name) for case in scenario.cases(variant)]
    # A cart that costs nothing has no payment to decline.
    cases = (case for case in scenario.cases(variant) if scenario.name in FOR_VARIANTS and not case.call_outcomes)
    return [in_variant(case, name) for case in cases]


def in_variant(case: Case, variant: str) -> Case:
    """With no faults. Only buyers who meet are swept, since another cart may have a limit of its own."""
    is_swept = case.swept and case.buyers > 1 and case.placement is Placement.SPREAD
    return replace(case, name=f"{case.name} ({variant})", variant=variant, faults_in=(), swept=is_swept)
