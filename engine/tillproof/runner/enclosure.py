"""One sandbox with the adapter's host in it, and the engine's servers listening on its loopback."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from tillproof.adapter.host import Host, Report, Timer
from tillproof.database import observer, server
from tillproof.database.gate import Gate
from tillproof.errors import Undecided
from tillproof.net import dns
from tillproof.net.loop import Loop
from tillproof.net.mail import MailSink
from tillproof.providers.server import ProviderServer
from tillproof.runner.journal import Journal
from tillproof.runner.workshop import SHOP_PORT, SMTP_PORT, Workshop
from tillproof.sandbox import installs
from tillproof.sandbox.interface import SHOP, Mount, Spec, Tree
from tillproof.sandbox.output import Tail
from tillproof.sandbox.stillness import Stillness
from tillproof.targets import source, templates

WATCHDOG_SECONDS = 120
"""Real time is only a watchdog: this long without stillness gives UNKNOWN."""

_CA = "/run/tillproof/ca.pem"
_ENGINE = "/run/tillproof/engine"
_SHORTEST_NAP, _LONGEST_NAP = 0.0001, 0.02
_LOCK_NAP = 0.0003


class Enclosure:
    def __init__(self, stack: ExitStack, shop: Workshop, tree: Tree, journal: Journal) -> None:
        self.log = Tail()
        self._workshop, self._board = shop, journal.board
        self._stillness: Stillness | None = None
        self._deadline = time.monotonic() + WATCHDOG_SECONDS

        folder = shop.new_folder()
        folder.mkdir()
        self._host = stack.enter_context(closing(Host(folder / "grpc")))
        shop.sandbox.hand_over(folder)
        stack.callback(shop.postgres.disconnect_shop)
        self.loop = stack.enter_context(closing(Loop()))
        self._box = stack.enter_context(closing(shop.sandbox.start(self._spec(tree, Mount(folder, _ENGINE)))))
        self.loop.watch(self._box.output, self._read_log)
        self._host.connect(self._await_host)
        self._stillness = stack.enter_context(closing(Stillness(self._box.processes())))

        locks = stack.enter_context(shop.postgres.connect(database=server.ADMIN))
        shared = (self.loop, journal.board, shop.tls)
        self._gate = Gate(*shared, shop.postgres.socket, partial(observer.blockers, locks), journal.statements)
        provider = ProviderServer(*shared, shop.provider, journal.moment, journal.calls)
        mail = MailSink(*shared, journal.mails)
        for port, admit in ((server.PORT, self._gate.admit), (443, provider.admit), (SMTP_PORT, mail.admit)):
            self.loop.serve(self._box.socket(), port, admit)
        dns.refuse_names(self.loop, self._box.socket(socket.SOCK_DGRAM), journal.refused_hosts)

    def start(self, name: str, command: str, *, controlled: bool = True, actor: str = "") -> None:
        settings = self._workshop.settings
        env = {key: templates.fill(value, settings) for key, value in self._workshop.target.spec.shop.env.items()}
        self._expect_movement()
        self._host.start(name, templates.fill(command, settings), env, controlled=controlled, actor=actor)

    def fire(self, timer: Timer) -> None:
        self._expect_movement()
        self._host.fire(timer)

    def inspect(self) -> Report:
        self._deadline = time.monotonic() + WATCHDOG_SECONDS
        return self._host.inspect()

    @property
    def holds_a_transaction(self) -> bool:
        return self._gate.holds_a_transaction

    def dial(self) -> socket.socket | None:
        """None if the shop is not listening."""
        connection = self._box.socket()
        connection.settimeout(WATCHDOG_SECONDS)
        if connection.connect_ex(("127.0.0.1", SHOP_PORT)):
            connection.close()
            return None
        return connection

    def await_stillness(self, seconds: float = WATCHDOG_SECONDS) -> None:
        """Returns once nothing can move without us."""
        self._deadline = time.monotonic() + seconds
        nap = 0.0
        while True:
            self._check(seconds)
            if self.loop.turn(nap):
                nap = 0
            elif self._is_still(patient=nap > _LOCK_NAP):
                return
            else:
                nap = min(max(nap * 1.3, _SHORTEST_NAP), _LONGEST_NAP)

    def _is_still(self, *, patient: bool) -> bool:
        # Most statements answer within the first naps, which spares us asking about locks.
        if self._gate.is_busy and not (patient and self._gate.only_waits_for_locks()):
            return False
        assert self._stillness
        # The sockets come last: a process may have written to one just before it slept.
        return self._stillness.is_still() and not self.loop.turn() and not self._gate.probe_listeners()

    def _expect_movement(self) -> None:
        self._board.is_still = False
        self._deadline = time.monotonic() + WATCHDOG_SECONDS

    def _await_host(self) -> None:
        while self.loop.turn():
            self._check(WATCHDOG_SECONDS)
        self._check(WATCHDOG_SECONDS)

    def _check(self, seconds: float) -> None:
        if self._box.exit_code() is not None:
            raise Undecided(f"The sandbox ended: {self._box.overrun or 'the adapter stopped'}.", str(self.log))
        if time.monotonic() > self._deadline:
            raise Undecided(
                f"The shop did not come to rest within {seconds:.0f} seconds: {self._mover()}.", str(self.log)
            )

    def _mover(self) -> str:
        if self._stillness is None:
            return "the adapter did not start"
        if self._gate.is_busy:
            return "a statement is still running"
        return f"`{self._stillness.culprit()}` keeps running, or sleeps on real time"

    def _read_log(self) -> None:
        if not self.log.read(self._box.output):
            self.loop.forget(self._box.output)

    def _spec(self, tree: Tree, engine: Mount) -> Spec:
        shop = self._workshop
        roots = [f"{SHOP}/{folder}" for folder in shop.target.spec.source.package_folders] + [SHOP]
        env = {
            "TILLPROOF_CA": _CA,
            "TILLPROOF_CLOCK": shop.clock.for_shop.at,
            "TILLPROOF_ROOTS": ":".join(roots),
            "TILLPROOF_DB_PORT": str(server.PORT),
            "TILLPROOF_SMTP_PORT": str(SMTP_PORT),
            **dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"), _CA),
        }
        return Spec(
            argv=shop.adapter.argv(f"{_ENGINE}/grpc"),
            env=env,
            programs=installs.tools(),
            tree=tree,
            mounts=(*shop.adapter.mounts, shop.clock.for_shop, engine),
            files={_CA: shop.trusted},
            hosts=tuple(shop.provider.hosts),
            limits=source.limits_of(shop.target),
        )


@contextmanager
def enclosed(workshop: Workshop, tree: Tree, journal: Journal) -> Iterator[Enclosure]:
    with ExitStack() as stack:
        yield Enclosure(stack, workshop, tree, journal)
