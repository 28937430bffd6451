"""One running container. We talk to its first process, sandboxes/docker/init.py, and not through Docker's API."""

import os
import select
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from docker.errors import DockerException
from docker.models.containers import Container

from tillproof.errors import MachineUnfit, Undecided
from tillproof.machine import paths
from tillproof.sandbox import contents, guard
from tillproof.sandbox.interface import Lost, Spec

_SECONDS = 60
_KILLED = 137


class DockerBox:
    def __init__(self, folder: Path, spec: Spec, launch: Callable[[Path], Container]) -> None:
        self._cleanup = ExitStack()
        self._code: int | None = None
        try:
            self._connect(folder, launch)
            self._guard = guard.of_box(spec, self.processes(), self._kill)
            self._cleanup.callback(self._guard.stop)
        except BaseException:
            self.close()
            raise

    def _connect(self, folder: Path, launch: Callable[[Path], Container]) -> None:
        folder.mkdir()
        self._cleanup.callback(paths.remove, folder)
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(str(folder / "control"))
            (folder / "control").chmod(0o666)
            listener.listen(1)
            listener.settimeout(_SECONDS)
            self._cleanup.callback(_remove, launch(folder / "control"))
            try:
                self._control = self._cleanup.enter_context(listener.accept()[0])
            except TimeoutError:
                raise MachineUnfit(
                    "A container started, but cannot reach us. Docker must run on this kernel."
                ) from None
        self._control.settimeout(_SECONDS)
        (self.output, printing), (self._status, telling) = os.pipe(), os.pipe()
        for ours in (self.output, self._status):
            self._cleanup.callback(os.close, ours)
        try:
            if contents.is_root():
                os.fchown(printing, contents.NOBODY, contents.NOBODY)  # or the shop could not open /dev/stdout
            self._procfs = self._ask(b"start", printing, telling)[1][0]
        finally:
            os.close(printing)
            os.close(telling)
        self._cleanup.callback(os.close, self._procfs)

    @property
    def overrun(self) -> str | None:
        return self._guard.overrun

    def exit_code(self, *, wait: bool = False) -> int | None:
        watch = select.poll()
        watch.register(self._status)
        if self._code is None and watch.poll(None if wait else 0):
            self._code = int(os.read(self._status, 8) or _KILLED)
        return self._code

    def processes(self) -> Path:
        return Path(f"/proc/self/fd/{self._procfs}")

    def syscall(self, thread: str) -> bytes | None:
        """Asked of the container's first process, since Yama lets only an ancestor read it."""
        answer = self._ask(b"syscall " + thread.encode())[0]
        return None if answer == b"denied" else answer

    def socket(self, kind: socket.SocketKind = socket.SOCK_STREAM) -> socket.socket:
        return socket.socket(fileno=self._ask(b"socket %d" % kind)[1][0])

    def close(self) -> None:
        self._cleanup.close()

    def _ask(self, question: bytes, *descriptors: int) -> tuple[bytes, list[int]]:
        with suppress(OSError):
            socket.send_fds(self._control, [question], descriptors)
            answer, given, _, _ = socket.recv_fds(self._control, 512, 1)
            if answer:
                return answer, given
        if hasattr(self, "_guard") and self.overrun:
            raise Undecided(f"The sandbox ended: {self.overrun}.")
        raise Lost.of("The sandbox's container")

    def _kill(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)


def _remove(container: Container) -> None:
    """It removes itself once its control socket is closed. Its overlay must be gone before the files are used again."""
    with suppress(DockerException, OSError):
        try:
            container.wait(condition="removed", timeout=_SECONDS)
        except OSError:
            container.remove(force=True, v=True)
