"""I10: every request ends."""

from collections.abc import Iterator

from tillproof.core.history import History
from tillproof.core.invariants.evidence import last_line
from tillproof.core.verdicts import Objection


def no_hang(history: History) -> Iterator[Objection]:
    if history.hung:
        starts = {step.actor.root: at for at, step in reversed(list(enumerate(history.steps)))}
        lines = [last_line(history, actor, len(history.steps)) or (starts.get(actor, 0),) for actor in history.hung]
        summary = "A request never ends: the shop has no step left to take, and no timer that helps."
        yield Objection(summary, tuple(at for line in lines for at in line))
