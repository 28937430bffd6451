"""Plays cases under the schedules that a depth asks for."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from random import Random
from typing import Protocol
from zlib import crc32

import structlog

from tillproof.core import rulebook
from tillproof.core.cases import Case, Placement
from tillproof.core.packed_runs import PackedRuns
from tillproof.core.runs import Run, RunRequest
from tillproof.core.schedules import Schedule
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import counted, listed
from tillproof.errors import Restless, ShopBroken, Undecided
from tillproof.execution.runner import Runner, RunResult
from tillproof.sandbox.interface import Lost
from tillproof.scanning.options import Options
from tillproof.search.departures import Subject
from tillproof.search.exploration import Attempt, Explorer, Sweep, serial_orders
from tillproof.search.reduction import LONG
from tillproof.storage.checkpoints import Finished

log = structlog.get_logger()

_DEPARTING = (Sweep.PREEMPTIONS, Sweep.FAULTS, Sweep.PAIRS)
"""These add a pause or a fault, so a run that never came to it shows nothing."""
_LIKELIEST = "the likeliest faults"
_MOST_OVERRUNS = 3
"""Runs that the watchdog ended. Each may have cost minutes."""
WORN_OUT = (
    "After earlier runs the shop hung, or would not begin a payment, and after a restart it was well. "
    "It may leak connections, locks or memory."
)
SOLD_OUT = "The shop refused to sell to a second buyer, so no two buyers' payments met."
NO_SECOND_PURCHASE = "The shop refused to begin a second purchase for one buyer, so `repeat-buyer` showed little."
THINNED = (
    f"A request runs more than {LONG} statements. There, reads in a row counted as one step to stop or fail, and "
    "crowds of three or more were swept less."
)


Player = Callable[[Sequence[RunRequest], bool], RunResult]
"""Plays the first as `steadily` does. The others are those that come next."""


class Checkpoint(Protocol):
    """Keeps each run as it ends, so that a search that is stopped need not play it again."""

    def has(self, request: RunRequest) -> bool: ...

    def recall(self, request: RunRequest) -> Finished | None: ...

    def keep(self, request: RunRequest, finished: Finished) -> None: ...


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


def subject_of(case: Case, replicas: int) -> Subject:
    groups = [[(action.actor, replace(action, actor="")) for action in group if action.actor] for group in case.groups]
    shares_memory = replicas == 1 or case.placement is Placement.TOGETHER
    setting = case.variant, case.is_last_item
    subject = Subject(groups, shares_memory=shares_memory, has_peers=case.buyers > 1, setting=setting)
    if case.crowd <= 2:
        return subject
    return replace(subject, orders_with_faults=1, pairs=case.crowd == 3, orders_if_long=int(case.crowd == 3))


def _is_unforgiving(case: Case) -> bool:
    """A lone buyer who will not try again, so nothing but the shop can make up for a fault."""
    return bool(case.faults_in) and case.crowd <= 1 and not (case.persists or case.call_outcomes or case.may_lapse)


def _stands_for_others(run: Run) -> bool:
    """It has nothing to report, and would not have if another fault had struck it, which excused less."""
    history = run.history
    steps = tuple(replace(step, fault=None) if step.fault else step for step in history.steps)
    verdicts = (*run.verdicts, *(rulebook.judge(replace(history, steps=steps)) if history.faults else ()))
    return all(verdict.outcome is Outcome.PASS and not verdict.advice for verdict in verdicts)


class Sweeper:
    def __init__(
        self,
        runner: Runner,
        cases: list[Case],
        options: Options,
        player: Player | None = None,
        checkpoint: Checkpoint | None = None,
        on_run: Callable[[Run], None] = lambda _: None,
    ) -> None:
        self.runs = PackedRuns()
        self.sweeps: list[Sweep] = []
        """Those that it has completed."""
        self.notes: set[str] = set()
        self.reordered = self.merged = 0
        """As in a `Bound`."""
        self.cases, self._options = cases, options
        self._in_full = [case for case in cases if case.scenario not in options.glanced]
        self._swept = sorted((case for case in self._in_full if case.swept), key=lambda case: case.crowd)
        self._player: Player = player or (lambda requests, departs: steadily(runner, requests[0], departs))
        self._ahead = 1 if player is None else 3 * options.jobs
        self._checkpoint, self._on_run = checkpoint, on_run
        self._deadline = time.monotonic() + options.seconds
        self._overruns = 0

    @property
    def fewest_runs(self) -> int:
        """The fixed runs and the serial orders. No reduction leaves any of these out."""
        fixed = sum(len(self._fixed_plan(seed)) for seed in range(1, self._options.seeds + 1))
        return fixed + sum(len(serial_orders(subject_of(case, replicas=1))) for case in self._swept)

    def sweep(self, sweeps: Sequence[Sweep], *, samples: bool = False) -> str:
        """Gives the reason why it stopped. With `samples`, random priorities use what is left of the budget."""
        try:
            self._in_order(sweeps, samples)
        except _Stop as stop:
            return str(stop)
        finally:
            self.sweeps.sort(key=list(Sweep).index)
        return "it finished its depth"

    def _in_order(self, sweeps: Sequence[Sweep], samples: bool) -> None:
        """The likeliest runs come first: a further seed finds less than a fault just after the money has moved."""
        first_seed, *other_seeds = map(self._fixed_plan, range(1, self._options.seeds + 1))
        if Sweep.SERIAL not in sweeps:
            self._fixed(list(chain(first_seed, *other_seeds)))
            self.sweeps.append(Sweep.FIXED)
            return

        unforgiving = [number for number, case in enumerate(self._swept) if _is_unforgiving(case)]
        opening = {case.scenario for case in (*self.cases[:1], *(self._swept[number] for number in unforgiving))}
        written = self._fixed([request for request in first_seed if request.case.scenario in opening])
        subjects = [subject_of(case, self.runs[0].replicas) for case in self._swept] if self.runs else []
        explorer = Explorer(subjects, Random(0), written, goes_deep=Sweep.PAIRS in sweeps)
        if Sweep.FAULTS in sweeps:
            self._explore(explorer.serial_attempts(unforgiving), _LIKELIEST)
            self._explore(explorer.likeliest_faults(), _LIKELIEST)
        explorer.note_written(self._fixed([one for one in first_seed if one.case.scenario not in opening]))
        if not other_seeds:
            self.sweeps.append(Sweep.FIXED)
        self._explore(explorer.attempts(Sweep.SERIAL), Sweep.SERIAL)
        self.sweeps.append(Sweep.SERIAL)
        if Sweep.FAULTS in sweeps:
            self._explore(explorer.likeliest_faults(), _LIKELIEST)
        if other_seeds:
            explorer.note_written(self._fixed(list(chain(*other_seeds))))
            self.sweeps.append(Sweep.FIXED)

        singles = [sweep for sweep in (Sweep.PREEMPTIONS, Sweep.FAULTS) if sweep in sweeps]
        self._explore(explorer.attempts(*singles), listed(singles))
        self.sweeps += singles
        for left_out in map(explorer.untried, singles):
            self.reordered += left_out.reordered
            self.merged += left_out.merged
        if Sweep.PAIRS in sweeps:
            self._explore(explorer.attempts(Sweep.PAIRS), Sweep.PAIRS)
            self.sweeps.append(Sweep.PAIRS)
        if samples:
            self._explore(explorer.attempts(Sweep.RANDOM), Sweep.RANDOM)

    def _fixed_plan(self, seed: int) -> list[RunRequest]:
        again = [case for case in self._in_full if case.in_matrix or not self._options.reseeds_only_the_matrix]
        cases = self.cases if seed == 1 else again
        return [RunRequest(_placed(case, seed), seed, case.schedule) for case in cases]

    def _fixed(self, plan: list[RunRequest]) -> frozenset[str]:
        """Gives what its runs wrote."""
        written: frozenset[str] = frozenset()
        for done, request in enumerate(plan):
            _tell_progress(Sweep.FIXED, request.case, done, len(plan))
            written |= self._play(plan[done : done + self._ahead], must_depart=False).trace.written
        return written

    def _explore(self, attempts: Iterator[Attempt], stage: str) -> None:
        for done, attempt in enumerate(attempts):
            coming = [(attempt.subject, attempt.schedule), *attempt.ahead][: self._ahead]
            requests = [self._request(self._swept[subject], schedule) for subject, schedule in coming]
            _tell_progress(stage, requests[0].case, done, done + attempt.left)
            finished = self._play(requests, must_depart=attempt.sweep in _DEPARTING)
            attempt.trace = finished.trace
            attempt.stands_for_others = bool(finished.trace.rests) and _stands_for_others(finished.run)
            attempt.tells_enough = bool(finished.run.failures) and not self._options.finds_every_id

    def _request(self, case: Case, schedule: Schedule) -> RunRequest:
        """The sweeps are shared out among the seeds. A run gets the same one whenever it comes, so that it resumes."""
        return RunRequest(case, 1 + crc32(ascii((case.key, schedule)).encode()) % self._options.seeds, schedule)

    def _play(self, requests: list[RunRequest], *, must_depart: bool) -> Finished:
        """Plays the first. The others are those that come next."""
        finished = self._checkpoint.recall(requests[0]) if self._checkpoint else None
        finished = finished or self._play_anew(requests, must_depart)
        run = finished.run
        self.runs.append(run)
        if finished.trace.is_long and (must_depart or self._options.glanced):
            self.notes.add(THINNED)
        if finished.turned_away:
            self.notes.add(NO_SECOND_PURCHASE if run.case.late_buyers else SOLD_OUT)
        if run.failures and self._options.stops_at_first:
            raise _Stop("it met its first finding")
        if run.history.ledger and run.history.ledger.overran:
            raise _Stop("the code broke a limit")
        if self._overruns == _MOST_OVERRUNS:
            raise _Stop(f"the shop did not come to rest in {_MOST_OVERRUNS} runs")
        self._on_run(self.runs[-1] if run.failures else run)  # the very object that findings will know
        return finished

    def _play_anew(self, requests: list[RunRequest], must_depart: bool) -> Finished:
        if time.monotonic() > self._deadline:
            raise _Stop(f"the budget ran out after {counted(len(self.runs), 'run')}")
        unplayed = [request for request in requests[1:] if not (self._checkpoint and self._checkpoint.has(request))]
        try:
            result = self._player([requests[0], *unplayed], must_depart)
        except Lost as lost:
            raise _Stop(lost.message[0].lower() + lost.message[1:].rstrip(".")) from None
        except (ShopBroken, Undecided) as broken:
            raise _Stop(f"the shop started once, but not again. {broken.message.rstrip('.')}") from None
        run = result.run
        if must_depart and result.trace.unreached and not run.history.hung:
            run = _doubted(run, "The shop did not repeat its steps, so a schedule could not be followed.")
        self._overruns += isinstance(result.error, Restless)
        finished = Finished(run, result.trace, result.turned_away)
        # A run that was cut short, as on a machine that was too busy, gets another chance.
        if self._checkpoint and not run.history.gaps:
            self._checkpoint.keep(requests[0], finished)
        case = run.case
        log.info(
            "run",
            scenario=case.scenario,
            case=case.name,
            seed=run.seed,
            steps=len(run.history.steps),
            outcome=run.outcome,
        )
        return finished


def _tell_progress(stage: str, case: Case, done: int, total: int) -> None:
    log.info("progress", doing=f"{stage}: {case.scenario}, {case.name}", stage=stage, done=done, total=total)
