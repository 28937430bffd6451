"""What a target declares, set against what its trials showed, in words for its author."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from tillproof.core import flows, ids, sightings
from tillproof.core.actors import UNTAGGED
from tillproof.core.cases import FlowName
from tillproof.core.flows import Flow
from tillproof.core.history import History
from tillproof.core.ids import InvariantId
from tillproof.core.invariants.fulfilment import by_order
from tillproof.core.measure import NOT_PAID, PAID, WEBHOOK, effect_named
from tillproof.core.runs import Run
from tillproof.core.steps import Kind, Step
from tillproof.core.wording import listed, times
from tillproof.scanning.purchase import BOTH_READINGS, what_was_missing
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.trials import Trial, trials_for
from tillproof.targets import templates
from tillproof.targets.schema import TargetFile

_FLOWS = {flow.key: flow for flow in flows.OPTIONAL.values()}


def trials_of(spec: TargetFile, abilities: Abilities) -> list[Trial]:
    return trials_for(abilities, changes_before_begin=_changes_before_begin(spec))


def _changes_before_begin(spec: TargetFile) -> bool:
    later = {name for request in (*spec.flow.begin, *spec.flow.review, *spec.flow.pay) for name in request.save}
    later -= {name for request in spec.flow.cart for name in request.save}
    used = {name for request in spec.flow.change_cart for name in request.placeholders}
    return used.isdisjoint({*later, *templates.PAYMENT}) and not any(name.startswith("payment.") for name in used)


def missing(spec: TargetFile, runs: Sequence[Run]) -> list[str]:
    declared = {
        **{key: getattr(spec.flow, flow.name) for key, flow in _FLOWS.items()},
        PAID: spec.answers.paid,
        NOT_PAID: spec.answers.not_paid,
        WEBHOOK: spec.webhook,
        **{effect_named(effect.name): effect for effect in spec.observe.effects},
    }
    working = {name for run in runs for name in sightings.working(run.history)}
    if any(sightings.bought_a_dearer_cart(run.history, runs[0].history) for run in runs):
        working.add(flows.CHANGE_CART.key)
    if not any(one.acknowledged for run in runs for one in run.history.deliveries):
        working.discard(WEBHOOK)
    return [name for name, given in declared.items() if given and name not in working]


def why_unseen(name: str, spec: TargetFile, runs: Sequence[Run]) -> str:
    histories = [run.history for run in runs]
    if name == WEBHOOK:
        return _why_deaf(histories)
    if name in _FLOWS:
        what = _what_a_flow_did(_FLOWS[name], histories)
    elif effect := next((effect for effect in spec.observe.effects if effect_named(effect.name) == name), None):
        what = what_was_missing(effect)
    else:
        presses = (flow for history in histories for flow in history.flows if flow.flow == FlowName.PAY)
        replies = listed(sorted({str(flow.status or "nothing") for flow in presses}))
        buyer = "who had paid" if name == PAID else "who had not paid, or was declined"
        what = f"it matched no reply to a buyer {buyer} (the shop's replies to `pay` were {replies})"
        if not replies:
            what = "the buyer never comes back to the shop, so there is no reply for it to match"
    return f"{name} was never seen to work, alone and with no fault: {what.rstrip('.')}. {BOTH_READINGS}"


def _what_a_flow_did(flow: Flow, histories: Sequence[History]) -> str:
    tried = [history for history in histories if any(one.flow == flow.name for one in history.flows)]
    problems = [one.problem for history in tried for one in history.flows if one.flow == flow.name and one.problem]
    gaps = [gap for history in tried or histories for gap in history.gaps]
    if gaps or problems:
        return (gaps or problems)[0].removeprefix(f"{flow.key}: ")
    if not tried and flow.name in flows.OF_A_SUBSCRIBER and not any(map(_subscribes, histories)):
        return "the purchase began no subscription"
    if not tried:
        return "no trial got as far as to send it"
    return f"the shop accepted it, and {flow.otherwise}"


def _subscribes(history: History) -> bool:
    return any(payment.subscription for payment in history.payments)


def _why_deaf(histories: Sequence[History]) -> str:
    deliveries = [one for history in histories for one in history.deliveries]
    if not deliveries:
        return "The webhook was never seen to work: no event was sent to it. Check webhook.events."
    statuses = listed(sorted({str(one.status or "no answer") for one in deliveries}))
    if any(one.acknowledged for one in deliveries):
        what = f"The webhook was never seen to work: the shop answered {statuses}, and no event changed anything."
    else:
        what = f"The shop acknowledged no real webhook (it gave {statuses})."
    return (
        f"{what} Check its webhook id or secret, its path and webhook.events, and that the route asks for no login "
        "or CSRF token. If those are right, the shop's handler is broken or does nothing."
    )


def undeclared(spec: TargetFile, abilities: Abilities, purchase: History) -> Iterator[tuple[InvariantId, str]]:
    """The invariants that this target gives no means to judge."""
    if not spec.observe.effects:
        yield from ((name, "the target has no [[observe.effects]]") for name in (ids.GRANT_BACKED, ids.GRANT_ONCE))
    if all(order.amount is None for order in purchase.orders):
        yield ids.CHARGED_RIGHT, "observe.orders gives no `amount`, so only the number of charges is judged"
    if not spec.answers.paid and not spec.answers.not_paid:
        yield ids.ANSWER_TRUE, "the target has no [answers]"
    if not abilities.shows_refunds:
        yield ids.REFUNDS_ADD_UP, "the target has no `refunded` column or status"
    if spec.webhook is None:
        yield ids.FORGED_IGNORED, "the target has no [webhook]"
    if not spec.observe.rules:
        yield ids.SHOP_RULES, "the target has no [[observe.rules]]"


def notes(spec: TargetFile, purchase: History) -> Iterator[str]:
    if spec.services.database == "sqlite":
        yield (
            "On SQLite, all that a request does between two outside calls is one step. A race or a crash between "
            "two statements was not searched, and no statement was made to fail."
        )
    if step := next((step for step in purchase.steps if step.is_inferred and step.tables), None):
        yield (
            f"Source lines are missing for statements such as `{step.label[:80]}`, since no adapter knows their "
            "database client. Each was put down to the request that set it off, and raced like any other."
        )
    measure = purchase.rules.measure
    for effect in spec.observe.effects:
        plain = next((portion for portion in measure.portions if portion.effect == effect.name), None)
        if plain and plain.per_order != effect.per_order:
            yield (
                f"One purchase gives `{effect.name}` {times(plain.per_order)} in one go, which is taken to be right. "
                "If it is not, give the effect a `per_order`."
            )
        elif plain and (most := max(map(len, by_order(purchase, effect.name)), default=0)) > plain.per_order:
            yield f"The first purchase gave `{effect.name}` {times(most)}. If that is right, set `per_order = {most}`."


def unraceable(purchase: History, others: Iterable[History] = ()) -> str | None:
    """The search orders actors, so it cannot put one request's steps between another's if they have no actor."""
    nameless = next((step for history in chain([purchase], others) for step in _untagged(history)), None)
    statements = [step for step in purchase.steps if step.kind is Kind.STATEMENT]
    if nameless is None and statements and all(step.actor.is_background for step in statements):
        nameless = statements[0]
    if nameless is None:
        return None
    return (
        f"`{nameless.label[:80]}` belongs to no request, so its races cannot be searched. "
        "Use a client and a server that docs/languages.md lists."
    )


def _untagged(history: History) -> list[Step]:
    on_tables = (step for step in history.steps if step.kind is Kind.STATEMENT and step.tables)
    about_payments = (history.steps[call.at] for call in history.calls)
    return [step for step in chain(on_tables, about_payments) if step.actor == UNTAGGED]
