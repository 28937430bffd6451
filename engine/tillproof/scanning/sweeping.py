"""Plays cases under the schedules that a depth asks for."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from random import Random

import structlog

from tillproof.core import rulebook
from tillproof.core.cases import Case, Placement
from tillproof.core.measure import Measure
from tillproof.core.packed_runs import PackedRuns
from tillproof.core.runs import Run
from tillproof.core.schedules import Schedule, Trace
from tillproof.errors import Restless, ShopBroken, Undecided
from tillproof.execution.environment import Environment
from tillproof.execution.runner import Runner, RunResult, ShopRunner
from tillproof.sandbox.interface import Lost, Tree
from tillproof.scenarios.catalogue import SCENARIOS
from tillproof.search.exploration import Explorer, Subject, Sweep
from tillproof.search.reduction import LONG, Reduction

log = structlog.get_logger()

_STANDARD = (Sweep.FIXED, Sweep.SERIAL, Sweep.PREEMPTIONS, Sweep.FAULTS)
DEPTHS = {"quick": (Sweep.FIXED,), "standard": _STANDARD, "deep": (*_STANDARD, Sweep.PAIRS)}
DEEP_BUDGET = 3600
_MOST_OVERRUNS = 3
"""Runs that the watchdog ended. Each may have cost minutes."""
WORN_OUT = (
    "After earlier runs the shop hung, or would not begin a payment, and after a restart it was well. "
    "It may leak connections, locks or memory."
)
SOLD_OUT = "The shop refused to sell to a second buyer, so no two buyers' payments met."
THINNED = (
    f"A request runs more than {LONG} statements. There, reads in a row counted as one step to stop or fail, and "
    "crowds of three or more were swept less."
)


@dataclass(frozen=True)
class Options:
    depth: str = "standard"
    seeds: int = 3
    scenarios: tuple[str, ...] = tuple(SCENARIOS)
    budget: float | None = None
    """Seconds, for each search."""
    stops_at_first: bool = False
    replicas: int = 2
    """At most. The target may ask for one, and a shop that does not work across two gets one."""
    shrinks: bool = True
    sandbox: str = "auto"
    thins: bool = True
    """Whether long requests are searched less."""
    reduces: bool = True
    """Without it no shortcut is taken. That is for checking that none loses a finding."""
    salt: str = ""
    """Changes the ids and buyers, and nothing else."""
    jobs: int = 1
    measure: Measure = Measure()  # noqa: RUF009
    plays_all_trials: bool = False
    """And not only those that it takes to see everything work."""


@dataclass(frozen=True)
class Job:
    case: Case
    seed: int
    schedule: Schedule
    must_depart: bool = False
    """The search added a pause or a fault, so a run that never came to it shows nothing."""


Player = Callable[[Sequence[Job]], RunResult]
"""Plays the first job. The others are those that come next."""


def world_for(shop: Environment, tree: Tree, options: Options) -> ShopRunner:
    reduction = Reduction.THINNED if options.thins else Reduction.BY_CONFLICT
    world = ShopRunner(
        shop, tree, options.replicas, reduction if options.reduces else Reduction.NONE, salt=options.salt
    )
    world.measure = options.measure
    return world


def steadily(world: Runner, job: Job) -> RunResult:
    """What earlier runs left behind is not this run's doing, so a warm run that breaks off is played again cold."""
    warm = world.play(job.case, job.seed, job.schedule)
    history = warm.run.history
    broke_off = (job.must_depart and warm.trace.unreached) or history.gaps or history.hung
    if warm.was_cold or not broke_off or isinstance(warm.error, Restless):
        return warm
    world.cool()
    cold = world.play(job.case, job.seed, job.schedule)
    stopped_serving = history.hung or isinstance(warm.error, ShopBroken)
    if stopped_serving and not (cold.run.history.hung or cold.error):
        return replace(cold, run=_doubted(cold.run, WORN_OUT))
    return cold


def _doubted(run: Run, why: str) -> Run:
    history = replace(run.history, missed=(*run.history.missed, why))
    return replace(run, history=history, verdicts=rulebook.judge(history))


def _placed(case: Case, seed: int) -> Case:
    """Two replicas show a lock that holds in only one. Memory that requests should not share shows on one."""
    return replace(case, placement=Placement.TOGETHER) if seed % 2 == 0 else case


class _Stop(Exception):
    """Says why a search ended before its depth did."""


