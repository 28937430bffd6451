"""The engine's end of the keeper, and the two folders that it works in."""

import json
import select
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from tillproof.errors import ShopBroken, Undecided
from tillproof.machine import paths
from tillproof.sandbox.interface import Box, Lost, Mount, Runtime, Sandbox, Spec
from tillproof.sandbox.output import Tail

_AT = "/run/tillproof/db"
_FILE = "shop.sqlite3"
PATH = f"{_AT}/{_FILE}"
"""As the shop sees it."""

_NAME = "The reader of the shop's SQLite file"
_PROGRAM, _HOME = "/run/tillproof/keeper.py", "/run/tillproof/keeper"
_SECONDS = 120
_MOST_BYTES = 64 << 20


class Locked(Undecided):
    def __init__(self) -> None:
        super().__init__("The shop keeps its SQLite file locked while it is idle, so it cannot be observed.")


class Server:
    def __init__(self, sandbox: Sandbox, folder: Path, connection: socket.socket) -> None:
        self.mount = Mount(folder / "live", _AT, writable=True)
        self.kept = folder / "kept"
        """Copies of the file, out of the shop's reach."""
        self._sandbox, self._connection = sandbox, connection
        self._replies = connection.makefile("rb")
        self._is_in_step = True
        self.version: str = self.ask("version")

    def ask(self, question: str, *arguments: object) -> Any:
        """`question` names a method of `Keeper`."""
        line = b""
        # After Ctrl-C or a timeout, the next line could be the answer to an earlier question.
        was_in_step, self._is_in_step = self._is_in_step, False
        try:
            if was_in_step:
                self._connection.sendall(json.dumps([question, *arguments]).encode() + b"\n")
                line = self._replies.readline(_MOST_BYTES)
        except TimeoutError:
            raise Lost(f"The shop's SQLite file could not be read within {_SECONDS} seconds.") from None
        except OSError:
            raise Lost.of(_NAME) from None
        if len(line) == _MOST_BYTES:
            raise Lost(f"What was read from the shop's SQLite file is more than {_MOST_BYTES >> 20} MB.")
        if not line.endswith(b"\n"):
            raise Lost.of(_NAME)
        self._is_in_step = True
        reply = json.loads(line)
        if "locked" in reply:
            raise Locked
        if "refused" in reply:
            raise ShopBroken(reply["refused"])
        return reply["answer"]

    def replace(self, by: Path | None) -> None:
        """The shop's file, and all beside it. No shop may be running."""
        self.ask("close")
        paths.remove(self.mount.source)
        self.mount.source.mkdir()
        file = self.mount.source / _FILE
        if by:
            shutil.copyfile(by, file, follow_symlinks=False)
        else:
            file.touch()
        self._sandbox.hand_over(self.mount.source)


@contextmanager
def running(sandbox: Sandbox, folder: Path) -> Iterator[Server]:
    for name in ("live", "kept"):
        (folder / name).mkdir(parents=True)
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(folder / "door"))
        listener.listen(1)
        sandbox.hand_over(folder)
        places = f"{_HOME}/door", f"{_HOME}/live/{_FILE}", f"{_HOME}/kept"
        spec = Spec(
            ("sh", "-c", 'exec "$TILLPROOF_PYTHON" -I -S "$@"', "sh", _PROGRAM, *places),
            runtime=Runtime.PYTHON,
            mounts=(Mount(folder, _HOME, writable=True),),
            files={_PROGRAM: files(__package__).joinpath("keeper.py").read_bytes()},
        )
        box = stack.enter_context(closing(sandbox.start(spec)))
        connection = stack.enter_context(_accepted(listener, box))
        connection.settimeout(_SECONDS)
        yield Server(sandbox, folder, connection)


def _accepted(listener: socket.socket, box: Box) -> socket.socket:
    log, watch = Tail(), select.poll()
    for file in (listener.fileno(), box.output):
        watch.register(file, select.POLLIN)
    while ready := dict(watch.poll(_SECONDS * 1000)):
        if listener.fileno() in ready:
            return listener.accept()[0]
        if not log.read(box.output):
            break
    raise Lost(f"{_NAME} did not start. It needs Python with its sqlite3 module.", str(log))
