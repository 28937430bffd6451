"""A solution started cold, against which runs are then played one after another."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from tillproof.core import rulebook
from tillproof.core.cases import Case
from tillproof.core.runs import Run
from tillproof.core.schedules import Schedule, Trace
from tillproof.errors import Undecided
from tillproof.execution.functions import host
from tillproof.execution.functions.task_run import TaskRun
from tillproof.execution.journal import Journal
from tillproof.execution.runner import RunResult
from tillproof.steps.clock import opening_time
from tillproof.targets.solutions import Solution


class TaskRunner:
    def __init__(self, booth: host.Booth, solution: Solution) -> None:
        self._booth, self._solution = booth, solution
        self._journal = Journal(booth.clock)
        self._stack = ExitStack()
        self._live: host.Function | None = None

    def play(self, case: Case, seed: int, schedule: Schedule | None = None) -> RunResult:
        schedule, was_cold, board = schedule or case.schedule, self._live is None, self._journal.board
        function = self.warm()
        play = TaskRun(self._solution, function, board, self._booth.clock, case, schedule, seed)
        try:
            play.perform()
        except Undecided as undecided:
            board.gap(undecided.message)
        history = play.history()
        is_whole = not history.gaps and not history.hung and not board.held
        run = Run(case, seed, schedule, history, rulebook.judge(history))
        played = RunResult(run, play.trace() if is_whole else Trace(()), was_cold)
        if not is_whole:
            self.cool()
        return played

    def warm(self) -> host.Function:
        self._live = self._live or self._start()
        return self._live

    def cool(self) -> None:
        self._live = None
        self._stack.close()

    close = cool

    def _start(self) -> host.Function:
        board = self._journal.board
        self.cool()
        board.held.clear()
        board.is_holding = board.is_still = False
        self._booth.clock.restart(opening_time())
        function = host.Function(self._stack, self._booth, self._solution, self._journal)
        function.boot(function.enclosure.replicas[0])
        board.is_holding = True
        return function


@contextmanager
def opened(solution: Solution, backend: str = "auto") -> Iterator[TaskRunner]:
    with host.opened(solution, backend) as booth, closing(TaskRunner(booth, solution)) as world:
        world.warm()
        yield world
