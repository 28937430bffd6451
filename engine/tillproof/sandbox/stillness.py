"""Asks the kernel whether a sandbox's processes have stopped moving. docs/contributing/hosting.md gives the method."""

import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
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
_FUTEX_PRIVATE = 128


class _Wait(Enum):
    SHORT = auto()
    """It is about to end by itself."""
    OPEN = auto()
    """Another process, or the kernel, could end it."""
    PARKED = auto()
    """Only a thread of the same process could."""


@dataclass(frozen=True)
class _Rest:
    """A process, as it was when all its threads last slept."""

    counters: dict[str, bytes]
    """By thread. They change whenever it runs."""
    open_waits: tuple[str, ...]
    """The threads that are not parked. Until one of these has run, no other can."""


class Stillness:
    def __init__(self, box: Box) -> None:
        if platform.machine() not in _SYSCALLS:
            raise MachineUnfit(f"tillproof runs on x86-64 and arm64 Linux, not on {platform.machine()}.")
        if not Path("/proc/self/schedstat").exists():
            raise MachineUnfit("This kernel has no /proc/PID/schedstat. Use one built with CONFIG_SCHED_INFO.")
        self._syscalls = _SYSCALLS[platform.machine()]
        self._procfs = os.open(box.processes(), os.O_RDONLY | os.O_DIRECTORY)
        self._box = box
        self._at_rest: dict[str, _Rest] = {}
        """By process."""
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
            found = self._read_twice()
        except (FileNotFoundError, ProcessLookupError):
            self._forget_files()
            self._at_rest = {}
            return False  # a thread ended while we read
        if found is not None:
            self._at_rest = found
        return found is not None

    def progress(self) -> object | None:
        """Stays the same until a process other than the adapter's host runs. None if one has, since it was still."""
        host = min(self._at_rest, key=int, default="")
        others = {pid: rest for pid, rest in self._at_rest.items() if pid != host}
        with suppress(FileNotFoundError, ProcessLookupError):
            if others and not any(map(self._has_run, others.values())):
                return others
        return None

    def cpu_seconds(self) -> float:
        """Of the threads that are alive. A busy machine does not add to it, as it does to real time."""
        total = 0
        with suppress(OSError):
            for thread in (thread for pid in self._processes() for thread in self._threads(pid)):
                with suppress(OSError, IndexError):
                    total += int(self._read(f"{thread}/schedstat").split()[0])
        return total / 1e9

    def culprit(self) -> str:
        """The command that last kept the sandbox from being still."""
        with suppress(OSError):
            if self._restless:
                return self._read(f"{self._restless}/cmdline").replace(b"\0", b" ").decode(errors="replace").strip()
        return "a process"

    def _read_twice(self) -> dict[str, _Rest] | None:
        """None if any thread is awake, or ran between the two readings."""
        quiet = {pid: rest for pid, rest in self._at_rest.items() if not self._has_run(rest)}
        stirred: dict[str, _Rest] = {}
        # Only a process that has run can have started another, or a thread.
        is_unchanged = bool(quiet) and len(quiet) == len(self._at_rest)
        for pid in () if is_unchanged else self._processes():
            if pid not in quiet:
                if (rest := self._rest_of(pid)) is None:
                    return None
                stirred[pid] = rest
        has_slept = all(self._slept(rest, rest.counters) for rest in stirred.values())
        if not has_slept or not all(self._slept(rest, rest.open_waits) for rest in quiet.values()):
            return None
        # One that was started after the first listing, by a thread that has gone to sleep since, would be missed.
        if stirred:
            known = {*quiet, *stirred, *(thread for rest in stirred.values() for thread in rest.counters)}
            if known != {*self._processes(), *(thread for pid in stirred for thread in self._threads(pid))}:
                return None
        return quiet | stirred

    def _has_run(self, rest: _Rest) -> bool:
        return any(self._read(f"{thread}/schedstat") != rest.counters[thread] for thread in rest.open_waits)

    def _slept(self, rest: _Rest, threads: Iterable[str]) -> bool:
        for thread in threads:
            if not self._is_asleep(thread) or self._read(f"{thread}/schedstat") != rest.counters[thread]:
                self._restless = thread
                return False
        return True

    def _rest_of(self, pid: str) -> _Rest | None:
        before = self._at_rest.get(pid, _Rest({}, ()))
        counters, open_waits = {}, []
        for thread in self._threads(pid):
            counters[thread] = self._read(f"{thread}/schedstat")
            # A thread that has not run since it was last at rest is in the same system call.
            if counters[thread] == before.counters.get(thread):
                wait = _Wait.OPEN if thread in before.open_waits else _Wait.PARKED
            else:
                wait = self._wait_of(thread) if self._is_asleep(thread) else _Wait.SHORT
            if wait is _Wait.SHORT:
                self._restless = thread
                return None
            if wait is _Wait.OPEN:
                open_waits.append(thread)
        return _Rest(counters, tuple(open_waits))

    def _processes(self) -> list[str]:
        """Without the sandbox's own first, which only reaps and answers us."""
        return [name for name in os.listdir(self._procfs) if name.isdigit() and name != "1"]  # noqa: PTH208

    def _threads(self, pid: str) -> list[str]:
        tasks = os.open(f"{pid}/task", os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._procfs)
        try:
            return [f"{pid}/task/{tid}" for tid in os.listdir(tasks)]  # noqa: PTH208
        finally:
            os.close(tasks)

    def _is_asleep(self, thread: str) -> bool:
        stat = self._read(f"{thread}/stat")
        return bool(stat) and stat[stat.rindex(b")") + 2] in _RESTING

    def _wait_of(self, thread: str) -> _Wait:
        pid, _, tid = thread.split("/")
        if (line := self._box.syscall(thread)) is None:
            return _Wait.OPEN  # a zombie
        words = line.split()
        if not words or words[0] == b"running":
            return _Wait.SHORT
        number, arguments = int(words[0]), [int(word, 16) for word in words[1:]]
        is_short = number in self._syscalls.sleeps
        if number in self._syscalls.millisecond_timeout:
            # A C int, so "for ever" (-1) reads as a huge number.
            is_short = arguments[self._syscalls.millisecond_timeout[number]] & 0xFFFFFFFF <= SHORT_WAIT_MS
        elif number == self._syscalls.futex:
            is_main, is_timed = pid == tid, arguments[3] != 0
            # A signal goes to the main thread, so that is never parked.
            if not is_main and not is_timed and arguments[1] & _FUTEX_PRIVATE:
                return _Wait.PARKED
            # Runtimes keep their helper threads in timed waits. On a main thread, it is a sleep.
            is_short = is_main and is_timed
        return _Wait.SHORT if is_short else _Wait.OPEN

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
