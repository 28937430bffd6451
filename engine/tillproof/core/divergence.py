"""Where a replay parts from the run that was recorded."""

from itertools import zip_longest

from tillproof.core.history import History
from tillproof.core.steps import Kind, Step, is_background, is_second_job
from tillproof.core.wording import fits


def first_difference(recorded: History, replayed: History) -> str | None:
    """Lines are not compared, since an edit moves them. Nor is background work, which is often a mere poll."""
    pairs = zip_longest(_course(recorded), _course(replayed))
    for number, (was, now) in enumerate(pairs, 1):
        if was is None or now is None or not fits(_told(was), _told(now)):
            return f"At step {number} the recorded run had {_described(was)}, and this one has {_described(now)}."
    return None


def _told(step: Step) -> str:
    return f"{step.actor}\n{step.name}\n{step.outcome}"


def _course(history: History) -> list[Step]:
    steps = (step for step in history.steps if step.kind is not Kind.TIMER)
    return [step for step in steps if not is_background(step.actor) and not is_second_job(step.actor)]


def _described(step: Step | None) -> str:
    if step is None:
        return "ended"
    where = f" at {step.stack[0]}" if step.stack else ""
    return f"{step.actor}'s {step.kind} `{step.label}`{where}" + (f" ({step.outcome})" if step.outcome else "")
