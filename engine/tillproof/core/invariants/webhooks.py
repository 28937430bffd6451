"""I9: a forged webhook is judged by what it changed, not by the status that it got."""

from collections.abc import Iterator
from dataclasses import dataclass

from tillproof.core.history import History, Order, Snapshot
from tillproof.core.subscriptions import LIVE, SERVED
from tillproof.core.verdicts import Objection

_NO_MONEY, _NO_REFUND = "had taken no money", "had refunded nothing"
_NO_END, _NO_RENEWAL = "had not ended the subscription", "had not renewed the subscription"
_TOPICS = {_NO_REFUND: "a forged refund", _NO_END: "a forged cancellation"}


@dataclass(frozen=True)
class _Change:
    """Something that the shop did, and that the provider's records did not bear out."""

    what: str
    truth: str
    at: int
    by: int
    could_be_expiry: bool = False


def saw_a_forgery(history: History) -> bool:
    return any(delivery.forgery for delivery in history.deliveries)


def forged_ignored(history: History) -> Iterator[Objection]:
    forged = [delivery for delivery in history.deliveries if delivery.forgery]
    for change in _unconfirmed_changes(history) if forged else ():
        earlier = [delivery for delivery in forged if delivery.at <= change.at]
        own = [delivery for delivery in earlier if delivery.actor == history.steps[change.by].actor.root]
        # A worker may act for a delivery. But it may also give up on an unpaid order, forgery or none.
        if blamed := own or ([] if change.could_be_expiry else earlier):
            last = blamed[-1]
            summary = (
                f"After a forged {last.type} ({last.forgery}), {change.what}; {history.rules.provider} {change.truth}."
            )
            topic = _TOPICS.get(change.truth, "a forged payment")
            yield Objection(summary, (last.at, change.by), topic=topic)


def _unconfirmed_changes(history: History) -> Iterator[_Change]:
    before: set[tuple[str, str | None, int | None]] = set()
    for snapshot in history.snapshots:
        for order in snapshot.orders:
            if (order.id, order.status, order.refunded) not in before:
                yield from _unconfirmed_row(history, snapshot, order)
        before = {(order.id, order.status, order.refunded) for order in snapshot.orders}
    for effect in history.grants:
        behind = history.payments_behind(effect) or history.payments
        if not any(payment.is_captured_by(effect.at) for payment in behind):
            yield _Change(f"`{effect.name}` happened", _NO_MONEY, effect.at, effect.by)


def _unconfirmed_row(history: History, snapshot: Snapshot, order: Order) -> Iterator[_Change]:
    rules, payments = history.rules, history.payments_of(order.id)
    became = f"the order became {order.status}"
    if any(payment.is_captured_by(snapshot.at) for payment in payments):
        shows_a_refund = order.refunded or order.status in rules.refunded
        if shows_a_refund and not any(payment.refunds for payment in payments):
            yield _Change("the shop booked a refund", _NO_REFUND, snapshot.at, snapshot.by)
        yield from _unconfirmed_access(history, snapshot, order)
    elif order.status in (*rules.paid, *rules.refunded):
        yield _Change(became, _NO_MONEY, snapshot.at, snapshot.by)
    elif order.status in rules.failed and not _had_asked(history, snapshot.by):
        yield _Change(became, _NO_MONEY, snapshot.at, snapshot.by, could_be_expiry=True)


def _unconfirmed_access(history: History, snapshot: Snapshot, order: Order) -> Iterator[_Change]:
    subscriptions = [payment.subscription for payment in history.payments_of(order.id) if payment.subscription]
    statuses = {subscription.standing_at(snapshot.at).status for subscription in subscriptions}
    had = any(row.id == order.id and row.status in history.rules.paid for row in history.orders_at(snapshot.at - 1))
    has = order.status in history.rules.paid
    if had and not has and statuses.intersection(SERVED):
        yield _Change("the buyer lost access", _NO_END, snapshot.at, snapshot.by, could_be_expiry=True)
    elif has and not had and statuses and statuses.isdisjoint(LIVE):
        yield _Change("the buyer got access back", _NO_RENEWAL, snapshot.at, snapshot.by, could_be_expiry=True)


def _had_asked(history: History, at: int) -> bool:
    """The step's actor had heard from the provider itself how the payment stood, and that no money had moved."""
    actor = history.steps[at].actor.root
    return any(
        call.actor.root == actor and call.replied_at is not None and call.replied_at < at for call in history.calls
    )
