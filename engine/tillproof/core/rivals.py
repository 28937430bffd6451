"""One invoice makes a dozen events. This finds the few whose order could matter, by what the shop did with each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from tillproof.core.history import Delivery, History
from tillproof.core.measure import Rivals
from tillproof.core.steps import Kind


def among(histories: Iterable[History]) -> tuple[Rivals, ...]:
    """From the first in which a subscription was renewed."""
    for history in histories:
        subscriptions = [payment.subscription for payment in history.captured if payment.subscription]
        if subscriptions and len(subscriptions[0].paid) > 1 and not subscriptions[0].paid[1].is_for_a_change:
            renewal = subscriptions[0].paid[1]
            first = [one for one in history.deliveries if one.at < renewal.at]
            later = [one for one in history.deliveries if one.at > renewal.at]
            return (*_pairs(history, first, is_renewal=False), *_pairs(history, later, is_renewal=True))
    return ()


def _pairs(history: History, deliveries: list[Delivery], *, is_renewal: bool) -> Iterator[Rivals]:
    """Only the tables of orders and effects count, since a shop may log every event."""
    changes = (*(snapshot.by for snapshot in history.snapshots), *(effect.by for effect in history.effects))
    judged = {table for at in changes for table in history.steps[at].tables}
    tables: dict[str, set[str]] = {}
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for delivery in deliveries:
        work = [step for step in history.steps if step.actor.root == delivery.actor and step.kind is Kind.STATEMENT]
        if delivery.type not in tables and (used := judged & {table for step in work for table in step.tables}):
            tables[delivery.type] = used
            alike[tuple(step.label for step in work)].append(delivery.type)
    # Of events that are all handled in one way, the oldest and the newest stand for the rest.
    kept = [name for name in tables if any(name in (names[0], names[-1]) for names in alike.values())]
    return (Rivals(one, other, is_renewal) for one, other in combinations(kept, 2) if tables[one] & tables[other])
