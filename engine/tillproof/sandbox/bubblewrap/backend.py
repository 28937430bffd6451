"""The bubblewrap backend."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

from tillproof.errors import MachineUnfit, Undecided
from tillproof.machine import programs
from tillproof.machine.cache import Cache
from tillproof.sandbox import contents, guard
from tillproof.sandbox.bubblewrap import profile, socket_maker
from tillproof.sandbox.copies import Copies, mounts_overlays
from tillproof.sandbox.interface import OUTSIDE_ADDRESS, Lost, Runtime, Spec, Toolchain
from tillproof.sandbox.output import run

_DEATH_SECONDS = 30


class Bubblewrap(Copies):
    def __init__(self, scratch: Path, cache: Cache) -> None:
        self.cache = cache
        self.toolchains: defaultdict[Runtime | None, Toolchain] = defaultdict(Toolchain)
        probe = run(self, Spec(("true",)))
        if probe.code:
            raise MachineUnfit(
                "bubblewrap cannot make a sandbox here. As an ordinary user it needs user namespaces: allow them "
                "(on Ubuntu, with an AppArmor profile for bwrap), or run as root. A container needs --privileged.",
                probe.log,
            )
        self.overlays = mounts_overlays(self, scratch / "probe")

    def start(self, spec: Spec) -> "_Box":
        return _Box(self.toolchains[spec.runtime].added_to(spec))

    def fingerprint(self, runtime: Runtime) -> str:
        program = profile.programs_of(runtime)[0]
        return f"{program} {program.stat().st_size}{self.toolchains[runtime].fingerprint}"

    def close(self) -> None:
        """Nothing outlives its boxes."""


class _Box:
    def __init__(self, spec: Spec) -> None:
        self._cleanup = ExitStack()
        self._control: socket.socket | None = None
        self._guard: guard.Guard | None = None
        self._has_joined = False
        self._addresses = [OUTSIDE_ADDRESS] if spec.hosts and not spec.online else []
        self._pid = 0
        try:
            self._launch(spec)
        except BaseException:
            self.close()
            raise

    def _launch(self, spec: Spec) -> None:
        group = self._process_group()
        self.output, printing = os.pipe()
        self._cleanup.callback(os.close, self.output)
        info, telling = os.pipe()
        passed = [printing, telling]
        with os.fdopen(info) as told:
            try:
                if contents.is_root():
                    os.fchown(printing, contents.NOBODY, contents.NOBODY)  # or the shop could not open /dev/stdout
                argv = [str(programs.need(programs.BUBBLEWRAP)), "--info-fd", str(telling), *profile.arguments(spec)]
                for name, content in profile.files(spec).items():
                    passed.append(_in_memory(content))
                    argv += ["--perms", "0444", "--ro-bind-data", str(passed[-1]), name]
                self._process = subprocess.Popen(
                    [*argv, "--remount-ro", "/", "--remount-ro", "/dev", "--chdir", "/", *profile.command(spec)],
                    stdin=subprocess.DEVNULL,
                    stdout=printing,
                    stderr=printing,
                    pass_fds=passed[1:],
                    env={"PATH": "/usr/bin:/bin"},
                    # Ctrl-C must reach only the engine, which takes things down in order.
                    process_group=group,
                )
                self._cleanup.callback(self._process.wait)
                self._cleanup.callback(self._process.kill)
            finally:
                for descriptor in passed:
                    os.close(descriptor)
            # Nothing is told if bubblewrap fails early; its output then says why.
            with suppress(json.JSONDecodeError, ProcessLookupError):
                self._pid = json.loads(told.read())["child-pid"]
                self._init = os.pidfd_open(self._pid)
                self._cleanup.callback(os.close, self._init)
                self._cleanup.callback(self._kill)
                self._guard = guard.of_box(spec, Path(f"/proc/{self._pid}/root/proc"), self._kill)
                self._cleanup.callback(self._guard.stop)

    def _process_group(self) -> int:
        """A process group that is killed when we end. `--die-with-parent` holds only once the sandbox is made."""
        reaper = subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0)
        self._cleanup.callback(reaper.communicate)
        return reaper.pid

    @property
    def overrun(self) -> str | None:
        return self._guard.overrun if self._guard else None

    def exit_code(self, *, wait: bool = False) -> int | None:
        return self._process.wait() if wait else self._process.poll()

    def processes(self) -> Path:
        """Held open, so that the path stays good if the sandbox dies."""
        try:
            procfs = os.open(f"/proc/{self._pid}/root/proc", os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            raise self._ended() from None
        self._cleanup.callback(os.close, procfs)
        return Path(f"/proc/self/fd/{procfs}")

    def syscall(self, thread: str) -> bytes | None:
        try:
            file = os.open(f"/proc/{self._pid}/root/proc/{thread}/syscall", os.O_RDONLY)
            try:
                return os.read(file, 512)
            finally:
                os.close(file)
        except PermissionError:
            return None

    def socket(self, kind: socket.SocketKind = socket.SOCK_STREAM) -> socket.socket:
        if self._control is None:
            self._control, theirs = socket.socketpair()
            with theirs:
                argv = [sys.executable, "-I", "-S", socket_maker.__file__, str(self._pid), *self._addresses]
                process = subprocess.Popen(
                    argv, stdin=theirs.fileno(), stderr=subprocess.DEVNULL, start_new_session=True
                )
            self._cleanup.callback(process.wait)
            self._cleanup.callback(self._control.close)
        descriptors: list[int] = []
        with suppress(ConnectionError):
            self._control.send(bytes([kind]))
            _, descriptors, _, _ = socket.recv_fds(self._control, 1, 1)
        if descriptors:
            self._has_joined = True
            return socket.socket(fileno=descriptors[0])
        if self._has_joined or not Path(f"/proc/{self._pid}/ns/net").exists():
            raise self._ended()
        raise MachineUnfit("The engine could not join the sandbox's network. Allow setns, or run as root.")

    def close(self) -> None:
        self._cleanup.close()

    def _ended(self) -> Undecided:
        return Undecided(f"The sandbox ended: {self.overrun}.") if self.overrun else Lost.of("The sandbox")

    def _kill(self) -> None:
        """The kernel lets a namespace's first process end only after all the others."""
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._init, signal.SIGKILL)
        watch = select.poll()
        watch.register(self._init)
        watch.poll(_DEATH_SECONDS * 1000)


def _in_memory(content: bytes) -> int:
    descriptor = os.memfd_create("tillproof")
    os.pwrite(descriptor, content, 0)
    return descriptor
