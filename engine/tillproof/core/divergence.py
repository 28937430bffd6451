"""Where a replay parts from the run that was recorded."""

from itertools import zip_longest

from tillproof.core.history import History
from tillproof.core.steps import Kind, Step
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
    return [step for step in history.steps if not _is_left_out(step)]


def _is_left_out(step: Step) -> bool:
    is_second_job = step.actor.is_job and step.actor.replica > 0
    return step.kind is Kind.TIMER or step.actor.is_background or is_second_job


def _described(step: Step | None) -> str:
    if step is None:
        return "ended"
    where = f" at {step.stack[0]}" if step.stack else ""
    return f"{step.actor}'s {step.kind} `{step.label}`{where}" + (f" ({step.outcome})" if step.outcome else "")
