"""One sandbox, with the adapter's host in it."""

import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from tillproof.core.actors import Actor, replica_mark
from tillproof.errors import Undecided
from tillproof.hosting.adapter.host import Host, Report
from tillproof.hosting.program import CA, WATCHDOG_SECONDS, Platform, Program
from tillproof.net.loop import Loop
from tillproof.sandbox.interface import Lost, Mount, Spec, Tree
from tillproof.sandbox.output import Tail
from tillproof.sandbox.stillness import Stillness
from tillproof.services.mail import sink
from tillproof.services.mariadb import server as mariadb
from tillproof.services.postgres import server
from tillproof.services.redis import server as redis
from tillproof.steps.app import Timer

SHARED = "/run/tillproof/shared"
"""One folder that all replicas have, for PHP's sessions."""

_ENGINE = "/run/tillproof/engine"


class Replica:
    def __init__(
        self,
        stack: ExitStack,
        platform: Platform,
        program: Program,
        number: int,
        tree: Tree,
        shared: Mount,
        loop: Loop,
        actor_named: Callable[[str], Actor],
    ) -> None:
        self.number = number
        self.log = Tail()
        self._program, self._loop = program, loop
        self._asked = time.monotonic()
        self._timers: tuple[Timer, ...] = ()
        self._timers_as_of: object = None
        self._probe: socket.socket | None = None
        stack.callback(self._drop_probe)
        folder = platform.new_folder()
        folder.mkdir()
        self._host = stack.enter_context(closing(Host(folder / "grpc", number, actor_named)))
        platform.sandbox.hand_over(folder)
        spec = self._spec(platform, tree, Mount(folder, _ENGINE), shared)
        self.box = stack.enter_context(closing(platform.sandbox.start(spec)))
        loop.watch(self.box.output, self._read_log)
        self._host.connect(self._await_host)
        self.stillness = stack.enter_context(closing(Stillness(self.box)))

    def start(self, name: str, command: str, *, controlled: bool = True, actor: str = "") -> None:
        self._asking().start(name, self._program.fill(command), self._program.env, controlled=controlled, actor=actor)

    def fire(self, timer: Timer) -> None:
        self._asking().fire(timer)

    def kill(self) -> None:
        self._asking().kill()

    def inspect(self) -> Report:
        return self._asking().inspect()

    def timers(self) -> tuple[Timer, ...]:
        """The host is asked only if the program has run since it last was."""
        progress = self.stillness.progress()
        if progress is None or progress != self._timers_as_of:
            self._timers = self.inspect().timers
            self._timers_as_of = progress
        return self._timers

    def dial(self) -> socket.socket | None:
        """None if the shop is not listening."""
        connection = self.box.socket()
        connection.settimeout(WATCHDOG_SECONDS)
        if connection.connect_ex(("127.0.0.1", self._program.port)):
            connection.close()
            return None
        return connection

    def is_listening(self) -> bool:
        """Asks the kernel, where dialling would wake the shop. A port that nobody listens on can be bound."""
        if self._probe is None:
            self._probe = self.box.socket()
            self._probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            self._probe.bind(("127.0.0.1", self._program.port))
        except OSError:
            return True
        self._drop_probe()
        return False

    def _drop_probe(self) -> None:
        if self._probe:
            self._probe.close()
        self._probe = None

    def require_alive(self) -> None:
        if self.box.exit_code() is not None:
            if self.box.overrun:
                raise Undecided(f"The sandbox ended: {self.box.overrun}.", str(self.log))
            raise Lost.of("The adapter", str(self.log))

    def _asking(self) -> Host:
        self._asked, self._timers_as_of = time.monotonic(), None
        return self._host

    def _await_host(self) -> None:
        self._loop.turn()
        self.require_alive()
        if time.monotonic() > self._asked + WATCHDOG_SECONDS:
            raise Undecided("The adapter does not answer.", str(self.log))

    def _read_log(self) -> None:
        if not self.log.read(self.box.output):
            self._loop.forget(self.box.output)

    def _spec(self, platform: Platform, tree: Tree, *mounts: Mount) -> Spec:
        program, adapter, clock = self._program, platform.adapter, platform.clock
        env = {
            "TILLPROOF_CA": CA,
            "TILLPROOF_CLOCK": clock.for_shop.at,
            "TILLPROOF_CLOCK_SECONDS": clock.for_faketime.at,
            "TILLPROOF_ROOTS": ":".join(program.roots),
            "TILLPROOF_PACKAGES": ":".join(program.packages),
            "TILLPROOF_LIBRARIES": ":".join(program.libraries),
            "TILLPROOF_SHARED": SHARED,
            "TILLPROOF_REPLICA": replica_mark(self.number),
            "TILLPROOF_DB_PORT": str(server.PORT),
            "TILLPROOF_REDIS_PORT": str(redis.PORT),
            "TILLPROOF_MYSQL_PORT": str(mariadb.PORT),
            "TILLPROOF_SMTP_PORT": str(sink.PORT),
            **dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"), CA),
        }
        return Spec(
            adapter.argv(f"{_ENGINE}/grpc"),
            env,
            adapter.runtime,
            tree,
            mounts=(*adapter.mounts, clock.for_shop, clock.for_faketime, *program.mounts, *mounts),
            files=program.files,
            hosts=program.hosts,
            limits=program.limits,
            is_served=bool(program.hosts),
        )
