"""I9: a forged webhook is judged by what it changed, not by the status that it got."""

from collections.abc import Iterator

from tillproof.core.history import Delivery, History
from tillproof.core.steps import root
from tillproof.core.verdicts import Objection


def forged_ignored(history: History) -> Iterator[Objection]:
    forged = [delivery for delivery in history.deliveries if delivery.forgery]
    for what, at, by, could_be_expiry in _unconfirmed_changes(history):
        earlier = [delivery for delivery in forged if delivery.at <= at]
        own = [delivery for delivery in earlier if delivery.actor == root(history.steps[by].actor)]
        # A worker may act for a delivery. But it may also give up on an unpaid order, forgery or none.
        if blamed := own or ([] if could_be_expiry else earlier):
            yield _objection(history, blamed[-1], what, by)


def _unconfirmed_changes(history: History) -> Iterator[tuple[str, int, int, bool]]:
    rules = history.rules
    before: set[tuple[str, str | None]] = set()
    for snapshot in history.snapshots:
        for order in snapshot.orders:
            is_news = (order.id, order.status) not in before
            confirmed = any(payment.is_captured_by(snapshot.at) for payment in history.payments_of(order.id))
            if is_news and not confirmed and order.status in (*rules.paid, *rules.failed, *rules.refunded):
                yield f"the order became {order.status}", snapshot.at, snapshot.by, order.status in rules.failed
        before = {(order.id, order.status) for order in snapshot.orders}
    for effect in history.effects:
        if not any(
            payment.is_captured_by(effect.at) for payment in history.payments_behind(effect) or history.payments
        ):
            yield f"`{effect.name}` happened", effect.at, effect.by, False


def _objection(history: History, delivery: Delivery, what: str, by: int) -> Objection:
    summary = (
        f"After a forged {delivery.type} ({delivery.forgery}), {what}; {history.rules.provider} had taken no money."
    )
    return Objection(summary, (delivery.at, by))
