"""Plays cases under the schedules that a depth asks for."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from random import Random

import structlog

from tillproof.core import rulebook
from tillproof.core.cases import Case, Placement
from tillproof.core.packed_runs import PackedRuns
from tillproof.core.runs import Run
from tillproof.errors import Restless, ShopBroken, Undecided
from tillproof.execution.runner import Runner, RunResult
from tillproof.execution.shop_run import RunRequest
from tillproof.sandbox.interface import Lost
from tillproof.scanning.options import Options
from tillproof.search.exploration import Explorer, Subject, Sweep
from tillproof.search.reduction import LONG
from tillproof.search.traces import Trace

log = structlog.get_logger()

_DEPARTING = (Sweep.PREEMPTIONS, Sweep.FAULTS, Sweep.PAIRS)
"""These add a pause or a fault, so a run that never came to it shows nothing."""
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


Player = Callable[[Sequence[RunRequest], bool], RunResult]
"""Plays the first as `steadily` does. The others are those that come next."""


def steadily(runner: Runner, request: RunRequest, must_depart: bool = False) -> RunResult:
    """What earlier runs left behind is not this run's doing, so a warm run that breaks off is played again cold."""
    warm = runner.play(request.case, request.seed, request.schedule)
    history = warm.run.history
    broke_off = (must_depart and warm.trace.unreached) or history.gaps or history.hung
    if warm.was_cold or not broke_off or isinstance(warm.error, Restless):
        return warm
    runner.cool()
    cold = runner.play(request.case, request.seed, request.schedule)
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
    def __init__(self, runner: Runner, cases: list[Case], options: Options, player: Player | None = None) -> None:
        self.runs = PackedRuns()
        self.sweeps: list[str] = []
        self.notes: set[str] = set()
        self._cases, self._options = cases, options
        self._player: Player = player or (lambda requests, departs: steadily(runner, requests[0], departs))
        self._ahead = 1 if player is None else 3 * options.jobs
        self._deadline = time.monotonic() + options.seconds
        self._overruns = 0
        self._numbers = count()

    def sweep(self, sweeps: Sequence[Sweep], *, samples: bool = False) -> str:
        """Gives the reason why it stopped. With `samples`, random priorities use what is left of the budget."""
        swept = sorted((case for case in self._cases if case.swept), key=lambda case: case.crowd)
        try:
            written = self._fixed()
            explorer = Explorer(list(map(subject_of, swept)), Random(0), written, goes_deep=Sweep.PAIRS in sweeps)
            for sweep in sweeps[1:]:
                self._explore(explorer, swept, sweep)
                self.sweeps.append(sweep)
            if samples:
                self._explore(explorer, swept, Sweep.RANDOM)
        except _Stop as stop:
            return str(stop)
        return "it finished its depth"

    def _fixed(self) -> frozenset[str]:
        """Gives what its runs wrote."""
        seeds = range(1, self._options.seeds + 1)
        plan = [RunRequest(_placed(case, seed), seed, case.schedule) for seed in seeds for case in self._cases]
        written: frozenset[str] = frozenset()
        for done in range(len(plan)):
            written |= self._play(plan[done : done + self._ahead], Sweep.FIXED, done, len(plan) - done).written
        self.sweeps.append(Sweep.FIXED)
        return written

    def _explore(self, explorer: Explorer, cases: list[Case], sweep: Sweep) -> None:
        for done, attempt in enumerate(explorer.attempts(sweep)):
            coming = [(attempt.subject, attempt.schedule), *attempt.ahead][: self._ahead]
            # The sweeps are shared out among the seeds, not repeated for each.
            requests = [
                RunRequest(cases[subject], 1 + number % self._options.seeds, schedule)
                for number, (subject, schedule) in enumerate(coming, next(self._numbers))
            ]
            attempt.trace = self._play(requests, sweep, done, attempt.left)

    def _play(self, requests: list[RunRequest], sweep: Sweep, done: int, left: int) -> Trace:
        case, seed, must_depart = requests[0].case, requests[0].seed, sweep in _DEPARTING
        if time.monotonic() > self._deadline:
            raise _Stop(f"the budget ran out after {len(self.runs)} runs")
        log.info("progress", doing=f"{sweep}: {case.scenario}, {case.name}", stage=sweep, done=done, total=done + left)
        try:
            played = self._player(requests, must_depart)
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
