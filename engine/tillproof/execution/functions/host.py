"""The sandbox that holds a solution, and the requests that are running in it."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from zlib import crc32

from tillproof.core.ledger import Attempt
from tillproof.core.tasks.task import CPU_SECONDS, MEMORY_MB
from tillproof.core.wording import shortened
from tillproof.errors import Undecided
from tillproof.execution.functions.instance import Instance, Overran
from tillproof.execution.functions.services import Services
from tillproof.execution.journal import Journal
from tillproof.hosting.adapter import languages
from tillproof.hosting.app import Arrived, Shop
from tillproof.hosting.program import CA, SHOP_PORT, Premises
from tillproof.hosting.replicas import Enclosure
from tillproof.machine import paths
from tillproof.net.messages import Request, Response
from tillproof.sandbox import choice
from tillproof.sandbox.interface import SHOP, Limits, Runtime, Spec, Tree
from tillproof.steps.clock import Clock
from tillproof.targets.solutions import PYTHON, Solution

_GLANCE_SECONDS = 0.25


@dataclass(frozen=True)
class Booth(Premises):
    """Its sandboxes hold the adapter and one solution. The rules and references are not there to be read."""

    file: str

    @property
    def start(self) -> str:
        return languages.function_server(self.adapter.runtime, SHOP_PORT, f"{SHOP}/{self.file}")

    def furnished(self, spec: Spec) -> Spec:
        return replace(spec, files={CA: b""}, limits=Limits(MEMORY_MB))


@contextmanager
def opened(solution: Solution, backend: str) -> Iterator[Booth]:
    with paths.scratch() as scratch, choice.opened(backend, scratch) as sandbox, closing(Clock(scratch)) as clock:
        runtime = Runtime.PYTHON if solution.language == PYTHON else Runtime.NODE
        yield Booth(sandbox, languages.prepare(sandbox, runtime, scratch / "adapter"), clock, scratch, solution.file)


class Timed(Enclosure):
    """Code that never rests is the solution's fault, and not missing evidence."""

    def await_stillness(self, watchdogs: int = 1) -> None:
        seconds = watchdogs * self.watchdog_seconds
        replica, before = self.replicas[0], None
        try:
            for _ in range(int(seconds / _GLANCE_SECONDS)):
                if self._rests_within(_GLANCE_SECONDS):
                    return
                before = before or replica.stillness.cpu_seconds()
                if replica.stillness.cpu_seconds() - before > CPU_SECONDS:
                    raise Overran(
                        f"A request never ends: it computed for more than {CPU_SECONDS} seconds at a stretch."
                    )
        except Undecided:
            if replica.box.overrun:
                raise Overran(f"The code used more than {MEMORY_MB} MB of memory.") from None
            raise
        raise self._restless(seconds)


class Function(Shop):
    """A kill ends one request, and leaves the others running."""

    def __init__(self, stack: ExitStack, booth: Booth, solution: Solution, journal: Journal) -> None:
        folder = booth.new_folder()
        folder.mkdir()
        stack.callback(paths.remove, folder)
        (folder / solution.file).write_bytes(solution.code.encode(errors="replace"))
        booth.sandbox.hand_over(folder)
        super().__init__(booth, Timed(stack, booth, [Tree((folder,))], journal.board), journal)
        self.instances: list[Instance] = []
        self.services: Services | None = None
        """Those of the run at hand."""

    def latest(self, actor: str) -> Instance:
        return next(instance for instance in reversed(self.instances) if instance.attempt.actor == actor)

    def crash(self, actor: str) -> None:
        for instance in (instance for instance in self.instances if instance.attempt.actor == actor):
            instance.kill()

    def send(self, actor: str, request: Request, observe: Callable[[], None], arrived: Arrived) -> None:
        """The request's method is the function, its target what the call is about, and its body the arguments."""
        board, connection = self._journal.board, self.enclosure.replicas[0].dial()
        if connection is None:
            raise Overran("The code brought its server down.")
        assert self.services
        attempt = Attempt(actor, request.target, request.body.decode(), board.now)
        self.instances.append(
            instance := Instance(self.enclosure.loop, connection, board, self.services, attempt, arrived)
        )
        seed = crc32(f"{actor} {sum(one.attempt.actor == actor for one in self.instances)}".encode())
        call = {"function": request.method, "given": self.services.spelt(json.loads(request.body))}
        instance.send(call | {"actor": board.wire_name(actor), "seed": seed, "has_world": bool(request.target)})

    def outcome(self, response: Response | None) -> str:
        if response is None:
            return "no answer"
        return shortened(response.text, 160) if response.status == 200 else f"an error: {response.text}"
