"""A program in its sandboxes, as the scheduler sees it: starting a replica, sending it requests, and killing it."""

import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from json import dumps

from tillproof.core.actors import Actor
from tillproof.core.steps import Kind, Step
from tillproof.errors import ShopBroken, Undecided
from tillproof.hosting import workers
from tillproof.hosting.program import SHOP_HOST, Program
from tillproof.hosting.replica import Replica
from tillproof.hosting.replicas import Replicas
from tillproof.net.http import Exchange
from tillproof.net.messages import TAG_HEADER, Request, Response
from tillproof.steps.app import IN_A_SERVICE, Arrived, Timer
from tillproof.steps.clock import MINUTE, Clock
from tillproof.steps.queue import StepQueue

_GRACE_SECONDS, _LONG_GRACE_SECONDS = 3, 30
"""How long to listen, in real time, before believing that a still shop will never move."""
_BOOT_WATCHDOGS = 5
_BOOT_TIME = 5 * MINUTE
_MOST_BOOT_STEPS = 20_000
_SUPERVISOR = Actor("worker:supervisor")


class HostedApp:
    shares_processes = True

    def __init__(
        self,
        replicas: Replicas,
        program: Program,
        queue: StepQueue,
        clock: Clock,
        known_hangs: set[tuple[str, str]],
        hint: Callable[[], str] = str,
    ) -> None:
        """`known_hangs` outlasts cold starts. `hint` gives a sentence to add if the program does not start."""
        self.replicas = replicas
        self._program, self._queue, self._clock = program, queue, clock
        self._known_hangs, self._hint = known_hangs, hint
        self._workers = workers.named(program.workers)
        self._refusal = ""
        self._is_asking = False

    @property
    def replica_count(self) -> int:
        return len(self.replicas.all)

    @property
    def log(self) -> str:
        return self.replicas.log

    def news(self) -> str:
        return "\n".join(filter(None, (replica.log.news() for replica in self.replicas.all)))

    def start(self) -> None:
        for replica in self.replicas.all:
            self._boot(replica)

    def await_stillness(self) -> None:
        self.replicas.await_stillness()

    def stirs(self) -> bool:
        return self.replicas.loop.turn(_GRACE_SECONDS)

    def goes_on_later(self, place: tuple[str, str], has_moved: Callable[[], bool]) -> bool:
        """It may wait on real time, where no adapter sees. To listen for that is slow, so each place is heard once."""
        if place in self._known_hangs:
            return False
        end = time.monotonic() + min(_LONG_GRACE_SECONDS, self._program.watchdog_seconds)
        while time.monotonic() < end:
            self.stirs()
            if has_moved():
                return True
        self._known_hangs.add(place)
        return False

    def send(self, actor: Actor, replica: int, request: Request, arrived: Arrived) -> None:
        tag = dumps({"actor": self._queue.tag_for(actor).actor, "hurried": not self._queue.is_recording})
        host = () if request.header("host") else (("Host", SHOP_HOST),)
        headers = (*host, *request.headers, (TAG_HEADER, tag))
        if connection := self._dial(self.replicas.all[replica]):
            Exchange(self.replicas.loop, connection, replace(request, headers=headers), arrived)
        else:
            arrived(None)

    def outcome(self, response: Response | None) -> str:
        return str(response.status) if response else "a closed connection"

    def timers(self) -> list[Timer]:
        own = [timer for replica in self.replicas.all for timer in replica.timers()]
        return own + self.replicas.timers_in_services()

    def fire(self, timer: Timer) -> None:
        # A client may guard a blocking command with a timer of its own. After a jump, the service must answer first.
        if any(other.due <= self._clock.now for other in self.replicas.timers_in_services()):
            self.await_stillness()
            self._queue.put_down_to(timer.actor)
        if timer.process != IN_A_SERVICE:
            self.replicas.all[timer.replica].fire(timer)

    def start_job(self, actor: Actor, process: str, command: str) -> None:
        self.replicas.all[actor.replica].start(process, command, actor=self._queue.tag_for(actor).actor)

    def exit_code(self, replica: int, process: str) -> int | None:
        return self.replicas.all[replica].inspect().exits.get(process)

    def crash(self, actor: Actor, replica: int) -> None:
        self._kill(self.replicas.all[replica])

    def revive(self) -> None:
        for replica in self.replicas.all:
            if not replica.is_listening() and (connection := self._dial(replica)):
                connection.close()
            for worker, _ in workers.ended(self._workers, replica):
                self._queue.record(Step(_SUPERVISOR.on_replica(replica.number), Kind.RESTART, "restart"))
                self._start_workers(replica, [worker])

    def _kill(self, replica: Replica) -> None:
        self._queue.expect_steps()
        replica.kill()
        self.await_stillness()

    def _dial(self, replica: Replica) -> socket.socket | None:
        """One that has died is started again first."""
        connection = replica.dial()
        if connection is None:
            self._queue.record(Step(_SUPERVISOR.on_replica(replica.number), Kind.RESTART, "restart"))
            self._kill(replica)  # its children may have outlived it
            self._boot(replica)
        return connection or replica.dial()

    def _boot(self, replica: Replica) -> None:
        self._start_server(replica)
        self._start_workers(replica, self._workers)
        # Later, one may end over a job. With none to take, it is the command that is wrong.
        for worker, code in () if self._queue.is_recording else workers.ended(self._workers, replica):
            why = f"`{worker.command}` exited with code {code}. A worker must keep running, in the foreground"
            raise self._gap(replica) or ShopBroken(f"The shop does not start: {why}.{self._hint()}", str(replica.log))

    def _start_workers(self, replica: Replica, starting: Sequence[workers.Worker]) -> None:
        for worker in starting:
            self._queue.put_down_to(worker.actor_on(replica))
            self._queue.expect_steps()
            replica.start(worker.name, worker.command, actor=worker.actor_on(replica))
            self._drain(replica)
        actors, end = [worker.actor_on(replica) for worker in starting], self._clock.now + workers.WARM_UP
        while actors and (due := [one for one in self.timers() if one.actor.root in actors and one.due <= end]):
            timer = min(due, key=lambda timer: (timer.due, timer.actor, timer.site))
            self._clock.advance_to(int(timer.due))
            self._queue.put_down_to(timer.actor)
            self.fire(timer)
            self._drain(replica)

    def _start_server(self, replica: Replica) -> None:
        """Its own steps go ahead, and its timers fire, until it is ready. Everyone else's wait."""
        replica.start("start", self._program.start)
        deadline = self._clock.now + _BOOT_TIME
        for _ in range(_MOST_BOOT_STEPS):
            self._drain(replica)
            if self._is_ready(replica):
                return
            report = replica.inspect()
            timer = min(report.timers, key=lambda timer: timer.due, default=None)
            code = report.exits.get("start")
            if not code and timer and timer.due <= deadline:
                self._clock.advance_to(int(timer.due))
                self.fire(timer)
            elif code is not None or not self.stirs():
                break
        raise self._will_not_start(replica)

    def _drain(self, replica: Replica) -> None:
        for _ in range(_MOST_BOOT_STEPS):
            self.replicas.await_stillness(_BOOT_WATCHDOGS)
            waiting = (held for held in self._queue.in_order() if held.step.actor.is_background)
            own = [
                held for held in waiting if held.step.actor.replica == replica.number or not self._queue.is_recording
            ]
            if not own:
                return
            self._queue.release(own[0])
        raise Undecided("The shop never stops working after it starts.", str(replica.log))

    def _is_ready(self, replica: Replica) -> bool:
        path = self._program.ready
        connection = replica.dial()
        if connection is None:
            self._refusal = (
                f"nothing listens on port {self._program.port}. "
                "Pass the shop {port} in `start` or [shop.env], or give the one that it insists on as shop.port"
            )
            return False
        if path is None or self._is_asking:
            connection.close()
        else:
            self._refusal, self._is_asking = f"GET {path} (shop.ready) gets no answer", True
            request = Request("GET", path, (("Host", SHOP_HOST),))
            Exchange(self.replicas.loop, connection, request, lambda response: self._note(path, response))
        self._drain(replica)
        return path is None or not self._refusal

    def _note(self, path: str, response: Response | None) -> None:
        self._is_asking = False
        if response:
            self._refusal = "" if response.status < 400 else f"GET {path} (shop.ready) gives {response.status}"

    def _gap(self, replica: Replica) -> Undecided | None:
        return Undecided(self._queue.log.gaps[0], str(replica.log)) if self._queue.log.gaps else None

    def _will_not_start(self, replica: Replica) -> Exception:
        if gap := self._gap(replica):
            return gap
        code = replica.inspect().exits.get("start")
        why = self._refusal if code is None else f"`{self._program.start}` exited with code {code}"
        return ShopBroken(f"The shop does not start: {why}.{self._hint()}", str(replica.log))
