"""Which invariants judge a history: a shop's, or a task's."""

from tillproof.core import invariants
from tillproof.core.history import History
from tillproof.core.ids import InvariantId
from tillproof.core.invariants import INVARIANTS, Invariant
from tillproof.core.tasks import TASKS
from tillproof.core.verdicts import Verdict


def of(history: History) -> dict[InvariantId, Invariant]:
    return TASKS[history.ledger.task].invariants if history.ledger else INVARIANTS


def judge(history: History) -> tuple[Verdict, ...]:
    return invariants.judge(history, of(history))
