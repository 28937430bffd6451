"""Asks the kernel whether a sandbox's processes have stopped moving. docs/contributing/hosting.md gives the method."""

import os
import platform
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tillproof.errors import MachineUnfit
from tillproof.sandbox.interface import Box

SHORT_WAIT_MS = 50
"""A wait this short is about to end by itself. Longer ones are housekeeping: some drivers wake every 100 ms."""


@dataclass(frozen=True)
class _Syscalls:
    sleeps: frozenset[int]
    millisecond_timeout: dict[int, int]
    """Syscall number to the position of its timeout argument."""
    futex: int


_SYSCALLS = {
    "x86_64": _Syscalls(frozenset({35, 230}), {7: 2, 232: 3, 281: 3}, 202),
    "aarch64": _Syscalls(frozenset({101, 115}), {22: 3}, 98),
}
_RESTING = b"SZX"
_MOST_OPEN = 400


class Stillness:
    def __init__(self, box: Box) -> None:
        if platform.machine() not in _SYSCALLS:
            raise MachineUnfit(f"tillproof runs on x86-64 and arm64 Linux, not on {platform.machine()}.")
        if not Path("/proc/self/schedstat").exists():
            raise MachineUnfit("This kernel has no /proc/PID/schedstat. Use one built with CONFIG_SCHED_INFO.")
        self._syscalls = _SYSCALLS[platform.machine()]
        self._procfs = os.open(box.processes(), os.O_RDONLY | os.O_DIRECTORY)
        self._box = box
        self._at_rest: dict[str, bytes] = {}
        self._known: list[str] = []
        self._restless = ""
        self._open: dict[str, int] = {}

    def close(self) -> None:
        self._forget_files()
        os.close(self._procfs)

    def is_still(self) -> bool:
        """True if every thread slept through two readings, and none will wake by itself soon."""
        with suppress(FileNotFoundError, ProcessLookupError):
            if self._restless and not self._is_asleep(self._restless):
                return False
        try:
            first = {thread: self._read(f"{thread}/schedstat") for thread in self._known}
            # A thread that has not run since it was last at rest is in the same system call, and has started no other.
            ran = [thread for thread, counters in first.items() if self._at_rest.get(thread) != counters]
            for thread in ran:
                if not self._is_asleep(thread) or self._will_wake(thread):
                    self._restless = thread
                    return False
            if ran or not self._known:
                self._known = self._threads(unchanged=set(map(_process, self._known)) - set(map(_process, ran)))
            if self._counters() != first:
                return False
        except (FileNotFoundError, ProcessLookupError):
            self._forget_files()
            self._known = []
            return False  # a thread ended while we read
        self._at_rest = first
        return True

    def progress(self) -> dict[str, bytes] | None:
        """Stays the same until a process other than the adapter's host runs. None if one has, since it was still."""
        host = min(map(_process, self._at_rest), key=int, default="")
        others = {thread: counters for thread, counters in self._at_rest.items() if _process(thread) != host}
        with suppress(FileNotFoundError, ProcessLookupError):
            if others and all(self._read(f"{thread}/schedstat") == counters for thread, counters in others.items()):
                return others
        return None

    def cpu_seconds(self) -> float:
        """Of the threads that are alive. A busy machine does not add to it, as it does to real time."""
        total = 0
        with suppress(OSError):
            for thread in self._threads():
                with suppress(OSError, IndexError):
                    total += int(self._read(f"{thread}/schedstat").split()[0])
        return total / 1e9

    def culprit(self) -> str:
        """The command that last kept the sandbox from being still."""
        with suppress(OSError):
            if self._restless:
                return self._read(f"{self._restless}/cmdline").replace(b"\0", b" ").decode(errors="replace").strip()
        return "a process"

    def _counters(self) -> dict[str, bytes] | None:
        found = {}
        for thread in self._known:
            if not self._is_asleep(thread):
                self._restless = thread
                return None
            found[thread] = self._read(f"{thread}/schedstat")
        return found

    def _threads(self, unchanged: Container[str] = ()) -> list[str]:
        """The threads of `unchanged` processes are those that were known."""
        threads = [thread for thread in self._known if _process(thread) in unchanged]
        for pid in filter(str.isdigit, os.listdir(self._procfs)):  # noqa: PTH208
            if pid == "1" or pid in unchanged:  # the first is the sandbox's own, which only reaps and answers us
                continue
            tasks = os.open(f"{pid}/task", os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._procfs)
            try:
                threads += [f"{pid}/task/{tid}" for tid in os.listdir(tasks)]  # noqa: PTH208
            finally:
                os.close(tasks)
        return threads

    def _is_asleep(self, thread: str) -> bool:
        stat = self._read(f"{thread}/stat")
        return bool(stat) and stat[stat.rindex(b")") + 2] in _RESTING

    def _will_wake(self, thread: str) -> bool:
        pid, _, tid = thread.split("/")
        if (line := self._box.syscall(thread)) is None:
            return False  # a zombie
        words = line.split()
        if not words or words[0] == b"running":
            return True
        number, arguments = int(words[0]), [int(word, 16) for word in words[1:]]
        if number in self._syscalls.millisecond_timeout:
            # A C int, so "for ever" (-1) reads as a huge number.
            return arguments[self._syscalls.millisecond_timeout[number]] & 0xFFFFFFFF <= SHORT_WAIT_MS
        # Runtimes park their helper threads in timed futex waits. On a main thread, it is a sleep.
        timed_futex = number == self._syscalls.futex and pid == tid and arguments[3] != 0
        return number in self._syscalls.sleeps or timed_futex

    def _read(self, name: str) -> bytes:
        """Files stay open, since opening one costs as much as reading it."""
        if name not in self._open:
            if len(self._open) >= _MOST_OPEN:
                self._forget_files()
            self._open[name] = os.open(name, os.O_RDONLY, dir_fd=self._procfs)
        return os.pread(self._open[name], 512, 0)

    def _forget_files(self) -> None:
        while self._open:
            os.close(self._open.popitem()[1])


def _process(thread: str) -> str:
    return thread.partition("/")[0]
