"""Makes a restart quick, by keeping a copy of the process from the last moment at which any start would be the same.

That is just before it opens a socket, starts a thread or a child, or writes a file, and before the shop's own code asks
for the time or for randomness. If a file that the shop's code had looked at changes, the copy is thrown away.
"""

import os
import socket
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from tillproof_preload import clock, context, hooks, resume, source

Original = Callable[..., Any]

_ALWAYS = {"os.fork", "os.posix_spawn", "os.system", "os.exec", "subprocess.Popen", "_thread.start_joinable_thread"}
_ALWAYS |= {"_thread.start_new_thread"}
_OUTSIDE_IMPORTS = {"socket.__new__", "sqlite3.connect", "os.remove", "os.rename"}
# Servers open their socket before they load the shop. These are slow to import, and doing so early changes nothing.
_LIBRARIES = (
    *("flask", "fastapi", "django.db.models", "django.forms", "django.http", "django.template", "django.urls"),
    *("sqlalchemy.orm", "sqlalchemy.dialects.postgresql", "psycopg", "psycopg_pool", "psycopg2", "asyncpg"),
    *("requests", "httpx", "httpcore", "smtplib"),
)

_is_watching = resume.FOLDER is not None
_seen: dict[str, object] = {}
_first_random: object = None


def install() -> None:
    if not _is_watching:
        return
    sys.addaudithook(_audit)
    clock.on_read.append(_if_for_the_shop)
    for path in ("os:urandom", "random:Random.seed"):
        hooks.around(path, _after(_if_for_the_shop))
    for path in ("os:getpid", "os:pipe", "asyncio.runners:Runner.__init__"):
        hooks.around(path, _after(_unless_importing))
    # These open a socket in C, where no audit hook sees it.
    for path in ("psycopg2:connect", "psycopg.conninfo:conninfo_attempts"):
        hooks.around(path, _after(_keep_a_copy))
    for path in ("os.path:exists", "os.path:isfile", "pathlib:Path.exists", "pathlib:Path.is_file"):
        hooks.around(path, _looking)
    hooks.when_loaded("random", _note_random)


def _after(check: Callable[[], None]) -> hooks.Around:
    def checked(original: Original, *args: Any, **kwargs: Any) -> Any:
        if _is_watching:
            check()
        return original(*args, **kwargs)

    return checked


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if not _is_watching:
        return
    if event in _ALWAYS:
        _keep_a_copy()
    elif event in _OUTSIDE_IMPORTS or (event == "open" and args[2] & os.O_ACCMODE and not args[2] & os.O_APPEND):
        _unless_importing()
    elif event in ("open", "os.listdir", "os.scandir") and not (event == "open" and args[2] & os.O_ACCMODE):
        _note(args[0])


def _asker() -> str:
    """Whichever is nearer on the stack: the shop's code, or the import of a module."""
    for frame in source.frames():
        if source.own_name(frame.f_code.co_filename):
            return "shop"
        if frame.f_code.co_filename.startswith("<frozen importlib") or source.is_from(frame, ("logging",)):
            return "library"
    return "server"


def _if_for_the_shop() -> None:
    if _is_watching and _asker() == "shop":
        _keep_a_copy()


def _unless_importing() -> None:
    if _asker() != "library":
        _keep_a_copy()


def _looking(original: Original, path: object, *args: Any, **kwargs: Any) -> Any:
    if _is_watching:
        _note(path, only_presence=True)
    return original(path, *args, **kwargs)


def _note(path: object, *, only_presence: bool = False) -> None:
    if isinstance(path, str | os.PathLike) and _asker() == "shop":
        name = os.path.abspath(path)
        state = _state(name)
        if not only_presence or state is None:
            _seen[name] = state
        else:
            _seen.setdefault(name, True)


def _state(name: str) -> tuple[int, int, int] | None:
    with suppress(OSError, ValueError):
        found = os.stat(name)
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _is_stale() -> bool:
    return any((_state(name) is None) if was is True else _state(name) != was for name, was in _seen.items())


def _note_random(random: Any) -> None:
    global _first_random
    _first_random = random.getstate()


def _can_be_copied() -> bool:
    """A copy would share sockets and pipes, lose threads, and repeat what was drawn from `random`."""
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            if int(name) > 2 and not stat.S_ISREG(os.fstat(int(name)).st_mode):
                return False
    has_drawn = _first_random is not None and sys.modules["random"].getstate() != _first_random
    return len(os.listdir("/proc/self/task")) == 1 and not has_drawn


def _keep_a_copy() -> None:
    """Returns in this process, and again in each process that is resumed from the copy."""
    global _is_watching
    _is_watching = False
    clock.on_read.clear()
    if not _can_be_copied():
        return
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with listener:
        try:
            listener.bind(resume.ADDRESS)
        except OSError:
            return
        listener.listen()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        # Twice over, so that the shop does not find a child that it never started.
        if middle := os.fork():
            with suppress(ChildProcessError):  # the shop may ignore SIGCHLD
                os.waitpid(middle, 0)
        elif os.fork():
            os._exit(0)
        else:
            _serve(listener)


def _serve(listener: socket.socket) -> None:
    os.setsid()
    Path(f"{resume.FOLDER}/{os.getpid()}.spared").touch()
    _use([os.open(os.devnull, os.O_RDWR) for _ in range(3)])
    libraries = list(_LIBRARIES)
    while True:
        with listener.accept()[0] as asker:
            request, streams, _, _ = socket.recv_fds(asker, 1 << 20, 3)
            actor, _, command = request.partition(b"\n")
            if command != resume.COMMAND or _is_stale():
                os.unlink(resume.ADDRESS)
                os._exit(0)
            while libraries:
                with suppress(Exception):
                    import_module(libraries.pop(0))
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            if not os.fork():
                _resume(asker, streams, actor.decode())
                return
            for stream in streams:
                os.close(stream)


def _resume(asker: socket.socket, streams: list[int], actor: str) -> None:
    """This process only waits, to tell the asker how its child ends."""
    os.setsid()
    asker.send(b"resumed")
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with suppress(OSError):
            asker.send(b"%d" % (code if code >= 0 else 128 - code))
        os._exit(0)
    _use(streams)
    os.environ["TILLPROOF_ACTOR"] = actor
    context.background.name = context.process_name()


def _use(streams: list[int]) -> None:
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
