"""Grades one solution: its task's listed scenarios, the crash sweep, and then the search."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tillproof.commands import replay
from tillproof.commands.replay import Ruling
from tillproof.core.cases import Case
from tillproof.core.packed_runs import PackedRuns
from tillproof.core.results import Bound, Doubt, Search
from tillproof.core.tasks import TASKS
from tillproof.core.tasks.task import Task
from tillproof.errors import BadInput
from tillproof.execution.functions import runner
from tillproof.scanning import excerpts
from tillproof.scanning.confirmation import Confirmer
from tillproof.scanning.options import DEPTHS, Options
from tillproof.scanning.sweeping import Sweeper
from tillproof.search.exploration import Sweep
from tillproof.storage.attacks import Attack
from tillproof.targets.solutions import Solution


@dataclass(frozen=True)
class _Part:
    name: str
    cases: list[Case]
    sweeps: tuple[Sweep, ...] = (Sweep.FIXED,)


def scenarios_of(task: Task) -> tuple[str, ...]:
    return tuple(dict.fromkeys(case.scenario for case in (*task.listed, *task.searched(1))))


def grade(solution: Solution, options: Options, *, holds: bool = True) -> Search:
    """Without `holds`, the listed scenarios that pause a request by hand are left out."""
    parts = list(_parts(TASKS[solution.task], options, holds))
    if left_out := set(options.scenarios) - {case.scenario for part in parts for case in part.cases}:
        raise BadInput(f"--scenario {min(left_out)} would not be run. Leave out --depth quick and --no-pauses.")
    deadline = time.monotonic() + options.seconds
    runs = PackedRuns()
    done: list[str] = []
    with runner.opened(solution, options.sandbox) as hosted:
        for part in parts:
            seeds = options.seeds if part.name == "listed scenarios" and not TASKS[solution.task].is_pure else 1
            sweeper = Sweeper(hosted, part.cases, replace(options, seeds=seeds, budget=deadline - time.monotonic()))
            stopped = sweeper.sweep(part.sweeps, samples=options.depth == "deep" and Sweep.PAIRS in part.sweeps)
            runs.extend(sweeper.runs)
            if len(sweeper.sweeps) < len(part.sweeps):
                break
            done.append(part.name)
        scenarios = tuple(dict.fromkeys(case.scenario for part in parts for case in part.cases))
        finished = len(done) == len(parts)
        found = Search(Bound(options.depth, options.seeds, scenarios, finished, tuple(done), stopped), runs)
        found = replace(found, confirmations=Confirmer(hosted, shrinks=options.shrinks).of_all(found))
    if not finished and not found.findings:
        found = replace(found, doubts=(Doubt("all", f"The search stopped early: {stopped}."),))
    return _with_source(found, solution)


def attack(solution: Solution, given: Attack, sandbox: str = "auto") -> tuple[Ruling, Search]:
    with runner.opened(solution, sandbox) as hosted:
        ruling, search = replay.play_attack(hosted, given)
    return ruling, _with_source(search, solution)


def _parts(task: Task, options: Options, holds: bool) -> Iterator[_Part]:
    listed = [case for case in task.listed if holds or not any(action.hold for action in case.actions)]
    parts = [
        _Part("listed scenarios", listed),
        _Part(
            "the crash sweep", [case for case in listed if case.faults_in], (Sweep.FIXED, Sweep.SERIAL, Sweep.FAULTS)
        ),
    ]
    if task.is_pure:
        parts.append(_Part("property tests", task.searched(options.seeds)))
    elif options.depth != "quick":
        parts.append(_Part("the search", task.searched(options.seeds), DEPTHS["deep"]))
    for part in parts:
        if cases := [case for case in part.cases if not options.scenarios or case.scenario in options.scenarios]:
            yield replace(part, cases=cases)


def _with_source(search: Search, solution: Solution) -> Search:
    lines = excerpts.of_file(solution.file, solution.file, solution.code, excerpts.blamed(search))
    return replace(search, excerpts=tuple(lines))
