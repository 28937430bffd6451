"""Checks the grader itself: references pass, mutants fail, and each attack tells the two apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from tillproof.commands.evaluation import grade
from tillproof.commands.replay import Ruling
from tillproof.core.tasks.task import Task
from tillproof.core.verdicts import Outcome, worst
from tillproof.machine import workers
from tillproof.scanning.options import Options
from tillproof.storage import task_attacks
from tillproof.storage.attacks import Attack
from tillproof.targets import solutions
from tillproof.targets.solutions import Solution

log = structlog.get_logger()

_UNDECIDED = (Outcome.UNKNOWN, Ruling.INCONCLUSIVE)


@dataclass(frozen=True)
class Check:
    task: str
    kind: str
    name: str
    expected: str
    got: str
    detail: str

    @property
    def holds(self) -> bool:
        return self.got == self.expected

    @property
    def outcome(self) -> Outcome:
        """An attack has two results, of which either may be undecided."""
        pairs = zip(self.got.split("; "), self.expected.split("; "), strict=True)
        return worst(
            Outcome.PASS if got == expected else Outcome.UNKNOWN if got in _UNDECIDED else Outcome.FAIL
            for got, expected in pairs
        )


def audit(tasks: Sequence[Task], sandbox: str, jobs: int) -> Iterator[Check]:
    plan = [entry for task in tasks for entry in _plan(task, sandbox)]
    with workers.pool(jobs) as pool:
        futures = [pool.submit(work) for *_, work in plan]
        for done, ((task, kind, name, expected, _), future) in enumerate(zip(plan, futures, strict=True)):
            log.info("progress", doing=f"{task}: {kind} {name}", done=done, total=len(plan))
            yield Check(task, kind, name, expected, *future.result())


def _plan(task: Task, sandbox: str) -> Iterator[tuple[str, str, str, str, Callable[[], tuple[str, str]]]]:
    for language in solutions.LANGUAGES:
        yield (
            task.name,
            "reference",
            language,
            Outcome.PASS,
            partial(_grade, solutions.reference(task, language), sandbox),
        )
    for mutant in solutions.mutants(task):
        yield task.name, "mutant", mutant.name, Outcome.FAIL, partial(_grade, mutant.solution, sandbox)
        for text in mutant.attacks:
            work = partial(
                _attack,
                task_attacks.parse(task, text, mutant.name),
                mutant.solution,
                solutions.reference(task),
                sandbox,
            )
            yield task.name, "attack", mutant.name, f"{Ruling.CONFIRMED}; {Ruling.NOT_CONFIRMED}", work


def _grade(solution: Solution, sandbox: str) -> tuple[str, str]:
    search = grade.grade(solution, Options(seeds=1, scenarios=(), stops_at_first=True, shrinks=False, sandbox=sandbox))
    told = [f"{one.id}: {one.verdict.summary}" for one in search.findings] + [doubt.why for doubt in search.unknown]
    # A mutant that does not load would fail too, and show nothing.
    is_broken = any(run.history.hung for run in search.runs)
    return "broken" if is_broken else search.outcome, " ".join([f"{len(search.runs)} runs.", *told[:1]])


def _attack(given: Attack, mutant: Solution, reference: Solution, sandbox: str) -> tuple[str, str]:
    return "; ".join(grade.attack(solution, given, sandbox)[0] for solution in (mutant, reference)), given.summary
