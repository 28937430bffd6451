"""One sandbox, with the adapter's host in it."""

import socket
import time
from contextlib import ExitStack, closing

from tillproof.errors import Undecided
from tillproof.hosting.adapter.host import Host, Report, Timer
from tillproof.hosting.program import CA, SHOP_PORT, SMTP_PORT, WATCHDOG_SECONDS, Premises
from tillproof.net.loop import Loop
from tillproof.sandbox.interface import SHOP, Lost, Mount, Spec, Tree
from tillproof.sandbox.output import Tail
from tillproof.sandbox.stillness import Stillness
from tillproof.services.postgres import server
from tillproof.steps.queue import Board

SHARED = "/run/tillproof/shared"
"""One folder that all replicas have, for PHP's sessions."""

_ENGINE = "/run/tillproof/engine"


def mark_of(number: int) -> str:
    """What ends the names of a replica's background actors."""
    return f"@{number + 1}" if number else ""


class Replica:
    def __init__(
        self, stack: ExitStack, shop: Premises, number: int, tree: Tree, shared: Mount, loop: Loop, board: Board
    ) -> None:
        self.number = number
        self.log = Tail()
        self._premises, self._loop, self._board = shop, loop, board
        self._asked = time.monotonic()
        self._probe: socket.socket | None = None
        stack.callback(self._drop_probe)
        folder = shop.new_folder()
        folder.mkdir()
        self._host = stack.enter_context(closing(Host(folder / "grpc", number)))
        shop.sandbox.hand_over(folder)
        self.box = stack.enter_context(closing(shop.sandbox.start(self._spec(tree, Mount(folder, _ENGINE), shared))))
        loop.watch(self.box.output, self._read_log)
        self._host.connect(self._await_host)
        self.stillness = stack.enter_context(closing(Stillness(self.box)))

    def start(self, name: str, command: str, *, controlled: bool = True, actor: str = "") -> None:
        self._moving().start(name, *self._premises.command(command), controlled=controlled, actor=actor)

    def fire(self, timer: Timer) -> None:
        self._moving().fire(timer)

    def kill(self) -> None:
        self._moving().kill()

    def inspect(self) -> Report:
        self._asked = time.monotonic()
        return self._host.inspect()

    def dial(self) -> socket.socket | None:
        """None if the shop is not listening."""
        connection = self.box.socket()
        connection.settimeout(WATCHDOG_SECONDS)
        if connection.connect_ex(("127.0.0.1", SHOP_PORT)):
            connection.close()
            return None
        return connection

    def is_listening(self) -> bool:
        """Asks the kernel, where dialling would wake the shop. A port that nobody listens on can be bound."""
        if self._probe is None:
            self._probe = self.box.socket()
            self._probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            self._probe.bind(("127.0.0.1", SHOP_PORT))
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

    def _moving(self) -> Host:
        self._board.is_still = False
        self._asked = time.monotonic()
        return self._host

    def _await_host(self) -> None:
        self._loop.turn()
        self.require_alive()
        if time.monotonic() > self._asked + WATCHDOG_SECONDS:
            raise Undecided("The adapter does not answer.", str(self.log))

    def _read_log(self) -> None:
        if not self.log.read(self.box.output):
            self._loop.forget(self.box.output)

    def _spec(self, tree: Tree, *mounts: Mount) -> Spec:
        shop = self._premises
        env = {
            "TILLPROOF_CA": CA,
            "TILLPROOF_CLOCK": shop.clock.for_shop.at,
            "TILLPROOF_CLOCK_SECONDS": shop.clock.for_faketime.at,
            "TILLPROOF_ROOTS": SHOP,
            "TILLPROOF_PACKAGES": "",
            "TILLPROOF_SHARED": SHARED,
            "TILLPROOF_REPLICA": mark_of(self.number),
            "TILLPROOF_DB_PORT": str(server.PORT),
            "TILLPROOF_SMTP_PORT": str(SMTP_PORT),
            **dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"), CA),
        }
        shown = (*shop.adapter.mounts, shop.clock.for_shop, shop.clock.for_faketime, *mounts)
        return shop.furnished(Spec(shop.adapter.argv(f"{_ENGINE}/grpc"), env, shop.adapter.runtime, tree, shown))
