"""What a search found: its runs and its bound, and the findings and causes drawn from them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from tillproof.core import harms, ids, rulebook
from tillproof.core.cases import CaseKey
from tillproof.core.causes import Group, by_cause
from tillproof.core.harms import Harm
from tillproof.core.ids import Added, FindingId, InvariantId
from tillproof.core.invariants import INVARIANTS, Invariant, topics
from tillproof.core.invariants.evidence import accepted_cancels, last_call
from tillproof.core.runs import Failure, Run, failures_in
from tillproof.core.steps import Location
from tillproof.core.verdicts import Outcome, Verdict, worst

NOT_COLD = "was seen on a warm shop, but not again from a cold start. The shop may keep state in memory or files."
_TAKEN_FOR_PAID = {"marked paid with no money", 'a false "paid"'}


@dataclass(frozen=True)
class Bound:
    depth: str
    seeds: int
    scenarios: tuple[str, ...]
    finished: bool
    sweeps: tuple[str, ...] = ()
    """Those that it completed."""
    stopped: str = ""
    replicas: int = 1
    why_one_replica: str = ""
    reordered: int = 0
    """Schedules left out because they differ from a run only in the order of steps that commute."""
    merged: int = 0
    """Schedules left out because they could only go through states as other runs did, the shop's memory aside."""
    glanced: tuple[str, ...] = ()
    """Scenarios whose cases were each played only once, since a proof needed no more of its original."""
    database: str = ""
    """The server's name and version."""
    orders_sql: bool = True
    """False where statements are no steps, as on SQLite."""
    landmarks_only: bool = False
    """Preemptions and faults were tried only at the steps that invariants look at."""


class CheckStatus(StrEnum):
    HELD = "held"
    FAILED = "failed"
    UNKNOWN = "unknown"
    NOT_EXERCISED = "not-exercised"


@dataclass(frozen=True)
class Check:
    """How one invariant fared over a whole search."""

    invariant: InvariantId
    status: CheckStatus
    judged: int
    """The runs in which it held or failed."""
    why: str = ""
    """If it was not exercised."""


