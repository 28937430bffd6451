"""What a trial showed: which of the things that the target declares worked, and how much one purchase gives."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from tillproof.core import flows, rivals
from tillproof.core.cases import FlowName
from tillproof.core.flows import Flow, accepted
from tillproof.core.history import Effect, History, Payment
from tillproof.core.invariants.evidence import distinct_orders
from tillproof.core.invariants.fulfilment import by_order
from tillproof.core.measure import NOT_PAID, PAID, WEBHOOK, Measure, Portion, effect_named
from tillproof.core.steps import Kind, Step


def working(history: History) -> set[str]:
    if history.gaps:
        return set()
    found = {effect_named(effect.name) for effect in history.effects}
    for answer in history.answers:
        if answer.paid == any(payment.is_captured_by(answer.at) for payment in history.payments):
            found.add(PAID if answer.paid else NOT_PAID)
    found |= {flow.key for flow in flows.OPTIONAL.values() if flow.worked and flow.worked(history)}
    if _a_webhook_did_work(history):
        found.add(WEBHOOK)
    return found


def bought_a_dearer_cart(history: History, purchase: History) -> bool:
    if len(history.captured) != 1 or not accepted(history, FlowName.CHANGE_CART):
        return False
    return history.captured[0].amount != purchase.captured[0].amount


def measured(purchase: History, others: Sequence[History], fixed_counts: Container[str]) -> Measure:
    """`fixed_counts` are the effects whose `per_order` the target gives."""
    orders = _orders_in_one_purchase(purchase, purchase.captured[0]) if purchase.captured else 1
    dearer = [history for history in others if bought_a_dearer_cart(history, purchase)][:1]
    portions = []
    for rule in purchase.rules.effects:
        groups = by_order(purchase, rule.name)
        counts = [rule.per_order if rule.name in fixed_counts else _in_one_go(purchase, group) for group in groups]
        portions += _portion(purchase, rule.name, counts, orders)
        # A shop that repeats itself for the plain cart does so for the dearer one too.
        repeats = counts != [len(group) for group in groups]
        for history in dearer:
            counts = [_in_one_go(history, group) if repeats else len(group) for group in by_order(history, rule.name)]
            portions += _portion(history, rule.name, counts, orders)
    closing = dict.fromkeys(flow for history in others for flow in _closing_flows(history))
    return Measure(
        tuple(portions),
        orders,
        tuple(closing),
        _replies(flows.REFUND, others),
        held=held_in(purchase),
        rivals=rivals.among(others),
        unsubscribe_replies=_replies(flows.UNSUBSCRIBE, others),
    )


def _replies(flow: Flow, histories: Sequence[History]) -> tuple[tuple[int | None, str], ...]:
    worked = (history for history in histories if flow.key in working(history))
    return tuple({(one.status, one.wording): None for history in worked for one in accepted(history, flow.name)[:1]})


def held_in(purchase: History) -> tuple[str, ...]:
    falls = (effect for effect in purchase.effects if effect.size and effect.size < 0)
    early = (fall for fall in falls if not any(payment.is_captured_by(fall.at) for payment in purchase.payments))
    return tuple(dict.fromkeys(fall.name for fall in early))


def _portion(history: History, name: str, counts: list[int], orders: int) -> list[Portion]:
    if not counts:
        return []
    size = next(effect.size for effect in history.effects if effect.name == name)
    per_payment = sum(counts) if orders > 1 else max(counts)
    price = history.captured[0].amount.minor if history.captured else 0
    return [Portion(name, price, max(counts), per_payment, size)]


def _in_one_go(history: History, effects: list[Effect]) -> int:
    """One for each item comes from one commit, or from one actor's loop. A second fulfilment comes from elsewhere."""
    first = effects[0]
    queued = _tasks_queued(history, first) + _jobs_queued(history, effects[-1])
    if len(queued) == 1 and len(effects) in queued.values():
        return len(effects)  # one request queued a task for each
    loops = len(queued) <= 1  # tasks that two requests queued are two fulfilments, though one loop does them
    return sum(effect.at == first.at or (loops and _is_one_loop(history, first.by, effect.by)) for effect in effects)


