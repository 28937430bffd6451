"""A timer that fires only when the engine says so. It is a connection to the host, readable once it has fired."""

import _socket
import json
import math
import os
import select
from contextlib import suppress
from itertools import islice

from tillproof_preload import clock, context, source

SERVERS = (
    *("gunicorn", "uvicorn", "hypercorn", "waitress", "werkzeug.serving"),
    *("psycopg.waiting", "psycopg._acompat"),
)
"""Their timeouts only let them look for signals, or close idle connections."""

_HOST = os.environ["TILLPROOF_HOST"]
_poll = select.poll


class Timer:
    def __init__(self, seconds: float | None) -> None:
        """With None it never fires, and only `cancel` ends a wait for it."""
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
        self._socket.setblocking(True)
        self._socket.connect(_HOST)
        if seconds is not None and seconds < math.inf:
            frame = source.caller()
            file = frame.f_code.co_filename if frame else ""
            timer = {
                "process": os.getpid(),
                "due": clock.now() + max(math.ceil(seconds * 1000 - 1e-3), 1),
                "actor": context.actor.get().name,
                "site": f"{file}:{frame.f_lineno}" if frame else "python",
                "stack": source.own_stack() if source.own_name(file) else [],
            }
            self._socket.send(json.dumps(timer).encode())

    def fileno(self) -> int:
        return self._socket.fileno()

    def wait(self, file: int | None = None) -> bool:
        """Until it fires or is cancelled, or the file has something to read. True in that last case."""
        poller = _poll()
        for watched in (self.fileno(), *([] if file is None else [file])):
            poller.register(watched, select.POLLIN)
        return any(ready == file for ready, _ in poller.poll())

    def cancel(self) -> None:
        """Safe from any thread. It also ends the copies that forked children have."""
        with suppress(OSError):
            self._socket.shutdown(_socket.SHUT_RDWR)

    def close(self) -> None:
        self.cancel()
        self._socket.close()


def for_caller(seconds: float) -> Timer:
    return Timer(None if source.is_from(source.caller(), SERVERS) and not is_listening() else seconds)


def is_listening() -> bool:
    """psycopg's timeouts do matter while the shop waits for notifications."""
    return any(frame.f_code.co_name == "notifies" for frame in islice(source.frames(), 8))
