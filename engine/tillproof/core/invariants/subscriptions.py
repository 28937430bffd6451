"""What I1, I2, I4, I5 and I6 ask of a subscription. docs/subscriptions.md states these rules for users."""

from collections.abc import Iterator
from itertools import islice, pairwise

from tillproof.core import flows
from tillproof.core.actors import OUTSIDE
from tillproof.core.cases import FlowName
from tillproof.core.history import Effect, EffectRule, FlowRun, History, Order, Payment
from tillproof.core.invariants import excuses
from tillproof.core.invariants.evidence import last_line, writes
from tillproof.core.money import Money
from tillproof.core.steps import WRITES
from tillproof.core.subscriptions import LIVE, NEARLY_OVER, Subscription
from tillproof.core.verdicts import Objection
from tillproof.core.wording import counted, listed, times

_YES_OR_NO = ("true", "false")


def rows_of(history: History, payment: Payment) -> list[Order]:
    """Those that named it at any time, since a shop may keep one row for a buyer and clear it or fill it anew."""
    return [order for order in history.orders if payment in history.payments_of(order.id)]


def has_access(history: History, payment: Payment) -> bool:
    return any(order.status in history.rules.paid for order in rows_of(history, payment))


def is_owed_access(payment: Payment) -> bool:
    """Not while the period's invoice is a draft, nor once its money has gone back."""
    subscription = payment.subscription
    if subscription is None or not payment.is_due or subscription.invoices[-1].status == "draft":
        return False
    return not payment.refunds or payment.refunded < payment.captures[-1].amount


def access_agrees(history: History, payment: Payment, subscription: Subscription) -> Iterator[Objection]:
    standing, rows = subscription.latest, rows_of(history, payment)
    told = f"The subscription is {standing.status} at {history.rules.provider}"
    was_named = any(payment.is_named(row.payment) for snapshot in history.snapshots for row in snapshot.orders)
    if is_owed_access(payment) and was_named and not has_access(history, payment):
        state = _state(rows[0]) if rows else ": the shop's order is gone"
        last_write = _last_write(history, rows) if rows else (history.snapshots[-1].by,)
        summary = f"{told}, but the buyer has no access{state}."
        yield Objection(summary, (_last_news(subscription), *last_write), topic="no access")
    elif was_named:
        yield from islice(_lapses(history, payment, subscription), 1)
    for order in (order for order in rows if subscription.has_run_out and order.status in history.rules.paid):
        others = (other for other in history.payments_of(order.id) if other.is_kept and other != payment)
        if all(other.subscription and other.subscription.has_run_out for other in others):
            summary = f"{told}, and what was paid for has run out, but the buyer still has access{_state(order)}."
            yield Objection(summary, (standing.at, *_last_write(history, [order])), topic="access after the end")


def _lapses(history: History, payment: Payment, subscription: Subscription) -> Iterator[Objection]:
    """The next renewal would close such a gap, so the run's end does not show it."""
    if payment.refunds or history.was_disputed:
        return
    for at in (at for at, step in enumerate(history.steps) if (step.actor, step.label) == (OUTSIDE, NEARLY_OVER)):
        invoices = [invoice for invoice in subscription.invoices if invoice.at < at]
        is_paid_up = bool(invoices) and all(one.paid_at is not None and one.paid_at < at for one in invoices)
        # A trial may still wait for its card.
        is_owed = is_paid_up and subscription.standing_at(at).status == "active"
        rows = [order for order in history.orders_at(at) if payment in history.payments_of(order.id)]
        if is_owed and not any(order.status in history.rules.paid for order in rows):
            summary = "Two days before the end of a period that was paid for, the buyer had no access"
            steps = (*_last_write(history, rows, at), at)
            yield Objection(f"{summary}{_state(rows[0]) if rows else ''}.", steps, topic="no access")


def _state(order: Order) -> str:
    return "" if order.status in _YES_OR_NO else f": the shop's order is {order.status}"


