"""One run: what was played, what was recorded, and how it was judged."""

from collections.abc import Iterable
from dataclasses import dataclass

from tillproof.core.cases import Case, CaseKey, Placement
from tillproof.core.history import History
from tillproof.core.ids import Added, FindingId, InvariantId
from tillproof.core.schedules import Schedule
from tillproof.core.verdicts import Outcome, Verdict, worst


@dataclass(frozen=True)
class RunRequest:
    case: Case
    seed: int
    schedule: Schedule


@dataclass(frozen=True)
class Run:
    case: Case
    seed: int
    schedule: Schedule
    history: History
    verdicts: tuple[Verdict, ...]
    replicas: int = 1

    @property
    def serving_replicas(self) -> int:
        return 1 if self.case.placement is Placement.TOGETHER else self.replicas

    @property
    def outcome(self) -> Outcome:
        return worst(verdict.outcome for verdict in self.verdicts)

    @property
    def failures(self) -> dict[InvariantId, Verdict]:
        return {verdict.invariant: verdict for verdict in self.verdicts if verdict.outcome is Outcome.FAIL}

    @property
    def is_fixed(self) -> bool:
        """It is its case as `quick` runs it."""
        return self.schedule == self.case.schedule

    @property
    def key(self) -> CaseKey:
        return self.case.key

    @property
    def added(self) -> Added:
        if not self.schedule.strikes:
            return Added.NOTHING
        return Added.CRASH if any(strike.fault.is_crash for strike in self.schedule.strikes) else Added.FAULT

    @property
    def preemptions(self) -> int:
        """Actors that take turns count as two."""
        if self.schedule.order is None:
            return 2 if self.case.crowd > 1 else 0
        return len(self.schedule.pauses)

    @property
    def complexity(self) -> tuple[int, ...]:
        """The one meaning of "simpler": fewer faults, then fewer actors at once, then fewer preemptions."""
        call_outcomes = sum(len(call_outcomes) for _, call_outcomes in self.case.call_outcomes)
        return len(self.schedule.strikes), self.history.faults, call_outcomes, self.case.crowd, self.preemptions


@dataclass(frozen=True)
class Failure:
    """One invariant, broken in one run."""

    id: FindingId
    run: Run
    verdict: Verdict


def failures_in(runs: Iterable[Run]) -> list[Failure]:
    """An id names a fault only where the search had to add one."""
    failing = [run for run in runs if run.failures]
    plain = {(run.key, invariant) for run in failing if not run.added for invariant in run.failures}
    failures = []
    for run in failing:
        for invariant, verdict in run.failures.items():
            added = Added.NOTHING if (run.key, invariant) in plain else run.added
            failures.append(Failure(FindingId.of(run.case.scenario, invariant, added), run, verdict))
    return failures
