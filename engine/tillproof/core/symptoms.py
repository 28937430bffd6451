"""How a cause is known from one version of a shop to the next.

Lines and statements change with every edit, and one id may hold several causes. A symptom uses neither. It says what
the parties did, how which invariant broke, and, if that took a fault, how far the purchase had got when it struck.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tillproof.core import invariants, rulebook
from tillproof.core.cases import SUBSCRIPTION_VERBS, Case, CaseKey
from tillproof.core.ids import InvariantId
from tillproof.core.runs import Failure, Run
from tillproof.core.schedules import Schedule
from tillproof.core.wording import listed


@dataclass(frozen=True)
class Symptom:
    scenario: str
    invariant: InvariantId
    topic: str
    doings: str
    fault: str = ""

    @property
    def harm(self) -> str:
        """What goes wrong, however it is brought about."""
        return f"{self.scenario}/{self.invariant}; {self.topic}; "

    def __str__(self) -> str:
        return self.harm + "; ".join(filter(None, [self.doings, self.fault]))


def of_failure(failure: Failure) -> list[Symptom]:
    return of_run(failure.run, failure.verdict.invariant)


def of_run(run: Run, name: InvariantId) -> list[Symptom]:
    found = invariants.topics(rulebook.of(run.history)[name], run.history) or [""]
    return [Symptom(run.case.scenario, name, topic, _doings(run.case), _fault(run)) for topic in found]


def needed(failures: Sequence[Failure]) -> Iterator[tuple[Failure, Symptom]]:
    """Leaves out a run with a fault if its schedule does the same harm without one."""
    shown = [(failure, symptom) for failure in failures for symptom in of_failure(failure)]
    plain: dict[tuple[CaseKey, Symptom], set[Schedule]] = defaultdict(set)
    for failure, symptom in shown:
        if not failure.run.added:
            plain[failure.run.key, symptom].add(failure.run.schedule)
    for failure, symptom in shown:
        run = failure.run
        if not run.added or replace(run.schedule, strikes=()) not in plain[run.key, replace(symptom, fault="")]:
            yield failure, symptom


def _doings(case: Case) -> str:
    """The same for cases that differ only in their number of presses, or in who starts first."""
    acts = {" ".join(filter(None, [action.verb, action.event])) for action in case.actions if action.actor}
    acts |= {action.verb for action in case.actions if action.verb in SUBSCRIPTION_VERBS}
    acts |= {f"variant {case.variant}"} if case.variant else set()
    call_outcomes = {outcome.value for _, queue in case.call_outcomes for outcome in queue}
    return ", ".join([*sorted(acts), *sorted(call_outcomes), "at once" if case.crowd > 1 else "in turn"])


def _fault(run: Run) -> str:
    history = run.history
    strikes = {(strike.at.actor, strike.fault) for strike in run.schedule.strikes}
    at = next((at for at, step in enumerate(history.steps) if (step.actor.root, step.fault) in strikes), None)
    if at is None:
        return run.added
    actor = history.steps[at].actor
    done = sorted({f"`{effect.name}`" for effect in history.effects if effect.at < at})
    if any(payment.is_captured_by(at) for payment in history.payments):
        done.append("the capture")
    if any(order.status in history.rules.paid for order in history.orders_at(at)):
        done.append("marking it paid")
    if any(refund.at <= at for payment in history.payments for refund in payment.refunds):
        done.append("a refund")
    who = "background work" if actor.is_unprompted else actor.role
    return f"{run.added} in {who}, after {listed(done) or 'nothing'}"
