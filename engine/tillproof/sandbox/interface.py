"""What the engine asks of any sandbox."""

import socket
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from tillproof.errors import Undecided
from tillproof.machine.cache import Cache

SHOP = "/shop"
"""Where a tree appears, and where commands start."""
VENV = ".venv"
"""In a Python shop's tree. It leads the PATH."""
DOWNLOADS = ".tillproof-downloads"
"""In a tree while it is installed, for package managers' caches. /tmp is small, and no link can lead from it."""
FAKETIME = "/opt/runtime/libfaketime.so.1"
TOOLS_PYTHON = "TILLPROOF_TOOLS_PYTHON"
"""The variable that names the interpreter, where Python is among a command's tools."""
PHP_LIBRARIES = "/opt/runtime/php"
OUTSIDE_ADDRESS = "11.0.0.1"
"""Of the outside hosts, on a sandbox's own loopback. Shops refuse to call a private or reserved address."""


class Lost(Undecided):
    """A part of tillproof has gone, so the search cannot go on."""

    @classmethod
    def of(cls, part: str, log: str = "") -> "Lost":
        return cls(f"{part} stopped. Something killed it, or the machine ran out of memory. Try again.", log)


class Runtime(StrEnum):
    """The programs that a command needs. Each has git too. TILLPROOF_PYTHON names Python's own interpreter."""

    NODE = "node"
    PYTHON = "python"
    PHP = "php"
    POSTGRES = "postgres"
    REDIS = "redis"
    MARIADB = "mariadb"


@dataclass(frozen=True)
class Limits:
    memory_mb: int = 4096
    processes: int = 1024
    """Threads count too."""
    disk_mb: int = 8192


@dataclass(frozen=True)
class Mount:
    source: Path
    at: str
    writable: bool = False


@dataclass(frozen=True)
class Tree:
    """A copy of a shop's files, as layers from the bottom up. Writes go to the last one."""

    layers: tuple[Path, ...]


@dataclass(frozen=True)
class Spec:
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    runtime: Runtime | None = None
    tree: Tree | None = None
    mounts: tuple[Mount, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    hosts: tuple[str, ...] = ()
    """Names that resolve to `OUTSIDE_ADDRESS`, which it has once it has given a socket."""
    online: bool = False
    limits: Limits = Limits()
    is_served: bool = False
    """The engine listens on its loopback, so it can make the engine's memory grow."""
    path: tuple[str, ...] = ()
    """Folders that come before the runtime's own on the PATH."""
    tools: tuple[Runtime, ...] = ()
    """Other runtimes, whose programs follow on the PATH. Of a server, only its client is sure to be there."""


@dataclass(frozen=True)
class Toolchain:
    """What a shop's commands get beyond the sandbox's own runtime: another version of it, and package managers."""

    mounts: tuple[Mount, ...] = ()
    path: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    online_env: Mapping[str, str] = field(default_factory=dict)
    offline_env: Mapping[str, str] = field(default_factory=dict)
    editions: tuple[str, ...] = ()
    """Of the cache's entries that it mounts."""

    @property
    def fingerprint(self) -> str:
        return "" if self == Toolchain() else f" {self}"

    def then(self, other: "Toolchain") -> "Toolchain":
        """The other's programs hide this one's."""
        return Toolchain(
            (*self.mounts, *other.mounts),
            (*other.path, *self.path),
            {**self.env, **other.env},
            {**self.online_env, **other.online_env},
            {**self.offline_env, **other.offline_env},
            (*self.editions, *other.editions),
        )

    def added_to(self, spec: Spec) -> Spec:
        env = {**self.env, **(self.online_env if spec.online else self.offline_env), **spec.env}
        return replace(spec, env=env, mounts=(*self.mounts, *spec.mounts), path=(*spec.path, *self.path))


class Box(Protocol):
    """One running sandbox."""

    @property
    def output(self) -> int:
        """A pipe that carries all that it prints, and ends when it does."""

    @property
    def overrun(self) -> str | None:
        """Which limit it was killed for, if any."""

    def exit_code(self, *, wait: bool = False) -> int | None: ...

    def processes(self) -> Path:
        """A procfs that lists its processes and no others."""

    def syscall(self, thread: str) -> bytes | None:
        """A thread's `syscall` file, given as PID/task/TID. None where reading it is not allowed."""

    def socket(self, kind: socket.SocketKind = ...) -> socket.socket:
        """A new socket on its loopback."""

    def close(self) -> None:
        """Returns once every process in it is dead."""


class Sandbox(Protocol):
    cache: Cache
    """It stays open as long as the sandbox does, so nothing is removed from under a box."""
    toolchains: defaultdict[Runtime | None, Toolchain]
    """Each is added to every Spec of its runtime."""

    def start(self, spec: Spec) -> Box: ...

    def fingerprint(self, runtime: Runtime) -> str:
        """Changes when the runtime or its toolchain does, and with it what an install would give."""

    def close(self) -> None: ...

    def branch(self, tree: Tree, folder: Path) -> Tree:
        """A throwaway copy of a tree that nothing writes to any more, kept in a new folder."""

    def hand_over(self, folder: Path) -> None:
        """Lets sandboxes write to a folder of ours, and to all that is in it."""
