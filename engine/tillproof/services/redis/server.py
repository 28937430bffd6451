"""A private Redis, in a sandbox of its own. Only the engine can see its socket. It lasts for a whole command."""

import select
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tillproof.errors import MachineUnfit
from tillproof.sandbox.interface import FAKETIME, Box, Mount, Runtime, Sandbox, Spec
from tillproof.sandbox.output import Tail
from tillproof.services.redis import resp
from tillproof.services.redis.connection import Connection
from tillproof.services.redis.keyspace import Dump, Keyspace

PORT = 6379
MOST_MEGABYTES = 256

_START_SECONDS = 120
_SAVED = "redis"
_SETTINGS = {
    "port": "0",
    "unixsocket": "/redis/socket",
    "unixsocketperm": "777",
    "dir": "/tmp",
    "save": "",
    "logfile": "",
    "loglevel": "warning",
    "maxmemory": f"{MOST_MEGABYTES}mb",
    "hz": "1",
}


class Redis:
    def __init__(self, address: str, watchdog_seconds: int, fingerprint: str) -> None:
        self.fingerprint = fingerprint
        self._address, self._watchdog_seconds = address, watchdog_seconds
        self._own = self.connect()
        self.keyspace = Keyspace(self._own)
        self._starting_state: tuple[list[Dump], bytes] = [], b""

    def connect(self) -> Connection:
        return Connection(self._address, self._watchdog_seconds)

    def close(self) -> None:
        self._own.close()

    def seconds(self) -> int:
        return int(self._own.ask(b"TIME").items[0].text)

    def empty(self) -> None:
        self.keyspace.start_over()

    def keep_as_starting_state(self) -> None:
        self._starting_state = self.keyspace.dump(), self.keyspace.dump_functions()

    def restore_starting_state(self) -> None:
        self.keyspace.start_over(*self._starting_state)

    def save(self, folder: Path) -> None:
        keys = [(b"%d" % one.place[0], one.place[1], b"%d" % one.life, one.payload) for one in self.keyspace.dump()]
        records = [(self.keyspace.dump_functions(),), *keys]
        (folder / _SAVED).write_bytes(b"".join(resp.command(record).raw for record in records))

    def load(self, folder: Path) -> None:
        (functions,), *keys = map(resp.words_of, resp.Framer().feed((folder / _SAVED).read_bytes()))
        dumps = [Dump((int(database), key), int(life), payload) for database, key, life, payload in keys]
        self.keyspace.start_over(dumps, functions)


@contextmanager
def running(sandbox: Sandbox, folder: Path, clock: Mount, watchdog_seconds: int) -> Iterator[Redis]:
    """`clock` is a file that holds the time. It stands still between the engine's moves, and so does Redis's."""
    folder.mkdir()
    sandbox.hand_over(folder)
    with closing(sandbox.start(_spec(folder, clock))) as box:
        _await(address := str(folder / "socket"), box)
        with closing(Redis(address, watchdog_seconds, sandbox.fingerprint(Runtime.REDIS))) as redis:
            if redis.seconds() != int(float(clock.source.read_text())):
                raise MachineUnfit(
                    "This build of Redis does not follow the virtual clock. Use Debian's or conda-forge's."
                )
            yield redis


def _spec(folder: Path, clock: Mount) -> Spec:
    script = 'LD_PRELOAD="$0" exec redis-server "$@"'
    settings = [word for name, value in _SETTINGS.items() for word in (f"--{name}", value)]
    frozen = {"FAKETIME_TIMESTAMP_FILE": clock.at, "FAKETIME_FMT": "%s", "FAKETIME_NO_CACHE": "1"}
    return Spec(
        argv=("sh", "-c", script, FAKETIME, *settings),
        env={**frozen, "DONT_FAKE_MONOTONIC": "1"},
        runtime=Runtime.REDIS,
        mounts=(Mount(folder, "/redis", writable=True), clock),
    )


def _await(address: str, box: Box) -> None:
    tail = Tail()
    watch = select.poll()
    watch.register(box.output)
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline and (not watch.poll(10) or tail.read(box.output)):
        with socket.socket(socket.AF_UNIX) as probe:
            if not probe.connect_ex(address):
                return
    raise MachineUnfit("The private Redis did not start.", str(tail))
