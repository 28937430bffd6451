"""Which of a shop's timers go off together."""

from collections.abc import Callable, Iterable

from tillproof.core.steps import is_background, root
from tillproof.hosting.adapter.host import Timer
from tillproof.steps.clock import MINUTE, SECOND


def in_order(timer: Timer) -> tuple[float, str, int, int]:
    return timer.due, timer.actor, timer.replica, timer.id


def overlapping(first: Timer, others: Iterable[Timer], actor_named: Callable[[str], str]) -> list[Timer]:
    """The earliest timer, and one for each other actor whose work could be under way beside it.

    Replicas start at moments of their own, so a poller's twin may meet it even if it is due a little later.
    """
    found = {root(actor_named(first.actor)): first}
    for timer in sorted(others, key=in_order):
        actor = root(actor_named(timer.actor))
        is_twin = is_background(actor) and timer.site == first.site and timer.replica != first.replica
        if timer.due - first.due <= (MINUTE if is_twin else SECOND):
            found.setdefault(actor, timer)
    return list(found.values())