@dataclass(frozen=True)
class Finding:
    id: FindingId
    run: Run
    """The simplest run that shows it."""
    verdict: Verdict
    runs: int
    cause: int
    same_cause: tuple[FindingId, ...]
    """The other ids that its cause shows under."""

    @cached_property
    def harm(self) -> Harm:
        return harms.of(self.run, self.verdict)

    @property
    def steps(self) -> list[int]:
        """Those that tell its story: the verdict's own, every fault, and what led the shop astray."""
        faults = (at for at, step in enumerate(self.run.history.steps) if step.fault)
        return sorted({*self.verdict.steps, *faults, *self._lead_up})

    @cached_property
    def _lead_up(self) -> list[int]:
        """These are kept out of the verdict, whose own steps decide whether it is only advice."""
        history, invariant = self.run.history, self.verdict.invariant
        if history.ledger:
            return []
        if invariant == ids.CHARGED_RIGHT:
            return [flow.at for flow in accepted_cancels(history)]
        if invariant == ids.GRANT_BACKED or _TAKEN_FOR_PAID.intersection(topics(INVARIANTS[invariant], history)[:1]):
            return [call for at in self.verdict.steps for call in last_call(history, at)]
        return []

    @property
    def locations(self) -> tuple[Location, ...]:
        """Innermost lines first, then their callers."""
        stacks = [self.run.history.steps[at].inner_lines for at in self.steps]
        depth = max(map(len, stacks), default=0)
        return tuple(dict.fromkeys(stack[level] for level in range(depth) for stack in stacks if level < len(stack)))


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Among those that are as bad, what costs a buyer money leads, and then what needs no added fault."""

    def rank(finding: Finding) -> tuple[int, bool, bool]:
        name = finding.id
        return finding.harm.severity.rank, name.invariant != ids.CHARGED_RIGHT, name.added is not Added.NOTHING

    return sorted(findings, key=rank)


@dataclass(frozen=True)
class Doubt:
    """Something that the search could not tell."""

    scenario: str
    why: str
    runs: int = 0


@dataclass(frozen=True)
class NotApplicable:
    scenario: str
    why: str


@dataclass(frozen=True)
class Confirmation:
    """What came of playing a cause again, shrunk and from a cold start."""

    cause: str
    run: Run | None
    """None if it did not fail again."""


@dataclass(frozen=True)
class Excerpt:
    """The source around a line that a finding names."""

    file: str
    line: int
    path: str
    """Of the file, from the top of its repository."""
    first: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Search:
    bound: Bound
    runs: Sequence[Run]
    confirmations: tuple[Confirmation, ...] = ()
    not_applicable: tuple[NotApplicable, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """Those that belong to no one run."""
    notes: tuple[str, ...] = ()
    excerpts: tuple[Excerpt, ...] = ()
    trials: tuple[Run, ...] = ()
    undeclared: tuple[tuple[InvariantId, str], ...] = ()
    """Invariants, each with what it needs that the target lacks."""

    @property
    def invariants(self) -> dict[InvariantId, Invariant]:
        return rulebook.of(self.runs[0].history) if self.runs else INVARIANTS

    @cached_property
    def groups(self) -> list[Group]:
        return by_cause(failures_in(self.runs))

    @cached_property
    def failures(self) -> list[Failure]:
        """Without those that a cold start did not bear out."""
        return [failure for group in self._standing for failure in group.failures]

    @cached_property
    def causes(self) -> tuple[Finding, ...]:
        """The worst first, and each under its worst id."""
        found = (
            replace(self._finding(number, self._head(group)), runs=len({id(f.run) for f in group.failures}))
            for number, group in enumerate(self._standing, 1)
        )
        return tuple(worst_first(found))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """One for each id."""
        showing: dict[str, list[tuple[int, Failure]]] = defaultdict(list)
        for number, group in enumerate(self._standing, 1):
            for failure in group.failures:
                showing[failure.id].append((number, failure))
        found = (
            replace(self._finding(*min(pairs, key=lambda pair: pair[1].run.complexity)), runs=len(pairs))
            for pairs in showing.values()
        )
        return tuple(sorted(found, key=self._place))

    @property
    def advice(self) -> dict[str, str]:
        pairs = ((run, verdict) for run in self.runs for verdict in run.verdicts if verdict.advice)
        return {FindingId.of(run.case.scenario, one.invariant, run.added): one.summary for run, one in pairs}

    @cached_property
    def unknown(self) -> tuple[Doubt, ...]:
        counts: Counter[tuple[str, str]] = Counter()
        for run in (run for run in self.runs if not run.failures):
            counts.update({(run.case.scenario, v.summary) for v in run.verdicts if v.outcome is Outcome.UNKNOWN})
        for group in self.groups:
            if not self._stands(group):
                counts.update((f.run.case.scenario, f"{f.id} {NOT_COLD}") for f in group.failures)
        found = (*self.doubts, *(Doubt(scenario, why, runs) for (scenario, why), runs in sorted(counts.items())))
        return found or tuple(self._never_judged())

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        failed = {failure.verdict.invariant for failure in self.failures}
        judged: Counter[InvariantId] = Counter()
        doubted = set()
        for verdict in (verdict for run in self.runs for verdict in run.verdicts):
            judged[verdict.invariant] += verdict.held or verdict.outcome is Outcome.FAIL
            if verdict.outcome is not Outcome.PASS:
                doubted.add(verdict.invariant)

        def check(rule: Invariant) -> Check:
            if rule.id in doubted:
                return Check(rule.id, CheckStatus.FAILED if rule.id in failed else CheckStatus.UNKNOWN, judged[rule.id])
            if rule.id == ids.LIMITS_HOLD and not self.bound.orders_sql:
                why = "SQL was not ordered, so no buyer came between another's look at a limit and its use"
                return Check(rule.id, CheckStatus.NOT_EXERCISED, 0, why)
            if judged[rule.id]:
                return Check(rule.id, CheckStatus.HELD, judged[rule.id])
            why = dict(self.undeclared).get(rule.id, f"no run {rule.needs}")
            return Check(rule.id, CheckStatus.NOT_EXERCISED, 0, why)

        return tuple(map(check, self.invariants.values()))

    @property
    def not_exercised(self) -> list[Check]:
        return [check for check in self.checks if check.status is CheckStatus.NOT_EXERCISED]

    @property
    def outcome(self) -> Outcome:
        if self.failures:
            return Outcome.FAIL
        is_whole = self.bound.finished and not self.unknown
        return worst(run.outcome for run in self.runs) if is_whole else Outcome.UNKNOWN

    def showing(self, cause: Finding) -> list[Finding]:
        """The cause's own finding, then those of its other ids."""
        others = (other for other in self.findings if other.cause == cause.cause and other.id != cause.id)
        return [cause, *worst_first(others)]

    def outcomes(self, case: CaseKey, invariant: InvariantId, added: set[Added]) -> set[Outcome]:
        """Of one invariant, over those runs of a case to which the search added one of these things."""
        return set().union(*(self._outcomes.get((case, invariant, kind), ()) for kind in added))

    def runs_of(self, case: CaseKey) -> list[Run]:
        return [self.runs[number] for number in self._numbers.get(case, ())]

    @cached_property
    def _numbers(self) -> dict[CaseKey, list[int]]:
        found = defaultdict(list)
        for number, run in enumerate(self.runs):
            found[run.key].append(number)
        return found

    def _never_judged(self) -> Iterator[Doubt]:
        """A check whose own scenario was searched has not passed if it never had anything to judge."""
        if not self.trials or not self.bound.finished or self.failures:
            return
        for check in self.not_exercised:
            scenario = self.invariants[check.invariant].scenario
            if scenario in self.bound.scenarios and check.invariant not in dict(self.undeclared):
                yield Doubt(scenario, f"{check.invariant} had nothing to judge: {check.why}.")

    @cached_property
    def _outcomes(self) -> dict[tuple[CaseKey, InvariantId, Added], set[Outcome]]:
        found = defaultdict(set)
        for run in self.runs:
            for verdict in run.verdicts:
                found[run.key, verdict.invariant, run.added].add(verdict.outcome)
        return found

    @cached_property
    def _standing(self) -> list[Group]:
        return list(filter(self._stands, self.groups))

    def _stands(self, group: Group) -> bool:
        return all(confirmation.run for confirmation in self.confirmations if confirmation.cause == group.key)

    def _head(self, group: Group) -> Failure:
        """The worst of those that were borne out."""
        return next((failure for failure in group.failures if self._confirmed(group, failure)), group.failures[0])

    def _confirmed(self, group: Group, failure: Failure) -> Run | None:
        for run in (one.run for one in self.confirmations if one.cause == group.key and one.run):
            is_alike = (run.case.scenario, run.added) == (failure.run.case.scenario, failure.run.added)
            if is_alike and failure.verdict.invariant in run.failures:
                return run
        return None

    def _finding(self, number: int, failure: Failure) -> Finding:
        group = self._standing[number - 1]
        run = (failure is self._head(group) and self._confirmed(group, failure)) or failure.run
        others = dict.fromkeys(other.id for other in group.failures if other.id != failure.id)
        return Finding(failure.id, run, run.failures[failure.verdict.invariant], 0, number, tuple(others))

    def _place(self, finding: Finding) -> tuple[int, int, str]:
        scenarios = (*self.bound.scenarios, finding.run.case.scenario)
        invariants = list(rulebook.of(finding.run.history))
        return scenarios.index(finding.run.case.scenario), invariants.index(finding.verdict.invariant), finding.id
