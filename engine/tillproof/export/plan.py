"""What an exported test does, in no language yet. It is read off the run that shows the finding."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from tillproof.core import ids, story
from tillproof.core.cases import CallOutcome, FlowName, Verb
from tillproof.core.runs import Run
from tillproof.core.steps import Fault, Kind, Step
from tillproof.core.verdicts import Verdict
from tillproof.core.wording import REDACTED

_OUTCOMES = (CallOutcome.DECLINE, CallOutcome.PENDING, CallOutcome.DECLINED_CAPTURE)
_HOW = {
    Fault.LOST_REQUEST: "lost",
    Fault.LOST_REPLY: "lost",
    Fault.RATE_LIMIT: "429",
    Fault.UNAVAILABLE: "503",
    Fault.ERROR_REPLY: "500",
}
_FLOWS = {Verb.PAY: "pay", FlowName.CANCEL: "cancel", FlowName.CHANGE_CART: "change_cart"}
_BEYOND: dict[str, str] = {
    **dict.fromkeys((Verb.SHOP_REFUND, Verb.PROVIDER_REFUND), "a refund"),
    Verb.DISPUTE: "a dispute",
    Verb.EXPIRE: "a payment to expire",
    Verb.STRANGER_PAYS: "a payment that the shop did not make",
    Verb.REVIEW: "flow.review to be raced or struck",
    Verb.FORGE: "a forged webhook",
    Verb.PAY_WITHOUT_COOKIES: "a buyer with no cookies",
}
_LONGEST_FRAGMENT = 70


class NotCovered(Exception):
    """Says why a finding has no exported test."""


@dataclass(frozen=True)
class Do:
    """A call to the harness. An argument that is itself one is called later, by the harness."""

    method: str
    arguments: tuple[object, ...] = ()
    comment: str = ""


class Claim(StrEnum):
    CHARGED_ONCE = "the buyer is charged once"
    ONE_ORDER = "each charge has one order"
    STATUS = "an order is paid if, and only if, it was charged"
    AMOUNT = "the charge is for the order's amount"
    FULFILLED = "each charge is fulfilled once"
    ANSWERS = "the buyer is told the truth"


@dataclass(frozen=True)
class Plan:
    steps: tuple[Do, ...]
    claims: tuple[Claim, ...]
    outcome: str = ""
    """How the first payment goes."""
    effect: str = ""
    per_order: int = 1
    has_race: bool = False


def of_run(run: Run, verdict: Verdict) -> Plan:
    _require_simple(run, verdict)
    history = run.history
    moves = dict(_moves(run))
    for at, step in enumerate(history.steps):
        if step.fault and step.actor.root not in moves:
            raise NotCovered("its fault strikes the shop's own background work")
        if step.fault and step.fault.is_crash:
            actor, comment = step.actor.root, story.sentence(history, at)
            moves[actor] = (Do("crash", (moves[actor][-1], _point(history.steps, at)), comment),)
        elif step.fault:
            trap = Do("fail", (_point(history.steps, at), _HOW[step.fault]), story.sentence(history, at))
            moves[step.actor.root] = (trap, *moves[step.actor.root])
    for at, step in ((at, step) for at, step in enumerate(history.steps) if step.preempts):
        held, other = step.preempts[0], step.actor.root
        place = next((n for n in range(at, len(history.steps)) if history.steps[n].actor.root == held), None)
        if place is None or not {held, other} <= moves.keys() or history.steps[place].kind is Kind.ANSWER:
            raise NotCovered("its race is not between two requests, at a statement or a call")
        comment = f"The second overtakes the first just before this: {story.sentence(history, place)}"
        race = Do("race", (moves[held][-1], _point(history.steps, place), moves[other][-1]), comment)
        moves[held] = (*moves[held][:-1], *moves.pop(other)[:-1], race)

    persists = any(buyer.willing for buyer in history.buyers)
    steps = (Do("run", ("cart",)), Do("run", ("begin",)), *(do for group in moves.values() for do in group))
    rule = next((rule for rule in history.rules.effects if f"`{rule.name}`" in verdict.summary), None)
    claims = [_claim(run, verdict, bool(rule))]
    if persists and verdict.invariant in (ids.CHARGED_RIGHT, ids.PAID_FULFILLED) and Claim.CHARGED_ONCE not in claims:
        claims.insert(0, Claim.CHARGED_ONCE)
    outcome = next((outcome for _, queue in run.case.call_outcomes for outcome in queue if outcome in _OUTCOMES), "")
    effect = (rule.name, rule.per_order) if rule else ("", 1)
    return Plan((*steps, Do("settle", (persists,))), tuple(claims), outcome, *effect, has_race=run.preemptions > 0)


def _require_simple(run: Run, verdict: Verdict) -> None:
    faults = [step.fault for step in run.history.steps if step.fault]
    outcomes = [outcome for _, queue in run.case.call_outcomes for outcome in queue if outcome in _OUTCOMES]
    beyond = {
        **{f"it needs {_BEYOND[action.verb]}": True for action in run.case.actions if action.verb in _BEYOND},
        f"a test cannot check {verdict.invariant}": verdict.invariant
        in (ids.REFUNDS_ADD_UP, ids.FORGED_IGNORED, ids.NO_HANG, ids.LIMITS_HOLD, ids.SHOP_RULES),
        "it needs a subscription": any(payment.subscription for payment in run.history.payments),
        "it needs two buyers": run.case.buyers > 1,
        "it needs a variant of the cart": bool(run.case.variant),
        "it needs hours to pass before the buyer pays": run.case.may_lapse,
        "it needs more than one preemption": run.preemptions > 1 or any(action.hold for action in run.case.actions),
        "it needs more than two requests at once": run.case.crowd > 2 and run.preemptions > 0,
        "it needs more than one fault": len(faults) > 1 or len(outcomes) > 1,
        "it needs a crash and a preemption together": run.preemptions > 0 and any(fault.is_crash for fault in faults),
        "it needs a statement to fail": Fault.FAILED_STATEMENT in faults,
        "it needs a lock to expire": Fault.STALL in faults,
        "it needs a reply that takes minutes": Fault.SLOW_REPLY in faults,
        "it needs an event to come under a second id": any(action.anew for action in run.case.actions),
    }
    if why := next((why for why, is_so in beyond.items() if is_so), None):
        raise NotCovered(why)


def _moves(run: Run) -> Iterator[tuple[str, tuple[Do, ...]]]:
    """What each outside actor does, up to the last that the case names or a fault strikes. The rest is settling."""
    steps = run.history.steps
    verbs = {action.actor: action.verb for action in run.case.actions if action.actor}
    starts: dict[str, int] = {step.actor.root: at for at, step in reversed(list(enumerate(steps)))}
    restarts = any(action.verb in (Verb.PAY_AGAIN, Verb.START_OVER) for action in run.case.actions)
    approvals = sum(action.verb is Verb.APPROVE for action in run.case.actions)
    ends = [at for actor, at in starts.items() if actor in verbs or (restarts and actor == "begin#2")]
    last = max([*ends, *(at for at, step in enumerate(steps) if step.fault)], default=0)
    for at, step in enumerate(steps):
        actor, role = step.actor, step.actor.partition("#")[0]
        if step.kind is Kind.ACT and role == "buyer" and (approvals := approvals - 1) >= 0:
            yield f"approval {at}", (Do("approve"),)
        elif step.kind is Kind.ACT and step.label.startswith("The pending") and (at < last or "denied" in step.label):
            yield f"ending {at}", (Do("provider.resolve", ("denied" not in step.label,)),)
        elif at > last or starts.get(actor) != at or step.kind is not Kind.REQUEST or actor.is_background:
            continue
        elif any(delivery.actor == actor for delivery in run.history.deliveries):
            types = dict.fromkeys(delivery.type for delivery in run.history.deliveries if delivery.actor == actor)
            yield actor, (Do("deliver", tuple(types)),)
        elif actor in verbs:
            yield actor, (Do("run", (_FLOWS[verbs[actor]],)) if verbs[actor] in _FLOWS else Do("repeat"),)
        elif actor == "begin#2":
            yield actor, (Do("startAgain"),)


def _point(steps: tuple[Step, ...], at: int) -> dict[str, object]:
    """The harness sees statements as they are sent, so it knows one by a part that holds no value."""
    step = steps[at]
    if step.kind is Kind.ANSWER:
        return {"answer": "heard" if step.fault is Fault.CRASH_AFTER else "lost"}
    if step.kind not in (Kind.STATEMENT, Kind.CALL, Kind.REPLY):
        raise NotCovered(f"it needs the shop to be stopped at a {step.kind}")
    parts = [part.strip()[:_LONGEST_FRAGMENT] for part in step.label.replace(REDACTED, "?").split("?")]
    is_whole = step.kind is not Kind.STATEMENT and REDACTED not in step.label
    fragment = f"{step.label}." if is_whole else max(parts, key=len)
    own = (other for other in steps[: at + 1] if other.actor.root == step.actor.root and other.kind is step.kind)
    nth = sum(fragment in f"{other.label}." for other in own)
    return {step.kind.value: fragment, **({"nth": nth} if nth > 1 else {})}


def _claim(run: Run, verdict: Verdict, names_an_effect: bool) -> Claim:
    if verdict.invariant == ids.CHARGED_RIGHT:
        return Claim.CHARGED_ONCE if len(run.history.captured) > 1 else Claim.AMOUNT
    if names_an_effect:
        return Claim.FULFILLED
    if verdict.invariant == ids.PAID_FULFILLED:
        return Claim.ONE_ORDER if run.history.captured else Claim.CHARGED_ONCE
    return {ids.ONE_ORDER: Claim.ONE_ORDER, ids.ANSWER_TRUE: Claim.ANSWERS}.get(verdict.invariant, Claim.STATUS)
