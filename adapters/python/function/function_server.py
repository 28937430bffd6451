"""Hosts a single function in place of a shop. Each connection is one call of it, in a process of its own."""

import asyncio
import inspect
import json
import os
import random
import signal
import socket
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from function_world import Ctx, Line
from tillproof_preload import context

_COMMON = ("dataclasses", "datetime", "decimal", "fractions", "hashlib", "hmac", "logging", "secrets", "uuid")
_REFUSED = (
    *("os.chmod", "os.exec", "os.fork", "os.kill", "os.link", "os.mkdir", "os.posix_spawn", "os.remove", "os.rename"),
    *("os.setxattr", "os.symlink", "os.system", "os.truncate", "os.utime", "subprocess.", "socket.bind", "fcntl."),
    *("sqlite3.", "ctypes.dlopen", "ctypes.dlsym"),
)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    """Keeps one request from leaving a note for the next. It is the sandbox that keeps the machine safe."""
    if event.startswith(_REFUSED) or (event == "open" and args[2] & (os.O_ACCMODE | os.O_CREAT)):
        raise PermissionError("a solution may not write files, open servers or start programs")


def _described(error: BaseException) -> str:
    return f"{getattr(error, 'code', None) or type(error).__name__}: {error}"


def _run(line: Line, call: dict[str, Any], file: str) -> dict[str, object]:
    module = sys.modules["solution"] = ModuleType("solution")
    try:
        exec(compile(Path(file).read_text("utf-8"), file, "exec"), vars(module))
        function = getattr(module, call["function"])
    except BaseException as error:
        return {"broken": _described(error)}
    try:
        is_async = inspect.iscoroutinefunction(function)
        answer = function(*call["given"], *[Ctx(line, is_async)] * call["has_world"])
        return {"answer": json.loads(json.dumps(asyncio.run(answer) if is_async else answer))}
    except MemoryError:
        return {"broken": "it ran out of memory"}
    except BaseException as error:
        return {"error": _described(error)}


def _serve(connection: socket.socket, file: str) -> None:
    line = Line(connection)
    call = line.hear()
    context.actor.set(context.Actor(call["actor"]))
    random.seed(call["seed"])
    sys.addaudithook(_audit)
    line.send(_run(line, call, file))


def main(port: str, file: str) -> None:
    for name in _COMMON:
        import_module(name)
    listener = socket.create_server(("127.0.0.1", int(port)))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with listener.accept()[0] as connection:
            if not os.fork():
                try:
                    listener.close()
                    _serve(connection, file)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
