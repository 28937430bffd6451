"""Checks the first, fault-free purchase. After it, a missing row is evidence and not a blind spot."""

import fnmatch
import re
from collections.abc import Iterator

from tillproof.core.cases import FlowName
from tillproof.core.history import History
from tillproof.core.steps import Kind
from tillproof.core.wording import listed
from tillproof.errors import ShopBroken, Undecided
from tillproof.execution.runner import RunResult, ShopRunner
from tillproof.execution.troubles import Trouble
from tillproof.providers.interface import Dialect
from tillproof.scenarios.abilities import Abilities
from tillproof.targets.schema import Effect, TargetFile

BOTH_READINGS = "Either the target file describes it wrongly, or the shop is broken there."
_NO_SUCH_ROUTE = (404, 405)


def require_sale(played: RunResult, refusals: str) -> None:
    """Raises unless money moved, and nothing failed on the way."""
    history, error = played.run.history, played.error
    trouble = next((one for one in played.troubles if not one.is_webhook), None) or _of_the_webhook(played)
    log, refusal = (trouble.details, f" {trouble.refusal}".rstrip()) if trouble else (played.log, "")
    if history.gaps and not (error and history.gaps[0] == error.message):
        raise Undecided(history.gaps[0])
    if error and trouble and played.failures and not error.log:
        raise type(error)(f"{error.message}{refusal} {BOTH_READINGS}", log)
    if error:
        raise type(error)(error.message + refusal, error.log or log)
    if history.hung:
        raise ShopBroken(f"In a fault-free purchase, {history.hung[0]} never ends.{refusals}", played.log)
    if played.failures:
        told = f"In a fault-free purchase, {played.failures[0].rstrip('.')}.{refusal}{refusals} {BOTH_READINGS}"
        raise ShopBroken(told, log)
    if not history.captured and not played.came_back and not played.problem:
        why = "The buyer's return does not reach the shop, and nothing else took the money"
        raise ShopBroken(f"{why}, so the target needs [[flow.pay]].{refusal}", log if trouble else "")
    if not history.captured:
        why = played.problem or "no request failed, so check that [[flow.pay]] is the call that captures"
        raise ShopBroken(f"A fault-free purchase took no money: {why.rstrip('.')}.{refusal}{refusals}", log)


def require_sight(played: RunResult, spec: TargetFile) -> None:
    """Raises unless each observer saw the purchase."""
    if blind := next(blind_spots(played, spec), None):
        also = f" {played.problem.rstrip('.')}." if played.problem else ""
        raise ShopBroken(f"{failing_webhook(played)}{blind}{also}", log_of(played))


def failing_webhook(played: RunResult) -> str:
    """Sentences to put before a blind spot, which such a webhook would explain."""
    if (trouble := _of_the_webhook(played)) is None:
        return ""
    return (
        f"Money was taken, and the shop's webhook answered {trouble.answer.rstrip('.')}. {trouble.refusal}".rstrip()
        + " Unless its secret in [shop.env] is wrong, it is the shop that is broken, and not the target file. "
    )


def log_of(played: RunResult) -> str:
    trouble = _of_the_webhook(played) or next(iter(played.troubles), None)
    return trouble.details if trouble else played.log


def _of_the_webhook(played: RunResult) -> Trouble | None:
    """If the route is there, and an event was never acknowledged however often it came."""
    deliveries = played.run.history.deliveries
    acknowledged = {one.event for one in deliveries if one.acknowledged}
    if not any(one.event not in acknowledged and one.status not in _NO_SUCH_ROUTE for one in deliveries):
        return None
    return next((one for one in reversed(played.troubles) if one.is_webhook), None)


def abilities(runner: ShopRunner, purchase: RunResult) -> Abilities:
    """`purchase` must be the last run that was played, and have taken money."""
    spec, provider, history = runner.spec, runner.services.provider, purchase.run.history
    habits = provider.habits(history.captured[0].id)
    approval = next(at for at, step in enumerate(history.steps) if step.actor == history.buyers[0].name)
    captures = (re.escape(history.steps[call.at].label) for call in history.calls if call.took_money)
    later_calls = (step for step in history.steps[approval:] if step.kind is Kind.CALL)
    return Abilities(
        has_webhook=spec.webhook is not None,
        events=frozenset(kind for name, kind in habits.events if spec.is_sent(name)),
        flows=frozenset(name for name in FlowName if getattr(spec.flow, name)),
        has_jobs=bool(spec.shop.jobs or spec.shop.workers),
        shows_refunds=runner.services.store.shows_refunds or bool(spec.observe.refunded),
        capture_call=next(captures, None),
        decided_by=habits.decided_by,
        can_pend=habits.can_pend,
        reissues=habits.reissues,
        forgeries=provider.dialect.forgeries,
        begins=any(call.at < approval for call in history.calls),
        returns=purchase.came_back,
        calls_provider=any(step.label.partition(" ")[2].startswith("/") for step in later_calls),
        replicas=runner.settings.replicas,
        names_payment=purchase.named_payment,
        names_buyers=any({"buyer.email", "buyer.id"} & set(request.placeholders) for request in spec.flow.cart),
        may_refuse_twins=habits.may_refuse_twins,
        has_strangers=habits.has_strangers,
        uses_tokens=habits.uses_tokens,
        lifetime=habits.lifetime,
        approval_expires=habits.approval_expires,
        hears_disputes=_names_a_dispute_event(spec, provider.dialect),
        hears_dispute_endings=any(map(spec.is_sent, provider.dialect.dispute_endings)),
        subscribes=habits.subscribes,
        has_trial=habits.has_trial,
    )


