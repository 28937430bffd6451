"""A container's first process. It runs the command, reaps orphans, and does for the engine what only an insider can.

It ends when the command does, or when the engine goes, and the kernel then kills all the rest.
"""

import ctypes
import os
import signal
import socket
import sys
from pathlib import Path

_PR_SET_DUMPABLE = 4


def run(argv: list[str], output: int, status: int) -> None:
    def reap(*_: object) -> None:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                code = os.waitstatus_to_exitcode(ended[1])
                os.write(status, b"%d" % (code if code >= 0 else 128 - code))
                os._exit(0)

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    signal.signal(signal.SIGCHLD, reap)
    printing = [(os.POSIX_SPAWN_DUP2, output, stream) for stream in (1, 2)]
    defaults = [signal.SIGPIPE, signal.SIGXFSZ]
    child = os.posix_spawnp(argv[0], argv, os.environ, file_actions=printing, setsigmask=[], setsigdef=defaults)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def syscall(thread: str) -> bytes:
    try:
        return Path("/proc", thread, "syscall").read_bytes()
    except PermissionError:
        return b"denied"
    except OSError:
        return b"running"  # it ended while we read


def main(address: str, argv: list[str]) -> None:
    # The shop has our user id. This keeps it from tracing us, or taking our descriptors.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    door = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    door.connect(address)
    _, (output, status), _, _ = socket.recv_fds(door, 512, 2)
    for descriptor in (output, status):
        os.set_inheritable(descriptor, False)
    socket.send_fds(door, [b"procfs"], [os.open("/proc", os.O_RDONLY | os.O_DIRECTORY)])
    run(argv, output, status)
    while question := door.recv(512).decode().split():
        if question[0] == "syscall":
            door.send(syscall(question[1]))
        else:
            with socket.socket(socket.AF_INET, int(question[1])) as made:
                socket.send_fds(door, [b"socket"], [made.fileno()])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
