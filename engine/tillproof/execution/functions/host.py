"""The sandbox that holds a solution, and the requests that are running in it."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from zlib import crc32

from tillproof.core.actors import Actor
from tillproof.core.ledger import Attempt
from tillproof.core.tasks.task import CPU_SECONDS, MEMORY_MB
from tillproof.core.wording import shortened
from tillproof.errors import Undecided
from tillproof.execution.functions.instance import Instance, Overran
from tillproof.execution.functions.services import TaskServices
from tillproof.hosting.adapter import languages
from tillproof.hosting.app import HostedApp
from tillproof.hosting.clock import SharedClock
from tillproof.hosting.program import CA, SHOP_PORT, Platform, Program
from tillproof.hosting.replicas import Replicas
from tillproof.machine import paths
from tillproof.net.messages import Request, Response
from tillproof.sandbox import choice
from tillproof.sandbox.interface import SHOP, Limits, Runtime, Tree
from tillproof.steps.app import Arrived
from tillproof.steps.queue import StepQueue
from tillproof.targets.solutions import PYTHON, Solution

_GLANCE_SECONDS = 0.25


@contextmanager
def opened(solution: Solution, backend: str) -> Iterator[Platform]:
    with paths.scratch() as scratch, choice.opened(backend, scratch) as sandbox, closing(SharedClock(scratch)) as clock:
        runtime = Runtime.PYTHON if solution.language == PYTHON else Runtime.NODE
        yield Platform(sandbox, languages.prepare(sandbox, runtime, scratch / "adapter"), clock, scratch)


class FunctionApp(HostedApp):
    """Its sandbox holds the adapter and one solution. The rules and references are not there to be read."""

    shares_processes = False

    def __init__(self, stack: ExitStack, platform: Platform, solution: Solution, queue: StepQueue) -> None:
        folder = platform.new_folder()
        folder.mkdir()
        stack.callback(paths.remove, folder)
        (folder / solution.file).write_bytes(solution.code.encode(errors="replace"))
        platform.sandbox.hand_over(folder)
        start = languages.function_server(platform.adapter.runtime, SHOP_PORT, f"{SHOP}/{solution.file}")
        program = Program(start, files={CA: b""}, limits=Limits(MEMORY_MB))
        replicas = stack.enter_context(closing(_Timed(platform, program, [Tree((folder,))], queue, ())))
        super().__init__(replicas, program, queue, platform.clock, set())
        self.instances: list[Instance] = []
        self._services: TaskServices | None = None

    def begin_run(self, services: TaskServices) -> None:
        self.instances, self._services = [], services

    def await_stillness(self) -> None:
        super().await_stillness()
        # With no step waiting, every request is waiting for a timer.
        if not self._queue.held:
            for instance in self.instances:
                instance.calls_at_once = 0

    def goes_on_later(self, place: tuple[str, str], has_moved: Callable[[], bool]) -> bool:
        return False  # a solution has no way to wait on real time

    def latest(self, actor: str) -> Instance:
        return next(instance for instance in reversed(self.instances) if instance.attempt.actor == actor)

    def crash(self, actor: Actor, replica: int) -> None:
        """A kill ends one request, and leaves the others running."""
        for instance in self.instances:
            if instance.attempt.actor == actor:
                instance.kill()

    def send(self, actor: Actor, replica: int, request: Request, arrived: Arrived) -> None:
        """The request's method is the function, its target what the call is about, and its body the arguments."""
        connection = self.replicas.all[replica].dial()
        if connection is None:
            raise Overran("The code brought its server down.")
        assert self._services
        attempt = Attempt(actor, request.target, request.body.decode(), self._queue.log.now)
        self.instances.append(
            instance := Instance(self.replicas.loop, connection, self._queue, self._services, attempt, arrived)
        )
        seed = crc32(f"{actor} {sum(one.attempt.actor == actor for one in self.instances)}".encode())
        call = {"function": request.method, "given": self._services.spelt(json.loads(request.body))}
        instance.send(
            call | {"actor": self._queue.tag_for(actor).actor, "seed": seed, "has_world": bool(request.target)}
        )

    def outcome(self, response: Response | None) -> str:
        if response is None:
            return "no answer"
        return shortened(response.text, 160) if response.status == 200 else f"an error: {response.text}"


class _Timed(Replicas):
    """Code that never rests is the solution's fault, and not missing evidence."""

    def await_stillness(self, watchdogs: int = 1, unless: Callable[[], bool] = lambda: False) -> bool:
        seconds = watchdogs * self._watchdog_seconds
        replica, before = self.all[0], None
        try:
            for _ in range(int(seconds / _GLANCE_SECONDS)):
                if self._rests_within(_GLANCE_SECONDS):
                    return True
                before = before or replica.stillness.cpu_seconds()
                if replica.stillness.cpu_seconds() - before > CPU_SECONDS:
                    limit = f"more than {CPU_SECONDS} seconds at a stretch"
                    raise Overran(f"A request never ends: it computed for {limit}.")
        except Undecided:
            if replica.box.overrun:
                raise Overran(f"The code used more than {MEMORY_MB} MB of memory.") from None
            raise
        raise self._restless(seconds)