def _names_a_dispute_event(spec: TargetFile, dialect: Dialect) -> bool:
    """To take every event, or every one about charges, says nothing of disputes."""
    globs = spec.webhook.events if spec.webhook else ()
    types = (*dialect.dispute_openings, *dialect.dispute_endings)
    return any(glob in types or ("dispute" in glob.lower() and fnmatch.filter(types, glob)) for glob in globs)


def lost_money(played: RunResult, spec: TargetFile) -> bool:
    """A request failed, and the money went wrong in a way that no mistake in the target's observers would explain."""
    history = played.run.history
    if not (played.failures and history.captured and played.run.failures) or history.hung:
        return False
    return not any(blind_spots(played, spec)) or _is_stuck(history)


def _is_stuck(history: History) -> bool:
    """Its order is as it was before the money moved, so no list of paid statuses could have been right."""
    payment = history.captured[0]
    orders = history.orders_of(payment)
    return bool(orders) and set(orders) <= set(history.orders_at(payment.captures[0].at))


def blind_spots(played: RunResult, spec: TargetFile) -> Iterator[str]:
    history = played.run.history
    statuses = {delivery.status for delivery in history.deliveries}
    if spec.webhook and statuses and statuses.issubset(_NO_SUCH_ROUTE):
        yield f"The shop answers every webhook with {statuses.pop()}. Check webhook.path ({spec.webhook.path})."
    seen = [order for snapshot in history.snapshots for order in snapshot.orders]
    own = [order for order in seen if any(payment.is_named(order.payment) for payment in history.captured)]
    if not seen:
        yield "observe.orders does not see a fault-free purchase: it gave no new row."
    elif not own and spec.observe.reference:
        yield (
            f"observe.orders does not see a fault-free purchase: `payment` is {seen[-1].payment or 'null'}, which is "
            f"not what the shop sent {history.rules.provider} as `{spec.observe.reference}` (observe.reference)."
        )
    elif not own:
        yield (
            f"observe.orders does not see a fault-free purchase: `payment` should be {history.rules.provider}'s "
            f"payment or capture id, such as {history.captured[0].id}, but it is {seen[-1].payment or 'null'}."
        )
    elif not any(order.status in spec.observe.paid for order in own):
        found = listed(list(dict.fromkeys(repr(order.status) for order in own)))
        yield f"observe.paid does not see a fault-free purchase: the order's status was {found}."
    for rule in spec.observe.effects:
        effects = [effect for effect in history.effects if effect.name == rule.name]
        if not effects and _may_come_elsewhere(rule, history, spec):
            continue
        if not effects:
            yield f"observe.effects `{rule.name}` does not see a fault-free purchase: {what_was_missing(rule)}."
        elif not any(map(history.payments_behind, effects)):
            yield (
                f"observe.effects `{rule.name}`: `order` gave {effects[0].order or 'null'}, "
                f"but observe.orders calls that order {own[0].id}."
            )


def _may_come_elsewhere(rule: Effect, history: History, spec: TargetFile) -> bool:
    """After a trial, or in a variant that sells in another way. If it does not, the verdict will say so."""
    is_a_trial = not any(payment.taken.minor for payment in history.captured)
    return (rule.per == "invoice" and is_a_trial) or bool(spec.variants)


def what_was_missing(rule: Effect) -> str:
    if rule.http:
        return f"the shop did not call {rule.http.method} {rule.http.host}{rule.http.path}"
    if rule.mail:
        text = f" and {rule.mail.contains!r} in its text" if rule.mail.contains else ""
        return f"no mail had {rule.mail.subject!r} in its subject{text}"
    return f"{rule.table}.{rule.column} did not change" if rule.column else f"{rule.table} got no such row"
