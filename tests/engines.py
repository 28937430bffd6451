"""An engine in a process of its own, whose family can be looked at and killed."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

from support import COMMAND

PATIENCE = 180

# Whatever loses its parent is handed to this process, which ends only when the last of them has.
_FOSTER = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)
with open(sys.argv[1], "w") as said:
    engine = subprocess.Popen(sys.argv[2:], stdout=said, stderr=subprocess.STDOUT)
print(engine.pid, flush=True)
print(engine.wait(), flush=True)
try:
    while os.wait():
        pass
except ChildProcessError:
    pass
"""


def descendants(pid):
    """Each one's command line, by its id. Not every kernel lists a process's children, so all are asked."""
    children = defaultdict(list)
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            children[int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])].append(int(process.name))
    found, left = {}, children.pop(pid, [])
    while left:
        left += children.pop(child := left.pop(0), [])
        with suppress(OSError):
            found[child] = os.fsdecode(Path(f"/proc/{child}/cmdline").read_bytes()).replace("\0", " ")
    return found


class Engine:
    def __init__(self, foster, said, out):
        self.pid, self.out = int(foster.stdout.readline()), out
        self._foster, self._said = foster, said

    @property
    def said(self):
        return self._said.read_text()

    @property
    def events(self):
        log = self.out / "log.jsonl"
        return [json.loads(line)["event"] for line in log.read_text().split("\n")[:-1]] if log.exists() else []

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert self._foster.poll() is None, self.said
            assert time.monotonic() < deadline, self.said
            time.sleep(0.005)
        return found

    def kill_part(self, word):
        """The first of its family that has this in its command line, and is no sandbox around that one."""

        def find():
            family = descendants(self.pid).items()
            return next((pid for pid, line in family if word in line and "bwrap" not in line), None)

        os.kill(self.until(find), signal.SIGKILL)

    def ended(self):
        """Its exit code, once it and all that it started have gone."""
        code = int(self._foster.stdout.readline())
        with suppress(subprocess.TimeoutExpired):
            self._foster.wait(60)
        assert self._foster.poll() is not None, descendants(self._foster.pid)
        assert "Traceback" not in self.said, self.said
        return code


@contextmanager
def started(out, *arguments):
    said = out.with_name(f"{out.name}.txt")
    command = [sys.executable, "-c", _FOSTER, said, *COMMAND, *map(str, arguments), "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as foster:
        try:
            yield Engine(foster, said, out)
        finally:
            # Once it has ended, its id may be another's.
            for pid in descendants(foster.pid) if foster.poll() is None else ():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