def _last_write(history: History, rows: list[Order], before: int | None = None) -> tuple[int, ...]:
    """Where the status only says whether a stored time has come, the write that moved that time does not change it."""
    own = {row.id for row in rows}
    found = [at for at in writes(history, lambda order: order.id in own) if before is None or at < before]
    if all(row.status in _YES_OR_NO for row in rows) and len(history.buyers) == 1:
        tables = {table for at in found for table in history.steps[at].tables}
        steps = enumerate(history.steps[:before])
        found = [
            at for at, step in steps if step.outcome.startswith(WRITES) and tables.intersection(step.tables)
        ] or found
    return tuple(found[-1:])


def _last_news(subscription: Subscription) -> int:
    return max(subscription.latest.at, *(invoice.paid_at or 0 for invoice in subscription.invoices))


def billed_right(history: History) -> Iterator[Objection]:
    for buyer in history.buyers:
        own = [payment for payment in history.captured if payment.buyer == buyer.name]
        yield from _doubled(history, own)
        for payment in own:
            if payment.subscription:
                yield from _billed_after_cancelling(history, payment, payment.subscription)
                yield from _at_another_price(history, payment, payment.subscription)


def _doubled(history: History, own: list[Payment]) -> Iterator[Objection]:
    begun = [(payment, payment.subscription) for payment in own if payment.subscription]
    going = [subscription for _, subscription in begun if subscription.latest.goes_on]
    if len(going) > 1:
        prices = listed([str(one.latest.price) for one in going])
        summary = f"One buyer has {len(going)} live subscriptions, and will be billed for each: {prices}."
        yield Objection(summary, tuple(one.standings[0].at for one in going), topic="two live subscriptions")
        return
    # A change of plan may be a new subscription that takes the old one's place.
    kept = [(payment, one) for payment, one in begun if payment.is_kept and payment.taken.minor]
    for (first, earlier), (second, _) in pairwise(kept):
        paid_at = second.captures[0].at
        asked = (flow.at < paid_at for name in flows.OF_A_SUBSCRIBER for flow in flows.accepted(history, name))
        if earlier.standing_at(paid_at).goes_on and not any(asked):
            summary = f"One buyer was charged twice for one period: {first.captures[0].amount} and"
            steps = (first.captures[0].at, paid_at)
            yield Objection(f"{summary} {second.captures[0].amount}.", steps, topic="charged twice")


def _billed_after_cancelling(history: History, payment: Payment, subscription: Subscription) -> Iterator[Objection]:
    """A period that had begun by then is still owed, and to begin again takes the cancellation back."""
    own = [flow for flow in history.flows if flow.buyer == payment.buyer]
    for flow in (flow for flow in own if flow.flow == FlowName.UNSUBSCRIBE and _was_accepted(history, flow)):
        is_undone = any(later.flow in (FlowName.BEGIN, FlowName.CHANGE_PLAN) for later in own if later.at > flow.at)
        later = (one for one in subscription.paid if one.at > flow.at and one.amount.minor and not one.is_for_a_change)
        if (invoice := next(later, None)) and not is_undone:
            summary = f"The shop accepted the buyer's cancellation, and the buyer was billed again: {invoice.amount}."
            steps = (*last_line(history, flow.actor, flow.at), flow.at, invoice.paid_at or 0)
            yield Objection(summary, steps, topic="billed after cancelling")
            return


def _was_accepted(history: History, flow: FlowRun) -> bool:
    """A page may refuse with a 200. It has no cause to while nothing has failed and the buyer's login is fresh."""
    replies = history.rules.measure.unsubscribe_replies
    subscriptions = [payment.subscription for payment in history.captured if payment.subscription]
    is_early = all(invoice.at > flow.at for one in subscriptions for invoice in one.invoices[1:])
    is_known = all(delivery.at < flow.at for delivery in history.deliveries[:1])
    is_plain = is_early and is_known and len(subscriptions) == 1 and not history.faults
    return bool(replies) and not flow.problem and (is_plain or (flow.status, flow.wording) in replies)


