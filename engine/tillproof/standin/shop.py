"""The shop's processes: its setup, its replicas with their workers, its jobs, and its Redis."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tillproof.core.actors import Actor
from tillproof.errors import MachineUnfit, ShopBroken
from tillproof.execution.nextjs import actions
from tillproof.hosting.program import SHOP_HOST, SHOP_PORT
from tillproof.net.http import Exchange
from tillproof.net.loop import LOCALHOST
from tillproof.net.messages import Request, Response
from tillproof.standin import clock, ports, programs, redirection, relay
from tillproof.standin.doors import Doors, listen
from tillproof.standin.settings import Settings
from tillproof.steps.app import Arrived
from tillproof.targets import templates

Process = subprocess.Popen[bytes]

_SECONDS_TO_SET_UP, _SECONDS_TO_START, _SECONDS_TO_END = 1800, 300, 10
_AGEING = (
    "for _, key in ipairs(redis.call('keys', '*')) do local left = redis.call('pttl', key) "
    "if left > 0 then redis.call('pexpire', key, string.format('%d', left - ARGV[1])) end end"
)


class Shop:
    """As much of an `App` as its clients need."""

    def __init__(self, settings: Settings, doors: Doors, beside: Path, scratch: Path) -> None:
        self.settings: Any = settings
        self.replica_count = int(self.settings.replicas)
        self.actor_on: Callable[[int], str] = str
        self.wait_until: Callable[[Callable[[], object], float], bool] = lambda is_so, seconds: False
        """These two are the conductor's."""
        self._doors, self._beside, self._scratch = doors, beside, scratch
        self._doors_of = cache(self._open_doors)
        self._ports = [self.settings.port or port for port in islice(ports.free(), self.replica_count)]
        self._servers: dict[int, Process] = {}
        self._others: dict[int, list[Process]] = defaultdict(list)
        self._jobs: dict[Actor, Process] = {}
        self._host = f"localhost:{self._open_front()}"
        self.url = f"http://{self._host}"

    def set_up(self) -> None:
        redirection.prepare(self.settings.language, self._beside, self._scratch)
        if self._doors.redis:
            self._start_redis(str(self._doors.redis))
        for command in self.settings.setup:
            is_sql = command.endswith(".sql") and " " not in command
            self._finish(self._doors.database.loading(command) if is_sql else command)
        self._name_actions()
        self.revive()

    def revive(self) -> None:
        for replica in [one for one in range(self.replica_count) if one not in self._servers]:
            self._await_end(replica)
            server = self._servers[replica] = self._spawn(self.settings.start, replica)
            with self._doors.services.queue.unrecorded():
                is_up = self.wait_until(partial(self._is_ready, replica, server), _SECONDS_TO_START)
            if not is_up:
                raise ShopBroken("The shop does not start.")
            for number, command in enumerate(self.settings.workers, 1):
                worker = Actor(f"worker:{number}").on_replica(replica)
                self._others[replica].append(self._spawn(command, replica, worker))

    def start_job(self, command: str, actor: Actor) -> Process:
        self._jobs[actor] = self._spawn(command, 0, actor)
        return self._jobs[actor]

    def crash(self, replica: int, actor: Actor) -> None:
        if actor in self._jobs:
            _kill(self._jobs[actor])
        elif replica in self._servers:
            for process in (self._servers.pop(replica), *self._others.pop(replica, ())):
                _kill(process)

    def close(self) -> None:
        for process in (*self._servers.values(), *self._jobs.values(), *chain(*self._others.values())):
            _kill(process)

    def send(self, actor: Actor, replica: int, request: Request, arrived: Arrived) -> None:
        self.revive()
        self._ask(replica, request, arrived)

    def outcome(self, response: Response | None) -> str:
        return str(response.status) if response else "a closed connection"

    def news(self) -> str:
        return ""

    def age_redis(self, span: int) -> None:
        """Its clock cannot be moved, so each key's time to live is shortened."""
        if self._doors.redis:
            with relay.dial(self._doors.redis) as connection, connection.makefile("rb") as replies:
                for number in range(16):
                    connection.sendall(f'SELECT {number}\r\nEVAL "{_AGEING}" 0 {span}\r\n'.encode())
                    replies.readline(), replies.readline()

    def _ask(self, replica: int, request: Request, arrived: Arrived) -> None:
        own = [(name, value.replace(SHOP_HOST, self._host)) for name, value in request.headers]
        headers = own if request.header("host") else [("Host", self._host), *own]
        try:
            connection = socket.create_connection(("localhost", self._ports[replica]))
        except OSError:
            arrived(None)
        else:
            Exchange(self._doors.loop, connection, replace(request, headers=tuple(headers)), arrived)

    def _await_end(self, replica: int) -> None:
        """A killed server outlives its shell for a moment, and would be taken for the new one."""
        deadline = time.monotonic() + _SECONDS_TO_END
        while ports.is_listened_on(self._ports[replica]):
            if time.monotonic() > deadline:
                raise ShopBroken("The shop outlived its crash. Its `start` command must stay in the foreground.")
            time.sleep(0.01)

    def _is_ready(self, replica: int, server: Process) -> bool:
        if server.poll():
            raise ShopBroken(f"The shop does not start: it exited with code {server.poll()}.")
        if self.settings.ready is None:
            return ports.is_listened_on(self._ports[replica])
        answers: list[Response | None] = []
        self._ask(replica, Request("GET", self.settings.ready), answers.append)
        self.wait_until(lambda: answers, _SECONDS_TO_START)
        return any(answer and answer.status < 400 for answer in answers)

    def _open_front(self) -> int:
        """One address for all replicas, as behind a proxy. The shop may call itself there."""
        if self.settings.port:
            if ports.is_listened_on(self.settings.port):
                raise MachineUnfit(f"The shop needs port {self.settings.port}, which is in use. Stop what has it.")
            return int(self.settings.port)
        admit = partial(relay.forward, self._doors.loop, ("localhost", self._ports[0]))
        # A target may have the usual address written into it.
        with suppress(OSError), socket.socket() as probe:
            probe.bind((LOCALHOST, SHOP_PORT))
            probe.close()
            self._doors.loop.serve(socket.socket(), SHOP_PORT, admit)
            return SHOP_PORT
        return listen(self._doors.loop, admit)

    def _open_doors(self, replica: int, actor: Actor | None) -> dict[str, str]:
        return self._doors.opened(lambda: actor or self.actor_on(replica))

    def _spawn(self, command: str, replica: int, actor: Actor | None = None) -> Process:
        values = {**self._doors.services.placeholders, **self._doors_of(replica, actor)}
        values |= {"port": str(self._ports[replica]), "shop.url": self.url}
        env = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "VIRTUAL_ENV") if name in os.environ}
        env |= {"TZ": "UTC"} | {name: templates.fill(value, values) for name, value in self.settings.env.items()}
        env = redirection.added_to(env, values, self._beside, self._scratch)
        env["STAND_IN_SKIPPED"] = str(self._scratch / clock.SKIPPED)
        if self.settings.moves_clock:
            env |= {"LD_PRELOAD": programs.faketime(), "FAKETIME_TIMESTAMP_FILE": str(self._scratch / clock.AHEAD)}
            env |= dict.fromkeys(("FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"), "1")
        return self._start(["sh", "-c", templates.fill(command, values)], env)

    def _start(self, argv: list[str], env: dict[str, str] | None = None) -> Process:
        quiet, root = subprocess.DEVNULL, self._beside.parent
        return subprocess.Popen(argv, cwd=root, env=env, stdin=quiet, stdout=sys.stderr, start_new_session=True)

    def _finish(self, command: str) -> None:
        self._others[-1].append(process := self._spawn(command, 0))
        if not self.wait_until(lambda: process.poll() is not None, _SECONDS_TO_SET_UP) or process.poll():
            raise ShopBroken(f"The shop's setup failed at `{command}`.")

    def _start_redis(self, place: str) -> None:
        argv = ["redis-server", "--port", "0", "--unixsocket", place, "--save", "", "--loglevel", "warning"]
        self._others[-1].append(self._start(list(programs.found(argv))))
        if not self.wait_until(Path(place).exists, _SECONDS_TO_START):
            raise ShopBroken("Redis does not start.")

    def _name_actions(self) -> None:
        """The id of a server action changes with each build of Next.js."""
        flows = (flow for flow in vars(self.settings.flows).values() if isinstance(flow, tuple))
        if requests := [request for flow in flows for request in flow if request.action]:
            file = self._scratch / "actions.json"
            self._start(["node", str(self._beside / "next" / "actions.js"), str(file)]).wait()
            listed = json.loads(file.read_text("utf-8"))
            built = listed and [actions.ServerAction(**one) for one in listed]
            for request in requests:
                action = actions.the_one(f"A flow calls the server action `{request.action}`", request.action, built)
                request.route = request.route or templates.literal(action.page)
                request.headers = {actions.ID_HEADER: action.id, **request.headers}


def _kill(process: Process) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
