"""What a saved run's types cannot promise, and what its readers rely on. Each function yields what is wrong."""

from collections.abc import Iterator

from tillproof.core import rulebook
from tillproof.core.history import History
from tillproof.core.runs import Run
from tillproof.core.tasks import TASKS
from tillproof.storage import attacks

_MOST_PLAYED = {"replicas": 10, "buyers": 10, "requests": 1000, "retries": 100, "minutes to wait": 527_040}


def of_run(run: Run) -> Iterator[str]:
    history, count = run.history, len(run.history.steps)
    if history.ledger and history.ledger.task not in TASKS:
        yield f"there is no task {history.ledger.task!r}"
        return
    known = rulebook.of(history)
    yield from (f"there is no invariant {v.invariant!r}" for v in run.verdicts if v.invariant not in known)
    # -1 is the time before the first step. A run that broke off then has a gap, and so is never looked into.
    indexes = _indexes(history) if count or not history.gaps else {}
    indexes["verdicts"] = [at for verdict in run.verdicts for at in verdict.steps]
    for place, found in indexes.items():
        for at in (min(found), max(found)) if found else ():
            if not (count and -1 <= at < count):
                yield f"its {place} name step {at}, and it has {count:,} steps"


def of_replay(run: Run, invariant: str) -> Iterator[str]:
    """A finding's run is played again, so its numbers become work."""
    if all(verdict.invariant != invariant for verdict in run.verdicts):
        yield f"its run has no verdict on {invariant!r}"
    actions = run.case.actions
    retries, minutes = (max((getattr(one, key) for one in actions), default=0) for key in ("retries", "minutes"))
    counts = (run.replicas, run.case.buyers, len(actions), retries, minutes)
    for (things, most), count in zip(_MOST_PLAYED.items(), counts, strict=True):
        if count > most:
            yield f"it has more than {most:,} {things}, which is the limit"
    if run.replicas < 1 or run.case.buyers < 1:
        yield "it needs a replica and a buyer"
    if not run.history.ledger and not all(0 <= action.buyer < run.case.buyers for action in actions):
        yield "a request names a buyer that its case does not have"
    try:
        attacks.check_patterns(run.schedule, *(action.hold.at for action in actions if action.hold))
    except ValueError as error:
        yield str(error)


def _indexes(history: History) -> dict[str, list[int]]:
    attempts, entries = (history.ledger.attempts, history.ledger.entries) if history.ledger else ((), ())
    subscriptions = [payment.subscription for payment in history.payments if payment.subscription]
    return {
        "captures": [capture.at for payment in history.payments for capture in payment.captures],
        "refunds": [refund.at for one in history.payments for refund in (*one.refunds, *one.failed_refunds)],
        "disputes": [one.charged_back_at for one in history.payments if one.charged_back_at is not None],
        "subscriptions": [standing.at for one in subscriptions for standing in one.standings],
        "invoices": [at for one in subscriptions for bill in one.invoices for at in (bill.at, bill.paid_at or 0)],
        "rules": [breach.by for breach in history.breaches],
        "calls": [at for call in history.calls for at in (call.at, call.replied_at) if at is not None],
        "snapshots": [at for snapshot in history.snapshots for at in (snapshot.at, snapshot.by)],
        "touches": [touch.at for touch in history.touches],
        "effects": [at for effect in history.effects for at in (effect.at, effect.by)],
        "answers": [answer.at for answer in history.answers],
        "deliveries": [delivery.at for delivery in history.deliveries],
        "attempts": [at for attempt in attempts for at in (attempt.began, attempt.end, *attempt.steps)],
        "reads": [read.at for attempt in attempts for read in attempt.reads],
        "charges": [asked.at for attempt in attempts for asked in attempt.asked],
        "entries": [entry.at for entry in entries],
        # A store's starting values are there even if no step is.
        "writes": [write.at for write in history.ledger.writes if write.at != -1] if history.ledger else [],
    }
