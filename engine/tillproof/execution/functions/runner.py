"""A solution started cold, against which runs are then played one after another."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from tillproof.core import rulebook
from tillproof.core.cases import Case
from tillproof.core.runs import Run
from tillproof.core.schedules import Schedule
from tillproof.errors import Undecided
from tillproof.execution.functions import host
from tillproof.execution.functions.task_run import TaskRun
from tillproof.execution.runner import RunResult
from tillproof.hosting.clock import opening_time
from tillproof.hosting.program import Platform
from tillproof.search.traces import Trace
from tillproof.steps.queue import StepQueue
from tillproof.targets.solutions import Solution


class TaskRunner:
    def __init__(self, platform: Platform, solution: Solution) -> None:
        self._platform, self._solution = platform, solution
        self._queue = StepQueue()
        self._stack = ExitStack()
        self._app: host.FunctionApp | None = None

    def play(self, case: Case, seed: int, schedule: Schedule | None = None) -> RunResult:
        schedule, was_cold = schedule or case.schedule, self._app is None
        task_run = TaskRun(self._solution, self.warm(), self._queue, self._platform.clock, case, schedule, seed)
        try:
            task_run.perform()
        except Undecided as undecided:
            self._queue.log.gap(undecided.message)
        history = task_run.history()
        is_whole = not history.gaps and not history.hung and not self._queue.held
        run = Run(case, seed, schedule, history, rulebook.judge(history))
        result = RunResult(run, task_run.trace() if is_whole else Trace(()), was_cold)
        if not is_whole:
            self.cool()
        return result

    def warm(self) -> host.FunctionApp:
        self._app = self._app or self._start()
        return self._app

    def cool(self) -> None:
        self._app = None
        self._stack.close()

    close = cool

    def _start(self) -> host.FunctionApp:
        self.cool()
        self._queue.begin_cold()
        self._platform.clock.restart(opening_time())
        with self._queue.unrecorded():
            app = host.FunctionApp(self._stack, self._platform, self._solution, self._queue)
            app.start()
        return app


@contextmanager
def opened(solution: Solution, backend: str = "auto") -> Iterator[TaskRunner]:
    with host.opened(solution, backend) as platform, closing(TaskRunner(platform, solution)) as runner:
        runner.warm()
        yield runner