def subject_of(case: Case) -> Subject:
    groups = [[(action.actor, replace(action, actor="")) for action in group if action.actor] for group in case.groups]
    if case.crowd <= 2:
        return Subject(groups)
    return Subject(groups, orders_with_faults=1, pairs=case.crowd == 3, orders_if_long=int(case.crowd == 3))


class Sweeper:
    def __init__(self, world: Runner, cases: list[Case], options: Options, player: Player | None = None) -> None:
        self.runs = PackedRuns()
        self.sweeps: list[str] = []
        self.notes: set[str] = set()
        self._cases, self._options = cases, options
        self._player: Player = player or (lambda jobs: steadily(world, jobs[0]))
        self._ahead = 1 if player is None else 3 * options.jobs
        budget = options.budget or (DEEP_BUDGET if options.depth == "deep" else float("inf"))
        self._deadline = time.monotonic() + budget
        self._stage_began = self._overruns = 0
        self._written: set[str] = set()

    def sweep(self, stages: Sequence[Sweep], *, samples: bool = False) -> str:
        """Gives the reason why it stopped. With `samples`, random priorities use what is left of the budget."""
        try:
            self._fixed()
            swept = sorted((case for case in self._cases if case.swept), key=lambda case: case.crowd)
            subjects = [subject_of(case) for case in swept]
            explorer = Explorer(subjects, Random(0), frozenset(self._written), goes_deep=Sweep.PAIRS in stages)
            # The sweeps are shared out among the seeds, not repeated for each.
            numbers = count()
            for stage in (*stages[1:], *[Sweep.RANDOM] * samples):
                self._stage_began = len(self.runs)
                departs = stage in (Sweep.PREEMPTIONS, Sweep.FAULTS, Sweep.PAIRS)
                for attempt in explorer.attempts(stage):
                    coming = enumerate(
                        [(attempt.subject, attempt.schedule), *attempt.ahead][: self._ahead], next(numbers)
                    )
                    jobs = [
                        Job(swept[case], 1 + n % self._options.seeds, order, departs) for n, (case, order) in coming
                    ]
                    attempt.trace = self._play(jobs, stage, attempt.left)
                self.sweeps += [stage] * (stage is not Sweep.RANDOM)
        except _Stop as stop:
            return str(stop)
        return "it finished its depth"

    def _fixed(self) -> None:
        seeds = range(1, self._options.seeds + 1)
        plan = [Job(_placed(case, seed), seed, case.schedule) for seed in seeds for case in self._cases]
        for done in range(len(plan)):
            self._written |= self._play(plan[done : done + self._ahead], Sweep.FIXED, len(plan) - done).written
        self.sweeps.append(Sweep.FIXED)

    def _play(self, jobs: list[Job], stage: Sweep, left: int) -> Trace:
        case, seed, must_depart = jobs[0].case, jobs[0].seed, jobs[0].must_depart
        if time.monotonic() > self._deadline:
            raise _Stop(f"the budget ran out after {len(self.runs)} runs")
        done = len(self.runs) - self._stage_began
        log.info("progress", doing=f"{stage}: {case.scenario}, {case.name}", stage=stage, done=done, total=done + left)
        try:
            played = self._player(jobs)
        except Lost as lost:
            raise _Stop(lost.message[0].lower() + lost.message[1:].rstrip(".")) from None
        except (ShopBroken, Undecided) as broken:
            raise _Stop(f"the shop started once, but not again. {broken.message.rstrip('.')}") from None
        run = played.run
        if must_depart and played.trace.unreached and not run.history.hung:
            run = _doubted(run, "The shop did not repeat its steps, so a schedule could not be followed.")
        self.runs.append(run)
        if must_depart and played.trace.is_long:
            self.notes.add(THINNED)
        if played.turned_away:
            self.notes.add(SOLD_OUT)
        log.info(
            "run", scenario=case.scenario, case=case.name, seed=seed, steps=len(run.history.steps), outcome=run.outcome
        )
        if run.failures and self._options.stops_at_first:
            raise _Stop("it met its first finding")
        if run.history.ledger and run.history.ledger.overran:
            raise _Stop("the code broke a limit")
        self._overruns += isinstance(played.error, Restless)
        if self._overruns == _MOST_OVERRUNS:
            raise _Stop(f"the shop did not come to rest in {_MOST_OVERRUNS} runs")
        return played.trace
