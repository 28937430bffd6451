"""A shop's replicas, the engine's servers listening on each one's loopback, and knowing when all of it is still."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from tillproof.errors import Restless
from tillproof.hosting.program import Platform, Program
from tillproof.hosting.replica import SHARED, Replica
from tillproof.machine import paths
from tillproof.net.loop import Loop, Network
from tillproof.sandbox.interface import Mount, Tree
from tillproof.services.interface import Service
from tillproof.steps.app import Timer
from tillproof.steps.queue import StepQueue

_SHORTEST_NAP, _LONGEST_NAP = 0.00005, 0.02
_LOCK_NAP = 0.0006


class Replicas:
    def __init__(
        self, platform: Platform, program: Program, trees: Sequence[Tree], queue: StepQueue, services: Sequence[Service]
    ) -> None:
        """Each tree gets a sandbox, in which nothing of the program runs yet."""
        self._services = services
        self._last_to_move: Replica | None = None
        self._watchdog_seconds = program.watchdog_seconds
        with ExitStack() as stack:
            for service in services:
                stack.callback(service.stop)
            self.loop = stack.enter_context(closing(Loop()))
            shared = Mount(platform.new_folder(), SHARED, writable=True)
            shared.source.mkdir()
            platform.sandbox.hand_over(shared.source)
            stack.callback(paths.remove, shared.source)
            self.all = [
                Replica(stack, platform, program, number, tree, shared, self.loop, queue.actor_named)
                for number, tree in enumerate(trees)
            ]
            for service in services:
                service.start(Network(self.loop, [replica.box.socket for replica in self.all]))
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()

    @property
    def log(self) -> str:
        return str(self.all[0].log)

    def timers_in_services(self) -> list[Timer]:
        return [timer for service in self._services for timer in service.timers()]

    def await_stillness(self, watchdogs: int = 1, unless: Callable[[], bool] = lambda: False) -> bool:
        """Returns once nothing can move without us. False if `unless` came true first."""
        seconds = watchdogs * self._watchdog_seconds
        is_still = self._rests_within(seconds, unless)
        if not is_still and not unless():
            raise self._restless(seconds)
        for service in self._services:
            service.observe()
        return is_still

    def _restless(self, seconds: int) -> Restless:
        limit = f"{seconds} seconds (limits.watchdog_seconds)"
        return Restless(f"The shop did not come to rest within {limit}: {self._mover()}.", self.log)

    def _rests_within(self, seconds: float, unless: Callable[[], bool] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        nap = 0.0
        while time.monotonic() < deadline and not unless():
            if self.loop.turn(nap):
                nap = 0
                continue
            is_still = self._is_still(patient=nap > _LOCK_NAP)
            for replica in self.all if is_still or nap > _LOCK_NAP else ():
                replica.require_alive()
            if is_still:
                return True
            nap = min(max(nap * 1.5, _SHORTEST_NAP), _LONGEST_NAP)
        return False

    def _is_still(self, *, patient: bool) -> bool:
        # Most statements answer within the first naps, which spares us asking about locks.
        if any(service.busy_with and not (patient and service.is_blocked()) for service in self._services):
            return False
        # The sockets come last: a process may have written to one just before it slept.
        for replica in sorted(self.all, key=lambda replica: replica is not self._last_to_move):
            if not replica.stillness.is_still():
                self._last_to_move = replica
                return False
        return not self.loop.turn() and not any(service.probe() for service in self._services)

    def _mover(self) -> str:
        if busy := [service.busy_with for service in self._services if service.busy_with]:
            return busy[0]
        restless = next((replica for replica in self.all if not replica.stillness.is_still()), self.all[0])
        return f"`{restless.stillness.culprit()}` keeps running, or sleeps on real time"