def _tasks_queued(history: History, effect: Effect) -> Counter[str]:
    """If a worker gave the effect: the rows that each request put, once paid, into a table that the worker used."""
    worker = history.steps[effect.by].actor.root
    queued: Counter[str] = Counter()
    if worker.is_unprompted:
        used = {table for step in history.steps if step.actor.root == worker for table in step.tables}
        paid_at = history.captured[0].captures[0].at if history.captured else 0
        for step in history.steps[paid_at : effect.by]:
            if not step.actor.is_unprompted and not used.isdisjoint(step.tables[:1]):
                queued[step.actor.root] += sum(map(int, re.findall(r"INSERT 0 (\d+)", step.outcome)))
    return +queued


def _jobs_queued(history: History, effect: Effect) -> Counter[str]:
    """The same for a queue in Redis: each request's writes to a key from which the worker took work."""
    worker = history.steps[effect.by].actor.root
    takings = (step for step in history.steps if step.actor.root == worker and _takes_a_job(step))
    queues = {key for step in takings for key in _keys(step)}
    paid_at = history.captured[0].captures[0].at if history.captured else 0
    writes = (step for step in history.steps[paid_at : effect.by] if step.is_for_redis and step.lasting)
    return Counter(step.actor.root for step in writes if not step.actor.is_unprompted and queues & _keys(step))


def _keys(step: Step) -> set[str]:
    return {word for word in step.label.replace(";", "").split()[2:] if word.islower() and word != "script"}


def _takes_a_job(step: Step) -> bool:
    """A queue's library does so with no line of the shop's."""
    is_taking = not step.stack or re.match(r"\S+ (\w*POP|\w*MOVE|XREAD)", step.label) is not None
    return step.is_for_redis and step.lasting and step.actor.is_background and is_taking


def _is_one_loop(history: History, first: int, later: int) -> bool:
    one, other = history.steps[first], history.steps[later]
    starts_anew = any(
        step.actor.root == one.actor.root
        and (step.kind in (Kind.REQUEST, Kind.TIMER, Kind.NOTIFY) or _takes_a_job(step))
        for step in history.steps[first:later]
    )
    return one.actor.root == other.actor.root and one.inner_lines == other.inner_lines and not starts_anew


def _orders_in_one_purchase(history: History, payment: Payment) -> int:
    orders = distinct_orders(history, payment)
    if len(orders) < 2:
        return 1
    if all(order.amount is not None for order in orders):
        return len(orders) if sum(order.amount or 0 for order in orders) == payment.amount.minor else 1
    first_writes = [
        next(snapshot.by for snapshot in history.snapshots if any(row.id == order.id for row in snapshot.orders))
        for order in orders
    ]
    return sum(_is_one_loop(history, min(first_writes), at) for at in first_writes)


def _closing_flows(history: History) -> Iterator[FlowName]:
    begins = [flow for flow in history.flows if flow.flow == FlowName.BEGIN]
    if begins and begins[-1].is_refused and not history.captured:
        yield from (name for name in flows.GIVING_UP if accepted(history, name))


def _a_webhook_did_work(history: History) -> bool:
    """It changed an order, an effect or a payment, itself or through a worker. To log the event is not enough."""
    changes = [
        *(snapshot.by for snapshot in history.snapshots),
        *(effect.by for effect in history.effects),
        *(call.at for call in history.calls if history.steps[call.at].lasting),
    ]
    for delivery in (delivery for delivery in history.deliveries if not delivery.forgery):
        left_a_task = flows.changed_something(history, delivery.actor)
        for at in (at for at in changes if at > delivery.at):
            actor = history.steps[at].actor.root
            is_prompt = at < (history.settling_at or 0)
            if actor == delivery.actor or ((actor.is_unprompted) and (left_a_task or is_prompt)):
                return True
    return False
