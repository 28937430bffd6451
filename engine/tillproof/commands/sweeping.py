"""Plays cases under the schedules that a depth asks for."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from random import Random

import structlog

from tillproof.core import rulebook
from tillproof.core.cases import Case
from tillproof.core.runs import Run
from tillproof.core.scenarios import SCENARIOS
from tillproof.core.search.exploration import Explorer, Stage, Subject
from tillproof.core.search.schedules import Schedule, Trace
from tillproof.errors import ShopBroken, Undecided
from tillproof.runner.choice_points import LONG
from tillproof.runner.world import Playable

log = structlog.get_logger()

_STANDARD = (Stage.FIXED, Stage.SERIAL, Stage.PREEMPTIONS, Stage.FAULTS)
DEPTHS = {"quick": (Stage.FIXED,), "standard": _STANDARD, "deep": (*_STANDARD, Stage.PAIRS)}
DEEP_BUDGET = 3600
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
    replicas: int = 1
    shrinks: bool = True
    sandbox: str = "auto"
    thins: bool = True
    """Whether long requests are searched less."""
    salt: str = ""
    """Changes the ids and buyers, and nothing else."""


class _Stop(Exception):
    """Says why a search ended before its depth did."""


def subject_of(case: Case) -> Subject:
    groups = [[(action.actor, replace(action, actor="")) for action in group if action.actor] for group in case.groups]
    if case.crowd <= 2:
        return Subject(groups)
    return Subject(groups, orders_with_faults=1, pairs=case.crowd == 3, orders_if_long=int(case.crowd == 3))


class Sweeper:
    def __init__(self, world: Playable, cases: list[Case], options: Options) -> None:
        self.runs: list[Run] = []
        self.sweeps: list[str] = []
        self.notes: set[str] = set()
        self._world, self._cases, self._options = world, cases, options
        budget = options.budget or (DEEP_BUDGET if options.depth == "deep" else float("inf"))
        self._deadline = time.monotonic() + budget
        self._stage_began = 0
        self._written: set[str] = set()

    def sweep(self, stages: Sequence[Stage], *, samples: bool = False) -> str:
        """Gives the reason why it stopped. With `samples`, random priorities use what is left of the budget."""
        try:
            self._fixed()
            swept = sorted((case for case in self._cases if case.swept), key=lambda case: case.crowd)
            explorer = Explorer([subject_of(case) for case in swept], Random(0), frozenset(self._written))
            # The sweeps are shared out among the seeds, not repeated for each.
            seeds = (1 + number % self._options.seeds for number in count())
            for stage in (*stages[1:], *[Stage.RANDOM] * samples):
                self._stage_began = len(self.runs)
                for attempt in explorer.attempts(stage):
                    attempt.trace = self._play(
                        swept[attempt.subject], next(seeds), attempt.schedule, stage, attempt.left
                    )
                self.sweeps += [stage] * (stage is not Stage.RANDOM)
        except _Stop as stop:
            return str(stop)
        return "it finished its depth"

    def _fixed(self) -> None:
        plan = [(case, seed) for seed in range(1, self._options.seeds + 1) for case in self._cases]
        for done, (case, seed) in enumerate(plan):
            self._written |= self._play(case, seed, case.schedule, Stage.FIXED, len(plan) - done).written
        self.sweeps.append(Stage.FIXED)

    def _play(self, case: Case, seed: int, schedule: Schedule, stage: Stage, left: int) -> Trace:
        if time.monotonic() > self._deadline:
            raise _Stop(f"the budget ran out after {len(self.runs)} runs")
        done = len(self.runs) - self._stage_began
        log.info("progress", doing=f"{stage}: {case.scenario}, {case.name}", stage=stage, done=done, total=done + left)
        must_depart = stage in (Stage.PREEMPTIONS, Stage.FAULTS, Stage.PAIRS)
        try:
            while True:
                played = self._world.play(case, seed, schedule)
                run = played.run
                strayed = must_depart and bool(played.trace.unreached)
                # What earlier runs left behind, such as leaked connections, is not this run's doing.
                if played.was_cold or not (strayed or run.history.gaps or run.history.hung):
                    break
                self._world.cool()
        except (ShopBroken, Undecided) as broken:
            raise _Stop(f"the shop started once, but not again. {broken.message.rstrip('.')}") from None
        if strayed and not run.history.hung:
            history = replace(
                run.history, missed=("The shop did not repeat its steps, so a schedule could not be followed.",)
            )
            run = replace(run, history=history, verdicts=rulebook.judge(history))
        self.runs.append(run)
        self.notes |= {THINNED} if must_depart and played.trace.is_long else set()
        log.info(
            "run", scenario=case.scenario, case=case.name, seed=seed, steps=len(run.history.steps), outcome=run.outcome
        )
        if run.failures and self._options.stops_at_first:
            raise _Stop("it met its first finding")
        if run.history.ledger and run.history.ledger.overran:
            raise _Stop("the code broke a limit")
        return played.trace
