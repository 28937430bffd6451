"""Commands that the shop's crontab runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tillproof.core.actors import Actor, woken_job
from tillproof.core.steps import Kind, Step
from tillproof.steps.app import App
from tillproof.steps.queue import StepQueue

_PROCESS = "job"


class Jobs:
    def __init__(self, app: App, queue: StepQueue, commands: Sequence[str]) -> None:
        self.commands = commands
        self.failures: list[str] = []
        self._app, self._queue = app, queue

    def wake(self, actor: Actor) -> None:
        for number, command in enumerate(self.commands, 1):
            if actor == woken_job(number):
                self._start(actor, actor, command)

    @contextmanager
    def running(self, command: str, name: Actor) -> Iterator[Callable[[], list[Actor]]]:
        """Every replica has the same crontab, so each runs it, at the same moment. Gives which have yet to end."""
        actors = [name.on_replica(replica) for replica in range(self._app.replica_count)]
        starts = [self._start(actor, _PROCESS, command) for actor in actors]
        yield lambda: [actor for actor in actors if self._app.exit_code(actor.replica, _PROCESS) is None]
        codes = [self._app.exit_code(actor.replica, _PROCESS) for actor in actors]
        for at, code in zip(starts, codes, strict=True):
            self._queue.log.conclude(at, f"exit code {code}")
        # One may rightly refuse to run beside the other.
        if all(codes):
            self.failures.append(f"the job `{command}` exited with code {codes[0]}")

    def _start(self, actor: Actor, process: str, command: str) -> int:
        at = self._queue.record(Step(actor, Kind.JOB, command))
        self._queue.expect_steps()
        self._app.start_job(actor, process, command)
        return at