def _at_another_price(history: History, payment: Payment, subscription: Subscription) -> Iterator[Objection]:
    """A shop may show the old price until the new one is first billed. It may not go back to it."""
    price = subscription.latest.price
    for order in history.orders_of(payment) if subscription.latest.status in LIVE else ():
        if order.amount is None or order.status not in history.rules.paid or len(history.payments_of(order.id)) > 1:
            continue
        shown = Money(order.amount, (order.currency or price.currency).upper())
        rows = (row for snapshot in history.snapshots for row in snapshot.orders if row.id == order.id)
        has_changed = len({standing.price for standing in subscription.standings}) > 1
        went_back = has_changed and any(row.amount == price.minor for row in rows)
        billed = subscription.paid[-1:] if has_changed else subscription.paid
        if shown != price and (went_back or all(shown not in (one.price, one.amount) for one in billed)):
            summary = f"{history.rules.provider} bills {price} for each period; the shop's order is for {shown}."
            changed = next(one.at for one in subscription.standings if one.price == price) if has_changed else -1
            steps = (
                max(changed, subscription.standings[0].at),
                *(at for at in _last_write(history, [order]) if at > changed),
            )
            yield Objection(summary, steps, topic="the wrong amount")


def is_for_invoices(history: History, rule: EffectRule) -> bool:
    return rule.per_invoice and any(payment.subscription for payment in history.payments)


def _shares(history: History, rule: EffectRule) -> Iterator[tuple[list[Payment], list[Effect]]]:
    """Each buyer's subscriptions with their effects, or all together where an effect could be anybody's."""
    payments = [payment for payment in history.payments if payment.subscription]
    effects = [effect for effect in history.effects if effect.name == rule.name]
    if any(len({payment.buyer for payment in history.payments_behind(effect)}) != 1 for effect in effects):
        yield payments, effects
        return
    for buyer in dict.fromkeys(payment.buyer for payment in payments):
        own = [effect for effect in effects if history.payments_behind(effect)[0].buyer == buyer]
        yield [payment for payment in payments if payment.buyer == buyer], own


def _each(history: History, rule: EffectRule) -> int:
    portions = (portion for portion in history.rules.measure.portions if portion.effect == rule.name)
    return next((portion.per_order for portion in portions), rule.per_order)


def granted_early(history: History, rule: EffectRule) -> Iterator[Objection]:
    """It came for an invoice that was there, and not paid."""
    each = _each(history, rule)
    for payments, effects in _shares(history, rule):
        invoices = [invoice for one in payments if one.subscription for invoice in one.subscription.invoices]
        excused = excuses.repeats_excused(history, rule, effects) if effects else 0
        for count, effect in enumerate(effects, 1):
            made = [invoice for invoice in invoices if invoice.at <= effect.at]
            paid = sum(invoice.paid_at is not None and invoice.paid_at <= effect.at for invoice in made)
            if paid and each * (paid + excused) < count <= each * len(made):
                summary = f"`{rule.name}` happened for an invoice that had not been paid."
                yield Objection(summary, (made[-1].at, effect.by), topic=rule.name)
                break


def granted_too_often(history: History, rule: EffectRule) -> Iterator[Objection]:
    each = _each(history, rule)
    for payments, effects in _shares(history, rule):
        invoices = [invoice for one in payments if one.subscription for invoice in one.subscription.invoices]
        excused = excuses.repeats_excused(history, rule, effects) if effects else 0
        for count, effect in enumerate(effects, 1):
            made = sum(invoice.at <= effect.at for invoice in invoices)
            if made and count > each * (made + excused):
                told = f"`{rule.name}` happened {times(count)} for {counted(made, 'invoice')}"
                steps = tuple(one.by for one in effects[:count][-each - 1 :])
                yield Objection(f"{told}, and should happen {times(each * made)}.", steps, topic=rule.name)
                break


def granted_too_seldom(history: History, rule: EffectRule) -> Iterator[Objection]:
    """A shop may give nothing for a trial, a change of plan, or the last period of a subscription that has ended."""
    each = _each(history, rule)
    for payments, effects in _shares(history, rule):
        owed = [
            invoice
            for one in payments
            if one.subscription and not one.refunds and one.charged_back_at is None
            for invoice in one.subscription.paid[: None if one.subscription.is_served else -1]
            if invoice.amount.minor and not invoice.is_for_a_change
        ]
        if len(effects) < each * len(owed) and not any(
            excuses.loss_is_excused(history, rule, one) for one in payments if one.captures
        ):
            how = f"happened only {times(len(effects))}" if effects else "never happened"
            summary = f"{counted(len(owed), 'invoice')} got paid, but `{rule.name}` {how}."
            yield Objection(summary, (*(effect.by for effect in effects[-1:]), owed[-1].paid_at or 0), topic=rule.name)
