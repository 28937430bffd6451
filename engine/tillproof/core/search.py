"""What a search found: its runs, its bound, and the findings drawn from them."""

from collections import defaultdict
from dataclasses import dataclass

from tillproof.core.history import History
from tillproof.core.steps import Location
from tillproof.core.verdicts import Outcome, Verdict, worst


@dataclass(frozen=True)
class Run:
    scenario: str
    case: str
    seed: int
    history: History
    verdicts: tuple[Verdict, ...]
    in_matrix: bool = False

    @property
    def outcome(self) -> Outcome:
        return worst(verdict.outcome for verdict in self.verdicts)

    def finding_id(self, verdict: Verdict) -> str:
        return f"{self.scenario}/{verdict.invariant}"

    @property
    def failures(self) -> dict[str, Verdict]:
        return {self.finding_id(verdict): verdict for verdict in self.verdicts if verdict.outcome is Outcome.FAIL}


@dataclass(frozen=True)
class Bound:
    depth: str
    seeds: int
    scenarios: tuple[str, ...]
    finished: bool


@dataclass(frozen=True)
class Finding:
    id: str
    run: Run
    """The simplest run that shows it."""
    verdict: Verdict
    runs: int

    @property
    def locations(self) -> tuple[Location, ...]:
        """Innermost lines first, then their callers."""
        stacks = [self.run.history.steps[at].stack for at in sorted(self.verdict.steps)]
        depth = max(map(len, stacks), default=0)
        return tuple(dict.fromkeys(stack[level] for level in range(depth) for stack in stacks if level < len(stack)))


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
class Search:
    bound: Bound
    runs: tuple[Run, ...]
    not_applicable: tuple[NotApplicable, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """Those that belong to no one run."""
    notes: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        showing: dict[str, list[Run]] = defaultdict(list)
        for run in self.runs:
            for finding in run.failures:
                showing[finding].append(run)
        simplest = {finding: min(runs, key=lambda run: len(run.history.steps)) for finding, runs in showing.items()}
        found = (Finding(name, run, run.failures[name], len(showing[name])) for name, run in simplest.items())
        scenarios = [run.scenario for run in self.runs]
        return tuple(sorted(found, key=lambda finding: (scenarios.index(finding.run.scenario), finding.id)))

    @property
    def unknown(self) -> tuple[Doubt, ...]:
        counts: dict[tuple[str, str], int] = defaultdict(int)
        for run in self.runs:
            for why in dict.fromkeys(v.summary for v in run.verdicts if v.outcome is Outcome.UNKNOWN):
                counts[run.scenario, why] += 1
        return (*self.doubts, *(Doubt(scenario, why, runs) for (scenario, why), runs in counts.items()))

    @property
    def outcome(self) -> Outcome:
        incomplete = [Outcome.UNKNOWN] if self.doubts or not self.bound.finished else []
        return worst([*(run.outcome for run in self.runs), *incomplete])
